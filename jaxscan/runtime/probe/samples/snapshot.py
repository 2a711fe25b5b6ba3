"""An object as it was at one moment, as inert data that keeps none of its parts alive.

What a test later changes, deletes, donates or expects to be collected is then its own affair.
"""

import enum
import functools
import gc
import sys
import types
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from .. import objects
from . import anatomy

Obstacle = Literal["tracer", "size", "mock", "uncopyable"]

_MAX_OBJECTS = 5_000
_MAX_BYTES = 16 << 20
_BYTES_PER_OBJECT = 400
_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_CONSTANTS = (
    *(type, types.ModuleType, types.CodeType, enum.Enum, np.generic, np.dtype, slice),
    weakref.ref,  # NNX objects keep one, to the trace in which they were made
    *(jax.Device, jax.sharding.Mesh, jax.sharding.Sharding, jax.sharding.PartitionSpec),
)


class NotKept(Exception):
    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle)
        self.obstacle = obstacle


@dataclass(eq=False, slots=True)
class _Node:
    """Its parts are nodes, or constants that stand for themselves."""

    cls: type
    original: Callable[[], Any] | None
    create: Callable[..., Any] | None = None
    """None if nothing but the original will do."""
    arguments: list[Any] = field(default_factory=list)
    fill: Callable[[Any, list[Any]], object] | None = None
    items: list[Any] = field(default_factory=list)
    attributes: dict[str, Any] = field(default_factory=dict)
    data: Any = None
    """Of an array."""


class Snapshot:
    def __init__(self, value: Any) -> None:
        """Raises `NotKept`."""
        self.size = 0
        """An estimate in bytes."""
        self._uncopied: list[_Node] = []
        try:
            self._root = self._take(value, {})
        except RecursionError:
            raise NotKept("size") from None

    def restore(self, reuse: Callable[[Any], bool] = lambda original: True) -> Any:
        """Build the object anew. Raises `NotKept` if a part that could not be copied has died.

        A part that is still alive and unchanged is used itself, if `reuse` agrees, because code
        may know a default, a sentinel or a shared constant by its identity.
        """
        return _restore(self._root, reuse, {})

    def is_complete(self) -> bool:
        return all(node.original and node.original() is not None for node in self._uncopied)

    def _take(self, value: Any, seen: dict[int, tuple[Any, _Node]]) -> Any:
        cls = type(value)
        self._spend(sys.getsizeof(value) if cls in _SCALARS else 0)
        if cls in _SCALARS or issubclass(cls, _CONSTANTS) or _is_importable(value):
            return value
        if id(value) in seen:
            return seen[id(value)][1]
        if issubclass(cls, jax.core.Tracer):
            raise NotKept("tracer")
        if cls.__module__ == "unittest.mock":
            raise NotKept("mock")
        if len(seen) == _MAX_OBJECTS:
            raise NotKept("size")
        self._spend(_BYTES_PER_OBJECT)
        node = _Node(cls, weakref.ref(value) if cls.__weakrefoffset__ else None)
        seen[id(value)] = value, node
        if _is_plain_array(value):
            self._spend(value.nbytes)
            node.data, node.create = _copy_array(value)
        elif cls is not object and (parts := anatomy.dissect(value)):
            node.create, node.fill = parts.create, parts.fill
            node.arguments = [self._take(part, seen) for part in parts.arguments]
            node.items = [self._take(part, seen) for part in parts.items]
            attributes = anatomy.own_attributes(value).items()
            node.attributes = {name: self._take(part, seen) for name, part in attributes}
        elif node.original is None and not gc.is_tracked(value) and not hasattr(cls, "__del__"):
            del seen[id(value)]
            return value  # It holds no other object, and nothing can watch for its end.
        else:
            self._uncopied.append(node)
        return node

    def _spend(self, size: int) -> None:
        self.size += size
        if self.size > _MAX_BYTES:
            raise NotKept("size")


def _is_importable(value: Any) -> bool:
    if type(value) is not types.FunctionType:
        return False
    names = getattr(sys.modules.get(value.__module__), "__dict__", {})
    return names.get(value.__name__) is value


def _is_plain_array(value: Any) -> bool:
    if type(value) is np.ndarray:
        return not value.dtype.hasobject
    return isinstance(value, jax.Array) and hasattr(value, "is_deleted")


def _copy_array(array: Any) -> tuple[Any, Callable[[Any], Any]]:
    """A copy on the host, since a view would stop its buffer from being donated."""
    if isinstance(array, np.ndarray):
        return array.copy(), np.array
    if array.is_deleted() or not array.is_fully_addressable:
        raise NotKept("uncopyable")
    with jax.transfer_guard("allow"), jax.ensure_compile_time_eval():
        data = objects.to_numpy(array).copy()
    if jnp.issubdtype(array.dtype, jax.dtypes.prng_key):
        return data, functools.partial(jax.random.wrap_key_data, impl=jax.random.key_impl(array))
    return data, _weak_scalar if array.weak_type and not array.ndim else _device_array


def _device_array(data: Any) -> Any:
    return jax.device_put(data.copy())


def _weak_scalar(data: Any) -> Any:
    return jax.device_put(data.item())


def _restore(node: Any, reuse: Callable[[Any], bool], made: dict[int, Any]) -> Any:
    if type(node) is not _Node:
        return node
    if id(node) in made:
        return made[id(node)]
    original = node.original and node.original()
    is_wanted = original is not None and (node.create is None or reuse(original))
    if is_wanted and _is_unchanged(node, original, set()):
        return original
    if node.create is None:
        raise NotKept("uncopyable")
    if node.data is not None:
        return made.setdefault(id(node), node.create(node.data))
    arguments = [_restore(part, reuse, made) for part in node.arguments]
    if id(node) not in made:  # An argument may have led back to it.
        value = made[id(node)] = node.create(*arguments)
        if node.fill:
            node.fill(value, [_restore(part, reuse, made) for part in node.items])
        for name, part in node.attributes.items():
            objects.set_attribute(value, name, _restore(part, reuse, made))
    return made[id(node)]


def _is_unchanged(node: Any, value: Any, seen: set[int]) -> bool:
    if type(node) is not _Node:
        return node is value or (type(node) is type(value) in _SCALARS and node == value)
    if type(value) is not node.cls or (node.original and node.original() is not value):
        return False
    if id(node) in seen or node.create is None:
        return True
    seen.add(id(node))
    if node.data is not None:
        return _is_same_array(value, node.data)
    parts, attributes = anatomy.dissect(value), anatomy.own_attributes(value)
    if parts is None or attributes.keys() != node.attributes.keys():
        return False
    old = [*node.arguments, *node.items, *node.attributes.values()]
    new = [*parts.arguments, *parts.items, *map(attributes.get, node.attributes)]
    return len(old) == len(new) and all(map(functools.partial(_is_unchanged, seen=seen), old, new))


def _is_same_array(array: Any, data: Any) -> bool:
    if isinstance(array, np.ndarray):
        return bool(array.shape == data.shape and array.tobytes() == data.tobytes())
    return not array.is_deleted()
