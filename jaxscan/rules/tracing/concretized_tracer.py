from collections.abc import Iterator, Sequence

from jaxscan.findings import Finding
from jaxscan.infer.contracts import declared_functions
from jaxscan.infer.events import Concretized, Need
from jaxscan.rules.tracing._traced import TracedRule
from jaxscan.semantic.scopes import Module, Project

_STATIC = "make the argument that it comes from static"
_WORDING: dict[Need, tuple[str, str]] = {
    "branch": (
        "`{by}` needs its truth value",
        f"Use `jnp.where`, `jnp.logical_and` or a `jax.lax` branch or loop, or {_STATIC}.",
    ),
    "cast": ("`{by}` needs its value", f"Keep it as an array, using `.astype(...)`, or {_STATIC}."),
    "count": ("`{by}` needs its value", f"Use `jax.lax.fori_loop`, or {_STATIC}."),
    "shape": (
        "{by} needs its value for a shape",
        f"Compute sizes from `.shape` with Python or NumPy, use `lax.dynamic_slice`, or {_STATIC}.",
    ),
    "index": ("it indexes {by}", "Convert the table with `jnp.asarray`, or use `lax.switch`."),
    "mask": (
        "as a mask it gives a result of unknown size",
        "Keep the shape, with `jnp.where(mask, x, fill)`.",
    ),
    "size": (
        "the size of the result of {by} depends on its value",
        "Pass a static `size=` (`length=` for `bincount`), or use the three-argument `jnp.where`.",
    ),
    "host": ("{by} needs its value", "Use `jax.numpy` here, or `jax.pure_callback`."),
    "text": ("formatting it needs its value", "Print it with `jax.debug.print`."),
    "static": ("it is passed as {by}", "Pass a Python value, or stop marking the argument static."),
}


class ConcretizedTracer(TracedRule):
    """A Python branch, cast, shape or NumPy call that needs the value of a tracer.

    ## Why it hurts

    While JAX traces a function, its arrays have a shape and a dtype but no value. Code that needs
    the value raises, but only once the function runs under the transformation, and only on the
    branch that holds it.

    ## Bad

    ```python
    import jax


    @jax.jit
    def leaky_relu(x):
        if x > 0:
            return x
        return 0.01 * x
    ```

    ## Good

    ```python
    import jax
    import jax.numpy as jnp


    @jax.jit
    def leaky_relu(x):
        return jnp.where(x > 0, x, 0.01 * x)
    ```

    ## Limits

    - With no transformation in sight, code that a library's contract covers gets a warning that it
      cannot be compiled. `jaxscan census` lists what is analysed as traced.
    - An argument may be a container or None, so `if x:` is reported only if `x` is known to be an
      array: by an annotation, by its use, by a call in the same module, or by a name such as
      `is_training`.
    - Under `grad` alone values are known. Only what cuts the gradient off, such as `float(x)` or a
      NumPy call, is reported.
    - Equinox's filters leave Python scalars alone, so an argument counts only if it is annotated as
      an array or seen to be one.
    - In a function that is also usable eagerly, a branch that depends on an unknown flag is
      skipped. So is code under a check for tracers, or under a `try` that would catch the error.

    ## Fix

    None.
    """

    name = "concretized-tracer"
    severity = "error"

    def notices(self, project: Project, targets: Sequence[Module]) -> Iterator[str]:
        for pattern in self.settings.traced:
            if not any(declared_functions(one, [pattern]) for one in project.modules.values()):
                yield f"The pattern `{pattern}` of the `traced` setting matches no function."

    def check(self, module: Module) -> Iterator[Finding]:
        for event in (event for event in self.faults(module, Concretized) if event.is_first):
            consequence, remedy = _WORDING[event.need]
            code, need = event.scope.quote(event.node), consequence.format(by=event.consumer)
            yield self.traced_finding(
                event,
                f"{code} is traced, but {need}, so this raises",
                f"`{event.scope.qualname}` cannot be compiled: {code} is then traced, but {need}",
                help=remedy,
            )
