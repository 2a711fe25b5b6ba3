from collections.abc import Iterator

from jaxscan.checks.updates.rebindings import entry_read, rebindings
from jaxscan.findings import Finding, Note
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._traced import traced_by
from jaxscan.semantic.scopes import Module


class StaleGlobal(Rule):
    """A compiled function reads a global or closed-over variable that is rebound later.

    ## Why it hurts

    `jit` compiles in the value that it first sees, and keeps it until some new shape makes it trace
    again. A learning rate that decays, or parameters that are trained, then stay as they were, and
    nothing raises. Wrapping the same function in `jit` again does not help.

    ## Bad

    ```python
    import jax


    def anneal(x):
        rate = 1.0

        @jax.jit
        def step(x):
            return x - rate

        for _ in range(2):
            x = step(x)
            rate = rate / 2
        return x
    ```

    ## Good

    ```python
    import jax


    def anneal(x):
        rate = 1.0

        @jax.jit
        def step(x, rate):
            return x - rate

        for _ in range(2):
            x = step(x, rate)
            rate = rate / 2
        return x
    ```

    ## Limits

    - The module must show a call, then the rebinding, then another call. A variable that is set
      before the first call is fine, and so is a function that is defined anew in between.
    - A read of a shape does not count, and nor does a rebinding that may repeat the value.
    - A function with static arguments is not reported, since one of them may change along with the
      variable.
    - Of the changes in place, only an entry such as `settings["rate"]` counts. For attributes, see
      `stale-self`.

    ## Fix

    None.
    """

    name = "stale-global"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for read, write, call in rebindings(module):
            name = read.scope.quote(entry_read(read) or read.node)
            yield self.finding(
                read.scope,
                read.node,
                f"{name} is compiled in with its first value, but is rebound between calls",
                help=f"Pass {name} as an argument.",
                notes=[
                    *traced_by(read.origin, "compiled"),
                    Note(write.scope.locate(write.node), "rebound here"),
                    Note(call.scope.locate(call.node), "this call still uses the old value"),
                ],
            )
