"""Linen and Haiku code that makes parameters or draws keys inside one of JAX's transformations."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.infer.names import public_name
from jaxscan.infer.signatures import signature
from jaxscan.infer.values import Wrapped
from jaxscan.models import haiku, linen
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word

_HAIKU_KEYS = frozenset(f"haiku.{name}" for name in haiku.KEY_TAKERS)


class HiddenEffect(NamedTuple):
    function: Function
    call: n.Call
    library: str
    is_draw: bool  # else it makes a parameter


def hidden_effects(wrapped: Wrapped) -> Iterator[HiddenEffect]:
    """Of a function that is written inside a network, where the framework's state is implicit."""
    transform, known = wrapped.transform, signature(wrapped)
    if not (known and transform.is_plain and transform.stages):
        return
    function = known.function
    if not isinstance(function.parent, Function) or _asks_for_phase(function):
        return
    is_loop = transform.flow is not None and transform.flow.is_loop
    around = surroundings(function)
    for call in (node for node in around.own if isinstance(node, n.Call)):
        layer, method = _first_run_layer(function, call), _linen_method(function, call)
        name = layer or public_name(function, call.func)
        library = "Haiku" if name.startswith("haiku.") else "Linen"
        is_layer = name in linen.PARAMETER_MAKERS and _is_in_linen(function)
        is_layer = is_layer or (name in haiku.PARAMETER_MAKERS and transform.flow is not None)
        is_run = layer or around.call_of(call) or name == haiku.GET_PARAMETER
        if method == linen.PARAM or (is_layer and is_run):
            yield HiddenEffect(function, call, library, is_draw=False)
        elif is_loop and (method == linen.MAKE_RNG or name in _HAIKU_KEYS):
            yield HiddenEffect(function, call, library, is_draw=True)


def _first_run_layer(function: Function, call: n.Call) -> str:
    """The class of a layer that it calls, if the code around it makes that and leaves it unused."""
    home, made = function.assigned(call.func)
    if not (home is function.parent and isinstance(made, n.Call)):
        return ""
    around = surroundings(home)
    uses = [use for use in around.variable(dotted(call.func) or "") if use in around.own]
    return public_name(home, made.func) if len(uses) == 1 else ""


def _linen_method(scope: Scope, call: n.Call) -> str | None:
    cls = receiver_class(scope, call.func.value) if isinstance(call.func, n.Attribute) else None
    return last_word(call.func) if cls and cls.inherits(linen.MODULE) else None


def _is_in_linen(function: Function) -> bool:
    owners = (home.owner for home in enclosing(function) if isinstance(home, Function))
    return any(owner and owner.inherits(linen.MODULE) for owner in owners)


def _asks_for_phase(function: Function) -> bool:
    """Code that runs the function once by itself during `init` has its parameters by then."""
    around = surroundings(function.parent)
    is_run_plainly = any(map(around.call_of, around.variable(function.name)))
    return is_run_plainly or any(
        around.mentions.get(word) for word in (linen.IS_INITIALIZING, haiku.RUNNING_INIT)
    )
