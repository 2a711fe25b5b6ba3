from jaxscan.rules.runtime.base import RuntimeRule


class RoundTripRaises(RuntimeRule):
    """Flattening or unflattening a real instance raises.

    ## Why it hurts

    Every transformation flattens its arguments and unflattens its results, so the class cannot be
    used with any of them. JAX also keeps treedefs and unflattens them again, so an unflatten that
    consumes its aux data works once and fails on the next call.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Layer:
        def __init__(self, weights: jax.Array, locked: bool = False):
            self.weights = weights
            self.locked = locked

        def tree_flatten(self):
            return (self.weights,), {"locked": self.locked}

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children, aux.pop("locked"))
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Layer:
        def __init__(self, weights: jax.Array, locked: bool = False):
            self.weights = weights
            self.locked = locked

        def tree_flatten(self):
            return (self.weights,), {"locked": self.locked}

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children, aux["locked"])
    ```

    ## Limits

    The error is not reported if it goes away with other shapes, numbers or kinds of argument, since
    the guess may then be at fault.

    ## Fix

    None.
    """

    name = "round-trip-raises"
    severity = "error"
    remedy = "Make unflatten accept exactly what flatten returns, and leave the aux data unchanged."
    confirms = (
        "dataclass-fields",
        "flatten-mismatch",
        "pytree-signature",
        "stale-aux",
        "unflatten-touches-leaves",
    )
