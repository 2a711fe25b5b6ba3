"""How many keys a `split` gives, and how many names take them."""

from jaxscan.flow.definitions import definitions
from jaxscan.semantic.scopes import Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n


def unpacked_names(scope: Scope, call: n.Call) -> tuple[n.Expr, ...]:
    """The targets that it is unpacked into, at once or by way of a local variable."""
    around = surroundings(scope)
    later = (use for name in around.receivers(call) for use in around.variable(name))
    for use in (call, *later):
        match around.parent(use):
            case n.Assign(targets=[n.Tuple(elts=names) | n.List(elts=names)]):
                if use is call or definitions(scope).origin(use) is call:
                    return names
    return ()


def key_count(scope: Scope, call: n.Call) -> int | None:
    if n.Starred in map(type, call.args) or any(one.name is None for one in call.keywords):
        return None
    given = call.argument(1, "num")
    if given is None:
        return 2
    return _number(scope, given)


def _number(scope: Scope, expr: n.Expr) -> int | None:
    home, value = scope.assigned(expr)
    if isinstance(value, n.BinOp) and value.op == "+":
        left, right = (_literal(home.assigned(term).expr) for term in (value.left, value.right))
        return left + right if left and right else None
    return _literal(value)


def _literal(expr: n.Expr) -> int | None:
    return expr.value if isinstance(expr, n.Constant) and type(expr.value) is int else None
