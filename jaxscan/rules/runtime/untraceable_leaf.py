from jaxscan.rules.runtime.base import RuntimeRule


class UntraceableLeaf(RuntimeRule):
    """A string, a function or another value that cannot be traced is a leaf.

    ## Why it hurts

    `jit` turns every leaf into a tracer, and raises for anything that is not an array or a number.
    A Python integer or flag does become a tracer, and then fails wherever a method uses it as a
    shape or in an `if`.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Blur:
        def __init__(self, taps: jax.Array, mode: str = "same"):
            self.taps = taps
            self.mode = mode

        def tree_flatten(self):
            return (self.taps, self.mode), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Blur:
        def __init__(self, taps: jax.Array, mode: str = "same"):
            self.taps = taps
            self.mode = mode

        def tree_flatten(self):
            return (self.taps,), self.mode

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children, aux)
    ```

    ## Limits

    Equinox and NNX classes are exempt, since their transformations filter the leaves. So are named
    tuples, unless the source shows that they are traced. A value that jaxscan chose with no
    annotation or default to go by is never reported. An integer is a warning, given only if a
    method fails with it traced and works with it static. So is an instance of an unregistered class
    of the same module.

    ## Fix

    None.
    """

    name = "untraceable-leaf"
    severity = "error"
    remedy = (
        "Move it to aux data, or mark the field static. A function can be wrapped in "
        "`jax.tree_util.Partial`."
    )
    confirms = ("non-array-leaf", "dataclass-fields")
