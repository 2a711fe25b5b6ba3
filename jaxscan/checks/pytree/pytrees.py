"""All that is known of each pytree class. Ask through `project.analysis(Pytrees)`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from jaxscan.checks.pytree.methods import Methods
from jaxscan.checks.pytree.round_trips import RoundTrip, explore
from jaxscan.checks.pytree.simulation import GIVING_UP, Choices, Simulation, constructor_slots
from jaxscan.checks.pytree.stores import Store
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Run, is_function
from jaxscan.checks.pytree.symbolic.statements import EVALUATOR
from jaxscan.checks.pytree.usage import constructions
from jaxscan.infer.names import imports_jax
from jaxscan.infer.pytrees.fields import literal
from jaxscan.infer.pytrees.registry import Registration, Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.types import Hint
from jaxscan.models import naming
from jaxscan.semantic.arguments import bind_call
from jaxscan.semantic.hierarchy import descendants
from jaxscan.semantic.reads import memo, memo_property
from jaxscan.semantic.scopes import Class, Code, Function, Project

_MAX_EXAMPLES = 3


class Pytree:
    def __init__(self, registration: Registration) -> None:
        self.registration = registration
        self.cls, self.style = registration.cls, registration.style
        registry = self.cls.project.analysis(Registry)
        self.layout = registry.layout(self.cls)
        self.fields = {field.name: field for field in registry.fields(self.cls) or ()}
        self.methods = self.cls.project.analysis(Methods)
        self.carries = memo(self._carries)

    @memo_property
    def trips(self) -> list[RoundTrip]:
        """Empty where a framework leaves no room for the faults that they show."""
        is_all_leaves = self.style == "equinox" and not (self.layout and self.layout.static)
        if self.cls.find("__new__") and not self._may_meet_jax:
            return []
        if self.style == "nnx" or (is_all_leaves and not self.methods.stores(self.cls)):
            return []
        if self.layout and not set(self.layout.leaves).isdisjoint(self.layout.static):
            return []  # JAX refuses to register it
        return explore(self.registration)

    @memo_property
    def _may_meet_jax(self) -> bool:
        """False for a named tuple in a module that has nothing to do with JAX."""
        return self.style != "tuple" or imports_jax(self.cls.module)

    @memo_property
    def usual(self) -> RoundTrip | None:
        """The first trip on which flatten works."""
        return next((trip for trip in self.trips if trip.flat), None)

    @memo_property
    def static_attributes(self) -> tuple[str, ...]:
        """Those whose value is itself part of the aux data."""
        if self.layout:
            return self.layout.static
        trip = self.usual
        if not (trip and trip.flat and trip.original) or self.style == "static":
            return ()
        children = set(trip.among_children)
        aux = set(v.reachable(trip.flat.aux, through=(v.Seq, v.Map))) - children
        return tuple(name for name, value in trip.original.state.items() if value in aux)

    def again(self, extras: Sequence[str] = ()) -> tuple[Simulation, v.Instance]:
        """A new instance on the usual path, to experiment on."""
        usual = self.usual
        choices, tables = (usual.choices, usual.run.tables) if usual else (Choices(), None)
        simulation = Simulation(self.registration, choices, tables)
        return simulation, simulation.construct(extras)

    @memo_property
    def takes_children_first(self) -> bool:
        """Whether unflatten fails as JAX calls it, and works with its arguments exchanged."""
        trip = self.usual
        if trip and (trip.error or trip.differences) and _names_children_first(self.registration):
            with suppress(*GIVING_UP):
                simulation, original = self.again()
                flat = simulation.flatten(original)
                rebuilt = simulation.unflatten(flat, swap=True)
                key = simulation.run.key
                is_same = isinstance(rebuilt, v.Instance) and all(
                    name in rebuilt.state and v.sources(value) == v.sources(rebuilt.state[name])
                    for name, value in original.state.items()
                )
                return is_same and key(flat.aux) != key(v.Seq("tuple", flat.children))
        return False

    @memo_property
    def sound_trips(self) -> list[RoundTrip]:
        """The trips, unless a wrong signature explains whatever goes wrong on them."""
        return [] if self.takes_children_first else self.trips

    @memo_property
    def later_stores(self) -> list[Store]:
        """What methods that the constructor does not run do to the instance."""
        stores = self.methods.stores(self.cls) if self._may_meet_jax else ()
        early = (
            {function for trip in self.trips for function in trip.constructors} if stores else set()
        )
        own = (self.registration.flatten, self.registration.unflatten)
        return [store for store in stores if store.method not in early and store.method not in own]

    def changes_leaf_count(self, method: Function) -> bool:
        """Whether the method makes a list of children longer or shorter."""
        own = (store for store in self.later_stores if store.method is method and store.is_on_self)
        return any(store.resizes and self._is_child(store.attribute) for store in own)

    def _is_child(self, attribute: str) -> bool:
        trip = self.usual
        if not (trip and trip.original):
            return False
        return any(child is trip.original.state.get(attribute) for child in trip.among_children)

    def _carries(self, attribute: str) -> bool | None:
        """Whether flatten passes on a value that a method has put there. None if unknown."""
        with suppress(*GIVING_UP):
            simulation, instance = self.again()
            value = instance.attributes.entries[attribute] = v.Argument(attribute)
            instance.reads.clear()
            escapes, decisions = instance.escapes, simulation.run.decisions
            flat = simulation.flatten(instance)
            if instance.escapes == escapes and not simulation.run.is_doubtful:
                if value in v.sources(flat.whole):
                    return not instance.reads.isdisjoint([attribute, "__dict__"]) or None
                is_consulted = attribute in instance.reads or (
                    "__dict__" in instance.reads and simulation.run.decisions > decisions
                )
                return None if is_consulted else False
        return None

    def _forgets(self, attribute: str) -> bool:
        """Whether a value that a method has put there is surely gone after a round trip."""
        if (is_carried := self.carries(attribute)) is not True:
            return is_carried is False
        with suppress(*GIVING_UP):
            simulation, instance = self.again()
            value = instance.attributes.entries[attribute] = v.Argument(attribute)
            run, decisions = simulation.run, simulation.run.decisions
            rebuilt = simulation.unflatten(simulation.flatten(instance))
            if isinstance(rebuilt, v.Instance) and not (rebuilt.escapes or run.assumed):
                is_consulted = run.decisions > decisions or value in run.facts
                return not is_consulted and value not in v.sources(rebuilt)
        return False

    def _only_reader(self, attribute: str) -> Function | None:
        readers = self.methods.readers(self.cls, attribute) if attribute.startswith("_") else ()
        return readers[0] if len(readers) == 1 else None

    def lost_stores(self) -> Iterator[Store]:
        """The first store to each attribute that only methods fill, and flatten leaves behind."""
        state = [trip.original.state for trip in self.trips if trip.original]
        for name, store in {
            store.attribute: store for store in reversed(self.later_stores)
        }.items():
            # What the constructor computes from its arguments, it computes again.
            is_derived = any(v.sources(held[name]) for held in state if name in held)
            has_setter = self.cls.method(name) and not store.is_memo
            is_shared = store.is_in_place and not any(name in held for held in state)
            is_shortcut = not store.is_on_self and self._only_reader(name) is store.method
            is_own = not (is_derived or has_setter or is_shared or is_shortcut)
            if is_own and self.methods.matters(self.cls, name) and self._forgets(name):
                yield store

    @property
    def impostor(self) -> tuple[Class, Code] | None:
        """The other class that unflatten makes on every path, and where."""
        made = [trip.impostor for trip in self.sound_trips if trip.rebuilt or trip.error]
        return made[0] if made and all(made) else None

    def _given(self, argument: v.Argument) -> list[Code | None]:
        """What the first calls in the class's own module pass for it, or None where nothing."""
        cls, found = self.cls, []
        for scope, call in islice(constructions(cls, cls.module), _MAX_EXAMPLES):
            given = bind_call(constructor_slots(cls), call).get(argument.name) or call.argument(
                None, argument.name
            )
            found.append(Code(scope, given) if given else None)
        return found

    def _values(self, codes: Iterable[Code | None]) -> Iterator[v.Value]:
        for code in filter(None, codes):
            with suppress(*GIVING_UP):
                yield Frame(Run(self.cls, {}, EVALUATOR), code.scope).evaluate(code.expr)

    def _examples(self, argument: v.Argument) -> Iterator[v.Value]:
        return self._values([argument.default, *self._given(argument)])

    def may_be_unused(self, trip: RoundTrip, value: v.Value) -> bool:
        """Whether it is an argument that no call is seen to give a value of its declared kind."""
        if not (isinstance(value, v.Argument) and value.default):
            return False
        used = [code or value.default for code in self._given(value)] or [value.default]
        kinds = {trip.run.hint(example).kind for example in self._values(used)}
        is_open = value.hint.kind == "function" or literal(value.default) is None
        return is_open and value.hint.kind not in kinds

    def hint(self, trip: RoundTrip, value: v.Value) -> Hint:
        """What a value is. For an argument with no annotation, what all its examples are."""
        hint = trip.run.hint(value)
        if isinstance(value, v.Argument) and trip.is_narrowed(value):
            return hint if hint.kind in ("str", "enum") else Hint()
        if hint.kind is None and isinstance(value, v.Argument) and not value.is_annotated:
            kinds = {trip.run.hint(value).kind for value in self._examples(value)} - {None}
            return Hint(kinds.pop()) if len(kinds) == 1 else hint
        return hint

    def is_plain_function(self, value: v.Value) -> bool:
        """Whether it is, or is known to be given, a function that is no pytree."""
        examples = self._examples(value) if isinstance(value, v.Argument) else [value]
        return any(map(is_function, examples))


def _names_children_first(registration: Registration) -> bool:
    """Only its parameters' names tell exchanged parameters from exchanged uses of them."""
    unflatten = registration.unflatten
    names = [param.name for param in unflatten.params[-2:]] if unflatten else []
    return len(names) == 2 and bool(
        naming.CHILDREN.search(names[0]) or naming.AUX_DATA.search(names[1])
    )


class Pytrees:
    def __init__(self, project: Project) -> None:
        self._registry = project.analysis(Registry)
        self.of = memo(self._of)

    def _of(self, cls: Class) -> Pytree | None:
        registration = self._registry.registration(cls)
        return Pytree(registration) if registration and not traits(cls).is_machinery else None

    def rebuilds_another_class(self, method: Function) -> bool:
        """Whether `method` is an unflatten that makes a registered class come back as another."""
        family = [method.owner, *descendants(method.owner)] if method.owner else []
        impostors = (pytree.impostor for pytree in map(self.of, family) if pytree)
        return any(impostor and impostor[1].scope is method for impostor in impostors)
