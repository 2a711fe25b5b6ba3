"""Custom derivatives whose rules are missing, or take other arguments than JAX gives them."""

from collections.abc import Iterator

from jaxscan.infer.events import RulesGiven
from jaxscan.infer.names import public_name
from jaxscan.infer.results import differentiated
from jaxscan.infer.signatures import Signature, signature
from jaxscan.infer.values import Wrapped
from jaxscan.models.catalog import TRANSFORMATIONS
from jaxscan.semantic.index import mentions, nodes_using
from jaxscan.semantic.scopes import Class, Function, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n


def lacks_rule(custom: Wrapped) -> Function | None:
    """The decorated function, if all that the project does with its name is to call it."""
    function = custom.decorated
    if not function or isinstance(function.parent, Class) or custom.transform.kind != "custom":
        return None
    name, home = function.name, function.parent
    is_global = home.parent is None
    for scope in home.project.modules_using([name]) if is_global else [home]:
        for user, mention in mentions(scope, [name]):
            is_other = user.resolve(mention).target not in (function, None)
            is_called = surroundings(user).call_of(mention) or _is_transformed(user, mention)
            if not (is_other or is_called):
                return None
    is_outermost = function.decorators[0] is custom.node
    return function if is_outermost and not _may_be_set_by_other_name(function) else None


def _is_transformed(scope: Scope, mention: n.Expr) -> bool:
    call = surroundings(scope).parent(mention)
    return isinstance(call, n.Call) and public_name(scope, call.func) in TRANSFORMATIONS


def _may_be_set_by_other_name(function: Function) -> bool:
    """As after `from layers import relu as activation`."""
    modules = function.project.modules_using([function.name])
    nodes = (node for module in modules for _, node in nodes_using(module, [function.name]))
    return any(
        isinstance(node, n.Alias) and node.name == function.name and node.asname for node in nodes
    )


def miscounted_rules(event: RulesGiven) -> Iterator[tuple[Signature, int]]:
    """`fwd` gets what the function gets. The other rule gets the static arguments, and two more."""
    primal, traced = signature(event.custom), differentiated(event.custom)
    if primal is None or traced is None:
        return
    total = len(primal.positional)
    for rule, count in ((event.forward, total), (event.rule, total - len(traced) + 2)):
        known = signature(rule)
        if known and not known.has("*"):
            required = sum(map(known.is_required, known.positional))
            yield from [] if required <= count <= len(known.positional) else [(known, count)]
