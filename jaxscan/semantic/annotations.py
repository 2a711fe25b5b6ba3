"""Reading type annotations."""

from jaxscan.semantic.scopes import Scope, Variable
from jaxscan.syntax import nodes as n

_TYPE_VARIABLE = frozenset({"typing.TypeVar", "typing.ParamSpec", "typing.TypeVarTuple"})
_ANY = frozenset({"typing.Any"})
_MAX_QUOTED = 2_000


def unquoted(scope: Scope, annotation: n.Expr) -> n.Expr:
    """The expression inside a quoted annotation, or the annotation itself."""
    if not (isinstance(annotation, n.Constant) and isinstance(annotation.value, str)):
        return annotation
    if annotation.value.isidentifier():
        start = scope.module.unrecorded_text.find(
            annotation.value, annotation.start, annotation.end
        )
        if start >= 0:
            return n.Name(start, start + len(annotation.value), annotation.value)
    if len(annotation.value) > _MAX_QUOTED:
        return n.Unparsed(annotation.start, annotation.end)
    from jaxscan.syntax.parse import parse_quoted  # libcst is slow to import

    return parse_quoted(scope.module.unrecorded_text, annotation)


def is_any(scope: Scope, annotation: n.Expr) -> bool:
    return scope.which(unquoted(scope, annotation), _ANY) is not None


def type_variable(scope: Scope, expr: n.Expr) -> tuple[Scope, n.Call] | None:
    """The `TypeVar(...)` call that `expr` names, and the scope that holds it."""
    match scope.resolve(expr).target:
        case Variable(scope=home, binding=binding) if isinstance(binding.value, n.Call):
            if home.which(binding.value.func, _TYPE_VARIABLE):
                return home, binding.value
    return None
