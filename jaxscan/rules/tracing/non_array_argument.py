from collections.abc import Iterator

from jaxscan.checks.calls.traced_arguments import unfiltered_layer, untraceable_arguments
from jaxscan.findings import Finding
from jaxscan.infer.events import Crossing, Invoked
from jaxscan.rules.tracing._arguments import subject
from jaxscan.rules.tracing._traced import TracedRule, events, faulty_calls, traced_by
from jaxscan.semantic.scopes import Module


class NonArrayArgument(TracedRule):
    """A string, function, dtype or plain object is passed as an argument that gets traced.

    ## Why it hurts

    `jit`, `pmap` and `vmap` turn every leaf of a traced argument into an array, even an entry of a
    dict that the function never reads, and raise `TypeError` for one that is no number. An Equinox
    module with an `MLP` or a `Dropout` in it has such leaves too.

    ## Bad

    ```python
    import jax


    def pool(x, mode):
        return x.max() if mode == "max" else x.mean()


    def summarise(x):
        return jax.jit(pool)(x, "max")
    ```

    ## Good

    ```python
    import jax


    def pool(x, mode):
        return x.max() if mode == "max" else x.mean()


    def summarise(x):
        return jax.jit(pool, static_argnames="mode")(x, "max")
    ```

    ## Limits

    A class that holds arrays or has a flatten is reported at its definition instead, by
    `unregistered-pytree` or `non-array-leaf`. A bound method is not reported.

    ## Fix

    None.
    """

    name = "non-array-argument"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        yield from faulty_calls(module, self._of_call)
        for crossing in events(module, Crossing):
            if layer := unfiltered_layer(crossing):
                yield self.finding(
                    crossing.scope,
                    crossing.node,
                    f"{crossing.scope.quote(crossing.node, 40)} has a module with {layer.what} "
                    f"at `{layer.where}`, which JAX's own transformations cannot trace",
                    help="Use `eqx.filter_jit` and its kin, or split it with `eqx.partition`.",
                )

    def _of_call(self, call: Invoked) -> Iterator[Finding]:
        for passed, unfit in untraceable_arguments(call):
            is_mapped = call.wrapped.transform.kind == "map"
            yield self.finding(
                call.scope,
                passed.expr or call.node,
                f"{subject(call.scope, passed, unfit)}, which "
                f"`{call.wrapped.transform.label}` cannot trace",
                help="Give it `None` in `in_axes`, or bind it with `functools.partial`."
                if is_mapped
                else "Make it a static argument, or pass only the numbers.",
                notes=traced_by(call.wrapped),
            )
