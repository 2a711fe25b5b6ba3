from jaxscan.rules.runtime.base import RuntimeRule


class HiddenArray(RuntimeRule):
    """An array can be reached from aux data, directly or behind a method or closure.

    ## Why it hurts

    Aux data is compared with `==`, which raises for two different arrays, so the second call of a
    jitted function fails. An array behind a bound method or a closure keeps its old value when the
    leaves are replaced, so gradients come out as zero.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Curve:
        def __init__(self, rates: jax.Array, tenors: jax.Array):
            self.rates = rates
            self.tenors = tenors

        def tree_flatten(self):
            return (self.rates,), self.tenors

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children, aux)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Curve:
        def __init__(self, rates: jax.Array, tenors: jax.Array):
            self.rates = rates
            self.tenors = tenors

        def tree_flatten(self):
            return (self.rates, self.tenors), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Limits

    A constant that all instances share, and an array in a wrapper whose `__eq__` handles it, are
    fine. A JAX array of one element is a warning: it compares well, but leaks a tracer if it was
    computed under `jit`.

    ## Fix

    None.
    """

    name = "hidden-array"
    severity = "error"
    remedy = "Make the array a child. If it must be static, store it as a tuple."
    confirms = ("array-in-aux", "dataclass-fields", "unstable-aux")
