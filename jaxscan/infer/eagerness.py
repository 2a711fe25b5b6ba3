"""Signs that code is meant to run eagerly, though a contract covers it."""

from jaxscan.infer.events import (
    Concretized,
    Entered,
    Event,
    Overridable,
)
from jaxscan.infer.frames import Events
from jaxscan.infer.values import (
    NUMPY,
    Const,
    Value,
    contents,
)
from jaxscan.models.library import Names
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


def unless_host_code(events: Events, depth: int, result: Value, signs: Names) -> Events:
    """A function that fetches values on purpose, or returns no arrays, is meant to run eagerly."""
    own = (event for event in events if isinstance(event, Concretized) and event.depth == depth)
    fetches = any(
        event.need in signs or event.consumer in signs or _ends_loop(event) for event in own
    )
    if fetches or all(isinstance(part, Const) or part is NUMPY for part in contents([result])):
        return {}
    return {
        event: trail
        for event, trail in events.items()
        if isinstance(event, Concretized | Entered | Overridable)
    }


def _ends_loop(event: Event) -> bool:
    """Whether the value decides when a Python loop stops, as it does in an eager driver."""
    around = surroundings(event.scope)
    branches = (
        node for node, inner in around.ancestors(event.node) if getattr(node, "test", None) is inner
    )
    exits = (node for node in walk(branches) if isinstance(node, n.Break | n.Return))
    return around.loop_around(event.node) is not None and any(exits)
