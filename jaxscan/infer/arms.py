"""Which arms of a branch traced code takes, where the test cannot be worked out."""

from jaxscan.infer.class_state import State
from jaxscan.infer.frames import Frame
from jaxscan.infer.values import (
    UNKNOWN,
    Choice,
    Closure,
    Partial,
    Value,
)
from jaxscan.models import naming
from jaxscan.semantic.reads import memoised
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.writes import writes
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted


@memoised
def is_filled_here(scope: Scope, place: n.Expr) -> bool:
    """Whether it is a global, an attribute or a container that the function is first to fill."""
    name = dotted(place)
    if name is None or name in scope.bindings.outer_names:
        return name is not None
    stored = (write.place.value if write.is_in_place else write.place for write in writes(scope))
    if name in scope.bindings or name not in map(dotted, stored):
        return False
    return not (isinstance(scope, Function) and scope.project.analysis(State).is_run_early(scope))


def unless_switched(frame: Frame, condition: n.Node, value: Value) -> Value:
    """A function that is chosen by a test may be the one for eager runs."""
    is_doubtful = frame.is_quiet or naming.is_eager_switch(condition)
    return UNKNOWN if is_doubtful and isinstance(value, Closure | Partial | Choice) else value
