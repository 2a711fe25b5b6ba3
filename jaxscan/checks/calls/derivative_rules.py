"""Custom derivatives whose rules are missing, or take other arguments than JAX gives them."""

from jaxscan.infer.events import RulesGiven
from jaxscan.infer.names import public_name
from jaxscan.infer.signatures import Signature, literals, signature
from jaxscan.infer.values import Wrapped
from jaxscan.models.catalog import TRANSFORMATIONS
from jaxscan.semantic.index import mentions
from jaxscan.semantic.scopes import Class, Function, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.source import terms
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
            if not surroundings(user).call_of(mention) and not _is_transformed(user, mention):
                return None
    is_outermost = function.decorators[0] is custom.node
    return function if is_outermost and not _may_be_set_by_other_name(function) else None


def _is_transformed(scope: Scope, mention: n.Expr) -> bool:
    call = surroundings(scope).parent(mention)
    return isinstance(call, n.Call) and public_name(scope, call.func) in TRANSFORMATIONS


def _may_be_set_by_other_name(function: Function) -> bool:
    """As after `from layers import relu as activation`."""
    return bool(function.project.modules_using([terms.renames(function.name)]))


def miscounted_rule(event: RulesGiven) -> tuple[Signature, int] | None:
    """A `bwd` or `jvp` gets the static arguments, and two more."""
    custom, known = event.custom, signature(event.rule)
    options = (custom.transform.static_numbers, custom.transform.static_names)
    numbers, names = (literals(custom.options.get(None, option)) for option in options)
    if not known or numbers is None or names is None or custom.options.is_open or known.has("*"):
        return None
    count = len(numbers) + len(names) + 2
    required = sum(map(known.is_required, known.positional))
    return None if required <= count <= len(known.positional) else (known, count)
