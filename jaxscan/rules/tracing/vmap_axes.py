from collections.abc import Iterator

from jaxscan.checks.calls.mapped_calls import misfits, unusable_axes
from jaxscan.findings import Finding
from jaxscan.infer.events import Invoked, Wrapping
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._traced import events, faulty_calls, traced_by
from jaxscan.semantic.scopes import Module


class VmapAxes(Rule):
    """The `in_axes` of a map do not fit its call, or it maps a Python number.

    ## Why it hurts

    A tuple of `in_axes` needs one entry for each positional argument of the call. Keywords do not
    count, and are always mapped along their first axis, as is any argument without a `None`. A
    Python number or a single key has no axis to map. JAX raises `ValueError`.

    ## Bad

    ```python
    import jax


    def affine(scale, shift, x):
        return scale * x + shift


    def apply_to_rows(scale, shift, rows):
        return jax.vmap(affine, in_axes=(None, 0))(scale, shift, rows)
    ```

    ## Good

    ```python
    import jax


    def affine(scale, shift, x):
        return scale * x + shift


    def apply_to_rows(scale, shift, rows):
        return jax.vmap(affine, in_axes=(None, None, 0))(scale, shift, rows)
    ```

    ## Limits

    The sizes and ranks of arrays are not followed. A call that spreads `*args` of unknown length is
    not checked.

    ## Fix

    None.
    """

    name = "vmap-axes"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, Wrapping):
            for slip in unusable_axes(event.wrapped):
                yield self.finding(event.scope, slip.node, slip.message, help=slip.help)
        yield from faulty_calls(module, self._of_call)

    def _of_call(self, call: Invoked) -> Iterator[Finding]:
        for slip in misfits(call):
            notes = traced_by(slip.wrapped, "mapped")
            yield self.finding(call.scope, slip.node, slip.message, help=slip.help, notes=notes)
