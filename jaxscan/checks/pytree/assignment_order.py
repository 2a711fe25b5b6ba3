"""Instances that hold the same attributes, and differ in structure by the order of assignment."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Literal, NamedTuple

from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip
from jaxscan.checks.pytree.simulation import GIVING_UP, Simulation, constructor_slots
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.semantic.index import mentions
from jaxscan.semantic.scopes import Code

_KEYWORDS = ("<one keyword>", "<another keyword>")


class Reordering(NamedTuple):
    by: Literal["arguments", "keywords", "unflatten", "methods"]
    attributes: tuple[str, ...]  # two that change places, unless they are the caller's keywords
    code: Code | None  # where one of them is set


def reordering(pytree: Pytree) -> Reordering | None:
    """The first way in which the order varies, if flatten passes that order on."""
    trips = [trip for trip in pytree.sound_trips if trip.is_sure and trip.flat and trip.original]
    if not any(trip.original and "__dict__" in trip.original.reads for trip in trips):
        return None
    ways = (*_by_arguments(trips), *_by_unflatten(trips), *_by_methods(pytree))
    for trip, way in ways:
        with suppress(*GIVING_UP):
            simulation = Simulation(pytree.registration, trip.choices, trip.run.tables)
            if _order_shows(simulation, simulation.construct(), way.attributes):
                return way
    if not any(slot.kind == "**" for slot in constructor_slots(pytree.cls)):
        return None
    with suppress(*GIVING_UP):
        simulation, instance = pytree.again(_KEYWORDS)
        is_as_given = [name for name in instance.state if name in _KEYWORDS] == [*_KEYWORDS]
        _, other = pytree.again(_KEYWORDS[::-1])
        is_as_given &= [*other.state] != [*instance.state]
        if is_as_given and _order_shows(simulation, instance, _KEYWORDS):
            return Reordering("keywords", (), instance.stores.get(_KEYWORDS[0]))
    return None


def _order_shows(simulation: Simulation, instance: v.Instance, names: Sequence[str]) -> bool:
    """Whether flatten gives something else when the two attributes change places."""
    entries, run = instance.attributes.entries, simulation.run
    for name in names:
        entries.setdefault(name, v.Argument(name))
    usual = run.key(simulation.flatten(instance).whole)
    is_repeatable = usual == run.key(simulation.flatten(instance).whole)
    exchange = dict(zip(names, reversed(names), strict=True))
    order = [exchange.get(name, name) for name in instance.state]
    instance.attributes.entries = {name: entries[name] for name in order}
    is_different = usual != run.key(simulation.flatten(instance).whole)
    return is_repeatable and is_different and not (run.has_guessed or run.is_doubtful)


def _exchanged(one: v.Instance, other: v.Instance) -> tuple[str, ...]:
    """Two attributes that are in another order, if both instances have the same ones."""
    pairs = (
        zip(one.state, other.state, strict=False) if one.state.keys() == other.state.keys() else ()
    )
    return next((pair for pair in pairs if pair[0] != pair[1]), ())


def _by_arguments(trips: list[RoundTrip]) -> Iterator[tuple[RoundTrip, Reordering]]:
    for one, other in combinations(trips, 2):
        first, second = one.original, other.original
        if first and second and (names := _exchanged(first, second)) and _is_alike(one, other):
            yield one, Reordering("arguments", names, second.stores.get(names[1]))


def _is_alike(one: RoundTrip, other: RoundTrip) -> bool:
    """Where the constants differ, the two instances may be meant to have other structures."""
    one_has, other_has = (
        {
            name: held.value
            for name, value in (trip.original.state.items() if trip.original else ())
            if isinstance(held := trip.run.known(value), v.Const)
            and not isinstance(held.value, float)
        }
        for trip in (one, other)
    )
    return one_has == other_has


def _by_unflatten(trips: list[RoundTrip]) -> Iterator[tuple[RoundTrip, Reordering]]:
    for trip in (trip for trip in trips if not trip.differences):
        original, rebuilt = trip.original, trip.rebuilt
        if (
            original
            and isinstance(rebuilt, v.Instance)
            and (names := _exchanged(original, rebuilt))
        ):
            yield trip, Reordering("unflatten", names, rebuilt.stores.get(names[1]))


def _by_methods(pytree: Pytree) -> Iterator[tuple[RoundTrip, Reordering]]:
    """Two public methods that each add an attribute, and need nothing of each other's."""
    trip = pytree.usual
    early = {name for one in pytree.trips if one.original for name in one.original.state}
    stores = (
        store
        for store in pytree.later_stores
        if store.is_on_self and not (store.is_memo or store.is_in_place)
        if store.attribute not in early and not store.method.name.startswith("_")
    )
    for one, other in (
        combinations(stores, 2) if trip and trip.original and not trip.original.escapes else ()
    ):
        is_apart = not any(
            any(mentions(first.method, _ways_to(pytree, second.attribute)))
            for first, second in ((one, other), (other, one))
        )
        if trip and is_apart:
            yield trip, Reordering("methods", (one.attribute, other.attribute), other.code)


def _ways_to(pytree: Pytree, attribute: str) -> list[str]:
    """Its name, and those of the methods that read it, also through each other."""
    names = [attribute]
    for name in names:
        readers = pytree.methods.readers(pytree.cls, name)
        names += [reader.name for reader in readers if reader.name not in names]
    return names
