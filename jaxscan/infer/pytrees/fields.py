"""The fields that one class body declares, as `dataclasses` and the frameworks read them."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.models import jax_dataclasses, naming
from jaxscan.models.catalog import KNOWN
from jaxscan.models.library import Marker
from jaxscan.models.python import PARTIAL
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.scopes import Class, Code, Function, Scope, Variable
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, statements

_SPECIFIER_NAMES = frozenset(KNOWN.field_specifiers)
_NOT_FIELDS = ("ClassVar", "AbstractVar", "AbstractClassVar")


class Field(NamedTuple):
    name: str
    owner: Class
    node: n.AnnAssign | n.Call
    annotation: n.Expr | None = None  # to be resolved in `owner`
    default: Code | None = None
    factory: Code | None = None
    converter: Code | None = None
    metadata: Code | None = None
    markers: frozenset[Marker] = frozenset()
    init: bool = True
    compare: bool = True
    kw_only: bool = False
    is_init_var: bool = False
    is_known: bool = True  # False if its options come from code that cannot be read

    @property
    def name_node(self) -> n.Expr:
        return self.node.target if isinstance(self.node, n.AnnAssign) else self.node


def literal(code: Code | None) -> object:
    """The constant that `code` spells; `...` if it is anything else, None if it is absent."""
    if code is None:
        return None
    return code.expr.value if isinstance(code.expr, n.Constant) else ...


def declared_fields(cls: Class, *, kw_only: bool) -> Iterator[Field]:
    for name, node in cls.annotated.items():
        annotation = unquoted(cls, node.annotation)
        word = last_word(annotation)
        kw_only = kw_only or word == "KW_ONLY"
        if word == "KW_ONLY" or word in _NOT_FIELDS:
            continue
        field = Field(name, cls, node, annotation, kw_only=kw_only, is_init_var=word == "InitVar")
        if isinstance(annotation, n.Subscript) and cls.which(
            annotation.value, jax_dataclasses.STATIC
        ):
            field = field._replace(markers=frozenset({"jdc"}))
        yield _with_value(field, Code(cls, node.value)) if node.value else field


def _with_value(field: Field, code: Code) -> Field:
    if not isinstance(code.expr, n.Call):
        return field._replace(default=code)
    if specifier := _specifier(code.scope, code.expr, depth=0):
        return _with_options(field, *specifier)
    may_specify = naming.FIELD_SPECIFIER.search(last_word(code.expr.func) or "")
    return field._replace(default=code, is_known=not may_specify)


def _specifier(scope: Scope, call: n.Call, depth: int) -> tuple[str, dict[str, Code]] | None:
    """The framework's field function behind `call`, and all the options that reach it."""
    options = {keyword.name or "**": Code(scope, keyword.value) for keyword in call.keywords}
    may_specify = naming.FIELD_SPECIFIER.search(last_word(call.func) or "")
    callee = scope.follow(call.func) if may_specify else scope.resolve(call.func)
    if name := scope.project.resolver.which(callee, _SPECIFIER_NAMES):
        if call.args and name == "flax.struct.field":
            options["pytree_node"] = Code(scope, call.args[0])
        return name, options
    target = callee.target
    inner = None
    if depth < 3 and isinstance(target, Function):
        match [
            statement
            for statement in statements(target.body)
            if not isinstance(statement, n.ExprStmt)
        ]:
            case [n.Return(value=n.Call() as result)]:
                inner = _specifier(target, result, depth + 1)
    elif depth < 3 and isinstance(target, Variable) and isinstance(target.binding.value, n.Call):
        made = target.binding.value
        if target.scope.which(made.func, PARTIAL) and made.args:
            applied = n.Call(made.start, made.end, made.args[0], (), made.keywords)
            inner = _specifier(target.scope, applied, depth + 1)
    if inner is None:
        return None
    # A wrapper's `**kwargs` are the caller's own options.
    given = {key: code for key, code in inner[1].items() if key != "**"}
    return inner[0], given | options | ({"**": Code(scope, call)} if call.args else {})


def _metadata(code: Code | None) -> dict[str, Code]:
    """Its entries, with one under `**` if there may be others."""
    if code is None:
        return {}
    scope, expr = code
    scope, expr = scope.assigned(expr)
    match expr:
        case n.Dict():
            keys = (str(key.value) if isinstance(key, n.Constant) else "**" for key in expr.keys)
            return {key: Code(scope, value) for key, value in zip(keys, expr.values, strict=True)}
        case n.Call(func=n.Name(id="dict"), args=[]):
            return {keyword.name or "**": Code(scope, keyword.value) for keyword in expr.keywords}
    return {"**": code}


def _with_options(field: Field, specifier: str, options: dict[str, Code]) -> Field:
    options = options | _metadata(options.get("metadata"))
    flags = {
        name: literal(options.get(name))
        for name in ("static", "pytree_node", "init", "compare", "kw_only")
    }
    markers = set(field.markers)
    markers.update(filter(None, [KNOWN.field_specifiers[specifier]]))
    if flags["static"] not in (None, ..., False):
        markers.add("static")
    if flags["pytree_node"] == 0:
        markers.add("pytree_node")
    return field._replace(
        default=options.get("default"),
        factory=options.get("default_factory"),
        converter=options.get("converter"),
        metadata=options.get("metadata"),
        markers=frozenset(markers),
        init=flags["init"] is not False,
        compare=flags["compare"] is not False,
        kw_only=field.kw_only if flags["kw_only"] is None else flags["kw_only"] is True,
        is_known="**" not in options and ... not in flags.values(),
    )


def strings(code: Code) -> list[str] | None:
    """The names in a literal list or tuple of strings."""
    scope, expr = code
    target = scope.resolve(expr).target
    if isinstance(target, Variable) and not isinstance(target.scope, Function):
        expr = target.binding.value or expr
    if not isinstance(expr, n.List | n.Tuple):
        return None
    names = [element.value for element in expr.elts if isinstance(element, n.Constant)]
    return list(map(str, names)) if len(names) == len(expr.elts) else None


def tuple_fields(cls: Class) -> list[Field] | None:
    """The fields of the named tuple that `cls` is or descends from."""
    for ancestor in cls.mro:
        for base in ancestor.node.bases if isinstance(ancestor, Class) else ():
            assert isinstance(ancestor, Class)
            scope, target = ancestor.parent, ancestor.parent.resolve(base).target
            if scope.which(base, frozenset({"typing.NamedTuple"})):
                return list(declared_fields(ancestor, kw_only=False))
            if isinstance(target, Variable) and target.binding.value:
                scope, base = target.scope, target.binding.value
            if isinstance(base, n.Call) and (listed := base.argument(1, "field_names")):
                code = Code(scope, listed)
                text = literal(code)
                names = text.replace(",", " ").split() if isinstance(text, str) else strings(code)
                return None if names is None else [Field(name, ancestor, base) for name in names]
    return None
