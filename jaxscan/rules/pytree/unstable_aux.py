from collections.abc import Hashable, Iterator
from functools import partial
from typing import NamedTuple

from jaxscan.checks.pytree.equality import compared, compares_by_identity
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.usage import is_only_returned
from jaxscan.infer.types import Hint
from jaxscan.models import jax
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, flattening, heading
from jaxscan.semantic.scopes import Class, Code


class UnstableAux(PytreeRule):
    """Aux data compares by identity, so no two instances have the same structure.

    ## Why it hurts

    A new lambda, `partial`, `jit` wrapper or generator equals only itself, and so does an object
    whose class has no `__eq__`. With one in the aux data, `jit` silently compiles again for every
    instance, and `scan` or a `tree.map` over two instances raises.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Layer:
        def __init__(self, weight, slope=0.1):
            self.weight = weight
            self.act = lambda x: jax.nn.leaky_relu(x, slope)

        def tree_flatten(self):
            return (self.weight,), self.act

        @classmethod
        def tree_unflatten(cls, aux, children):
            obj = object.__new__(cls)
            obj.weight, obj.act = children[0], aux
            return obj
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Layer:
        def __init__(self, weight, slope=0.1):
            self.weight = weight
            self.slope = slope

        def act(self, x):
            return jax.nn.leaky_relu(x, self.slope)

        def tree_flatten(self):
            return (self.weight,), self.slope

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children, aux)
    ```

    ## Limits

    - Aux data need not be hashable: lists, dicts and dataclasses compare by value, and are fine.
    - Only what the constructor or flatten makes is reported. What a caller passes in may be shared.
    - A static class that only carries a value out of an inner function is not reported.

    ## Fix

    None.
    """

    name = "unstable-aux"
    severity = "warning"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        if pytree.style == "static":
            trip = pytree.usual
            if (
                trip
                and trip.original
                and v.sources(trip.original)
                and compares_by_identity(pytree.cls)
                and not is_only_returned(pytree.cls)
            ):
                yield Fault(
                    "",
                    pytree.cls.heading,
                    f"is static but has no `__eq__`, {_CONSEQUENCE}",
                    "Define `__eq__` and `__hash__`, or make it a frozen dataclass.",
                )
            return
        for name, code, what, array in agreed(pytree.sound_trips, partial(_unstable, pytree)):
            kept = f" as `{name}`" if name else ""
            message = (
                f"keeps {what}{kept} in its static data, which equals only itself, {_CONSEQUENCE}"
            )
            if array:
                message = (
                    f"keeps {what}{kept} in its static data, and that hides the array `{array}`: "
                    "its gradient is silently zero there, and `jit` compiles again for every "
                    "instance"
                )
            yield Fault(
                name or "",
                code,
                message,
                "Keep the plain values that it is made from, and make it where it is used.",
                [(flattening(pytree, name), "this makes it static")],
                attributes=(name or "",),
            )


_CONSEQUENCE = "so `jit` compiles again for every instance"


class _Unstable(NamedTuple):
    attribute: str | None
    code: Code
    what: str
    hidden_array: str | None


def _unstable(pytree: Pytree, trip: RoundTrip) -> Iterator[tuple[Hashable, _Unstable]]:
    for value in compared(trip):
        if value.origin and (what := _by_identity(trip, value)):
            is_self = value is trip.original
            code = (
                heading(trip.simulation.registration.flatten) if is_self else None
            ) or value.origin
            name = None if isinstance(value, v.Seq) or is_self else trip.holder(value)
            yield code, _Unstable(name, code, what, _hidden_array(pytree, trip, value))


def _hidden_array(pytree: Pytree, trip: RoundTrip, value: v.Value) -> str | None:
    """An argument that the rebuilt instance still reaches through the original's function."""
    is_kept = trip.rebuilt is not None and value in v.reachable(trip.rebuilt)
    held = v.sources(value) if is_kept and isinstance(value, v.Closure | v.Partial) else ()
    arrays = (one for one in held if pytree.hint(trip, one).kind == "array")
    return min((one.name for one in arrays if isinstance(one, v.Argument)), default=None)


def _by_identity(trip: RoundTrip, value: v.Value) -> str | None:
    match value:
        case v.Closure():
            return "a closure" if v.sources(value) else "a new function"
        case v.Partial():
            return "a bound method" if value.is_method else "a new `partial`"
        case v.Seq(kind="iterator"):
            return "an iterator"
        case v.Seq(kind="values"):
            return "a view of a dict's values"
        case v.Term(op="nan"):
            return "a new NaN"
        case v.Term(op=op) if op in jax.WRAPPERS:
            return f"a new `{op}(...)`"
        case v.Instance(cls=cls) | v.Term(op="new", hint=Hint(cls=Class() as cls)):
            # A class with no methods makes markers, whose identity is the point.
            if compares_by_identity(cls) and (cls.methods or cls.bases):
                return "the instance" if value is trip.original else f"a new `{cls.name}`"
    return None
