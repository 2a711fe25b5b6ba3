from jaxscan.rules.runtime.base import RuntimeRule


class KeyedFlattenDiffers(RuntimeRule):
    """The flatten with keys disagrees with the plain one.

    ## Why it hurts

    JAX never checks one against the other, and both feed the same unflatten. `tree.map_with_path`,
    and the checkpoint and sharding tools built on it, then put leaves into the wrong fields.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_with_keys_class
    class Span:
        def __init__(self, low: float, high: float):
            self.low = low
            self.high = high

        def tree_flatten_with_keys(self):
            key = jax.tree_util.GetAttrKey
            return ((key("high"), self.high), (key("low"), self.low)), None

        def tree_flatten(self):
            return (self.low, self.high), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_with_keys_class
    class Span:
        def __init__(self, low: float, high: float):
            self.low = low
            self.high = high

        def tree_flatten_with_keys(self):
            key = jax.tree_util.GetAttrKey
            return ((key("low"), self.low), (key("high"), self.high)), None

        def tree_flatten(self):
            return (self.low, self.high), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Limits

    The leaves and the aux data are compared. The keys' own names are not judged.

    ## Fix

    None.
    """

    name = "keyed-flatten-differs"
    severity = "error"
    remedy = "Return the same children, in the same order, and the same aux data from both."
    confirms = ("flatten-mismatch", "pytree-signature")
