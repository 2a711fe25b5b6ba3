from jaxscan.rules.runtime.base import RuntimeRule


class TreedefCollides(RuntimeRule):
    """Instances with different static settings have equal treedefs.

    ## Why it hurts

    `jit` finds compiled code by treedef. If an `__eq__` skips a field, or a method changes aux data
    in place, it silently runs the code that was compiled for the old value.

    ## Bad

    ```python
    import dataclasses

    import jax


    @jax.tree_util.register_static
    @dataclasses.dataclass(frozen=True)
    class Stencil:
        order: int = 2
        spacing: float = dataclasses.field(default=1.0, compare=False)
    ```

    ## Good

    ```python
    import dataclasses

    import jax


    @jax.tree_util.register_static
    @dataclasses.dataclass(frozen=True)
    class Stencil:
        order: int = 2
        spacing: float = 1.0
    ```

    ## Limits

    Settings are varied one at a time. A field that is named like a label or a logging switch is
    exempt, since `==` often skips those on purpose, and so is a string that nothing acts on.

    ## Fix

    None.
    """

    name = "treedef-collides"
    severity = "error"
    remedy = "Compare every field in `__eq__`, and put copies or immutable values in aux data."
    confirms = ("stale-aux",)
