from jaxscan.rules.runtime.base import RuntimeRule


class RoundTripChanges(RuntimeRule):
    """An instance comes back from flatten and unflatten with another type or value.

    ## Why it hurts

    A transformed function sees the rebuilt object, not the one that was passed. A lost or swapped
    attribute gives one result eagerly and another under `jit`, with no error. The type, the
    attributes, the leaves and cheap public properties are compared after one round trip, because
    the two that `jit` makes would undo a swap.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Ridge:
        def __init__(self, weights: jax.Array, ridge: float = 0.001):
            self.weights = weights
            self.ridge = ridge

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
    class Ridge:
        def __init__(self, weights: jax.Array, ridge: float = 0.001):
            self.weights = weights
            self.ridge = ridge

        def tree_flatten(self):
            return (self.weights, self.ridge), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Limits

    Caches, memos that are refilled on demand, private attributes and `validate` flags that nothing
    reads, and values that differ between any two instances may change. A hint that is dropped on
    purpose, and only saves work, is reported like any other state. State that a method sets later
    is seen only if the method does nothing but arithmetic on its own object.

    ## Fix

    None.
    """

    name = "round-trip-changes"
    severity = "error"
    remedy = (
        "Return the value from flatten, as a child or in aux data, and restore it in unflatten."
    )
    confirms = (
        "dataclass-fields",
        "flatten-mismatch",
        "pytree-signature",
        "stale-aux",
        "state-lost",
        "unflatten-hardcodes-class",
        "unflatten-touches-leaves",
        "unstable-aux",
    )
