from collections.abc import Iterator

from jaxscan.checks.calls.slips import counted
from jaxscan.findings import Edit, Finding, Fix
from jaxscan.flow.definitions import definitions
from jaxscan.infer.entry_points import shows_failure
from jaxscan.infer.names import public_name
from jaxscan.models import jax
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._arguments import add_argument
from jaxscan.semantic.index import calls_of
from jaxscan.semantic.scopes import Module, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.syntax import nodes as n


class KeySplitCount(Rule):
    """`jax.random.split` gives another number of keys than there are names to take them.

    ## Why it hurts

    `split` gives two keys unless it is told otherwise, so a name that is added without a change of
    the count raises `ValueError`, perhaps on a path that seldom runs.

    ## Bad

    ```python
    import jax


    def make_keys(key):
        key, params_key, dropout_key = jax.random.split(key)
        return key, params_key, dropout_key
    ```

    ## Good

    ```python
    import jax


    def make_keys(key):
        key, params_key, dropout_key = jax.random.split(key, num=3)
        return key, params_key, dropout_key
    ```

    ## Limits

    The count must be a number, a variable that is given one, or the sum of two such.

    ## Fix

    Unsafe: sets the count to the number of names, though dropping a name may be what is meant.
    """

    name = "key-split-count"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for scope, call in calls_of(module, module.project.spellings("split")):
            count = _count(scope, call) if public_name(scope, call.func) == jax.SPLIT else None
            names = () if count is None else _names(scope, call)
            if count is None or not names or any(map(shows_failure, enclosing(scope))):
                continue
            if count < len(names) - 1 if n.Starred in map(type, names) else count != len(names):
                yield self.finding(
                    scope,
                    call,
                    f"{scope.quote(call)} gives {counted(count, 'key')}, but is unpacked into "
                    f"{counted(len(names), 'name')}",
                    help=f"Ask for {counted(len(names), 'key')}.",
                    fix=_recount(scope, call, len(names)),
                )


def _names(scope: Scope, call: n.Call) -> tuple[n.Expr, ...]:
    """The targets that it is unpacked into, at once or by way of a local variable."""
    around = surroundings(scope)
    later = (use for name in around.receivers(call) for use in around.variable(name))
    for use in (call, *later):
        match around.parent(use):
            case n.Assign(targets=[n.Tuple(elts=names) | n.List(elts=names)]):
                if use is call or definitions(scope).origin(use) is call:
                    return names
    return ()


def _count(scope: Scope, call: n.Call) -> int | None:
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


def _recount(scope: Scope, call: n.Call, count: int) -> Fix | None:
    given = call.argument(1, "num")
    if given is None:
        return add_argument(scope, call, f"num={count}")
    edit = Edit(given.start, given.end, str(count))
    return Fix(f"Ask for {count}", "unsafe", (edit,)) if isinstance(given, n.Constant) else None
