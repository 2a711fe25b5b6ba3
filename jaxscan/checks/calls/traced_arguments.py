"""Arguments with a leaf that a transformation cannot turn into an array."""

from collections.abc import Iterator

from jaxscan.checks.calls.unfit import Unfit, find_unfit
from jaxscan.infer.class_state import State
from jaxscan.infer.dtypes import named_dtype
from jaxscan.infer.events import Crossing, Invoked, Supplied
from jaxscan.infer.library_calls import makes_arrays
from jaxscan.infer.names import public_name
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.signatures import signature
from jaxscan.infer.transformations import traces_leaves
from jaxscan.infer.types import annotation_hint
from jaxscan.infer.values import (
    Applied,
    Closure,
    Const,
    Container,
    Instance,
    Named,
    Opaque,
    Optimiser,
    Value,
    Wrapped,
)
from jaxscan.models import equinox, jax, python
from jaxscan.semantic.scopes import Class, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.writes import Write
from jaxscan.syntax import nodes as n


def untraceable_arguments(call: Invoked) -> Iterator[tuple[Supplied, Unfit]]:
    wrapped, known = call.wrapped, signature(call.wrapped)
    transform = wrapped.transform
    is_checked = transform.is_plain or (transform.shares_state and transform.kind == "jit")
    if not (is_checked and call.is_sure) or transform.axes != "in_axes" or transform.kind == "grad":
        return
    for passed in call.passed():
        # A receiver has a rule of its own.
        is_receiver = passed.position == 0 and known and known.function.receiver in known.positional
        if traces_leaves(wrapped, known, passed.position, passed.name) and not is_receiver:
            unfit = find_unfit(passed.value, _untraceable, _is_taken_apart)
            if unfit := unfit or (_by_maker(call.scope, passed.expr) if passed.expr else None):
                yield passed, unfit


def _untraceable(value: Value) -> str:
    match value:
        case Const(value=str() | bytes()) | Opaque.TEXT:
            return "a string"
        case Named(name=name) if named_dtype(name):
            return "a dtype"
        case Named(name=name) if makes_arrays(name) and name != jax.NEW_AXIS:
            return "a function"
        case Closure() | Applied():
            return "a function"
        case Wrapped() if value.transform.is_plain:
            return "a function"
        case Container(builtin="set"):
            return "a set"
        case Container(kind="record") if isinstance(value.entry("update"), Optimiser):
            return "an optimiser"
        case Container(kind="record") if isinstance(value.entry("apply"), Applied):
            return "a transformed network"
        case Instance(is_exact=True) if _is_plain_object(value.cls):
            return f"an instance of `{value.cls.name}`"
    return ""


def _is_taken_apart(value: Value) -> bool:
    if isinstance(value, Instance):
        return value.is_exact and _holds_only_functions(value.cls)
    if not isinstance(value, Container):
        return False
    return value.kind == "tuple" or value.builtin == "list" or bool(value.builtin and value.keys)


def _by_maker(scope: Scope, argument: n.Expr) -> Unfit | None:
    """Of values that the interpreter does not tell from their kin, which are pytrees."""
    home, made = scope.assigned(argument)
    if isinstance(made, n.Call) and public_name(home, made.func) in python.PARTIAL:
        return Unfit("a `functools.partial`")
    leaf = _function_leaf(home, made)
    return Unfit(f"a layer whose {leaf} is a leaf") if leaf else None


def _is_plain_object(cls: Class) -> bool:
    """A class that looks meant as a pytree is reported itself, as `unregistered-pytree`."""
    registry, state = cls.project.analysis(Registry), cls.project.analysis(State)
    if state.is_plain_linen(cls):
        return True
    kinds = {annotation_hint(one.owner, one.annotation).kind for one in registry.fields(cls) or ()}
    has_protocol = any(map(cls.find, jax.ARRAY_OR_TREE_METHODS))
    is_meant = has_protocol or "array" in kinds or registry.registered_base(cls)
    return not is_meant and traits(cls).has_known_bases and registry.status(cls) == "leaf"


def _holds_only_functions(cls: Class) -> bool:
    """A record that holds numbers too is meant to be traced, so its class is what to report."""
    registry = cls.project.analysis(Registry)
    layout, fields = registry.layout(cls), registry.fields(cls) or ()
    kinds = {annotation_hint(field.owner, field.annotation).kind for field in fields}
    return bool(layout and not layout.static) and kinds == {"function"}


def unfiltered_layer(crossing: Crossing) -> Unfit | None:
    """A part of an Equinox module that only Equinox's own transformations can take."""
    module = crossing.value
    if crossing.is_tree_map or not (isinstance(module, Instance) and module.is_exact):
        return None
    cls = module.cls
    layout = cls.project.analysis(Registry).layout(cls) if traits(cls).style == "equinox" else None
    for name in layout.leaves if layout else ():
        match cls.project.analysis(State).family(cls).writes(name):
            case [Write(scope=scope, value=n.List(elts=items) | n.Tuple(elts=items))]:
                if any(makes_arrays(public_name(scope, item)) for item in items):
                    return Unfit("a function", f".{name}")
            case [Write(scope=scope, value=n.Call() as made)]:
                is_dropout = public_name(scope, made.func) == equinox.DROPOUT
                is_asked = is_dropout and _reads_own_flag(cls, name)
                if leaf := "`inference` flag" if is_asked else _function_leaf(scope, made):
                    return Unfit(f"a layer whose {leaf} is a leaf", f".{name}")
    return None


def _function_leaf(scope: Scope, made: n.Expr) -> str | None:
    """One that is given in the call may be a pytree."""
    is_default = isinstance(made, n.Call) and not made.argument(None, equinox.FINAL_ACTIVATION)
    is_mlp = isinstance(made, n.Call) and public_name(scope, made.func) == equinox.MLP
    return "activation function" if is_mlp and is_default else None


def _reads_own_flag(cls: Class, name: str) -> bool:
    """Whether the module always calls the dropout, and leaves it to decide whether it is on."""
    method = cls.method("__call__")
    around = surroundings(method) if method else None
    return around is not None and any(
        (call := around.call_of(mention))
        and not call.argument(None, equinox.INFERENCE)
        and not around.is_conditional(call)
        for mention in around.mentions.get(name, ())
    )
