"""What annotations and pytree declarations say about a value."""

from dataclasses import replace

from jaxscan.infer import parameter_use
from jaxscan.infer.pytrees.fields import Field
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.types import NUMERIC, annotation_hint
from jaxscan.infer.values import UNKNOWN, Arguments, Const, Data, Instance, Value, bounded
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.arguments import Slot, bind
from jaxscan.semantic.index import calls_of, refers_to
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.syntax import nodes as n


def traced_instance(cls: Class, leaves: Data) -> Instance:
    """An argument of a transformation is a copy, if the call works at all."""
    is_pytree = cls.project.analysis(Registry).layout(cls) is not None
    return Instance(cls, leaves.trace, leaves if is_pytree else None)


def may_hold_refs(module: Module) -> bool:
    """Whether it deals in mutable references, which are often annotated as arrays."""
    return refers_to(module, KNOWN.mutable_references)


def _narrowed(scope: Scope, annotation: n.Expr | None, data: Data) -> Value:
    hint = annotation_hint(scope, annotation)
    if hint.cls and not hint.is_optional:
        is_shared = data.form == "filtered" and not is_copied(hint.cls)
        return UNKNOWN if is_shared else traced_instance(hint.cls, data)
    if not hint.is_optional and (hint.is_jax or (data.form == "tree" and hint.kind in NUMERIC)):
        return data.shaped("tree" if may_hold_refs(scope.module) else "array")
    return data if data.form == "tree" and hint.kind != "str" else UNKNOWN


def is_copied(cls: Class) -> bool:
    """Whether a transformation may take it apart, rather than use the object itself."""
    return cls.project.analysis(Registry).status(cls) != "leaf"


def parameter(function: Function, param: n.Param, value: Value) -> Value:
    """The value as the function sees it."""
    if not isinstance(value, Data) or value.is_array:
        return value
    is_used_as_array = parameter_use.is_numeric if value.form == "tree" else parameter_use.is_array
    if param.annotation is None and is_used_as_array(function, param):
        return value.shaped("array")
    return _narrowed(function.parent, param.annotation, value)


def assumed(function: Function, param: n.Param) -> Value:
    """A parameter's value in an eager call that is not in sight."""
    if param is function.receiver:
        is_instance = function.owner and function.kind != "classmethod"
        return Instance(function.owner, 0) if function.owner and is_instance else UNKNOWN
    if param.kind in ("*", "**"):
        return UNKNOWN
    hint = annotation_hint(function.parent, param.annotation)
    if hint.is_optional:
        return UNKNOWN
    if hint.cls:
        return Instance(hint.cls, 0)
    return Data("array") if hint.is_jax and not may_hold_refs(function.module) else UNKNOWN


def default(param: n.Param) -> Value:
    return Const(param.default.value) if isinstance(param.default, n.Constant) else UNKNOWN


def traced_field(instance: Instance, name: str) -> Value | None:
    """None unless `name` is a field among the instance's traced leaves."""
    layout = instance.leaves and instance.cls.project.analysis(Registry).layout(instance.cls)
    if not (instance.leaves and layout and name in layout.leaves):
        return None
    for owner in instance.cls.mro:
        if isinstance(owner, Class) and name in owner.annotated:
            field = owner.annotated[name]
            if isinstance(field.value, n.Constant) and field.value.value is None:
                return UNKNOWN  # optional, whatever its annotation says
            return _narrowed(owner, field.annotation, instance.leaves)
    return UNKNOWN


def constructed(cls: Class, arguments: Arguments, depth: int) -> Instance:
    """A new instance. An immutable record also has the fields that it is given."""
    if arguments.is_open or all(value is UNKNOWN for value in arguments):
        return Instance(cls, depth)
    fields = _record_fields(cls) or ()
    slots = (
        Slot(field.name, "keyword-only" if field.kw_only else "positional") for field in fields
    )
    given = bind(slots, arguments.positional, dict(arguments.keywords)).named
    return Instance(
        cls, depth, fields=tuple((name, bounded(value)) for name, value in given.items())
    )


def replaced(original: Instance, changes: Arguments, depth: int) -> Value:
    """The result of a record's `replace` or `_replace`."""
    if changes.is_open or _record_fields(original.cls) is None:
        return UNKNOWN
    fields = {**dict(original.fields), **{name: bounded(value) for name, value in changes.keywords}}
    return replace(original, depth=depth, fields=tuple(fields.items()))


def _record_fields(cls: Class) -> list[Field] | None:
    """Its constructor's fields, if it only stores them and nothing can change them later."""
    own = traits(cls)
    is_immutable = own.style in ("tuple", "flax", "equinox") or own.is_frozen
    if not is_immutable and (registration := cls.project.analysis(Registry).registration(cls)):
        is_immutable = registration.style in ("flax", "jdc")
    hooks = ("__init__", "__new__", "__post_init__", "__getattribute__")
    if not (is_immutable and own.has_known_bases and own.is_as_written):
        return None
    lineage = (ancestor for ancestor in cls.mro if isinstance(ancestor, Class))
    forced = (found for ancestor in lineage for found in calls_of(ancestor, ["__setattr__"]))
    if any(map(cls.find, hooks)) or any(forced):
        return None
    fields = cls.project.analysis(Registry).fields(cls) or []
    is_plain = all(
        field.is_known and not (field.converter or field.is_init_var) for field in fields
    )
    return [field for field in fields if field.init] if is_plain else None
