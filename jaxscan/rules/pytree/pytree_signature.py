from collections.abc import Hashable, Iterator

from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.round_trips import RoundTrip, agreed
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, flattening, heading, quoted, rebuilding
from jaxscan.rules.pytree._fixes import add_classmethod
from jaxscan.semantic.scopes import Code


class PytreeSignature(PytreeRule):
    """Flatten or unflatten cannot be called the way JAX calls it, or returns the wrong thing.

    ## Why it hurts

    JAX calls `flatten(instance)` and expects the tuple `(children, aux)`. It calls `unflatten(aux,
    children)` on the class, and takes whatever comes back, even `None`. None of this is checked at
    registration. A bare array as the children is split into rows, and a dict gives only its keys. A
    missing method, or a second registration, raises on import.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Box:
        def __init__(self, value):
            self.value = value

        def tree_flatten(self):
            return (self.value,), None

        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Box:
        def __init__(self, value):
            self.value = value

        def tree_flatten(self):
            return (self.value,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)
    ```

    ## Limits

    - The functions that are really registered are judged, so an adapter may reorder the arguments,
      and a static method or a bare two-argument function is fine.

    ## Fix

    Add a missing `@classmethod`. It is safe unless the project also calls the method itself.
    """

    name = "pytree-signature"
    severity = "error"

    def faults(self, pytree: Pytree) -> Iterator[Fault]:
        yield from _registration(pytree)
        registration = pytree.registration
        if not registration.is_hand_written:
            return
        if pytree.takes_children_first:
            message = "takes the children first in unflatten, but JAX passes `(aux, children)`"
            cause = rebuilding(pytree) or pytree.cls.heading
            notes = [(flattening(pytree), "flattened here")]
            yield Fault("", cause, message, "Exchange the two parameters.", notes)
        elif (
            pytree.style == "methods"
            and registration.flatten
            and registration.flatten.kind == "property"
        ):
            message = "has a property where JAX calls a flatten method"
            yield Fault("", flattening(pytree) or pytree.cls.heading, message, "Make it a method.")
        elif fault := _unbound(pytree):
            yield fault
        else:
            yield from agreed(pytree.trips, lambda trip: _misfits(pytree, trip))


def _registration(pytree: Pytree) -> Iterator[Fault]:
    cls, site = pytree.cls, pytree.registration.site
    if site is None:
        return
    here = Code(site.scope, site.node)
    if second := cls.project.analysis(Registry).second_registration(cls):
        notes = [(here, "the other registration")]
        yield Fault("twice", second, "is registered twice, which raises", "Remove one.", notes)
    is_decorator = site.scope is cls.parent and cls.start <= site.node.start < cls.header.start
    if pytree.style == "functions" and is_decorator:
        message = f"is decorated with {quoted(here)}, which returns None, not the class"
        yield Fault("decorator", here, message, "Call it below the class.")
    if pytree.style == "methods" and not (traits(cls).is_abstract or cls.subclasses):
        flatten = pytree.registration.flatten_name(keyed=True) or "tree_flatten"
        for name in (flatten, "tree_unflatten"):
            if not cls.find(name) and traits(cls).lacks(name):
                message = f"is registered but has no `{name}`"
                yield Fault(name, cls.heading, message, "Define it.", [(here, "this needs it")])


def _unbound(pytree: Pytree) -> Fault | None:
    """An unflatten with a receiver that it never gets. This needs no instance to show."""
    method = pytree.registration.unflatten
    if pytree.style != "methods" or method is None or method.kind != "method" or method.decorators:
        return None
    required = [
        param
        for param in method.params
        if param.kind.startswith("positional") and not param.default
    ]
    member = pytree.cls.find("tree_unflatten")
    if len(required) != 3 or not member or member.bindings[-1].kind != "definition":
        return None
    message = "cannot be unflattened: `tree_unflatten` is no classmethod, but JAX calls it as one"
    cause = heading(method) or pytree.cls.heading
    return Fault("", cause, message, "Make it a classmethod.", fix=add_classmethod(method))


def _misfits(pytree: Pytree, trip: RoundTrip) -> Iterator[tuple[Hashable, Fault]]:
    flatten, unflatten = (
        code or pytree.cls.heading for code in (flattening(pytree), rebuilding(pytree))
    )
    if trip.malformed:
        help = "Return `(children, aux)`, with the children in a tuple or a list."
        yield "result", Fault("", flatten, f"flattens to {trip.malformed}", help)
    elif trip.error and trip.fails_on_entry and trip.error.failure != "missing":
        call = "unflatten(aux, children)" if trip.flat else "flatten(instance)"
        message = f"cannot be used as JAX calls `{call}`: {trip.error.detail}"
        yield (
            "call",
            Fault("", unflatten if trip.flat else flatten, message, "Take just these arguments."),
        )
    elif trip.rebuilt and v.class_in(trip.rebuilt):
        message = "returns the class from unflatten, not an instance"
        yield "class", Fault("", unflatten, message, "Make an instance and return it.")
    elif isinstance(trip.rebuilt, v.Const) and trip.rebuilt.value is None:
        message = (
            "returns None from unflatten, so each transformation replaces the instance with None"
        )
        yield "none", Fault("", unflatten, message, "Return the new instance.")
