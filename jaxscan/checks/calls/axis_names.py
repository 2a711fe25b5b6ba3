"""Collectives on an axis that no map around them has named."""

from collections.abc import Iterator

from jaxscan.checks.tracing.repetition import Repetition
from jaxscan.infer.events import Collective
from jaxscan.infer.names import public_name
from jaxscan.infer.tracing import Tracing
from jaxscan.models import jax
from jaxscan.semantic.index import nodes_using, refers_to
from jaxscan.semantic.scopes import Module, Project, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.source import terms
from jaxscan.syntax import nodes as n


def unbound_collectives(module: Module) -> Iterator[Collective]:
    """A caller out of sight may bind the name, so something must show that none does."""
    project = module.project
    events = list(project.analysis(Tracing).events(module, Collective))
    bound = {(one.node, one.axis, one.origin and one.origin.node) for one in events if one.is_bound}
    for event in events:
        origin = event.origin
        if not origin or (event.node, event.axis, origin.node) in bound or _is_conditional(event):
            continue
        is_eager = event.caller and project.analysis(Repetition).is_eager(event.caller)
        is_outermost = origin.transform.is_parallel or is_eager
        is_near = origin.transform.kind == "jit" or bool(origin.options.get(None, "axis_name"))
        if event.has_mesh:
            is_outermost, is_near = False, refers_to(origin.scope.module, jax.MESH_MAKERS)
        if is_outermost or (is_near and not _is_named_elsewhere(project, event.axis)):
            yield event


def _is_conditional(event: Collective) -> bool:
    """One flag may choose both the collective and the map."""
    steps = event.trail.steps() if event.trail else []
    places = [(event.scope, event.node), *((step.scope, step.node) for step in steps)]
    return any(surroundings(scope).is_conditional(place) for scope, place in places)


def _is_named_elsewhere(project: Project, axis: str) -> bool:
    wanted = [terms.quotes(axis)]
    return not axis.isidentifier() or any(
        isinstance(node, n.Constant) and node.value == axis and not _is_in_collective(scope, node)
        for module in project.modules_using(wanted)
        for scope, node in nodes_using(module, wanted)
    )


def _is_in_collective(scope: Scope, node: n.Node) -> bool:
    calls = (call for call, _ in surroundings(scope).ancestors(node) if isinstance(call, n.Call))
    return any(public_name(scope, call.func) in jax.COLLECTIVES for call in calls)
