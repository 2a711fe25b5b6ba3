from jaxscan.rules.runtime.base import RuntimeRule


class TransformFails(RuntimeRule):
    """An instance cannot pass through `jit`, a `scan` carry, `eval_shape`, `vmap` or `grad`.

    ## Why it hurts

    The function that is transformed does nothing with its argument, so the failure lies in the
    class, and every real function will meet it. Usually unflatten calls a constructor that looks at
    values, which are tracers by then, or at shapes, which `vmap` changes.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Penalty:
        def __init__(self, weights: float):
            if weights < 0:
                raise ValueError("negative weight")
            self.weights = weights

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
    class Penalty:
        def __init__(self, weights: float):
            if weights < 0:
                raise ValueError("negative weight")
            self.weights = weights

        def tree_flatten(self):
            return (self.weights,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            new = object.__new__(cls)
            (new.weights,) = children
            return new
    ```

    ## Limits

    Only `jit` and `scan` give an error. The others give a warning, since a class may be unbatchable
    by design. Leaves that are not arrays are set aside first, as filtered transformations do.

    ## Fix

    None.
    """

    name = "transform-fails"
    severity = "error"
    remedy = (
        "Convert and validate only in the constructor, and bypass it in unflatten with "
        "`object.__new__(cls)`."
    )
    confirms = ("unflatten-touches-leaves", "unstable-structure")
