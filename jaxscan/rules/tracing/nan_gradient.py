from collections.abc import Iterator

from jaxscan.checks.gradients.hazards import Hazard
from jaxscan.checks.gradients.losses import losses, network_hazards
from jaxscan.findings import Finding, Note
from jaxscan.rules.tracing._traced import TracedRule, traced_by
from jaxscan.semantic.scopes import Module


class NanGradient(TracedRule):
    """Under a gradient, a `log`, `sqrt`, norm or division meets a zero that the code expects.

    ## Why it hurts

    `where` picks a value, but the gradient flows through both of its branches, and zero times
    infinity is NaN. So the loss is finite and the parameters turn into NaN. The same happens for
    `sqrt(maximum(x, 0))`, and for the distances between all pairs of points, whose diagonal is
    zero.

    ## Bad

    ```python
    import jax
    import jax.numpy as jnp


    def entropy(p):
        return -jnp.sum(jnp.where(p > 0, p * jnp.log(p), 0.0))


    slope = jax.grad(entropy)
    ```

    ## Good

    ```python
    import jax
    import jax.numpy as jnp


    def entropy(p):
        return -jnp.sum(jnp.where(p > 0, p * jnp.log(jnp.where(p > 0, p, 1.0)), 0.0))


    slope = jax.grad(entropy)
    ```

    ## Limits

    - The code must show that it expects a zero. A bare `log` or `sqrt` is not reported.
    - The operand must depend on what a `grad` in sight differentiates, or on a network's weights,
      and reach the loss other than as aux output.
    - Tests, forward mode and functions with a custom derivative are not reported.

    ## Fix

    None.
    """

    name = "nan-gradient"
    severity = "warning"

    def check(self, module: Module) -> Iterator[Finding]:
        for loss in losses(module):
            for hazard in loss.hazards():
                yield self._report(hazard, traced_by(loss.wrapped, "differentiated"))
        for hazard, method in network_hazards(module):
            yield self._report(
                hazard, [Note(method.location, "it depends on this network's weights")]
            )

    def _report(self, hazard: Hazard, notes: list[Note]) -> Finding:
        scope, steep = hazard.scope, hazard.steep
        cause, remedy = _WORDS[hazard.kind]
        message = cause.format(
            step=scope.quote(steep.node, 40), operand=scope.quote(steep.operand, 40)
        )
        return self.finding(scope, hazard.node, message, help=remedy, notes=notes)


_WORDS = {
    "guarded": (
        "the gradient of {step} is NaN where {operand} is zero, though that branch is not chosen",
        "Make the operand safe too, with an inner `jnp.where(is_valid, x, 1.0)`.",
    ),
    "clamped": (
        "the gradient of {step} is NaN wherever the clamp takes effect",
        "Clamp to a small positive number instead of zero.",
    ),
    "pairwise": (
        "the gradient of {step} is NaN, since each point's distance from itself is zero",
        "Add a small number under the root, or use `optax.safe_norm`.",
    ),
}
