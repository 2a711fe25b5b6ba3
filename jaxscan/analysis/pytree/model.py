"""All that is known of each pytree class. Ask through `project.analysis(Pytrees)`."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property

from jaxscan.analysis.hierarchy import descendants
from jaxscan.analysis.project import Project
from jaxscan.analysis.pytree.following import Code
from jaxscan.analysis.pytree.journey import Journey, Malformed, Route
from jaxscan.analysis.pytree.later import Methods, Store
from jaxscan.analysis.pytree.registry import Registration, Registry
from jaxscan.analysis.pytree.symbolic import values as v
from jaxscan.analysis.pytree.symbolic.classes import is_machinery
from jaxscan.analysis.pytree.symbolic.run import Raised, Unfollowable
from jaxscan.analysis.pytree.trips import Trip, explore
from jaxscan.analysis.scopes import Class, Function

GIVING_UP = (Unfollowable, Raised, Malformed)


class Pytree:
    def __init__(self, registration: Registration) -> None:
        self.registration = registration
        self.cls, self.style = registration.cls, registration.style
        registry = self.cls.project.analysis(Registry)
        self.layout = registry.layout(self.cls)
        self.fields = {at.name: at for at in registry.fields(self.cls) or ()}
        self.methods = self.cls.project.analysis(Methods)

    @cached_property
    def trips(self) -> list[Trip]:
        """Empty where a framework leaves no room for the faults that they show."""
        is_all_leaves = self.style == "equinox" and not (self.layout and self.layout.static)
        if self.style == "nnx" or (is_all_leaves and not self.methods.stores(self.cls)):
            return []
        return explore(self.registration)

    @cached_property
    def usual(self) -> Trip | None:
        """The first trip on which flatten works."""
        return next((at for at in self.trips if at.flat), None)

    def again(self) -> tuple[Journey, v.Instance]:
        """A new instance on the usual path, to experiment on."""
        journey = Journey(self.registration, self.usual.route if self.usual else Route())
        return journey, journey.construct()

    @cached_property
    def takes_children_first(self) -> bool:
        """Whether unflatten fails as JAX calls it, and works with its arguments exchanged."""
        trip = self.usual
        if trip and self.registration.is_hand_written and (trip.error or trip.differences):
            with suppress(*GIVING_UP):
                journey, original = self.again()
                flat = journey.flatten(original)
                rebuilt = journey.unflatten(flat, swap=True)
                key = journey.run.key
                is_same = isinstance(rebuilt, v.Instance) and all(
                    name in rebuilt.state and v.sources(at) == v.sources(rebuilt.state[name])
                    for name, at in original.state.items()
                )
                return is_same and key(flat.aux) != key(v.Seq("tuple", flat.children))
        return False

    @cached_property
    def sound_trips(self) -> list[Trip]:
        """The trips, unless a wrong signature explains whatever goes wrong on them."""
        return [] if self.takes_children_first else self.trips

    @cached_property
    def later_stores(self) -> list[Store]:
        """What methods that the constructor does not run do to the instance."""
        stores = self.methods.stores(self.cls)
        early = {at for trip in self.trips for at in trip.constructors} if stores else set()
        own = (self.registration.flatten, self.registration.unflatten)
        return [at for at in stores if at.method not in early and at.method not in own]

    def carries(self, attribute: str) -> bool | None:
        """Whether flatten passes on a value that a method has put there. None if unknown."""
        with suppress(*GIVING_UP):
            journey, instance = self.again()
            value = instance.attributes.entries[attribute] = v.Argument(attribute)
            instance.reads.clear()
            escapes, decisions = instance.escapes, journey.run.decisions
            flat = journey.flatten(instance)
            if instance.escapes == escapes and not journey.run.is_doubtful:
                if value in v.sources(flat.whole):
                    return True
                is_consulted = attribute in instance.reads or (
                    "__dict__" in instance.reads and journey.run.decisions > decisions
                )
                return None if is_consulted else False
        return None

    def matters(self, attribute: str) -> bool:
        """Whether anything could notice that the attribute has gone."""
        if self.methods.is_cache(self.cls, attribute):
            return False
        return not attribute.startswith("_") or bool(self.methods.readers(self.cls, attribute))

    def impostors(self) -> Iterator[tuple[Class, Code]]:
        """The other class that unflatten makes on every path, and where."""
        made = [at.rebuilding for at in self.trips if at.rebuilt]
        if made and all(at and at[0].cls is not self.cls for at in made) and made[0]:
            yield made[0][0].cls, made[0][1]


class Pytrees:
    def __init__(self, project: Project) -> None:
        self._registry = project.analysis(Registry)
        self.of = cache(self._of)

    def _of(self, cls: Class) -> Pytree | None:
        registration = self._registry.registration(cls)
        return Pytree(registration) if registration and not is_machinery(cls) else None

    def rebuilds_another_class(self, method: Function) -> bool:
        """Whether `method` is an unflatten that makes a registered class come back as another."""
        family = [method.owner, *descendants(method.owner)] if method.owner else []
        pytrees = (self.of(cls) for cls in family)
        return any(code.scope is method for at in pytrees if at for _, code in at.impostors())
