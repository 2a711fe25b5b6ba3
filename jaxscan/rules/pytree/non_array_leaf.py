from collections.abc import Hashable, Iterator

from jaxscan.checks.pytree.concrete_uses import branch_elsewhere, concrete_use
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed, explore
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.usage import constructions
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.types import annotation_hint
from jaxscan.models import equinox, naming
from jaxscan.models.catalog import KNOWN
from jaxscan.rules.pytree._base import Fault, PytreeRule, flattening, quoted, title
from jaxscan.semantic.index import mentions, refers_to
from jaxscan.semantic.scopes import Class, Code, Function
from jaxscan.source import terms
from jaxscan.syntax import nodes as n

# A module that uses one of these may well keep other things than arrays among its leaves.
_FILTERED_JITS = frozenset(
    known.name for known in KNOWN.transformations if known.is_filtered and known.kind == "jit"
)


class NonArrayLeaf(PytreeRule):
    """A string, function, shape or switch is among the children of a pytree.

    ## Why it hurts

    `jit` turns every leaf into a tracer. It rejects strings, functions, dtypes, enums and plain
    objects. It accepts a shape or a `bool`, but then a `reshape` or an `if` on it fails.

    ## Bad

    ```python
    import dataclasses

    import jax


    @jax.tree_util.register_dataclass
    @dataclasses.dataclass
    class Filter:
        taps: jax.Array
        mode: str = "same"
    ```

    ## Good

    ```python
    import dataclasses

    import jax


    @jax.tree_util.register_dataclass
    @dataclasses.dataclass
    class Filter:
        taps: jax.Array
        mode: str = dataclasses.field(default="same", metadata={"static": True})
    ```

    ## Limits

    - Equinox's own transformations leave such leaves alone, so a module is reported only where
      the project hands it, or a parameter declared as its base, to one of JAX's, and does not
      split it with `eqx.partition`. NNX modules are not reported.
    - A named tuple, or a dataclass with no array in it, is reported only where the project hands it
      to `jit`, `grad` or a loop.
    - A child annotated `Callable` may be a `jax.tree_util.Partial`, so it is reported only if its
      default or a call in the same module is a plain function.
    - A shape is a warning. So is an `int` or a `bool`, but only if a method that computes with JAX
      needs its concrete value, directly or through a property.

    ## Fix

    None.
    """

    name = "non-array-leaf"
    severity = "error"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        if pytree.style in ("equinox", "nnx"):
            yield from _of_unfiltered_module(pytree) if pytree.style == "equinox" else ()
            return
        trips = [trip for trip in pytree.sound_trips if not trip.is_scrambled]
        found = list(agreed(trips, lambda trip: _leaves(pytree, trip)))
        if not found:
            return
        crossing = None
        if not _is_meant_for_jit(pytree):
            crossing = _has_numbers(pytree) and pytree.cls.project.analysis(Tracing).crossing(
                pytree.cls
            )
            if not crossing:
                return
        for fault in found:
            yield fault._replace(notes=[*fault.notes, (crossing or None, "it is traced here")])


def _of_unfiltered_module(pytree: Pytree) -> Iterator[Fault]:
    """Equinox's own transformations take any leaf, so only a use with one of JAX's is a fault."""
    fields = (pytree.fields[name] for name in (pytree.layout.leaves if pytree.layout else ()))
    kinds = {annotation_hint(field.owner, field.annotation).kind for field in fields}
    if kinds.isdisjoint([*_REJECTED, "int", "bool"]) or not (
        crossing := _plain_crossing(pytree.cls)
    ):
        return
    help = "Declare it with `eqx.field(static=True)`, or use `eqx.filter_jit` and its kin."
    note = crossing, "JAX's own transformation gets it here, and traces every leaf"
    trips = explore(pytree.registration)
    for fault in agreed(trips, lambda trip: _module_leaves(pytree, trip, crossing)):
        yield fault._replace(help=help, notes=[*fault.notes, note])


def _plain_crossing(cls: Class) -> Code | None:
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
    if not (declaration := _declaration(crossing)):
        return False
    function, names = declaration[0], [declaration[0].name]
    users = (user for user in function.project.modules_using(names) if any(mentions(user, names)))
    return any(refers_to(user, equinox.SPLITTERS) for user in (function.module, *users))


def _module_leaves(
    pytree: Pytree, trip: RoundTrip, crossing: Code
) -> Iterator[tuple[Hashable, Fault]]:
    """`non-array-argument` has the functions in a list of layers."""
    declaration = _declaration(crossing)
    for value in trip.flat.children if trip.flat else ():
        fault = _unfit_leaf(pytree, trip, value, declaration and declaration[1].name)
        if fault and not pytree.may_be_unused(trip, value):
            yield fault.topic, fault._replace(attributes=(trip.holder(value) or "",))


def _declaration(annotation: Code) -> tuple[Function, n.Param] | None:
    functions = (one for one in annotation.scope.definitions if isinstance(one, Function))
    around = (one for one in functions if one.start <= annotation.expr.start < one.end)
    params = ((function, param) for function in around for param in function.params)
    return next((pair for pair in params if pair[1].annotation is annotation.expr), None)


def _kinds(pytree: Pytree) -> set[str | None]:
    trip = pytree.usual
    return {trip.run.hint(value).kind for value in _children(trip)} if trip else set()


def _has_numbers(pytree: Pytree) -> bool:
    return not _kinds(pytree).isdisjoint([None, "array", "number"])


def _is_meant_for_jit(pytree: Pytree) -> bool:
    """Named tuples and frameworks' dataclasses also serve as plain records and as settings."""
    if pytree.style == "tuple" or refers_to(pytree.cls.module, _FILTERED_JITS):
        return False
    is_deliberate = pytree.registration.is_hand_written or pytree.style == "dataclass"
    return "array" in _kinds(pytree) or (is_deliberate and _has_numbers(pytree))


def _children(trip: RoundTrip) -> Iterator[v.Value]:
    children = v.Seq("tuple", trip.flat.children if trip.flat else [])
    for value in v.reachable(children, through=(v.Seq, v.Map)):
        if not isinstance(value, v.Seq | v.Map):
            yield value


_REJECTED = {
    "str": "string",
    "dtype": "dtype",
    "enum": "enum",
    "function": "function",
    "set": "set",
}


def _is_opaque(cls: Class) -> bool:
    """A plain class that stands only for itself. `unregistered-pytree` has those that try."""
    registry, own = cls.project.analysis(Registry), traits(cls)
    if cls.subclasses or own.is_abstract or not own.initializer or registry.registered_base(cls):
        return False
    has_protocol = own.may_intern or any(map(cls.find, ["__jax_array__", "aval", "tree_unflatten"]))
    return not has_protocol and own.has_known_bases and registry.status(cls) == "leaf"


def _leaves(pytree: Pytree, trip: RoundTrip) -> Iterator[tuple[Hashable, Fault]]:
    for value in _children(trip):
        if fault := _unfit_leaf(pytree, trip, value):
            yield fault.topic, fault._replace(attributes=(trip.holder(value) or "",))


def _unfit_leaf(
    pytree: Pytree, trip: RoundTrip, value: v.Value, parameter: str | None = None
) -> Fault | None:
    """`parameter` is the name under which a transformed function is declared to get the pytree."""
    name = trip.holder(value) or ""
    field = pytree.fields.get(name)
    if field and field.markers and not pytree.registration.is_hand_written:
        return None  # `dataclass-fields` reports the marker that has no effect
    label, cause = trip.label(value), flattening(pytree, name) or title(pytree.cls)
    help = "Move it to the aux data." if pytree.registration.is_hand_written else "Make it static."
    hint = pytree.hint(trip, value)
    kind = hint.item.kind if hint.item and hint.item.kind != "function" else hint.kind
    if kind in _REJECTED and (kind != "function" or pytree.is_plain_function(value)):
        message = f"has the {_REJECTED[kind]} {label} among its children, which `jit` rejects"
        return Fault(label, cause, message, help, [(value.origin, "it comes from here")])
    if hint.kind == "object" and hint.cls and _is_opaque(hint.cls):
        message = (
            f"has {label} among its children, but `{hint.cls.name}` is no pytree, so `jit` "
            "rejects it"
        )
        help = f"Register `{hint.cls.name}`, or make {label} static."
        return Fault(label, cause, message, help, [(title(hint.cls), "not registered")])
    if hint.kind == "sequence" and kind in ("int", "sequence") and naming.SHAPE.search(name):
        message = f"has the shape {label} among its children, so `jit` turns it into tracers"
        return Fault(label, cause, message, help, severity="warning")
    if kind in ("int", "bool") and name and pytree.style != "tuple":
        use = concrete_use(pytree.cls, name, is_sequence=hint.kind == "sequence")
        if parameter and not use and hint.kind == "bool":
            use = branch_elsewhere(pytree.cls, name, parameter)
        if use:
            what = quoted(use) if isinstance(use.expr, n.Call | n.Subscript) else None
            what = what or f"the branch on {quoted(use)}"
            message = f"has {label} among its children, so `jit` traces it and {what} fails"
            notes = [(use, "this needs its value")]
            return Fault(label, cause, message, help, notes, "warning")
    return None
