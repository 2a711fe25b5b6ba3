"""Compares the structures and dtypes of two values, as JAX does for a carry or for branches."""

from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple

from jaxscan.infer.dtypes import dtype_of
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.values import Const, Container, Data, Instance, Value, is_mask, is_number

_ARRAYS = {"int": "an integer array", "float": "a float array", "bool": "a boolean array"}


class Mismatch(NamedTuple):
    path: tuple[Hashable, ...]  # positions, `[key]` and `.field`, down to where they differ
    first: str
    second: str

    @property
    def where(self) -> str:
        return spelt(self.path)


def spelt(path: Iterable[Hashable]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else str(step) for step in path)


def mismatch(first: Value, second: Value, *, promotes: bool = False) -> Mismatch | None:
    """A loop `promotes` a Python integer in its initial carry, the `first`, to a float."""
    one, other = _node(first), _node(second)
    if one is None or other is None:
        return None
    kinds = _number_kind(first), _number_kind(second)
    is_promoted = promotes and isinstance(first, Const) and kinds == ("int", "float")
    if one != other or (all(kinds) and kinds[0] != kinds[1] and not is_promoted):
        return Mismatch((), described(first), described(second))
    others = dict(_children(second))
    for step, child in _children(first):
        if step in others and (found := mismatch(child, others[step], promotes=promotes)):
            return found._replace(path=(step, *found.path))
    return None


def is_known(value: Value) -> bool:
    """Whether it is sure what kind of node or leaf it is."""
    return _node(value) is not None


def is_leaf(value: Value) -> bool:
    return _node(value) == "leaf"


def length(value: Value) -> int | None:
    return len(value.items) if isinstance(value, Container) and value.kind == "tuple" else None


def described(value: Value) -> str:
    match value:
        case Const():
            return f"`{value.value!r}`"
        case Container(kind="tuple"):
            return f"a tuple of {len(value.items)}"
        case Container(keys=tuple(keys)) if keys:
            return "a dict of " + ", ".join(f"`{key}`" for key in keys)
        case Container():
            return f"an empty {value.builtin}" if value.keys == () else f"a {value.builtin}"
        case Instance():
            return f"an instance of `{value.cls.name}`"
    return _ARRAYS.get(_number_kind(value), "an array")


def _number_kind(value: Value) -> str:
    is_boolean = is_mask(value) or (isinstance(value, Const) and type(value.value) is bool)
    return "bool" if is_boolean else dtype_of(value)


def _node(value: Value) -> Hashable | None:
    """Equal for two values that JAX takes apart alike. An annotation alone proves nothing."""
    match value:
        case Const(value=None):
            return "none"
        case Const() | Data():
            return "leaf" if is_number(value) or _number_kind(value) else None
        case Container(kind="tuple"):
            return len(value.items)
        case Container(builtin="list"):
            return "list"
        case Container(builtin="dict", keys=tuple(keys)):
            return frozenset(keys)
        case Instance(is_exact=True) if value.cls.project.analysis(Registry).layout(value.cls):
            return value.cls
    return None


def _children(value: Value) -> Iterator[tuple[Hashable, Value]]:
    """The items of a list may have changed, and a static field is no child."""
    if isinstance(value, Instance):
        layout = value.cls.project.analysis(Registry).layout(value.cls)
        leaves = {f".{name}" for name in (layout.leaves if layout else ())}
        yield from (pair for pair in labelled_parts(value) if pair[0] in leaves)
    elif isinstance(value, Container) and value.kind != "list":
        yield from labelled_parts(value)


def labelled_parts(value: Value) -> Iterator[tuple[Hashable, Value]]:
    """Its items or known fields, each with its step in a path."""
    match value:
        case Container(keys=tuple(keys)):
            yield from zip((f"[{key!r}]" for key in keys), value.items, strict=True)
        case Container():
            yield from enumerate(value.items)
        case Instance():
            yield from ((f".{name}", field) for name, field in value.fields)
