"""Arguments that a transformation can neither trace nor hash."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.flow.definitions import definitions
from jaxscan.infer.class_state import State
from jaxscan.infer.dtypes import named_dtype
from jaxscan.infer.events import Crossing, Invoked, Passed
from jaxscan.infer.library_calls import makes_arrays
from jaxscan.infer.names import public_name
from jaxscan.infer.objects import settled
from jaxscan.infer.pytrees.fields import literal
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.signatures import role, signature
from jaxscan.infer.transformations import traces_leaves
from jaxscan.infer.types import annotation_hint
from jaxscan.infer.values import (
    NUMPY,
    Applied,
    Closure,
    Const,
    Container,
    Data,
    Instance,
    Named,
    Optimiser,
    Value,
)
from jaxscan.models import equinox, jax, numpy
from jaxscan.semantic.scopes import Class
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


class Unfit(NamedTuple):
    what: str  # as in "a string"
    where: str = ""  # the way to it within the argument


def unhashable_arguments(call: Invoked) -> Iterator[tuple[Passed, Unfit]]:
    wrapped, known = call.wrapped, signature(call.wrapped)
    if known is None or wrapped.transform.kind != "jit" or wrapped.transform.is_filtered:
        return
    for passed in call.passed():
        treatment = role(wrapped, known, passed.position, passed.name, is_seen=True)
        if treatment == "static" and (unfit := _unhashable(settled(passed.value), call, passed)):
            yield passed, unfit


def _unhashable(value: Value, call: Invoked, passed: Passed) -> Unfit | None:
    inside: list[tuple[str, Value]] = []
    match value:
        case Container(builtin="list" | "dict" | "set"):
            return Unfit(f"a {value.builtin}")
        case Container(kind="tuple"):
            inside = [(f"[{position}]", item) for position, item in enumerate(value.items)]
        case Instance(is_exact=True) if _hides_hash(value.cls):
            return Unfit(f"a `{value.cls.name}` with `__eq__` and no `__hash__`")
        case Instance(is_exact=True) if _hashes_fields(value.cls) is False:
            return Unfit("a dataclass that is not frozen")
        case Instance(is_exact=True) if _hashes_fields(value.cls):
            inside = [(f".{name}", field) for name, field in value.fields]
        case _ if value is NUMPY:
            return Unfit("a NumPy array")
        case Data() if value.is_array and not _is_only_annotated(call, passed):
            return Unfit("an array")
    for step, part in inside:
        if unfit := _unhashable(part, call, passed):
            return unfit._replace(where=step + unfit.where)
    return None


def _is_only_annotated(call: Invoked, passed: Passed) -> bool:
    """Code that is annotated to take an array is often given a Python number."""
    known = definitions(call.scope)
    seen = known.reaching(known.origin(passed.expr)) if passed.expr else ()
    return any(isinstance(made.node, n.Param) for made in seen)


def _hides_hash(cls: Class) -> bool:
    is_bare = not cls.decorators and traits(cls).has_known_bases and not cls.node.keywords
    return is_bare and "__eq__" in cls.bindings and "__hash__" not in cls.bindings


def _hashes_fields(cls: Class) -> bool | None:
    """True for a record whose hash is that of all its fields, and False for one without any."""
    registry, own = cls.project.analysis(Registry), traits(cls)
    registration, options = registry.registration(cls), registry.dataclass_options(cls)
    style = registration and registration.style
    if not (own.has_known_bases and own.is_as_written) or any(
        map(cls.find, ("__hash__", "__eq__"))
    ):
        return None
    if not (options or {}).keys().isdisjoint(("eq", "unsafe_hash", "*")):
        return None
    if style in ("flax", "tuple") or (own.is_frozen and style in (None, "dataclass")):
        return all(field.compare and field.is_known for field in registry.fields(cls) or ()) or None
    is_mutable = options is not None and literal(options.get("frozen")) in (None, False)
    return False if is_mutable and style in (None, "dataclass") else None


def untraceable_arguments(call: Invoked) -> Iterator[tuple[Passed, Unfit]]:
    wrapped, known = call.wrapped, signature(call.wrapped)
    transform = wrapped.transform
    if not transform.is_plain or transform.axes != "in_axes" or transform.kind == "grad":
        return
    for passed in call.passed():
        # A receiver has a rule of its own.
        is_receiver = passed.position == 0 and known and known.function.receiver in known.positional
        is_traced = traces_leaves(wrapped, known, passed.position, passed.name) and not is_receiver
        if is_traced and (unfit := _untraceable(passed.value)):
            yield passed, unfit


def _untraceable(value: Value) -> Unfit | None:
    inside: list[tuple[str, Value]] = []
    match value:
        case Const(value=str() | bytes()):
            return Unfit("a string")
        case Closure():
            return Unfit("a function")
        case Named(name=name) if name.rpartition(".")[2] in numpy.CONSTANTS:
            pass
        case Named(name=name) if named_dtype(name) or makes_arrays(name):
            return Unfit("a dtype" if named_dtype(name) else "a function")
        case Container(builtin="set"):
            return Unfit("a set")
        case Container(builtin="dict", keys=tuple(keys)):
            inside = [(f"[{key!r}]", item) for key, item in zip(keys, value.items, strict=True)]
        case Container(kind="tuple") | Container(builtin="list"):
            inside = [(f"[{position}]", item) for position, item in enumerate(value.items)]
        case Applied():
            return Unfit("a function")
        case Container(kind="record") if isinstance(value.entry("update"), Optimiser):
            return Unfit("an optimiser")
        case Instance(is_exact=True) if _is_plain_object(value.cls):
            return Unfit(f"a `{value.cls.name}` that is no pytree")
        case Instance(is_exact=True) if _holds_only_functions(value.cls):
            inside = [(f".{name}", field) for name, field in value.fields]
    for step, part in inside:
        if unfit := _untraceable(part):
            return unfit._replace(where=step + unfit.where)
    return None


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
    """A layer of an Equinox module that only Equinox's own transformations can take."""
    module = crossing.value
    if crossing.is_tree_map or not (isinstance(module, Instance) and module.is_exact):
        return None
    cls = module.cls
    layout = cls.project.analysis(Registry).layout(cls) if traits(cls).style == "equinox" else None
    for name in layout.leaves if layout else ():
        made = {
            public_name(write.scope, write.value.func) if isinstance(write.value, n.Call) else ""
            for write in cls.project.analysis(State).family(cls).writes(name)
        }
        leaf = equinox.NON_ARRAY_LEAVES.get(made.pop()) if len(made) == 1 else None
        if leaf and not (equinox.INFERENCE in leaf and _names_inference(cls)):
            return Unfit(f"a layer whose {leaf} is a leaf", f".{name}")
    return None


def _names_inference(cls: Class) -> bool:
    methods = (node for method in cls.methods for node in walk(method.body, nested=True))
    return any(isinstance(node, n.Keyword) and node.name == equinox.INFERENCE for node in methods)
