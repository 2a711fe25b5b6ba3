from jaxscan.rules.runtime.base import RuntimeRule


class LeavesOverridden(RuntimeRule):
    """Unflatten does not keep the leaves that it is given.

    ## Why it hurts

    Gradients, optimiser updates and the results of `tree.map` all arrive as new leaves. A
    constructor that normalises or clips them on the way in silently returns wrong gradients.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Mixture:
        def __init__(self, weights: jax.Array):
            self.weights = weights / weights.sum()

        def tree_flatten(self):
            return (self.weights,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Mixture:
        def __init__(self, weights: jax.Array):
            self.weights = weights / weights.sum()

        def tree_flatten(self):
            return (self.weights,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            new = object.__new__(cls)
            (new.weights,) = children
            return new
    ```

    ## Limits

    Only floating-point leaves are replaced, once with positive values and once with negative ones.

    ## Fix

    None.
    """

    name = "leaves-overridden"
    severity = "error"
    remedy = (
        "Store the children as they come: make the instance with `object.__new__(cls)` in "
        "unflatten."
    )
    confirms = ("unflatten-touches-leaves", "flatten-mismatch")
