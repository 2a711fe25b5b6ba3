"""Static arguments that have no hash."""

from collections.abc import Iterator
from functools import partial

from jaxscan.checks.calls.unfit import Unfit, find_unfit
from jaxscan.flow.definitions import definitions
from jaxscan.infer.class_state import State
from jaxscan.infer.events import Invoked, Supplied
from jaxscan.infer.objects import settled
from jaxscan.infer.pytrees.fields import Field, literal
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.signatures import role, signature
from jaxscan.infer.structures import length
from jaxscan.infer.values import NUMPY, Container, Instance, Value, is_array
from jaxscan.semantic.scopes import Class
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


def unhashable_arguments(call: Invoked) -> Iterator[tuple[Supplied, Unfit]]:
    wrapped, known = call.wrapped, signature(call.wrapped)
    if known is None or wrapped.transform.kind != "jit" or wrapped.transform.is_filtered:
        return
    for passed in call.passed():
        if role(wrapped, known, passed.position, passed.name, is_seen=True) == "static":
            judge = partial(_unhashable, may_be_number=_may_be_number(call, passed))
            if unfit := find_unfit(settled(passed.value), judge, _hashed_parts):
                yield passed, unfit


def _may_be_number(call: Invoked, passed: Supplied) -> bool:
    """A parameter is often given one despite its annotation, and NumPy's operators may give one."""
    known = definitions(call.scope)
    origin = known.origin(passed.expr) if passed.expr else call.node
    is_parameter = any(isinstance(made.node, n.Param) for made in known.reaching(origin))
    return is_parameter or (passed.value is NUMPY and isinstance(origin, n.BinOp))


def _unhashable(value: Value, *, may_be_number: bool) -> str:
    match value:
        case Container(builtin="list" | "dict" | "set"):
            return f"a {value.builtin}"
        case Instance(cls=cls) if _is_sure(value) and _hides_hash(cls):
            return "an object with `__eq__` and no `__hash__`"
        case Instance(cls=cls) if _is_sure(value) and _hashes_fields(cls) is False:
            return "a dataclass that is not frozen"
    if may_be_number:
        return ""
    return "a NumPy array" if value is NUMPY else "an array" * is_array(value)


def _hashed_parts(value: Value) -> bool:
    if isinstance(value, Instance):
        return _is_sure(value) and _hashes_fields(value.cls) is True
    return length(value) is not None


def _is_sure(instance: Instance) -> bool:
    cls = instance.cls
    return (instance.is_exact or not cls.subclasses) and not traits(cls).is_patched("__hash__")


def _hides_hash(cls: Class) -> bool:
    is_bare = not (cls.decorators or cls.node.keywords) and traits(cls).has_known_bases
    is_concrete = is_bare and not traits(cls).is_abstract
    return is_concrete and "__eq__" in cls.bindings and "__hash__" not in cls.bindings


def _hashes_fields(cls: Class) -> bool | None:
    """True for a record whose hash is that of all its fields, and False for one without any."""
    registry, own = cls.project.analysis(Registry), traits(cls)
    registration, options = registry.registration(cls), registry.dataclass_options(cls)
    style = registration and registration.style
    has_own_way = any(map(cls.find, ("__hash__", "__eq__")))
    has_options = not (options or {}).keys().isdisjoint(("eq", "unsafe_hash", "*"))
    if cls.project.analysis(State).is_plain_linen(cls):
        return not has_own_way or None
    if has_own_way or has_options or not (own.has_known_bases and own.is_as_written):
        return None
    if style in ("flax", "tuple") or (own.is_frozen and style in (None, "dataclass")):
        return all(map(_is_hashed, registry.fields(cls) or ())) or None
    is_mutable = options is not None and literal(options.get("frozen")) in (None, False)
    return False if is_mutable and style in (None, "dataclass") else None


def _is_hashed(field: Field) -> bool:
    keywords = (node.name for node in walk([field.node]) if isinstance(node, n.Keyword))
    return field.compare and field.is_known and "hash" not in keywords
