"""What values become as they enter a transformation, and as they leave it."""

from collections.abc import Callable
from dataclasses import replace

from jaxscan.infer.declared import is_copied, traced_instance
from jaxscan.infer.frames import Frame
from jaxscan.infer.joins import each
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.values import (
    NUMPY,
    UNKNOWN,
    Choice,
    Const,
    Container,
    Data,
    Instance,
    Named,
    Opaque,
    Stateful,
    Value,
    is_code,
    is_number,
)


def on_entry(value: Value, leaves: Data) -> Value:
    """An argument as the transformed function receives it."""
    is_filtered = leaves.form == "filtered"
    match value:
        case Data():
            form = leaves.form if value.form == "filtered" else value.form
            return Data(form, leaves.trace, leaves.hidden or value.hidden, value.dtype)
        case Const() if is_number(value) and not is_filtered:
            return leaves.shaped("array")
        case Const() | Named():
            return value
        case Container(items=items):
            lifted = (on_entry(item, leaves) for item in items)
            kept = (UNKNOWN if item == leaves and is_filtered else item for item in lifted)
            return replace(value, items=tuple(kept), depth=leaves.trace)
        case Opaque.UNTRACED:
            return UNKNOWN
        case Instance():
            return _rebuilt(value, leaves, lambda field: on_entry(field, leaves))
        case Stateful():
            return Stateful(value.name, leaves.trace, is_copy=True)
        case Choice():
            return each(value, lambda option: on_entry(option, leaves))
        case _ if is_code(value):
            return value
    return leaves.shaped("array") if value is NUMPY else leaves


def _rebuilt(original: Instance, leaves: Data, convert: Callable[[Value], Value]) -> Instance:
    """The copy that flatten and unflatten make. Of a leaf that is unknown, its annotation tells."""
    copy = replace(
        traced_instance(original.cls, leaves),
        is_exact=original.is_exact,
        ruled_out=original.ruled_out,
        made_with=original.made_with,
    )
    layout = original.cls.project.analysis(Registry).layout(original.cls)
    fields = (
        (name, value if layout and name in layout.static else convert(value))
        for name, value in original.fields
        if (name not in layout.dropped if layout else is_code(value))
    )
    return replace(copy, fields=tuple(field for field in fields if field[1] != leaves))


def on_exit(result: Value, frame: Frame, unknown: Value) -> Value:
    """A transformed function's result as its caller sees it, with `unknown` for unknown parts."""
    staged, depth = frame.context.staged, frame.context.depth
    match result:
        case Container(items=items) if result.kind == "tuple" or result.keys is not None:
            seen = tuple(on_exit(item, frame, unknown) for item in items)
            return replace(result, items=seen, depth=depth)
        case Data():
            return Data(result.form, staged, staged, result.dtype)
        case Instance() if staged and isinstance(unknown, Data) and is_copied(result.cls):
            return _rebuilt(result, unknown, lambda field: on_exit(field, frame, unknown))
    return unknown
