from collections.abc import Iterator

from jaxscan.checks.calls.axis_names import unbound_collectives
from jaxscan.findings import Finding
from jaxscan.infer.signatures import literals
from jaxscan.rules.tracing._traced import TracedRule, traced_by
from jaxscan.semantic.scopes import Module


class AxisName(TracedRule):
    """A collective such as `pmean` uses an axis name that no map around it binds.

    ## Why it hurts

    JAX raises `NameError` for an unbound axis name, and suggests `shard_map` whatever the code
    uses. The usual causes are a misspelt name, a `pmap` without `axis_name`, and a `pmap` that has
    become a `jit`.

    ## Bad

    ```python
    import jax


    def share(x):
        return x / jax.lax.psum(x, "devices")


    shares = jax.pmap(share, axis_name="device")
    ```

    ## Good

    ```python
    import jax


    def share(x):
        return x / jax.lax.psum(x, "device")


    shares = jax.pmap(share, axis_name="device")
    ```

    ## Limits

    - A caller out of sight may bind the name. So the outermost transformation must be a `pmap`, or
      be called from a script or a `main`, or the project must spell the name nowhere else.
    - Under `shard_map`, only the last counts, and the module must make a mesh.
    - A collective behind an `if` or in a `try` is not checked, and nor is a layer's `axis_name`.

    ## Fix

    None.
    """

    name = "axis-name"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in unbound_collectives(module):
            assert event.origin
            label = event.origin.transform.label
            named = literals(event.origin.options.get(None, "axis_name"))
            binds = f"names its axis `{named[0]}`" if named else "names no axis"
            binds = "has a mesh with other names" if event.has_mesh else binds
            yield self.finding(
                event.scope,
                event.node,
                f"nothing binds the axis `{event.axis}`: the `{label}` around it {binds}",
                help=f'Use the name that the map has, or give it `axis_name="{event.axis}"`.',
                notes=traced_by(event.origin),
            )
