from jaxscan.rules.runtime.base import RuntimeRule


class PlaceholderRejected(RuntimeRule):
    """Unflatten raises when a leaf is `None`, `object()` or a `ShapeDtypeStruct`.

    ## Why it hurts

    JAX rebuilds pytrees around stand-ins. The class works under `jit`, and then fails in
    `eval_shape`, `jacrev`, `custom_vjp`, `jit(f).lower` or Equinox's filters.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Filter:
        def __init__(self, weights: jax.Array):
            self.weights = jax.numpy.asarray(weights)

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
    class Filter:
        def __init__(self, weights: jax.Array):
            self.weights = jax.numpy.asarray(weights)

        def tree_flatten(self):
            return (self.weights,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            new = object.__new__(cls)
            (new.weights,) = children
            return new
    ```

    ## Limits

    A warning, since a class may never meet those functions.

    ## Fix

    None.
    """

    name = "placeholder-rejected"
    severity = "warning"
    remedy = (
        "Convert and validate only in the constructor, and bypass it in unflatten with "
        "`object.__new__(cls)`."
    )
    confirms = ("unflatten-touches-leaves",)
