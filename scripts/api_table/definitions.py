"""What the text of a function or class says about its keywords, members and deprecation."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from jaxscan.checks.api.table import State

# The decorators that accept no call which the decorated function refuses.
TRANSPARENT = (
    "_check_grads_arg_passed", "_check_wrt_arg_passed",
    "_wraps", "abstractmethod", "annotate_function", "api_boundary", "cache", "classmethod",
    "compact", "contextmanager", "custom_jvp", "custom_vjp", "dataclass",
    "default_matmul_precision", "doc_remove_args", "export", "final", "implements", "jit",
    "lru_cache", "nowrap", "set_module", "staticmethod", "use_cpp_method",
    "warn_deprecated_function",
)  # fmt: skip
# The functions that wrap another so that each call of it warns.
DEPRECATORS = ("deprecated", "deprecation_wrapper", "warn_deprecated_function")
_DEPRECATION = re.compile(r"deprecat|will be removed|has been renamed", re.IGNORECASE)


@dataclass(frozen=True)
class Reference:
    """Whatever an absolute dotted name means."""

    name: str


@dataclass(frozen=True)
class Instance:
    """An object whose members the same module shows."""

    members: frozenset[str]
    # Every word that the module quotes, since `setattr` may turn any of them into a member.
    possible: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ClassBody:
    bases: tuple["Value", ...]
    methods: Mapping[str, "Definition"]
    fields: Mapping[str, bool]  # whether each may be left out, if the class is a record
    is_record: bool  # by its own decorator or base
    is_plain: bool  # no decorator, metaclass or `__new__` of its own has a say in its calls


@dataclass(frozen=True)
class Definition:
    keywords: Mapping[str, State]
    # Whether a keyword outside `keywords` is sure to be refused.
    closed: bool
    deprecated: bool = False
    members: frozenset[str] = frozenset()  # of a class's instances
    # As the tables write it, or None if the text does not show it.
    signature: str | None = field(default=None, compare=False)
    is_exact: bool = field(default=False, compare=False)  # a call must fit the signature
    body: ClassBody | None = field(default=None, compare=False)


# None stands for a value about which the text says nothing more.
Value = Definition | Reference | Instance | None


def signature_of(arguments: ast.arguments, *, is_method: bool = False) -> str | None:
    positional = [*arguments.posonlyargs, *arguments.args]
    required = len(positional) - len(arguments.defaults)
    words = [arg.arg + "=" * (index >= required) for index, arg in enumerate(positional)]
    if len(arguments.posonlyargs) > is_method:
        words.insert(len(arguments.posonlyargs), "/")
    words = words[is_method:]
    if not words and arguments.vararg and arguments.kwarg:
        return None  # it hands its arguments on to something else
    if arguments.vararg or arguments.kwonlyargs:
        words.append("*" + (arguments.vararg.arg if arguments.vararg else ""))
    keywords = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    words += (arg.arg + "=" * (default is not None) for arg, default in keywords)
    return ", ".join([*words, *([f"**{arguments.kwarg.arg}"] if arguments.kwarg else [])])


def _class_signature(node: ast.ClassDef) -> str | None:
    if any(ast.unparse(base).endswith("Enum") for base in node.bases):
        targets = (item.targets[0] for item in node.body if isinstance(item, ast.Assign))
        return "{" + " ".join(map(ast.unparse, targets)) + "}"
    methods = {item.name: item for item in node.body if isinstance(item, ast.FunctionDef)}
    for name in filter(methods.__contains__, ("__init__", "__new__")):
        if (signature := signature_of(methods[name].args, is_method=True)) is not None:
            return signature
    fields = (name + "=" * is_optional for name, is_optional in _fields(node).items())
    return ", ".join(fields) if _is_record(node) else None


def _is_record(node: ast.ClassDef) -> bool:
    is_tuple = any(ast.unparse(base).endswith("NamedTuple") for base in node.bases)
    return is_tuple or "dataclass" in map(called_name, node.decorator_list)


def _fields(node: ast.ClassDef) -> dict[str, bool]:
    return {
        ast.unparse(item.target): item.value is not None
        for item in node.body
        if isinstance(item, ast.AnnAssign)
        and not re.search("ClassVar|KW_ONLY|AbstractVar", ast.unparse(item.annotation))
    }


def describe_function(node: ast.FunctionDef | ast.AsyncFunctionDef) -> Definition:
    is_bound = "classmethod" in map(called_name, node.decorator_list)
    signature = signature_of(node.args, is_method=is_bound)
    return replace(_describe_keywords(node), signature=signature, is_exact=_keeps_signature(node))


def _describe_keywords(node: ast.FunctionDef | ast.AsyncFunctionDef) -> Definition:
    decorators = map(called_name, node.decorator_list)
    deprecated = _always_warns(node.body) or any(name in DEPRECATORS for name in decorators)
    if not _keeps_signature(node):
        return Definition({}, closed=False, deprecated=deprecated)
    arguments = node.args
    closed = arguments.kwarg is None
    keywords = {arg.arg: State.POSITIONAL for arg in arguments.posonlyargs if closed}
    keywords |= {arg.arg: State.PRESENT for arg in arguments.args + arguments.kwonlyargs}
    for name in _retired_parameters(arguments):
        keywords[name] = State.ABSENT if _refuses(node, name) else State.DEPRECATED
    return Definition(keywords, closed, deprecated)


def describe_class(node: ast.ClassDef, bases: tuple[Value, ...]) -> Definition:
    """With the constructor that its own body shows."""
    methods = {item.name: item for item in node.body if isinstance(item, ast.FunctionDef)}
    members = frozenset([*methods, *_stored_on_self(methods.get("__init__"))])
    has_metaclass = any(keyword.arg == "metaclass" for keyword in node.keywords)
    is_plain = not has_metaclass and "__new__" not in methods and _keeps_signature(node)
    described = {
        name: Definition({}, closed=False) if _is_placeholder(method) else describe_function(method)
        for name, method in methods.items()
    }
    body = ClassBody(bases, described, _fields(node), _is_record(node), is_plain)
    init = described.get("__init__") if is_plain else None
    init = init or Definition({}, closed=False)
    keywords = {name: state for name, state in init.keywords.items() if name != "self"}
    signature = _class_signature(node)
    is_exact = init.is_exact and init.signature is not None
    is_exact = is_exact and signature == signature_of(methods["__init__"].args, is_method=True)
    return replace(
        init, keywords=keywords, members=members, signature=signature, is_exact=is_exact, body=body
    )


def _is_placeholder(method: ast.FunctionDef) -> bool:
    """What runs in its place, set later or by a subclass, may take other arguments."""
    match method.body[bool(ast.get_docstring(method)) :]:
        case [ast.Raise(ast.expr() as error)]:
            return called_name(error) == "NotImplementedError"
    return False


def _stored_on_self(init: ast.FunctionDef | None) -> Iterator[str]:
    for statement in init.body if init else ():
        match statement:
            case ast.Assign([ast.Attribute(ast.Name("self"), name)]) | ast.AnnAssign(
                ast.Attribute(ast.Name("self"), name)
            ):
                yield name


def _always_warns(body: list[ast.stmt]) -> bool:
    """After a possible `return`, a warning is about some of the calls only."""
    first = next(
        (index for index, statement in enumerate(body) if warns_of_deprecation(statement)), None
    )
    before = (node for statement in body[:first] for node in ast.walk(statement))
    return first is not None and not any(isinstance(node, ast.Return) for node in before)


def warns_of_deprecation(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("warn") | ast.Attribute(attr="warn")) as call):
            return bool(_DEPRECATION.search(ast.unparse(call)))
    return False


def _keeps_signature(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    return all(called_name(decorator) in TRANSPARENT for decorator in node.decorator_list)


def called_name(node: ast.expr) -> str:
    """The last word of a decorator or of a callee."""
    match node:
        case ast.Call(func, [first, *_]) if called_name(func) == "partial":
            return called_name(first)
        case ast.Call(func):
            return called_name(func)
    return ast.unparse(node).rpartition(".")[2]


def _retired_parameters(arguments: ast.arguments) -> list[str]:
    """The parameters whose type or default is JAX's `DeprecatedArg` marker."""
    defaults = [
        *zip(reversed(arguments.args), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return [
        arg.arg
        for arg, default in defaults
        if any("DeprecatedArg" in ast.unparse(part) for part in (arg.annotation, default) if part)
    ]


def _refuses(function: ast.FunctionDef | ast.AsyncFunctionDef, parameter: str) -> bool:
    """Whether a retired parameter is kept only to raise a helpful error."""
    passed = f"not isinstance({parameter}, DeprecatedArg)"
    return any(
        isinstance(statement, ast.If)
        and ast.unparse(statement.test) == passed
        and isinstance(statement.body[-1], ast.Raise)
        for statement in function.body
    )
