from collections.abc import Hashable, Iterator

from jaxscan.checks.pytree.differences import is_cumulative
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Touch
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, quoted, rebuilding
from jaxscan.rules.pytree._fixes import bypass_constructor
from jaxscan.semantic.scopes import Code


class UnflattenTouchesLeaves(PytreeRule):
    """Rebuilding a pytree converts, validates or computes on its children.

    ## Why it hurts

    JAX rebuilds a pytree around whatever it needs: gradients, batches with one more axis,
    `ShapeDtypeStruct`s, `None`. An unflatten that runs the constructor runs its checks and its
    arithmetic on these too. `eval_shape`, `jacrev` and `jit(f).lower` then fail, and `grad` and
    `tree.map` give values that were normalised or scaled once more.

    It is an error if a child comes back with another value, and otherwise a warning.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Mixture:
        def __init__(self, weights):
            self.weights = weights / weights.sum()

        def tree_flatten(self):
            return (self.weights,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Mixture:
        def __init__(self, weights):
            self.weights = weights / weights.sum()

        def tree_flatten(self):
            return (self.weights,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            obj = object.__new__(cls)
            (obj.weights,) = children
            return obj
    ```

    ## Limits

    - A constructor that only stores its arguments is fine, and so is a check or a conversion that
      only real arrays or lists reach. A guard against `None` and `object()` alone is not enough.
    - What functions from other packages than NumPy, JAX and Chex do to a child is not known.

    ## Fix

    Unsafe, since the constructor no longer runs: rebuild through `object.__new__`. It is offered
    when flatten passes on every attribute as it is.
    """

    name = "unflatten-touches-leaves"
    severity = "warning"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        trips = [trip for trip in pytree.sound_trips if not trip.is_scrambled]
        found = list(agreed(trips, lambda trip: _touches(pytree, trip), with_placeholders=True))
        # What the constructor does after a touch, such as branching on a shape, cannot undo it.
        found += (
            fault
            for trip in trips
            for _, fault in _array_uses(pytree, trip, [one for one in trip.touches if one.is_sure])
        )
        if not found:
            return
        fault = next((fault for fault in found if fault.severity == "error"), found[0])
        # A guard or a second touch would be the next cause, so one finding covers the class.
        fix = bypass_constructor(pytree) if fault.cause.scope.module is pytree.cls.module else None
        if not pytree.registration.is_hand_written:
            fault = fault._replace(help="Move it to a classmethod that builds the instance.")
        note = rebuilding(pytree), "JAX runs it each time it rebuilds an instance"
        yield fault._replace(notes=[*fault.notes, note], fix=fix)


_BUT = "but JAX also rebuilds it around placeholders, as in `jacrev` and `jit(f).lower`"
_HELP = "Rebuild with `object.__new__(cls)` and set the attributes, or move this to a factory."


def _touches(pytree: Pytree, trip: RoundTrip) -> Iterator[tuple[Hashable, Fault]]:
    for name, code in _altered(trip):
        message = (
            f"applies {quoted(code)} to `{name}` again on every unflatten, so `grad`, "
            "`tree.map` and `jit` give changed values"
        )
        yield ("altered", name), Fault("", code, message, _HELP, severity="error")
    yield from _array_uses(pytree, trip, trip.touches)
    if trip.refusal:
        leaf, raised = trip.refusal
        message = f"raises in unflatten unless the child {trip.label(leaf)} is an array, {_BUT}"
        yield raised.code, Fault("", raised.code, message, _HELP)


def _array_uses(
    pytree: Pytree, trip: RoundTrip, touches: list[Touch]
) -> Iterator[tuple[Hashable, Fault]]:
    # An ordinary round trip may change these attributes too.
    attributes = tuple(filter(None, (trip.holder(touch.leaf) for touch in touches)))
    for touch in touches:
        if touch.is_guarded:
            continue
        if not touch.may_be_container or pytree.hint(trip, touch.leaf.original).kind == "array":
            code, name = touch.via or touch.code, trip.label(touch.leaf)
            message = f"runs {quoted(code)} on the child {name} in every unflatten, {_BUT}"
            notes = [(touch.code, "this needs an array")]
            yield code, Fault("", code, message, _HELP, notes, attributes=attributes)


def _altered(trip: RoundTrip) -> Iterator[tuple[str, Code]]:
    """The children that are stored again after arithmetic."""
    if isinstance(trip.from_placeholders, v.Instance) and trip.original:
        for name, value in trip.from_placeholders.state.items():
            before = trip.run.known(trip.original.state.get(name, value))
            is_own = any(getattr(symbol, "original", None) is before for symbol in v.sources(value))
            if is_own and isinstance(value, v.Term) and value.origin and is_cumulative(value):
                yield name, value.origin
