from collections.abc import Hashable, Iterator

from jaxscan.checks.pytree.equality import compared, compares_arrays
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed
from jaxscan.checks.pytree.static_changes import arrays_stored
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, flattening
from jaxscan.semantic.scopes import Code


class ArrayInAux(PytreeRule):
    """An array is kept in aux data or in a static field.

    ## Why it hurts

    JAX compares aux data with `==`. For two different arrays that raises, so the code works once
    and fails on the second `jit` call, in a `scan`, or in a `tree.map` over two instances. An array
    there also gets no gradient, and leaks a tracer if it was computed under `jit`.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Curve:
        def __init__(self, values: jax.Array, knots: jax.Array):
            self.values = values
            self.knots = knots

        def tree_flatten(self):
            return (self.values,), (self.knots,)

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children, *aux)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Curve:
        def __init__(self, values: jax.Array, knots: jax.Array):
            self.values = values
            self.knots = knots

        def tree_flatten(self):
            return (self.values, self.knots), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Limits

    - A value counts as an array if it is annotated as one, comes from NumPy or JAX, or is passed as
      one where the same module calls the class.
    - One array that all instances share is fine, and so is a wrapper with an `__eq__` of its own.

    ## Fix

    None.
    """

    name = "array-in-aux"
    severity = "error"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        place = "aux data" if pytree.registration.is_hand_written else "static data"
        found = dict(agreed(pytree.sound_trips, lambda trip: _arrays(pytree, trip)))
        for name, code in found.items():
            yield Fault(
                name,
                flattening(pytree, name.strip("`")) or code,
                f"keeps an array in its {place} as {name}, so comparing two instances' structures "
                "raises, as on a second `jit` call",
                "Make it a child, or turn it into a tuple of Python numbers.",
                [(code, "the array comes from here")],
                attributes=(name.strip("`"),),
            )
        for name in pytree.static_attributes:
            change = None if f"`{name}`" in found else next(arrays_stored(pytree, name), None)
            if change:
                yield Fault(
                    f"`{name}`",
                    flattening(pytree, name) or change.code,
                    f"keeps `{name}` in its {place}, but `{change.function.name}` puts an array "
                    "there, which gets no gradient and under `jit` is a leaked tracer",
                    "Make it a child.",
                    [(change.code, "the array comes from here")],
                    attributes=(name,),
                )


def _arrays(pytree: Pytree, trip: RoundTrip) -> Iterator[tuple[Hashable, tuple[str, Code]]]:
    for value in compared(trip):
        hint = pytree.hint(trip, value)
        is_holder = isinstance(value, v.Symbol) and hint.cls and compares_arrays(hint.cls)
        if value.origin and (is_holder or "array" in (hint.kind, hint.item and hint.item.kind)):
            yield trip.label(value), (trip.label(value), value.origin)
