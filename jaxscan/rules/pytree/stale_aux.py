from collections.abc import Iterator

from jaxscan.checks.pytree.equality import compared, compares, ignored_attributes
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed
from jaxscan.checks.pytree.stores import Store
from jaxscan.models import naming
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, flattening, quoted
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk
from jaxscan.wording import listed


class StaleAux(PytreeRule):
    """Aux data can change without JAX noticing, so `jit` reuses an old compilation.

    ## Why it hurts

    `jit` keeps the aux data of each compilation, and compares new calls with it. A list that is
    changed in place still equals the one that was kept, because it is the same list. An `__eq__`
    that skips a field calls two different settings equal. Either way the old code runs, silently.

    An unflatten that pops from its aux data spoils the structure for the next use.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Pipeline:
        def __init__(self, gain, stages):
            self.gain = gain
            self.stages = list(stages)

        def add(self, stage):
            self.stages.append(stage)

        def tree_flatten(self):
            return (self.gain,), self.stages

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children, aux)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Pipeline:
        def __init__(self, gain, stages):
            self.gain = gain
            self.stages = list(stages)

        def add(self, stage):
            self.stages.append(stage)

        def tree_flatten(self):
            return (self.gain,), tuple(self.stages)

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children, aux)
    ```

    ## Limits

    - Only changes by the class's own methods are seen. One that also adds or removes a child is
      not reported, since `jit` notices that.
    - A field that `__eq__` skips is not reported if it is a cache, or only describes the object, as
      a name or a source location does.

    ## Fix

    None.
    """

    name = "stale-aux"
    severity = "error"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        spoilt = agreed(
            pytree.sound_trips, lambda trip: [(trip.spoils_aux,) * 2] if trip.spoils_aux else []
        )
        for code in spoilt:
            yield Fault(
                "",
                code,
                f"changes its aux data in unflatten with {quoted(code)}, so a structure that has "
                "been used once no longer matches or rebuilds",
                "Copy the aux data before changing it.",
                [(flattening(pytree), "the aux data comes from here")],
                attributes=tuple(
                    str(node.value) for node in walk([code.expr]) if isinstance(node, n.Constant)
                ),
            )
        if trip := pytree.usual:
            yield from _changed_in_place(pytree, trip)
            yield from _skipped_by_equality(pytree, trip)


def _changed_in_place(pytree: Pytree, trip: RoundTrip) -> Iterator[Fault]:
    stores = (
        store
        for store in reversed(pytree.later_stores)
        if store.is_on_self
        and _is_shared(trip, store)
        and not pytree.changes_leaf_count(store.method)
    )
    for name, store in {store.attribute: store for store in stores}.items():
        if not pytree.methods.is_cache(pytree.cls, name):
            yield Fault(
                name,
                store.code,
                f"changes `{name}` in place in `{store.method.name}`, and JAX holds that same "
                "object as static data, so `jit` reuses the old compilation",
                "Give JAX an immutable copy, or make a new object in place of changing it.",
                [(flattening(pytree, name), "this makes it static")],
                attributes=(name,),
            )


def _is_shared(trip: RoundTrip, store: Store) -> bool:
    """Whether the object that the store changes is part of the aux data."""
    original, shared = trip.original, set(compared(trip))
    assert original is not None
    if original in shared:
        return compares(original.cls, store.attribute)
    is_held = store.is_in_place and original.state.get(store.attribute) in shared
    return is_held or original.attributes in shared


def _skipped_by_equality(pytree: Pytree, trip: RoundTrip) -> Iterator[Fault]:
    kinds = (trip.run.hint(value).cls for value in compared(trip))
    for cls in dict.fromkeys(filter(None, kinds)):
        ignored = {
            name: code
            for name, code in ignored_attributes(cls).items()
            if pytree.methods.matters(cls, name) and not naming.DESCRIPTION.search(name)
        }
        if ignored:
            whose = (
                "is static, and its" if cls is pytree.cls else f"holds a static `{cls.name}`, whose"
            )
            yield Fault(
                "equality",
                next(iter(ignored.values())),
                f"{whose} `==` ignores {listed(ignored)}, so `jit` reuses what it compiled for "
                "other values",
                f"Compare {listed(ignored)} too.",
                [(flattening(pytree), "this makes it static")],
                attributes=tuple(ignored),
            )
