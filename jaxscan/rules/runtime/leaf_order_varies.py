from jaxscan.rules.runtime.base import RuntimeRule


class LeafOrderVaries(RuntimeRule):
    """The order of the leaves depends on Python's hash seed.

    ## Why it hurts

    The order of a set of strings differs from one process to the next. Leaves that one process
    saves load into the wrong fields in another, and hosts that share a computation disagree about
    its arguments.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Shape:
        fields = {"loc", "scale", "skew"}

        def __init__(self, loc: float, scale: float, skew: float):
            self.loc, self.scale, self.skew = loc, scale, skew

        def tree_flatten(self):
            return [getattr(self, name) for name in self.fields], None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(**dict(zip(cls.fields, children)))
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Shape:
        fields = ("loc", "scale", "skew")

        def __init__(self, loc: float, scale: float, skew: float):
            self.loc, self.scale, self.skew = loc, scale, skew

        def tree_flatten(self):
            return [getattr(self, name) for name in self.fields], None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(**dict(zip(cls.fields, children)))
    ```

    ## Limits

    Three seeds are compared, so a set of two names escapes one time in four. The finding is on the
    class that defines the flatten function, if it is in the project. `assert_pytree` runs in one
    process and cannot check this.

    ## Fix

    None.
    """

    name = "leaf-order-varies"
    severity = "error"
    remedy = "Take the field names from a tuple, or sort them."
    confirms = ("unstable-structure",)
