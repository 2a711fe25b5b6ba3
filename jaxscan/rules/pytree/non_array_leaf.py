from collections.abc import Hashable, Iterator

from jaxscan.checks.pytree.concrete_uses import branch_elsewhere, concrete_use
from jaxscan.checks.pytree.crossings import (
    declaration_of,
    has_numbers,
    is_meant_for_jit,
    is_opaque,
    leaves_of,
    plain_crossing,
)
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed, explore
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.types import annotation_hint
from jaxscan.models import naming
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, flattening, quoted
from jaxscan.semantic.scopes import Code
from jaxscan.syntax import nodes as n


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
        if not is_meant_for_jit(pytree):
            crossing = has_numbers(pytree) and pytree.cls.project.analysis(Tracing).crossing(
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
        crossing := plain_crossing(pytree.cls)
    ):
        return
    help = "Declare it with `eqx.field(static=True)`, or use `eqx.filter_jit` and its kin."
    note = crossing, "JAX's own transformation gets it here, and traces every leaf"
    trips = explore(pytree.registration)
    for fault in agreed(trips, lambda trip: _module_leaves(pytree, trip, crossing)):
        yield fault._replace(help=help, notes=[*fault.notes, note])


def _module_leaves(
    pytree: Pytree, trip: RoundTrip, crossing: Code
) -> Iterator[tuple[Hashable, Fault]]:
    """`non-array-argument` has the functions in a list of layers."""
    declaration = declaration_of(crossing)
    for value in trip.flat.children if trip.flat else ():
        fault = _unfit_leaf(pytree, trip, value, declaration and declaration[1].name)
        if fault and not pytree.may_be_unused(trip, value):
            yield fault.topic, fault._replace(attributes=(trip.holder(value) or "",))


_REJECTED = {
    "str": "string",
    "dtype": "dtype",
    "enum": "enum",
    "function": "function",
    "set": "set",
}


def _leaves(pytree: Pytree, trip: RoundTrip) -> Iterator[tuple[Hashable, Fault]]:
    for value in leaves_of(trip):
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
    label, cause = trip.label(value), flattening(pytree, name) or pytree.cls.heading
    help = "Move it to the aux data." if pytree.registration.is_hand_written else "Make it static."
    hint = pytree.hint(trip, value)
    kind = hint.item.kind if hint.item and hint.item.kind != "function" else hint.kind
    if kind in _REJECTED and (kind != "function" or pytree.is_plain_function(value)):
        message = f"has the {_REJECTED[kind]} {label} among its children, which `jit` rejects"
        return Fault(label, cause, message, help, [(value.origin, "it comes from here")])
    if hint.kind == "object" and hint.cls and is_opaque(hint.cls):
        message = (
            f"has {label} among its children, but `{hint.cls.name}` is no pytree, so `jit` "
            "rejects it"
        )
        help = f"Register `{hint.cls.name}`, or make {label} static."
        return Fault(label, cause, message, help, [(hint.cls.heading, "not registered")])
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
