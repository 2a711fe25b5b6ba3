from collections.abc import Iterator

from jaxscan.checks.pytree.assignment_order import reordering
from jaxscan.checks.pytree.instability import flattened_caches, varies
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.static_changes import advances
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, flattening, quoted
from jaxscan.wording import listed


class UnstableStructure(PytreeRule):
    """The structure of a pytree depends on a cache, a counter, its leaves' types or an order.

    ## Why it hurts

    JAX expects equal objects to have one structure. If flatten picks up a cache, such as a
    `cached_property` or a compiled function kept on the instance, merely using the object changes
    it: `scan` rejects the carry and `jit` compiles again. If flatten sorts attributes by
    `isinstance`, a tree of masks or shapes no longer matches. An order that comes from a set
    differs between processes, so saved leaves load into the wrong attributes.

    A static field is part of the structure, so a step count or a position kept there gives a new
    structure on every call. A flatten that follows `__dict__` as it is makes the order of
    assignment part of the structure too.

    ## Bad

    ```python
    import functools

    import jax


    @jax.tree_util.register_pytree_node_class
    class Gaussian:
        def __init__(self, variance):
            self.variance = variance

        @functools.cached_property
        def precision(self):
            return 1 / self.variance

        def tree_flatten(self):
            return list(vars(self).values()), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(children[0])
    ```

    ## Good

    ```python
    import functools

    import jax


    @jax.tree_util.register_pytree_node_class
    class Gaussian:
        def __init__(self, variance):
            self.variance = variance

        @functools.cached_property
        def precision(self):
            return 1 / self.variance

        def tree_flatten(self):
            return [self.variance], None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(children[0])
    ```

    ## Limits

    - A structure that depends on the arguments, such as an optional child, is fine.
    - A static field is a counter only where code adds to it, and it is named like one, wraps
      around, or changes under a transformation. One that changes with an array's shape, sets a
      size, or has a fixed number of values is fine.
    - A cache outside the fields of an Equinox module is not reported: what it does depends on the
      release of Equinox.

    ## Fix

    None.
    """

    name = "unstable-structure"
    severity = "warning"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        trip = pytree.usual
        if trip is None or pytree.style == "static":
            return
        where = flattening(pytree)
        if caches := flattened_caches(pytree):
            name, store = next(iter(caches.items()))
            yield Fault(
                name,
                store.code,
                f"flattens the cache {listed(caches)}, so its structure changes once "
                f"`{store.method.name}` has run: `scan` rejects it and `jit` compiles again",
                f"Leave {listed(caches)} out of flatten, or compute it up front.",
                [(flattening(pytree, name), "this picks it up")],
            )
        for name in pytree.static_attributes:
            if change := next(advances(pytree, name), None):
                yield Fault(
                    name,
                    flattening(pytree, name) or pytree.cls.heading,
                    f"keeps `{name}` static, but `{change.function.name}` advances it, so each "
                    "call gives a new structure: `jit` compiles again and `scan` rejects it",
                    f"Make `{name}` a child, as an integer array.",
                    [(change.code, "this changes it")],
                    attributes=(name,),
                )
        if way := reordering(pytree):
            why = _ORDERS[way.by].format(*way.attributes)
            yield Fault(
                "order",
                where or pytree.cls.heading,
                f"flattens its attributes in the order of their assignment, and {why}, so equal "
                "instances differ in structure: `tree.map` over two raises, `jit` compiles again",
                "Sort the attributes by name in flatten.",
                [(way.code, "this decides the order")],
            )
        if (code := trip.run.iterates_set) and varies(pytree, "reverses_sets"):
            yield Fault(
                "set",
                code,
                f"takes the order of its children from the set {quoted(code)}, so it differs "
                "between processes and saved leaves load into the wrong attributes",
                "Sort the names, or keep them in a tuple.",
                [(where, "flattened here")],
            )
        if (code := trip.run.tests_array) and varies(pytree, "hides_arrays"):
            yield Fault(
                "types",
                code,
                f"chooses its children with {quoted(code)}, so its structure changes when "
                "`tree.map` or `eval_shape` puts other leaves in",
                "Decide by the attribute's name which ones are children.",
                [(where, "flattened here")],
            )


_ORDERS = {
    "arguments": "the constructor sets `{}` and `{}` in either order",
    "keywords": "that is the order of the caller's keywords",
    "unflatten": "unflatten sets `{}` and `{}` in another order than the constructor",
    "methods": "methods set `{}` and `{}` in the order of their calls",
}
