"""Optax's own transformations: whether one needs the parameters, and whether it has a state."""

from collections.abc import Sequence

from jaxscan.infer.events import Optimised
from jaxscan.infer.frames import Frame
from jaxscan.infer.values import Arguments, Const, Opaque, Optimiser, Value, is_number
from jaxscan.models import optax
from jaxscan.semantic.scopes import Code
from jaxscan.syntax import nodes as n


def update_of(made: Code, name: str, given: Arguments) -> Optimiser | None:
    if name == optax.SGD:
        return Optimiser(made, "", _sgd_has_state(given))
    if name in optax.STATEFUL or name in optax.STATELESS:
        has_state = name in optax.STATEFUL or (False if all(map(is_number, given)) else None)
        return Optimiser(made, name * (name in optax.NEED_PARAMS), has_state)
    return None


def _sgd_has_state(given: Arguments) -> bool | None:
    rate, momentum = given.get(0, "learning_rate"), given.get(1, "momentum") or Const(None)
    if rate is Opaque.SCHEDULE or (isinstance(momentum, Const) and momentum.value):
        return True
    is_plain = rate and is_number(rate) and momentum == Const(None) and not given.is_open
    return False if is_plain else None


def combined_update(made: Code, updates: Sequence[Value], *, is_open: bool) -> Optimiser:
    """Of a transformation that runs these in turn, and perhaps others."""
    known = [update for update in updates if isinstance(update, Optimiser)]
    needy = next((update for update in known if update.needs_params), None)
    states = {update.has_state for update in known}
    is_stateless = states == {False} and len(known) == len(updates) and not is_open
    has_state = True if True in states else False if is_stateless else None
    return Optimiser(needy.made if needy else made, needy.needs_params if needy else "", has_state)


def note_update(frame: Frame, node: n.Expr, optimiser: Optimiser, given: Arguments) -> None:
    params = given.get(2, "params")
    lacks_params = params == Const(None) or (params is None and not given.is_open)
    if isinstance(node, n.Call):
        frame.emit(Optimised(frame.scope, node, optimiser, lacks_params))
