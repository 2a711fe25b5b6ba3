from collections.abc import Hashable, Iterator
from contextlib import suppress

from jaxscan.checks.pytree.differences import Difference
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed
from jaxscan.checks.pytree.simulation import GIVING_UP
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, flattening, heading, quoted, rebuilding


class FlattenMismatch(PytreeRule):
    """Flatten, unflatten and the constructor disagree on the order, number or keys of the values.

    ## Why it hurts

    JAX checks none of this. Values of one type change places silently, and since `jit` makes two
    round trips, a swap can undo itself in a test and still be wrong inside the function. A wrong
    count or key raises only when an instance first crosses a transformation.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Spring:
        def __init__(self, stiffness, length):
            self.stiffness = stiffness
            self.length = length

        def tree_flatten(self):
            return (self.length, self.stiffness), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Spring:
        def __init__(self, stiffness, length):
            self.stiffness = stiffness
            self.length = length

        def tree_flatten(self):
            return (self.stiffness, self.length), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Limits

    - Values are followed, not names, so parameters and attributes may be called anything.
    - Only the first disagreement in a class is reported, since others often follow from it.
    - A count is compared only where the source shows it: not for a list of any length.

    ## Fix

    None.
    """

    name = "flatten-mismatch"
    severity = "error"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        if not pytree.registration.is_hand_written and pytree.style != "tuple":
            return
        notes = [(flattening(pytree), "flattened here"), (rebuilding(pytree), "rebuilt here")]
        member = pytree.cls.find("__init__")
        if member and member.owner is pytree.cls:
            notes.append((heading(member.function), "the constructor"))
        # Later faults often follow from the first.
        trips = pytree.sound_trips
        ignored = agreed(trips, _ignored_child, with_placeholders=True)
        for fault in (*agreed(trips, _mismatches), *_keyed(pytree), *ignored):
            yield fault._replace(notes=[*fault.notes, *notes])
            return


_HELP = "Make unflatten take the same values, in the same order, as flatten gives."
_HELP_FOR_REMADE = (
    "The constructor changes what it is given. Have unflatten set the attributes on "
    "`object.__new__(cls)` instead."
)


def _mismatches(trip: RoundTrip) -> Iterator[tuple[Hashable, Fault]]:
    if (error := trip.certain_error) and not trip.fails_on_entry and not trip.impostor:
        stage = "unflattened" if trip.flat else "flattened"
        help = _HELP if trip.flat else "Flatten only the attributes that the constructor sets."
        yield (
            error.code,
            Fault(error.detail, error.code, f"cannot be {stage}: {error.detail}", help),
        )
    for found in trip.differences if trip.rebuilding else ():
        assert trip.rebuilding is not None
        if what := _describe(trip, found):
            message = f"is rebuilt with {what}, so under `jit` it gives wrong results or fails"
            fault = Fault(found.attribute, trip.rebuilding[1], message, _HELP)
            if _inner_path(trip, found) and isinstance(trip.rebuilt, v.Instance):
                note = trip.rebuilt.stores.get(found.attribute), "this makes it anew"
                fault = fault._replace(help=_HELP_FOR_REMADE, notes=[note])
            yield found.attribute, fault


def _inner_path(trip: RoundTrip, found: Difference) -> str | None:
    """Such as `solver.steps`, if what differs is a constant inside an object that it holds."""
    held = trip.original.state[found.attribute] if trip.original else None
    parts = held.state.items() if isinstance(held, v.Instance) else ()
    names = (name for name, part in parts if part is found.before and isinstance(part, v.Const))
    return next((f"{found.attribute}.{name}" for name in names), None)


def _ignored_child(trip: RoundTrip) -> Iterator[tuple[Hashable, Fault]]:
    """A child that unflatten makes again, in place of taking the one that it is given."""
    made, run = trip.from_placeholders, trip.run
    if not (isinstance(made, v.Instance) and trip.flat and trip.rebuilding) or made.escapes:
        return
    used = {symbol.original for symbol in v.sources(made) if isinstance(symbol, v.Leaf)}
    for child in (
        trip.flat.children if not (trip.differences or trip.touches or run.assumed) else ()
    ):
        if run.hint(child).kind == "array" and run.known(child) not in used and trip.holder(child):
            message = f"ignores the child {trip.label(child)} in unflatten, so updates to it vanish"
            yield trip.label(child), Fault("ignored", trip.rebuilding[1], message, _HELP)


def _describe(trip: RoundTrip, found: Difference) -> str | None:
    name, change, before, after = found
    if after is None or trip.flat is None:
        return None
    if change == "reordered":
        return f"the values of `{name}` under the wrong keys"
    if change == "wrapped":
        return f"`{name}` wrapped in a tuple or a list"
    if change == "swapped" and isinstance(before, v.Const):
        place = _inner_path(trip, found) or name
        return f"`{place}` changed from `{before.value!r}` to the value of {trip.label(after)}"
    if change == "narrowed" and trip.holder(after) == name:
        return f"only one item of `{name}`, whose items flatten spreads as the children"
    if change in ("swapped", "narrowed"):
        is_inside = trip.holder(after) == name
        own, other = (trip.label(value, by_argument=is_inside) for value in (before, after))
        return f"the value of {other} in place of {own}"
    is_static = after not in v.reachable(v.Seq("tuple", trip.flat.children))
    if change == "repeated" and is_static and after.origin:
        return f"{quoted(after.origin)} applied to `{name}` once more"
    return None


def _keyed(pytree: Pytree) -> Iterator[Fault]:
    registration = pytree.registration
    if not (registration.flatten_name(keyed=True) and registration.flatten_name(keyed=False)):
        return
    with suppress(*GIVING_UP):
        simulation, instance = pytree.again()
        plain, keyed = simulation.flatten(instance), simulation.flatten(instance, keyed=True)
        run = simulation.run
        for what, one, other in (
            ("children", v.Seq("tuple", plain.children), v.Seq("tuple", keyed.children)),
            ("aux data", plain.aux, keyed.aux),
        ):
            if _contents(one) != _contents(other) and not (run.assumed or run.has_guessed):
                yield Fault(
                    "keyed",
                    heading(registration.keyed_flatten) or pytree.cls.heading,
                    f"gives other {what} with keys than without, and both go to one unflatten, so "
                    "`tree.map_with_path` scrambles it",
                    "Make both flatten functions give the same values in the same order.",
                )


def _contents(value: v.Value) -> object:
    """The arguments that it holds, and where."""
    if isinstance(value, v.Seq):
        return [_contents(item) for item in value.items] or frozenset()
    if isinstance(value, v.Map):
        return {key: _contents(value) for key, value in value.entries.items()} or frozenset()
    return v.sources(value)
