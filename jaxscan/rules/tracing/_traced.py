"""What the rules about traced code have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from jaxscan.findings import Finding, Note
from jaxscan.infer.contracts import DECLARED
from jaxscan.infer.events import Event, Invoked, PerhapsPlain, Trail
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Arguments, Wrapped
from jaxscan.models import naming
from jaxscan.rules.base import Rule
from jaxscan.semantic.scopes import Class, Module, Project, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.syntax import nodes as n

_E = TypeVar("_E", bound=Event)
_MAX_STEPS = 8  # of a chain in the notes; a longer one loses its middle


class TracedRule(Rule):
    """Its findings may lie in another module than the transformation that causes them."""

    def starting_points(self, project: Project, targets: Sequence[Module]) -> Iterable[Module]:
        return project.analysis(Tracing).starting_points(targets)

    def faults(self, module: Module, kind: type[_E]) -> Iterator[_E]:
        """The events to report, with those that the `traced` setting brings to light."""
        for event in module.project.analysis(Tracing).events(module, kind, self.settings.traced):
            if not _is_exempt(event):
                yield event

    def traced_finding(self, event: Event, sure: str, expected: str, *, help: str) -> Finding:
        """An error where a transformation is in sight. Else a warning, worded as `expected`."""
        is_expected = bool(event.origin and event.origin.transform.expects) or _is_in_hook(event)
        return self.finding(
            event.scope,
            event.node,
            expected if is_expected else sure,
            help=help,
            notes=[*traced_by(event.origin), *_chain(event)],
            severity="warning" if is_expected else None,
        )


def events(module: Module, kind: type[_E]) -> Iterator[_E]:
    return module.project.analysis(Tracing).events(module, kind)


def traced_by(wrapped: Wrapped | None, verb: str = "traced") -> list[Note]:
    if wrapped is None:
        return []
    transform = wrapped.transform
    if transform is DECLARED:
        label = "the `traced` setting lists this"
    elif transform.expects:
        label = f"expected to compile, as {transform.expects}"
    else:
        label = f"{verb} by `{transform.label}` here"
    return [Note(wrapped.scope.locate(wrapped.node), label)]


def _is_in_hook(event: Event) -> bool:
    """Whether a subclass leads to it, on which its base's compiled method may never be used."""
    origin = event.origin
    homes = (home for home in enclosing(origin.scope) if isinstance(home, Class)) if origin else ()
    base = next(iter(homes), None)
    scopes = (event.scope, *(step.scope for step in _steps(event)))
    return any(
        isinstance(home, Class) and base in home.mro[1:]
        for scope in scopes
        for home in enclosing(scope)
    )


def _is_exempt(event: Event) -> bool:
    """Tests break a contract on purpose, and so does code behind a switch such as `debug`."""
    if not (origin := event.origin):
        return False
    if not origin.transform.expects:
        return _is_in_hook(event) and _is_switched(origin.scope, origin.node)
    places = [(step.scope, step.node) for step in _steps(event)] + [(event.scope, event.node)]
    return naming.is_test(origin.scope) or any(_is_switched(*place) for place in places)


def _is_switched(scope: Scope, node: n.Node) -> bool:
    return any(
        isinstance(branch, n.If | n.IfExp)
        and inner is not branch.test
        and naming.is_eager_switch(branch.test)
        for branch, inner in surroundings(scope).ancestors(node)
    )


def _steps(event: Event) -> list[Trail]:
    """Those from the transformation that is to blame."""
    steps = event.trail.steps() if event.trail else []
    is_blamed = [step.wrapped is not None and step.wrapped == event.origin for step in steps]
    return steps[is_blamed.index(True) + 1 :] if any(is_blamed) else []


def _chain(event: Event) -> list[Note]:
    """The calls that lead from the transformed function to the faulty line."""
    steps = _steps(event)
    reached = [*(step.scope for step in steps[1:]), event.scope]
    notes = [
        Note(step.scope.locate(step.node), f"which leads to `{callee.qualname}` here")
        for step, callee in zip(steps, reached, strict=False)
    ]
    half = _MAX_STEPS // 2
    return notes if len(notes) <= _MAX_STEPS else notes[:half] + notes[-half:]


def faulty_calls(
    module: Module, judge: Callable[[Invoked], Iterable[Finding]]
) -> Iterator[Finding]:
    """Where a call may reach several transformed functions, it must fit none of them."""
    perhaps_plain = {event.node for event in events(module, PerhapsPlain)}
    options: dict[tuple[n.Call, Arguments], list[Invoked]] = {}
    for call in events(module, Invoked):
        judged = replace(call, is_sure=call.node not in perhaps_plain)
        options.setdefault((call.node, call.arguments), []).append(judged)
    for calls in options.values():
        verdicts = [list(judge(call)) for call in calls]
        yield from verdicts[0] if all(verdicts) else ()
