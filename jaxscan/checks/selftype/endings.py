"""Calls that never come back, and context managers that swallow exceptions."""

from collections.abc import Iterator

from jaxscan.models.naming import expects_error
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.attributes import callee_of, receiver_class
from jaxscan.semantic.scopes import Class, Function, Scope, Variable
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, statements, walk

_NEVER_RETURN = frozenset(
    {"sys.exit", "os._exit", "os.abort", "builtins.exit", "builtins.quit", "typing.assert_never"}
)
_SUPPRESS = frozenset({"contextlib.suppress"})
_MAX_DEPTH = 4


def _callee(scope: Scope, call: n.Call) -> object:
    return callee_of(scope, call.func) or scope.resolve(call.func).target


def never_returns(function: Function, call: n.Call) -> bool:
    """Like type checkers, go by the callee's annotation."""
    callee = _callee(function, call)
    if not isinstance(callee, Function):
        return function.which(call.func, _NEVER_RETURN) is not None
    return callee.returns is not None and last_word(unquoted(callee.parent, callee.returns)) in (
        "NoReturn",
        "Never",
    )


def may_swallow(scope: Scope, statement: n.With, depth: int = _MAX_DEPTH) -> bool:
    """Like type checkers, take a manager that cannot be read to let exceptions through."""
    managers = [item.context for item in statement.items]
    for node in walk(statement.body):
        if isinstance(node, n.Call) and (last_word(node.func) or "").startswith("enter_"):
            managers += node.args  # of an ExitStack
    return any(_swallows(scope, manager, depth) for manager in managers)


def _swallows(scope: Scope, manager: n.Expr, depth: int) -> bool:
    target: object = receiver_class(scope, manager)
    if isinstance(manager, n.Call):
        if scope.which(manager.func, _SUPPRESS) or expects_error(manager):
            return True
        target = _callee(scope, manager)
    if isinstance(target, Class):
        exits = filter(None, map(target.method, ("__exit__", "__aexit__")))
        results = (result for method in exits for result in method.returned)
        return any(not (isinstance(result, n.Constant) and not result.value) for result in results)
    if not depth:
        return False
    if isinstance(target, Function) and target.is_generator:
        return any(
            may_swallow(target, statement, depth - 1)
            if isinstance(statement, n.With)
            else any(type(handler.body[-1]) is not n.Raise for handler in statement.handlers)
            for statement in statements(target.body)
            if isinstance(statement, n.With | n.Try)
        )
    if isinstance(target, Function):
        return any(_swallows(target, result, depth - 1) for result in target.returned)
    return any(_swallows(home, value, depth - 1) for home, value in _values(scope, manager))


def _values(scope: Scope, expr: n.Expr) -> Iterator[tuple[Scope, n.Expr]]:
    """What a name, or an attribute of the receiver, is seen to be given."""
    references = scope.project.resolver.possibilities(scope, expr)
    if isinstance(expr, n.IfExp):
        yield from ((scope, expr.body), (scope, expr.orelse))
    elif isinstance(expr, n.Attribute) and (cls := receiver_class(scope, expr.value)):
        references += [member.resolve()] if (member := cls.find(expr.attr)) else []
        initialiser = cls.method("__init__")
        for statement in statements(initialiser.body) if initialiser else ():
            if (
                initialiser
                and isinstance(statement, n.Assign)
                and last_word(statement.targets[0]) == expr.attr
            ):
                yield initialiser, statement.value
    for target in (reference.target for reference in references):
        if isinstance(target, Variable) and target.binding.value:
            yield target.scope, target.binding.value
