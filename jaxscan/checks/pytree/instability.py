"""Experiments that show whether the structure of a pytree varies between equal instances."""

from contextlib import suppress
from typing import Literal

from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip
from jaxscan.checks.pytree.simulation import GIVING_UP
from jaxscan.checks.pytree.stores import Store
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.infer.pytrees.fields import literal


def flattened_caches(pytree: Pytree) -> dict[str, Store]:
    memos = (store for store in pytree.later_stores if store.is_memo and store.is_on_self)
    return {
        name: store
        for name, store in {store.attribute: store for store in memos}.items()
        if any(_starts_empty(trip, store) for trip in pytree.trips)
        if pytree.style == "chex" or pytree.carries(name)
    }


def _starts_empty(trip: RoundTrip, store: Store) -> bool:
    """Whether a new instance holds nothing there, even once it has been flattened."""
    if not (trip.original and trip.flat):
        return False
    held = trip.original.state.get(store.attribute)
    if store.is_in_place:
        return isinstance(held, v.Map) and not held.entries
    if held is None:
        return not trip.original.escapes
    is_left_out = isinstance(held, v.Argument) and held.default and literal(held.default) is None
    if is_left_out and ("none", held) not in trip.run.facts:
        return True
    return trip.run.key(held) == trip.run.key(v.Const(None))


def varies(pytree: Pytree, twist: Literal["reverses_sets", "hides_arrays"]) -> bool:
    """Whether the children change when the evaluator is given this twist."""
    with suppress(*GIVING_UP):
        simulation, instance = pytree.again()
        run = simulation.run
        usual = simulation.flatten(instance)
        setattr(run, twist, True)
        twisted = simulation.flatten(instance)
        one, other = (v.Seq("tuple", flat.children) for flat in (usual, twisted))
        if twist == "hides_arrays":
            return _count(one) != _count(other)
        return run.key(one) != run.key(other)
    return False


def _count(children: v.Value) -> int:
    return sum(
        isinstance(value, v.Symbol) for value in v.reachable(children, through=(v.Seq, v.Map))
    )
