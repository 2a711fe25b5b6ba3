"""What is known of a value that may be one of several."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import reduce

from jaxscan.infer.values import (
    DERIVED,
    TRACER_TEST,
    UNKNOWN,
    Choice,
    Container,
    Data,
    Form,
    Held,
    Instance,
    Partial,
    Pending,
    Value,
    is_code,
    options_of,
)


def join(first: Value, second: Value) -> Value:
    """What is sure of a value that may be either."""
    if first == second:
        return first
    match first, second:
        case Data() as one, Data() as other:
            return _join_data(one, other)
        case Container() as left, Container() as right if _have_one_shape(left, right):
            items = tuple(map(join, left.items, right.items))
            builtin = left.builtin if left.builtin == right.builtin else ""
            return replace(left, items=items, depth=max(left.depth, right.depth), builtin=builtin)
        case Container() as left, Container() as right if _are_one_builtin(left, right):
            return replace(left.emptied(), depth=max(left.depth, right.depth))
        case Instance() as this, Instance() as that if this.cls is that.cls:
            return _join_instances(this, that)
        case (Instance(leaves=Data()) as copy, Data(form="tree") as tree) | (
            Data(form="tree") as tree,
            Instance(leaves=Data()) as copy,
        ) if copy.leaves:
            return _join_instances(copy, replace(copy, leaves=tree, fields=()))
    return either((first, second))


def either(values: Iterable[Value]) -> Value:
    """The code among the values, which need not be alike."""
    options = dict.fromkeys(option for value in values for option in options_of(value))
    kept = [option for option in options if is_code(option) or isinstance(option, Pending | Held)]
    if kept:
        return kept[0] if len(options) == 1 else Choice(tuple(kept))
    if TRACER_TEST in options:
        return TRACER_TEST
    is_derived = any(option is DERIVED or getattr(option, "hidden", 0) for option in options)
    return DERIVED if is_derived else UNKNOWN


def each(value: Value, convert: Callable[[Value], Value]) -> Value:
    """Applies `convert` to whatever the value may be."""
    if not isinstance(value, Choice):
        return convert(value)
    return join_all([convert(option) for option in value.options])


def join_all(values: list[Value]) -> Value:
    """Many methods are joined in one go, since each further one would be compared with all."""
    is_methods = len(values) > 2 and all(isinstance(value, Partial | Pending) for value in values)
    return either(values) if is_methods else reduce(join, values)


def _join_data(first: Data, second: Data) -> Data:
    form: Form = "array" if first.is_array and second.is_array else "tree"
    form = first.form if first.form == second.form else form
    dtype = first.dtype if first.dtype == second.dtype else ""
    return Data(form, min(first.trace, second.trace), min(first.hidden, second.hidden), dtype)


def _have_one_shape(first: Container, second: Container) -> bool:
    is_alike = (first.kind, first.keys) == (second.kind, second.keys)
    return is_alike and len(first.items) == len(second.items)


def _are_one_builtin(first: Container, second: Container) -> bool:
    is_alike = first.builtin != "" and first.builtin == second.builtin
    return is_alike and not (is_code(first) or is_code(second))


def _join_instances(first: Instance, second: Instance) -> Instance:
    one, other = dict(first.fields), dict(second.fields)
    fields = (
        (
            name,
            join(one.get(name, first.leaves or UNKNOWN), other.get(name, second.leaves or UNKNOWN)),
        )
        for name in one | other
    )
    return Instance(
        first.cls,
        max(first.depth, second.depth),
        _join_data(first.leaves, second.leaves) if first.leaves and second.leaves else None,
        tuple(fields),
        first.is_exact and second.is_exact,
        first.ruled_out if first.ruled_out == second.ruled_out else None,
    )
