from collections.abc import Hashable, Iterator

from jaxscan.checks.pytree.equality import compared, compares_by_identity
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed
from jaxscan.checks.pytree.symbolic import library
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.infer.types import Hint
from jaxscan.rules.pytree._base import Fault, PytreeRule, flattening, heading, title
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
            ):
                yield Fault(
                    "",
                    title(pytree.cls),
                    f"is static but has no `__eq__`, {_CONSEQUENCE}",
                    "Define `__eq__` and `__hash__`, or make it a frozen dataclass.",
                )
            return
        for name, code, what in agreed(pytree.sound_trips, _unstable):
            kept = f" as `{name}`" if name else ""
            yield Fault(
                name or "",
                code,
                f"keeps {what}{kept} in its static data, which equals only itself, {_CONSEQUENCE}",
                "Keep the plain values that it is made from, and make it where it is used.",
                [(flattening(pytree, name), "this makes it static")],
                attributes=(name or "",),
            )


_CONSEQUENCE = "so `jit` compiles again for every instance"


def _unstable(trip: RoundTrip) -> Iterator[tuple[Hashable, tuple[str | None, Code, str]]]:
    for value in compared(trip):
        if value.origin and (what := _by_identity(trip, value)):
            is_self = value is trip.original
            code = (
                heading(trip.simulation.registration.flatten) if is_self else None
            ) or value.origin
            name = None if isinstance(value, v.Seq) or is_self else trip.holder(value)
            yield code, (name, code, what)


def _by_identity(trip: RoundTrip, value: v.Value) -> str | None:
    match value:
        case v.Closure():
            return "a new function"
        case v.Partial():
            return "a bound method" if value.is_method else "a new `partial`"
        case v.Seq(kind="iterator"):
            return "an iterator"
        case v.Seq(kind="values"):
            return "a view of a dict's values"
        case v.Term(op="nan"):
            return "a new NaN"
        case v.Term(op=op) if op in library.WRAPPERS:
            return f"a new `{op}(...)`"
        case v.Instance(cls=cls) | v.Term(op="new", hint=Hint(cls=Class() as cls)):
            # A class with no methods makes markers, whose identity is the point.
            if compares_by_identity(cls) and (cls.methods or cls.bases):
                return "the instance" if value is trip.original else f"a new `{cls.name}`"
    return None
