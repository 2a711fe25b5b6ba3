from jaxscan.rules.runtime.base import RuntimeRule


class DenseMismatch(RuntimeRule):
    """`todense()` does not give back what `fromdense` was given.

    ## Why it hurts

    The two are each other's inverse in every sparse format. If they are not, or only outside `jit`,
    the matrix is silently another one.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class ByColumn:
        def __init__(self, columns: jax.Array):
            self.columns = columns

        @classmethod
        def fromdense(cls, dense: jax.Array):
            return cls(dense.T)

        def todense(self):
            return self.columns

        def tree_flatten(self):
            return (self.columns,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class ByColumn:
        def __init__(self, columns: jax.Array):
            self.columns = columns

        @classmethod
        def fromdense(cls, dense: jax.Array):
            return cls(dense.T)

        def todense(self):
            return self.columns.T

        def tree_flatten(self):
            return (self.columns,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Limits

    `from_dense` and `to_dense` count too. A format that rejects a shape, rounds a little, or keeps
    only part of a matrix, such as a triangle, is not reported. A `todense` that cannot be traced is
    a warning.

    ## Fix

    None.
    """

    name = "dense-mismatch"
    severity = "error"
    remedy = "Make the two inverses, with operations that work on tracers."
    confirms = ()
