from collections.abc import Iterator

from jaxscan.checks.calls.slips import title
from jaxscan.checks.gradients.losses import losses
from jaxscan.findings import Finding, Note
from jaxscan.infer.signatures import is_spelled_out
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._results import result_note
from jaxscan.semantic.scopes import Module
from jaxscan.semantic.surroundings import surroundings


class ZeroGradient(Rule):
    """A differentiated loss ignores its parameters, or uses them only through `argmax` or the like.

    ## Why it hurts

    The gradient is zero everywhere, so nothing is learned, and nothing raises. It happens when a
    loss reads the parameters from around it instead of its own argument, or counts errors with
    `argmax`, `round` or a comparison.

    ## Bad

    ```python
    import jax
    import jax.numpy as jnp


    def step(weight, x):
        def loss(trial):
            return jnp.sum((weight * x - 1.0) ** 2)

        return weight - 0.1 * jax.grad(loss)(weight)
    ```

    ## Good

    ```python
    import jax
    import jax.numpy as jnp


    def step(weight, x):
        def loss(trial):
            return jnp.sum((trial * x - 1.0) ** 2)

        return weight - 0.1 * jax.grad(loss)(weight)
    ```

    ## Limits

    - Code that cannot be read is taken to pass a gradient on, and so is any statement with an
      effect.
    - It reports only if no argument that the module differentiates has a gradient.
    - Tests are not reported, and nor is a function that can give infinity, as a flat prior does.

    ## Fix

    None.
    """

    name = "zero-gradient"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        found = list(losses(module))
        # Of several partial derivatives one may rightly be zero, and so may that of a flat prior.
        useful = {loss.function for loss in found if loss.has_gradient}
        for loss in found:
            function, wrapped = loss.function, loss.wrapped
            is_intended = function in useful or surroundings(function).mentions.get("inf")
            if is_intended or not (wrapped.transform.gives and is_spelled_out(wrapped, function)):
                continue
            names = " or ".join(f"`{name}`" for name in loss.parameters)
            blocks = (route.block for route in loss.routes if route.block)
            if block := min(
                blocks, key=lambda code: (code.scope.name, code.expr.start), default=None
            ):
                cause = f"depends on {names} only through {block.scope.quote(block.expr, 40)}"
                remedy = "Use a smooth loss, such as a cross entropy of the logits."
                note = Note(block.scope.locate(block.expr), "this has no gradient")
            else:
                cause = f"does not depend on {names}"
                remedy = f"Compute the loss from {names}, or check `argnums`."
                note = result_note(function, "this is what is differentiated")
            yield self.finding(
                wrapped.scope,
                wrapped.node,
                f"the result of {title(function)} {cause}, so its gradient is zero",
                help=remedy,
                notes=[note],
            )
