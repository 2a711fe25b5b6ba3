from collections.abc import Iterator

from jaxscan.checks.updates.donations import uses_after_donation
from jaxscan.findings import Finding, Note
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._traced import traced_by
from jaxscan.semantic.scopes import Module
from jaxscan.syntax.walk import dotted


class UseAfterDonate(Rule):
    """An array is used after it has been donated to a compiled function.

    ## Why it hurts

    `donate_argnums` lets the function write its result over the argument. The old array is then
    deleted, under all of its names, and the next use raises `RuntimeError` or `ValueError`. A
    warm-up call whose result is dropped deletes it too.

    ## Bad

    ```python
    from functools import partial

    import jax


    @partial(jax.jit, donate_argnums=0)
    def decay(weights):
        return 0.9 * weights


    def change_of(weights):
        before = weights
        weights = decay(weights)
        return weights - before
    ```

    ## Good

    ```python
    from functools import partial

    import jax


    @partial(jax.jit, donate_argnums=0)
    def decay(weights):
        return 0.9 * weights


    def change_of(weights):
        before = weights.copy()
        weights = decay(weights)
        return weights - before
    ```

    ## Limits

    - The function must be seen to return an updated copy of the argument, since a buffer that fits
      no output survives.
    - Only uses within the calling function count, and only those that need the numbers: not
      `shape`, and not a call of code that may want no more than that.

    ## Fix

    None.
    """

    name = "use-after-donate"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for use in uses_after_donation(module):
            scope, donation = use.scope, use.donation
            when = " on an earlier pass" if use.read.start <= donation.call.end else ""
            is_alias = dotted(use.read) != dotted(donation.argument)
            when = f" as {scope.quote(donation.argument)}" * is_alias + when
            yield self.finding(
                scope,
                use.read,
                f"{scope.quote(use.read)} has been donated to {scope.quote(donation.call.func)}"
                f"{when}, so its buffer is deleted",
                help="Go on with the result of the call, or make a copy before it.",
                notes=[
                    Note(scope.locate(donation.argument), "donated here"),
                    *traced_by(donation.wrapped, "compiled"),
                ],
            )
