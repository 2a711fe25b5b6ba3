"""The one answer to "what is traced?". Get it through `project.analysis(Tracing)`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from jaxscan.infer.callers import callers
from jaxscan.infer.contracts import by_contract, by_overrides, by_setting
from jaxscan.infer.entry_points import EntryPoints, picker
from jaxscan.infer.events import Crossing, Entered, Event
from jaxscan.infer.frames import Events
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.values import Instance, Pending, Value
from jaxscan.models import jax
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.index import last_words, section_of
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, Code, Function, Module, Project, Scope
from jaxscan.semantic.visibility import enclosing
from jaxscan.source import terms
from jaxscan.syntax import nodes as n

_Event = TypeVar("_Event", bound=Event)
_TREE_MAP_WORDS = last_words(KNOWN.tree_maps)


class Tracing:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._interpreter = project.analysis(Interpreter)
        self._events = memo(self._examine)
        self._declared = memo(partial(by_setting, self._interpreter))
        self._entered = memo(self._find_entered)
        self._starting_points = memo(self._find_starting_points)
        self.crossing = memo(self._find_crossing)

    def events(
        self, module: Module, kind: type[_Event], declared: tuple[str, ...] = ()
    ) -> Iterator[_Event]:
        """What comes to light by running the module's code. It may lie in another module.

        `declared` has the patterns of the `traced` setting.
        """
        found = self._events(module)
        found = self._declared(module, declared) | found if declared else found
        return (
            replace(event, trail=trail) for event, trail in found.items() if isinstance(event, kind)
        )

    def _examine(self, module: Module) -> Events:
        if module.is_stub:
            return {}
        sections = self._project.analysis(EntryPoints).of(module)
        seen = {} if sections == [] else self._interpreter.examine(module, picker(sections))
        expected = by_contract(self._interpreter, module, seen)
        expected = by_overrides(self._interpreter, seen | expected) | expected
        return seen | {event: trail for event, trail in expected.items() if event not in seen}

    def starting_points(self, targets: Sequence[Module]) -> list[Module]:
        """The modules whose events may lie in one of the targets."""
        return self._starting_points(tuple(targets))

    def _find_starting_points(self, targets: tuple[Module, ...]) -> list[Module]:
        modules = self._project.modules.values()
        # With most of the project among the targets, the search would cost more than it saves.
        if 2 * len(targets) >= len(modules):
            return list(modules)
        return callers(self._project, ((target, target.exports()) for target in targets))

    def is_staged(self, scope: Scope) -> bool:
        """Whether it, or a function around it, is seen to run inside a `jit` or the like."""
        around = enclosing(scope)
        if not around:
            return False
        users = callers(self._project, [(scope.module, [around[-1].name])])
        return any(not self._entered(module).isdisjoint(around) for module in users)

    def is_staged_at_home(self, function: Function) -> bool:
        return function in self._entered(function.module)

    def _find_entered(self, module: Module) -> set[Scope]:
        """A contract that allows for eager code does not show that a function runs traced."""
        staged = (event for event in self.events(module, Entered) if event.is_staged)
        roots = ((event.scope, event.trail and event.trail.wrapped) for event in staged)
        return {scope for scope, root in roots if not (root and root.transform.eager_signs)}

    def _find_crossing(self, cls: Class) -> Code | None:
        """A place where an instance enters or leaves a transformation that traces all leaves."""
        # A tree map takes any leaf, but is surely meant to look inside a container.
        is_container = cls.inherits(jax.CONTAINERS) is not None
        for module in self._project.modules_using([cls.name]):
            for event in () if module.is_stub else self._events_near(cls, module, is_container):
                is_wanted = isinstance(event, Crossing) and (is_container or not event.is_tree_map)
                if (
                    isinstance(event, Crossing)
                    and is_wanted
                    and self._is_instance(event.value, cls)
                ):
                    assert isinstance(event.node, n.Expr)
                    return Code(event.scope, event.node)
        return None

    def _events_near(self, cls: Class, module: Module, with_tree_maps: bool) -> Iterable[Event]:
        """Of only the class itself, and the code that names it or a function that may return it."""
        makers = (
            function.name
            for function in module.functions([terms.calls(cls.name)])
            if function.parent is module and _may_return(function, cls)
        )
        is_near = picker(module.sections_using(frozenset({cls.name, *makers})))
        is_entry = picker(self._project.analysis(EntryPoints).of(module))
        maps_trees = picker(module.sections_using(_TREE_MAP_WORDS) if with_tree_maps else [])

        def is_wanted(start: int, end: int) -> bool:
            is_own = module is cls.module and start < cls.end and cls.start < end
            is_traced = is_entry(start, end) or maps_trees(start, end)
            return is_traced and (is_own or is_near(start, end))

        return self._interpreter.examine(module, is_wanted)

    def _is_instance(self, value: Value, cls: Class) -> bool:
        if isinstance(value, Pending) and _may_return(value.callee.function, cls):
            value = self._interpreter.result_of(value)
        return isinstance(value, Instance) and value.cls is cls


def _may_return(function: Function, cls: Class) -> bool:
    section = section_of(function)
    return section is None or cls.name in last_words(section.results)
