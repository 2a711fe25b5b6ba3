from collections.abc import Iterator

from jaxscan.checks.updates.optimised_params import updated_params
from jaxscan.findings import Finding, Note
from jaxscan.infer.events import Optimised
from jaxscan.rules.tracing._arguments import add_argument
from jaxscan.rules.tracing._traced import TracedRule, events
from jaxscan.semantic.scopes import Module


class OptaxParams(TracedRule):
    """An Optax optimiser that needs the parameters is updated without them.

    ## Why it hurts

    Weight decay and trust ratios are computed from the parameters, so `adamw`, `lamb`, `lion`,
    `adafactor` and their kin raise in `update` if they get none, even with a decay of zero. The
    slip appears when `adam` is swapped for one of them, far from the training step.

    ## Bad

    ```python
    import optax

    optimiser = optax.adamw(0.1)


    def step(params, grads, state):
        updates, state = optimiser.update(grads, state)
        return optax.apply_updates(params, updates), state
    ```

    ## Good

    ```python
    import optax

    optimiser = optax.adamw(0.1)


    def step(params, grads, state):
        updates, state = optimiser.update(grads, state, params)
        return optax.apply_updates(params, updates), state
    ```

    ## Limits

    The optimiser must be made in sight: directly, or through `chain`, `masked`, `partition`,
    `MultiSteps`, `apply_if_finite` or `inject_hyperparams`.

    ## Fix

    Unsafe: passes the parameters to which the same function applies the updates.
    """

    name = "optax-params"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, Optimised):
            scope, optimiser = event.scope, event.optimiser
            if event.lacks_params and optimiser.needs_params:
                params = updated_params(scope, event.node)
                keyword = f"params={scope.source(params)}" if params else ""
                yield self.finding(
                    scope,
                    event.node,
                    f"{scope.quote(event.node.func)} gets no `params`, which "
                    f"`{optimiser.needs_params}` needs, so it raises",
                    help="Pass the parameters third: `update(grads, state, params)`.",
                    fix=add_argument(scope, event.node, keyword) if params else None,
                    notes=[Note(optimiser.made.scope.locate(optimiser.made.expr), "made here")],
                )
