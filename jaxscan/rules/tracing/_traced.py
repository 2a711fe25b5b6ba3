"""What the rules about traced code have in common."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from jaxscan.findings import Note
from jaxscan.infer.events import Event
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Wrapped
from jaxscan.rules.base import Rule
from jaxscan.semantic.scopes import Module, Project

_E = TypeVar("_E", bound=Event)


class TracedRule(Rule):
    """Its findings may lie in another module than the transformation that causes them."""

    def starting_points(self, project: Project, targets: Sequence[Module]) -> Iterable[Module]:
        return project.analysis(Tracing).starting_points(targets)


def events(module: Module, kind: type[_E]) -> Iterator[_E]:
    return module.project.analysis(Tracing).events(module, kind)


def traced_by(wrapped: Wrapped | None, verb: str = "traced") -> list[Note]:
    if wrapped is None:
        return []
    return [Note(wrapped.scope.locate(wrapped.node), f"{verb} by `{wrapped.transform.label}` here")]
