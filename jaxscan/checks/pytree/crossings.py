"""Whether a pytree is meant to go through a transformation that traces all of its leaves."""

from collections.abc import Iterator

from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.usage import constructions
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.types import annotation_hint
from jaxscan.models import equinox
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.index import mentions, refers_to
from jaxscan.semantic.scopes import Class, Code, Function
from jaxscan.source import terms
from jaxscan.syntax import nodes as n

# A module that uses one of these may well keep other things than arrays among its leaves.
_FILTERED_JITS = frozenset(
    known.name for known in KNOWN.transformations if known.is_filtered and known.kind == "jit"
)


def plain_crossing(cls: Class) -> Code | None:
    """Of an instance, or of a parameter that is declared as one of the project's bases."""
    tracing = cls.project.analysis(Tracing)
    bases = (base for base in cls.mro[1:] if isinstance(base, Class) and not base.is_installed)
    found = ((base, tracing.crossing(base)) for base in bases if not traits(base).is_machinery)
    declared = (code for base, code in found if code and annotation_hint(*code).cls is base)
    crossing = tracing.crossing(cls)
    if crossing is None and not _is_filtered_anywhere(cls):
        crossing = next(declared, None)
    return None if crossing is None or _may_be_split(crossing) else crossing


def _is_filtered_anywhere(cls: Class) -> bool:
    """A subclass that is used with Equinox's own `jit` may never go where its base does."""
    users = cls.project.modules_using([terms.calls(cls.name)])
    return any(refers_to(user, _FILTERED_JITS) and any(constructions(cls, user)) for user in users)


def _may_be_split(crossing: Code) -> bool:
    """A parameter that is declared as a module may get only the arrays, from `eqx.partition`."""
    if not (declaration := declaration_of(crossing)):
        return False
    function, names = declaration[0], [declaration[0].name]
    users = (user for user in function.project.modules_using(names) if any(mentions(user, names)))
    return any(refers_to(user, equinox.SPLITTERS) for user in (function.module, *users))


def declaration_of(annotation: Code) -> tuple[Function, n.Param] | None:
    functions = (one for one in annotation.scope.definitions if isinstance(one, Function))
    around = (one for one in functions if one.start <= annotation.expr.start < one.end)
    params = ((function, param) for function in around for param in function.params)
    return next((pair for pair in params if pair[1].annotation is annotation.expr), None)


def _kinds(pytree: Pytree) -> set[str | None]:
    trip = pytree.usual
    return {trip.run.hint(value).kind for value in leaves_of(trip)} if trip else set()


def has_numbers(pytree: Pytree) -> bool:
    return not _kinds(pytree).isdisjoint([None, "array", "number"])


def is_meant_for_jit(pytree: Pytree) -> bool:
    """Named tuples and frameworks' dataclasses also serve as plain records and as settings."""
    if pytree.style == "tuple" or refers_to(pytree.cls.module, _FILTERED_JITS):
        return False
    is_deliberate = pytree.registration.is_hand_written or pytree.style == "dataclass"
    return "array" in _kinds(pytree) or (is_deliberate and has_numbers(pytree))


def leaves_of(trip: RoundTrip) -> Iterator[v.Value]:
    return (value for value in trip.among_children if not isinstance(value, v.Seq | v.Map))


def is_opaque(cls: Class) -> bool:
    """A plain class that stands only for itself. `unregistered-pytree` has those that try."""
    registry, own = cls.project.analysis(Registry), traits(cls)
    if cls.subclasses or own.is_abstract or not own.initializer or registry.registered_base(cls):
        return False
    has_protocol = own.may_intern or any(map(cls.find, ["__jax_array__", "aval", "tree_unflatten"]))
    return not has_protocol and own.has_known_bases and registry.status(cls) == "leaf"
