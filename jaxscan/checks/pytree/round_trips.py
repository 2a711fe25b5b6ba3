"""Round trips of one registered class along several paths, and what they agree on."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

from jaxscan.checks.pytree.differences import Difference, differences
from jaxscan.checks.pytree.simulation import Choices, Flat, Malformed, Simulation, constructor_slots
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Raised, Run, Tables, Touch, Unfollowable
from jaxscan.infer.pytrees.registry import Registration, Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.semantic.scopes import Class, Code, Function

_T = TypeVar("_T")
_MAX_TRIPS = 12
_MAX_STEPS = 2_500  # over all trips of a class, after which no other path is begun
_LENGTHS = (2, 3, 1, 4)  # tried for a collection until the constructor accepts one


@dataclass(eq=False)
class RoundTrip:
    """What happened on one path. A stage that was not reached leaves its fields empty."""

    simulation: Simulation
    choices: Choices
    original: v.Instance | None = None
    constructors: frozenset[Function] = frozenset()  # all that ran to make it
    flat: Flat | None = None
    malformed: str | None = None
    error: Raised | None = None  # in flatten if there is no `flat`, else in unflatten
    rebuilt: v.Value | None = None
    rebuilding: tuple[v.Instance, Code] | None = None  # the last instance that unflatten made
    differences: list[Difference] = field(default_factory=list)
    spoils_aux: Code | None = None  # where unflatten changes the aux that it was given
    assumed_at_first: int = 0  # how many lengths the constructor made up
    is_sure: bool = False  # some arguments surely take this path, up to here
    from_placeholders: v.Value | None = None  # rebuilt from placeholders
    touches: list[Touch] = field(default_factory=list)
    refusal: tuple[v.Leaf, Raised] | None = None
    is_impossible: bool = False  # the constructor rejects these arguments

    @property
    def run(self) -> Run:
        return self.simulation.run

    @property
    def certain_error(self) -> Raised | None:
        """The error, unless a made-up length, a missing subclass or a check may be behind it."""
        error = self.error
        if error is None or error.failure == "raise":
            return None
        own = traits(self.simulation.cls)
        if error.failure == "missing" and (
            own.is_abstract or not own.initializer or self.simulation.cls.subclasses
        ):
            return None  # a subclass may supply it
        slots = constructor_slots(self.simulation.cls) if self.flat is None else ()
        if error.failure == "count" and any(slot.kind == "**" for slot in slots):
            return None  # the instance was made without keywords
        is_counted = error.failure in ("count", "key")
        return None if is_counted and self.has_made_up_length else error

    @property
    def has_made_up_length(self) -> bool:
        """Whether what is flattened or unflattened comes from a collection of any length."""
        assumed = self.run.assumed
        if self.flat is None or len(assumed) > self.assumed_at_first:
            return bool(assumed)
        terms = (value for value in v.reachable(self.flat.whole) if isinstance(value, v.Term))
        return any(term.sources & symbol.sources for term in terms for symbol in assumed)

    @property
    def fails_on_entry(self) -> bool:
        """Whether it is JAX's own call that fails, before any of the user's code runs."""
        is_hand_written = self.simulation.registration.style != "tuple"
        return bool(
            self.error and is_hand_written and self.error.code.expr is self.simulation.entry
        )

    @property
    def impostor(self) -> tuple[Class, Code] | None:
        """The other class that unflatten makes, and where."""
        registration, rebuilt = self.simulation.registration, self.rebuilt
        if (
            isinstance(rebuilt, v.Term)
            and rebuilt.op == "new"
            and rebuilt.hint.cls
            and rebuilt.origin
        ):
            # Making an unrelated class is a mistake only where that class shares the unflatten.
            other = rebuilt.hint.cls.project.analysis(Registry).registration(rebuilt.hint.cls)
            if (
                other
                and other.cls is not registration.cls
                and other.unflatten is registration.unflatten
            ):
                return other.cls, rebuilt.origin
        made, code = self.rebuilding or (None, None)
        if made and made.cls.find("__new__"):
            return None  # which may choose a subclass by its arguments
        return (made.cls, code) if made and code and made.cls is not self.simulation.cls else None

    @property
    def is_scrambled(self) -> bool:
        """Whether values end up in the wrong places, which explains whatever else is odd."""
        return any(
            difference.change in ("swapped", "wrapped", "narrowed", "reordered")
            for difference in self.differences
        )

    @property
    def among_children(self) -> Iterator[v.Value]:
        """The children, and all that the containers among them hold."""
        children = v.Seq("tuple", self.flat.children if self.flat else [])
        return v.reachable(children, through=(v.Seq, v.Map))

    @property
    def survivors(self) -> list[str]:
        """The attributes that hold an argument, and come back with it."""
        if not (self.original and isinstance(self.rebuilt, v.Instance)):
            return []
        known, after = self.run.known, self.rebuilt.state
        state = self.original.state.items()
        return [
            name
            for name, value in state
            if isinstance(known(value), v.Argument) and after.get(name) is value
        ]

    def is_narrowed(self, value: v.Value) -> bool:
        """Whether the path has tested its type, so that it may not be what it usually is."""
        tests = (fact.operands if isinstance(fact, v.Term) else fact for fact in self.run.facts)
        return any(
            isinstance(test, tuple) and test[0] != "none" and value in test
            for test in tests
            if test
        )

    def label(self, value: v.Value, *, by_argument: bool = False) -> str:
        """What a message calls a value."""
        value = value.original if isinstance(value, v.Leaf) else value
        name = self.holder(value)
        is_inside = name and self.original and self.original.state[name] is not value
        if isinstance(value, v.Argument) and (by_argument or is_inside or not name):
            name = value.name
        if name is None and value.origin:
            return value.origin.scope.quote(value.origin.expr)
        return f"`{name or getattr(value, 'value', '...')}`"

    def holder(self, value: v.Value) -> str | None:
        """The attribute of the original in which a flattened value was kept."""
        state = self.original.state if self.original else {}
        value = value.original if isinstance(value, v.Leaf) else value
        tests: list[Callable[[v.Value], object]] = [
            lambda held: held is value,
            lambda held: value in v.reachable(held, through=(v.Seq, v.Map)),
            lambda held: held in _operands(value),
        ]
        return next((name for test in tests for name, value in state.items() if test(value)), None)


def _operands(value: v.Value) -> set[v.Value]:
    found = [value]
    for term in found:
        found += [new for new in getattr(term, "operands", ()) if new not in found]
    return set(found)


def simulate(registration: Registration, choices: Choices, tables: Tables) -> RoundTrip:
    trip = RoundTrip(Simulation(registration, choices, tables), choices)
    with suppress(Unfollowable):
        try:
            trip.original = trip.simulation.construct()
        except Raised:
            trip.is_impossible = True
            return trip
        trip.assumed_at_first = len(trip.run.assumed)
        trip.constructors = frozenset(trip.run.entered)
        try:
            _round_trip(trip, trip.original)
        except Malformed as malformed:
            trip.malformed = str(malformed)
        except Raised as raised:
            trip.error = raised.with_traceback(None)
        finally:
            trip.is_sure = not trip.run.has_guessed
        if trip.flat and trip.flat.children and not trip.error:
            _try_placeholders(trip, trip.flat)
    return trip


def _round_trip(trip: RoundTrip, original: v.Instance) -> None:
    simulation, run = trip.simulation, trip.run
    original.reads.clear()
    flat = trip.flat = simulation.flatten(original)
    given = Flat([v.copied(child) for child in flat.children], v.copied(flat.aux))
    aux = {value: list(v.parts(value)) for value in v.reachable(given.aux, through=(v.Seq, v.Map))}
    run.mutations.clear()
    run.constructions.clear()
    try:
        rebuilt = trip.rebuilt = run.known(simulation.unflatten(given))
    finally:
        # If it raises, the instance of a base that it had begun may be the reason.
        begun = (
            construction
            for construction in run.constructions
            if construction[0].cls in original.cls.mro
        )
        made = (
            construction for construction in run.constructions if construction[0] is trip.rebuilt
        )
        trip.rebuilding = next(made if trip.rebuilt else begun, None)
    spoilt = (
        code
        for mutated, code in run.mutations
        if mutated in aux and aux[mutated] != v.parts(mutated)
    )
    trip.spoils_aux = next(spoilt, None)
    if isinstance(rebuilt, v.Instance) and rebuilt.cls is original.cls:
        trip.differences = list(differences(simulation, original, flat, rebuilt))


def _try_placeholders(trip: RoundTrip, flat: Flat) -> None:
    simulation, run = trip.simulation, trip.run
    trip.touches = run.touches
    try:
        trip.from_placeholders = simulation.unflatten(simulation.placeholders(flat), "placeholders")
    except Raised as raised:
        if run.refused and raised.failure == "raise":
            trip.refusal = run.refused, raised.with_traceback(None)


def explore(registration: Registration) -> list[RoundTrip]:
    """The usual path first, then the one of all defaults, then those with the fewest flips."""
    tables: Tables = {}
    for length in _LENGTHS:
        first = simulate(registration, Choices(length=length), tables)
        if not (first.is_impossible and first.run.assumed):
            break
    trips = [first]
    if first.error and not first.certain_error and first.has_made_up_length:
        trips.append(simulate(registration, Choices(length=1), tables))
    fields = registration.cls.project.analysis(Registry).fields(registration.cls) or ()
    if first.run.decisions > 1 or any(field.factory for field in fields):
        trips.append(simulate(registration, first.choices._replace(prefers_defaults=True), tables))
    for trip in trips:
        choices, run = trip.choices, trip.run
        later = range(
            max(choices.flips, default=-1) + 1, 0 if choices.prefers_defaults else run.decisions
        )
        for number in [number for number in later if number not in run.minor][
            : _MAX_TRIPS - len(trips)
        ]:
            if sum(trip.run.earlier_steps + trip.run.steps for trip in trips) < _MAX_STEPS:
                trips.append(
                    simulate(registration, choices._replace(flips=(*choices.flips, number)), tables)
                )
    return [trip for trip in trips if not trip.is_impossible and not trip.run.is_doubtful]


def agreed(
    trips: list[RoundTrip],
    observe: Callable[[RoundTrip], Iterable[tuple[Hashable, _T]]],
    *,
    with_placeholders: bool = False,
) -> Iterator[_T]:
    """What is seen on a path that surely exists, or else on every path. Once for each key."""
    seen = [dict(reversed(list(observe(trip)))) for trip in trips]
    done = set()
    for trip, found in zip(trips, seen, strict=True):
        is_sure = not trip.run.has_guessed if with_placeholders else trip.is_sure
        for key, item in reversed(found.items()):
            if key not in done and (is_sure or all(key in other for other in seen)):
                done.add(key)
                yield item
