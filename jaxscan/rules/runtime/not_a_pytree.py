from jaxscan.rules.runtime.base import RuntimeRule


class NotAPytree(RuntimeRule):
    """A class that is written like a pytree is one opaque leaf to JAX.

    ## Why it hurts

    Registration is by exact type, so a subclass of a registered class is not registered, and
    `tree_flatten` alone registers nothing. `jit` rejects the instance, and `tree.map` hands it
    whole to the function. A registration that raises, or that replaces the class with `None`, is
    reported too.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Kernel:
        def __init__(self, scale: float = 1.0):
            self.scale = scale

        def tree_flatten(self):
            return (self.scale,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)


    class Laplacian(Kernel):
        pass
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Kernel:
        def __init__(self, scale: float = 1.0):
            self.scale = scale

        def tree_flatten(self):
            return (self.scale,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)


    @jax.tree_util.register_pytree_node_class
    class Laplacian(Kernel):
        pass
    ```

    ## Limits

    Abstract classes, mixins and bases of registered classes are exempt.

    If a function registers the
    class, that one call is run without the rest of the function; where it cannot stand alone, the
    class is inconclusive.

    ## Fix

    None.
    """

    name = "not-a-pytree"
    severity = "error"
    remedy = "Register this class too, with the registration as its outermost decorator."
    confirms = ("unregistered-pytree", "dataclass-fields", "pytree-signature")
