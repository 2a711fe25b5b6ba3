"""Variables of eager code that a trace reads, and that may have another value later."""

from jaxscan.infer.events import OuterRead
from jaxscan.infer.frames import Frame
from jaxscan.semantic.reads import memoised
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.visibility import enclosing
from jaxscan.semantic.writes import is_changed_in_place
from jaxscan.syntax import nodes as n


@memoised
def _rebinding_home(scope: Scope, name: str) -> Scope | None:
    """The scope around this one that holds the variable, if that may change it."""
    functions = (home for home in enclosing(scope) if isinstance(home, Function))
    for home in (*functions, scope.module):
        table = home.bindings_for(name)
        if name in table and name not in table.outer_names:
            bindings = [one for one in table[name] if one.kind != "comprehension"]
            is_variable = any(one.kind in ("assignment", "other") for one in bindings)
            repeats = len(bindings) > 1 or any(one.context.loop for one in bindings)
            return home if is_variable and (repeats or is_changed_in_place(home, name)) else None
    return None


def note_outer_read(frame: Frame, name: n.Name) -> None:
    if home := _rebinding_home(frame.scope, name.id):
        call = frame.home(name.id)
        if not (call and call.depth):
            frame.emit(OuterRead(frame.scope, name, home))
