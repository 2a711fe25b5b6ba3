"""Which parameters an update of an Optax optimiser is for."""

from jaxscan.flow.definitions import definitions
from jaxscan.infer.names import public_name
from jaxscan.models import optax
from jaxscan.semantic.scopes import Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, walk


def updated_params(scope: Scope, update: n.Call) -> n.Expr | None:
    """The first argument of Optax's `apply_updates`, if it has that value at the update too."""
    known = definitions(scope)
    for call in surroundings(scope).own if not update.argument(2, "params") else ():
        if isinstance(call, n.Call) and public_name(scope, call.func) == optax.APPLY:
            params, updates = call.argument(0), call.argument(1)
            if params and updates and dotted(params):
                names = (node for node in walk([params]) if isinstance(node, n.Name))
                is_own = [made.value for made in known.reaching(updates)] == [update]
                seen = (made.node for name in names for made in known.reaching(name))
                if is_own and not any(
                    update.start < node.start < call.start and not _is_target_of(scope, node, call)
                    for node in seen
                ):
                    return params
    return None


def _is_target_of(scope: Scope, node: n.Node, call: n.Call) -> bool:
    return isinstance(node, n.Name) and node.id in surroundings(scope).receivers(call)
