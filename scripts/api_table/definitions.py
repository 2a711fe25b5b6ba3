"""What the text of a function or class says about its keywords, members and deprecation."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from jaxscan.checks.api.table import State

# JAX's decorators that accept no keyword which the decorated function lacks.
_TRANSPARENT = (
    "_wraps", "annotate_function", "api_boundary", "cache", "contextmanager", "custom_jvp",
    "custom_vjp", "dataclass", "default_matmul_precision", "export", "implements", "jit",
    "lru_cache", "set_module", "use_cpp_method",
)  # fmt: skip
_DEPRECATION = re.compile(r"deprecat|will be removed|has been renamed", re.IGNORECASE)


@dataclass(frozen=True)
class Definition:
    keywords: Mapping[str, State]
    # Whether a keyword outside `keywords` is sure to be refused.
    closed: bool
    deprecated: bool = False
    members: frozenset[str] = frozenset()  # of a class's instances
    # As `signatures.json` writes it, or None if the text does not show it.
    signature: str | None = field(default=None, compare=False)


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
    is_record = "dataclass" in map(_decorator_name, node.decorator_list)
    fields = [
        ast.unparse(item.target) + "=" * (item.value is not None)
        for item in node.body
        if isinstance(item, ast.AnnAssign) and "ClassVar" not in ast.unparse(item.annotation)
    ]
    is_tuple = any(ast.unparse(base).endswith("NamedTuple") for base in node.bases)
    return ", ".join(fields) if is_record or is_tuple else None


def describe_function(node: ast.FunctionDef | ast.AsyncFunctionDef) -> Definition:
    return replace(_describe_keywords(node), signature=signature_of(node.args))


def _describe_keywords(node: ast.FunctionDef | ast.AsyncFunctionDef) -> Definition:
    deprecated = _always_warns(node.body)
    if not _keeps_signature(node):
        return Definition({}, closed=False, deprecated=deprecated)
    arguments = node.args
    closed = arguments.kwarg is None
    keywords = {arg.arg: State.POSITIONAL for arg in arguments.posonlyargs if closed}
    keywords |= {arg.arg: State.PRESENT for arg in arguments.args + arguments.kwonlyargs}
    for name in _retired_parameters(arguments):
        keywords[name] = State.ABSENT if _refuses(node, name) else State.DEPRECATED
    return Definition(keywords, closed, deprecated)


def describe_class(node: ast.ClassDef) -> Definition:
    methods = {item.name: item for item in node.body if isinstance(item, ast.FunctionDef)}
    members = frozenset([*methods, *_stored_on_self(methods.get("__init__"))])
    plain = not node.keywords and "__new__" not in methods and _keeps_signature(node)
    if "__init__" not in methods or not plain:
        return Definition({}, closed=False, members=members, signature=_class_signature(node))
    init = describe_function(methods["__init__"])
    keywords = {name: state for name, state in init.keywords.items() if name != "self"}
    return replace(init, keywords=keywords, members=members, signature=_class_signature(node))


def _stored_on_self(init: ast.FunctionDef | None) -> Iterator[str]:
    for statement in init.body if init else ():
        match statement:
            case ast.Assign([ast.Attribute(ast.Name("self"), name)]) | ast.AnnAssign(
                ast.Attribute(ast.Name("self"), name)
            ):
                yield name


def _always_warns(body: list[ast.stmt]) -> bool:
    """After a possible `return`, a warning is about some of the calls only."""
    first = next((index for index, at in enumerate(body) if warns_of_deprecation(at)), None)
    before = (node for statement in body[:first] for node in ast.walk(statement))
    return first is not None and not any(isinstance(node, ast.Return) for node in before)


def warns_of_deprecation(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name("warn") | ast.Attribute(attr="warn")) as call):
            return bool(_DEPRECATION.search(ast.unparse(call)))
    return False


def _keeps_signature(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> bool:
    return all(_decorator_name(decorator) in _TRANSPARENT for decorator in node.decorator_list)


def _decorator_name(node: ast.expr) -> str:
    match node:
        case ast.Call(func, [first, *_]) if _decorator_name(func) == "partial":
            return _decorator_name(first)
        case ast.Call(func):
            return _decorator_name(func)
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
