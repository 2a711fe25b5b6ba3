"""Asks JAX about one node of a pytree, without judging it."""

import collections
import importlib
import sys
import types
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jax

from . import objects

CONTAINERS = (tuple, list, dict, collections.OrderedDict, collections.defaultdict, type(None))
_MAX_DEPTH = 6


def is_registered(cls: type) -> bool:
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return True
    if hasattr(jax.tree_util, "is_tree_node"):
        return bool(jax.tree_util.is_tree_node(cls))
    # Older releases have no public way to ask about a type.
    return cls in importlib.import_module("jax._src.tree_util")._registry


def is_leaf(value: object) -> bool:
    return jax.tree_util.all_leaves([value])


def split(node: object) -> tuple[list[Any], Any]:
    """Flatten `node` and its plain containers, and stop at everything else."""
    return jax.tree_util.tree_flatten(
        node, is_leaf=lambda child: child is not node and type(child) not in CONTAINERS
    )


def inner_nodes(node: object) -> list[Any]:
    """The custom pytrees that are children of `node`."""
    return [child for child in split(node)[0] if not is_leaf(child)]


def holds_itself(node: object, above: tuple[int, ...] = ()) -> bool:
    """Whether flatten would never end. JAX's own error for that uses up the recursion limit."""
    is_root = iter([True])
    children = jax.tree_util.tree_leaves(node, is_leaf=lambda _: not next(is_root, False))
    inner = (child for child in children if not is_leaf(child))
    return id(node) in above or any(holds_itself(child, (*above, id(node))) for child in inner)


def aux_data(node: object) -> Any:
    return split(node)[1].node_data()[1]


def outline(node: object) -> Any:
    """The treedefs of the children."""
    treedef: Any = jax.tree.structure(node)
    return treedef.children()


@dataclass(frozen=True)
class Reached:
    """An object that can be reached from aux data."""

    path: str
    value: Any
    holders: tuple[Any, ...]


def reachable(root: Any) -> Iterator[Reached]:
    """Everything that `root` holds, through closures and bound methods too, nearest first."""
    queue, seen = collections.deque([Reached("", root, ())]), {id(root)}
    while queue:
        item = queue.popleft()
        yield item
        if len(item.holders) < _MAX_DEPTH:
            for step, part in objects.parts(item.value).items():
                if id(part) not in seen:
                    seen.add(id(part))
                    queue.append(Reached(item.path + step, part, (*item.holders, item.value)))


def static_arrays(node: object) -> Iterator[Reached]:
    if node is not None and not is_leaf(node):
        yield from (item for item in reachable(aux_data(node)) if objects.is_array(item.value))


def attribute_holding(node: object, value: object) -> str | None:
    """The path from `node` to `value`, such as `layers[0]`."""
    direct = (name for name, held in objects.attributes(node).items() if held is value)
    found = (item.path for item in reachable(node) if item.value is value and item.path)
    return next(direct, None) or next((path.removeprefix(".") for path in found), None)


def flatten_owner(node: object) -> type:
    """The class whose flatten orders the leaves: one that extends its base's keeps the order."""
    called: list[types.CodeType] = []
    previous = sys.getprofile()
    sys.setprofile(lambda frame, event, _: called.append(frame.f_code))
    try:
        split(node)
    finally:
        sys.setprofile(previous)
    owner = type(node)
    for code in dict.fromkeys(called):
        for base in type(node).__mro__:
            members = vars(base).values()
            if "flatten" in code.co_name and any(
                getattr(m, "__code__", 0) is code for m in members
            ):
                owner = base
                if "super" not in code.co_names or {"set", "frozenset"} & set(code.co_names):
                    return owner
    return owner
