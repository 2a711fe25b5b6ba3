from jaxscan.rules.runtime.base import RuntimeRule


class TreedefDiffers(RuntimeRule):
    """The treedef changes although the instance means the same.

    ## Why it hurts

    `jit` compiles again for each new treedef, and `scan`, `cond` and a `tree.map` over two trees
    raise. The usual cause is aux data that is compared by identity, such as a lambda or a `partial`
    made in the constructor. Another is a flatten that reads `__dict__`, which a cached property
    then changes.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Power:
        def __init__(self, base: jax.Array, n: int = 2):
            self.base = base
            self.apply = lambda x: x**n

        def tree_flatten(self):
            return (self.base,), self.apply

        @classmethod
        def tree_unflatten(cls, aux, children):
            new = object.__new__(cls)
            (new.base,), new.apply = children, aux
            return new
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Power:
        def __init__(self, base: jax.Array, n: int = 2):
            self.base, self.n = base, n
            self.apply = lambda x: x**n

        def tree_flatten(self):
            return (self.base,), self.n

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children, aux)
    ```

    ## Limits

    It is an error when one instance's own treedef changes, and a warning when two equal instances
    differ, or when placeholder leaves or a method's cache change it. The two are made from the same
    argument objects, so a lambda that the caller passes in is never blamed.

    ## Fix

    None.
    """

    name = "treedef-differs"
    severity = "error"
    remedy = (
        "Keep only values that compare equal in aux data, and flatten a fixed list of attributes."
    )
    confirms = ("unstable-aux", "unstable-structure", "array-in-aux")
