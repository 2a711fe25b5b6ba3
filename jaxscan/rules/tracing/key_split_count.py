from collections.abc import Iterator

from jaxscan.checks.keys.counts import key_count, unpacked_names
from jaxscan.findings import Edit, Finding, Fix
from jaxscan.infer.entry_points import shows_failure
from jaxscan.infer.names import public_name
from jaxscan.models import jax
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._arguments import add_argument
from jaxscan.semantic.index import calls_of
from jaxscan.semantic.scopes import Module, Scope
from jaxscan.semantic.visibility import enclosing
from jaxscan.syntax import nodes as n
from jaxscan.wording import plural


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
            count = key_count(scope, call) if public_name(scope, call.func) == jax.SPLIT else None
            names = () if count is None else unpacked_names(scope, call)
            if count is None or not names or any(map(shows_failure, enclosing(scope))):
                continue
            if count < len(names) - 1 if n.Starred in map(type, names) else count != len(names):
                yield self.finding(
                    scope,
                    call,
                    f"{scope.quote(call)} gives {plural(count, 'key')}, but is unpacked into "
                    f"{plural(len(names), 'name')}",
                    help=f"Ask for {plural(len(names), 'key')}.",
                    fix=_recount(scope, call, len(names)),
                )


def _recount(scope: Scope, call: n.Call, count: int) -> Fix | None:
    given = call.argument(1, "num")
    if given is None:
        return add_argument(scope, call, f"num={count}")
    edit = Edit(given.start, given.end, str(count))
    return Fix(f"Ask for {count}", "unsafe", (edit,)) if isinstance(given, n.Constant) else None
