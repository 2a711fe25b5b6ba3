from collections.abc import Hashable, Iterator

from jaxscan.checks.pytree.differences import Difference
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.infer.pytrees.fields import literal
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, flattening, heading, rebuilding
from jaxscan.semantic.attributes import is_cached_property
from jaxscan.wording import listed


class StateLost(PytreeRule):
    """A constructor argument or stored state does not survive flatten and unflatten.

    ## Why it hurts

    Every `jit`, `grad`, `vmap` and `tree.map` replaces the instance with a rebuilt one. What
    flatten leaves out falls back to its default, or is gone. The function then computes something
    else than it does eagerly, often with no error.

    This includes what a method sets later, such as a fitted value, or a flag that a mixin puts on a
    frozen dataclass with `object.__setattr__`. It also includes a cached property that
    unflatten hides, by storing None where nothing had been computed yet.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Huber:
        def __init__(self, scale, delta=1.0):
            self.scale = scale
            self.delta = delta

        def tree_flatten(self):
            return (self.scale,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Huber:
        def __init__(self, scale, delta=1.0):
            self.scale = scale
            self.delta = delta

        def tree_flatten(self):
            return (self.scale,), self.delta

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children, delta=aux)
    ```

    ## Limits

    - Not reported: what the constructor computes again, a cache that refills itself, and a private
      attribute that no method reads.
    - State that code outside the class sets on an instance is not seen.

    ## Fix

    None.
    """

    name = "state-lost"
    severity = "error"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        if pytree.style == "static":
            return
        cls, is_own = pytree.cls, pytree.registration.is_hand_written
        help = (
            "Put it among the children or in the aux data, and restore it in unflatten."
            if is_own
            else "Declare it as a field."
        )
        # `dataclass-fields` speaks for the fields that a registration leaves out.
        skipped = set() if is_own else set(pytree.fields)
        trips = [trip for trip in pytree.sound_trips if not trip.is_scrambled]
        # What flatten leaves out on some paths only, it leaves out where it has no use.
        survivors = {name for trip in trips for name in trip.survivors}
        forwarded = []
        for trip, found in agreed(trips, _losses):
            name = found.attribute
            if name not in skipped and name not in survivors and _is_noticed(pytree, found):
                skipped.add(name)
                fault, given = _fault(pytree, trip, found, help), found.before
                if not (isinstance(given, v.Argument) and given.is_forwarded):
                    yield fault
                # A subclass that overrides what reads its base's array has replaced that array.
                elif given.hint.kind != "array" or not pytree.methods.overrides_reader(cls, name):
                    forwarded.append((given.name, fault))
        if forwarded:
            names = listed(name for name, _ in forwarded)
            message = f"loses {names}, passed through `**`, whenever it crosses `jit` or `tree.map`"
            yield forwarded[0][1]._replace(
                message=message,
                attributes=tuple(name for _, fault in forwarded for name in fault.attributes),
            )
        yield from agreed(trips, _shadowed)
        for store in pytree.lost_stores():
            if store.attribute not in skipped:
                message = (
                    f"loses what `{store.method.name}` stores in `{store.attribute}` whenever it "
                    "crosses `jit` or `tree.map`"
                )
                notes = [(flattening(pytree), f"this leaves out `{store.attribute}`")]
                yield Fault(
                    store.attribute, store.code, message, help, notes, attributes=(store.attribute,)
                )


def _is_noticed(pytree: Pytree, found: Difference) -> bool:
    methods, cls, name = pytree.methods, pytree.cls, found.attribute
    if found.change == "missing" and not v.sources(found.before) and methods.readers(cls, name):
        return methods.is_required(cls, name)  # even a cache must be there to be tested
    default = found.before.default if isinstance(found.before, v.Argument) else None
    is_chosen = (
        default
        and isinstance(found.after, v.Const)
        and literal(default) not in (..., found.after.value)
    )
    if is_chosen and not methods.readers(cls, name):
        return False  # as with `validate=False`, which only steers the constructor
    return methods.matters(cls, name)


def _losses(trip: RoundTrip) -> Iterator[tuple[Hashable, tuple[RoundTrip, Difference]]]:
    reported: set[v.Symbol] = set()
    # What is derived from a lost argument is lost for the same cause.
    for found in sorted(trip.differences, key=lambda loss: not isinstance(loss.before, v.Argument)):
        sources = v.sources(found.before)
        if found.change in ("missing", "reset") and not (sources and sources <= reported):
            reported |= sources
            yield found.attribute, (trip, found)


def _shadowed(trip: RoundTrip) -> Iterator[tuple[Hashable, Fault]]:
    """Stores of None where the original had nothing yet, which hide a cached property for good."""
    original, rebuilt = trip.original, trip.rebuilt
    if not (original and isinstance(rebuilt, v.Instance)) or rebuilt.escapes:
        return
    for name, value in rebuilt.state.items():
        is_none = isinstance(value, v.Const) and value.value is None
        getter = original.cls.method(name) if is_none and name not in original.state else None
        if getter and is_cached_property(getter):
            code = (
                rebuilt.stores.get(name)
                or heading(trip.simulation.registration.unflatten)
                or original.cls.heading
            )
            message = (
                f"stores None in unflatten over the lazy attribute `{getter.qualname}` if that has "
                "not been computed yet, so after `jit` or `tree.map` it is None for good"
            )
            help = "Leave the attribute unset when its value is None."
            yield code, Fault("lazy", code, message, help, attributes=(name,))


def _fault(pytree: Pytree, trip: RoundTrip, found: Difference, help: str) -> Fault:
    assert trip.original is not None
    assert trip.flat is not None
    name, after = found.attribute, found.after
    if after is None:
        fate = "the rebuilt instance has no such attribute"
    elif isinstance(after, v.Const):
        fate = f"it comes back as `{after.value!r}`"
    else:
        fate = "it comes back as the default"
    if found.before in v.reachable(trip.flat.whole):
        note = rebuilding(pytree), f"this does not restore `{name}`"
    else:
        note = flattening(pytree), f"this leaves out `{name}`"
    is_part = isinstance(found.before, v.Argument) and found.before is not trip.original.state[name]
    what = f"{trip.label(found.before, by_argument=True)} from `{name}`" if is_part else f"`{name}`"
    message = f"loses {what} whenever it crosses `jit` or `tree.map`: {fate}"
    return Fault(
        name,
        trip.original.stores.get(name, pytree.cls.heading),
        message,
        help,
        [note],
        attributes=(name,),
    )
