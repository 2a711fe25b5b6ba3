"""Calls that never come back, and context managers that swallow exceptions."""

from jaxscan.analysis.facts import last_word
from jaxscan.analysis.scopes import Class, Function
from jaxscan.analysis.selftype.values import Value
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements

_NEVER_RETURN = frozenset(
    {"sys.exit", "os._exit", "os.abort", "builtins.exit", "builtins.quit", "typing.assert_never"}
)
_SWALLOWING = frozenset({"contextlib.suppress", "pytest.raises"})


def _callee(function: Function, call: n.Call) -> object:
    """What a call of a global name, or of a method of the receiver, reaches."""
    match call.func, function.receiver, function.owner:
        case n.Attribute(value=n.Name(id=base), attr=name), n.Param() as own, Class() as cls if (
            base == own.name
        ):
            member = cls.find(name)
            return member and member.function
    return function.resolve(call.func).target


def only_raises(function: Function) -> bool:
    has_return = any(isinstance(at, n.Return) for at in statements(function.body))
    return isinstance(function.body[-1], n.Raise) and not has_return and not function.is_generator


def never_returns(function: Function, call: n.Call) -> bool:
    callee = _callee(function, call)
    if not isinstance(callee, Function):
        return function.which(call.func, _NEVER_RETURN) is not None
    if callee.returns is not None and last_word(callee.returns) in ("NoReturn", "Never"):
        return True
    # A method that only raises is usually one for subclasses to fill in.
    return callee.owner is None and not callee.decorators and only_raises(callee)


def may_swallow(function: Function, value: Value) -> bool:
    """Like type checkers, take a manager that cannot be read to let exceptions through."""
    target: object = function.owner if value.is_all("instance") else None
    for origin in value.origins:
        if isinstance(origin.node, n.Call) and origin.form != "self" and target is None:
            word = last_word(origin.node.func) or ""
            if function.which(origin.node.func, _SWALLOWING) or word.startswith("assertRaises"):
                return True
            target = _callee(function, origin.node)
    if isinstance(target, Function):
        tries = (at for at in statements(target.body) if isinstance(at, n.Try))
        handlers = (handler for block in tries for handler in block.handlers)
        return target.is_generator and any(type(at.body[-1]) is not n.Raise for at in handlers)
    members = (
        [target.find(name) for name in ("__exit__", "__aexit__")]
        if isinstance(target, Class)
        else []
    )
    return any(
        isinstance(at, n.Return)
        and at.value
        and not (isinstance(at.value, n.Constant) and not at.value.value)
        for member in members
        if member and member.function
        for at in statements(member.function.body)
    )
