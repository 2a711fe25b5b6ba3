from collections.abc import Iterator

from jaxscan.checks.calls.derivative_rules import lacks_rule, miscounted_rules
from jaxscan.checks.calls.slips import title
from jaxscan.findings import Finding, Note
from jaxscan.infer.events import RulesGiven, Wrapping, WrongResult
from jaxscan.rules.tracing._results import result_note
from jaxscan.rules.tracing._traced import TracedRule, events
from jaxscan.semantic.scopes import Module
from jaxscan.wording import plural


class CustomDerivative(TracedRule):
    """A `custom_vjp` or `custom_jvp` has no rule, or one that takes or returns the wrong things.

    ## Why it hurts

    Without `defvjp` or `defjvp`, every call raises `AttributeError`. `fwd` must return the output
    with its residuals, a JVP rule the output with its tangent, and `bwd` a tuple with one entry for
    each argument outside `nondiff_argnums`. A faulty `bwd` passes until something takes a gradient.

    ## Bad

    ```python
    import jax
    import jax.numpy as jnp


    @jax.custom_vjp
    def clip_gradient(x, bound):
        return x


    def forward(x, bound):
        return x, bound


    def backward(bound, slope):
        return (jnp.clip(slope, -bound, bound),)


    clip_gradient.defvjp(forward, backward)
    ```

    ## Good

    ```python
    import jax
    import jax.numpy as jnp


    @jax.custom_vjp
    def clip_gradient(x, bound):
        return x


    def forward(x, bound):
        return x, bound


    def backward(bound, slope):
        return (jnp.clip(slope, -bound, bound), None)


    clip_gradient.defvjp(forward, backward)
    ```

    ## Limits

    A rule counts as missing only for a decorated function that the project does nothing with but
    call and transform.

    ## Fix

    None.
    """

    name = "custom-derivative"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, Wrapping):
            if function := lacks_rule(event.wrapped):
                setter = "def" + event.wrapped.transform.name.rpartition("_")[2]
                yield self.finding(
                    event.scope,
                    event.node,
                    f"nothing calls `{function.name}.{setter}`, so each call of it raises",
                    help=f"Give it its rule with `{function.name}.{setter}(...)`.",
                    symbol=function.qualname,
                )
        for given in events(module, RulesGiven):
            for known, count in miscounted_rules(given):
                yield self.finding(
                    given.scope,
                    given.node,
                    f"{title(known.function)} takes {plural(len(known.positional), 'argument')}, "
                    f"but `{given.custom.transform.label}` gives it {count}",
                    help="`fwd` gets the function's arguments. `bwd` and a JVP rule get those in "
                    "`nondiff_argnums`, and then two more.",
                    notes=[Note(known.function.location, "defined here")],
                )
        for result in events(module, WrongResult):
            names = ", ".join(f"`{name}`" for name in result.cotangents)
            if need := _NEEDS.get(result.wanted):
                yield self.finding(
                    result.scope,
                    result.node,
                    f"{title(result.function)} returns {result.found}, but `{result.label}` needs "
                    + need[0].format(names),
                    help=need[1],
                    notes=[result_note(result.function, "returned here")],
                )


_NEEDS = {
    "fwd": ("the output and the residuals", "Return `output, None` if nothing is to be kept."),
    "jvp": ("the output and its tangent", "Return `output, tangent`."),
    "cotangents": (
        "a tuple with a gradient for {}",
        "Return a tuple even for one argument, with `None` for those without a gradient.",
    ),
}
