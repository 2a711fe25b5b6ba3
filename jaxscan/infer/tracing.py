"""The model that the tracing rules ask. Get it through `project.analysis(Tracing)`."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TypeVar

from jaxscan.infer.entry_points import Hosts
from jaxscan.infer.events import Entered, Event
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.reach import Reach, defined_names
from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Function, Module, Scope
from jaxscan.semantic.visibility import enclosing

_E = TypeVar("_E", bound=Event)


class Tracing:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._events = cache(self._examine)
        self._entered = cache(self._find_entered)
        self._starting_points = cache(self._find_starting_points)

    def events(self, module: Module, kind: type[_E]) -> Iterator[_E]:
        """What comes to light by running the module's code. It may lie in another module."""
        return (event for event in self._events(module) if isinstance(event, kind))

    def _examine(self, module: Module) -> list[Event]:
        if module.is_stub or not self._project.analysis(Hosts).has_any(module):
            return []
        return list(self._project.analysis(Interpreter).examine(module))

    def starting_points(self, targets: Sequence[Module]) -> list[Module]:
        """The modules whose events may lie in one of the targets."""
        return self._starting_points(tuple(targets))

    def _find_starting_points(self, targets: tuple[Module, ...]) -> list[Module]:
        modules = self._project.modules.values()
        # With most of the project among the targets, the search would cost more than it saves.
        if 2 * len(targets) >= len(modules) or not self._project.use_filters:
            return list(modules)
        return self._project.analysis(Reach).callers((at, defined_names(at)) for at in targets)

    def is_staged(self, scope: Scope) -> bool:
        """Whether it, or a function around it, is seen to run inside a `jit` or the like."""
        around = enclosing(scope)
        if not around:
            return False
        callers = self._project.analysis(Reach).callers([(scope.module, [around[-1].name])])
        return any(not self._entered(module).isdisjoint(around) for module in callers)

    def is_staged_at_home(self, function: Function) -> bool:
        return function in self._entered(function.module)

    def _find_entered(self, module: Module) -> set[Scope]:
        return {event.scope for event in self.events(module, Entered)}
