"""`jax.tree.flatten` and `unflatten`, with which a generic flatten takes `__dict__` apart."""

from __future__ import annotations

from collections.abc import Callable

from jaxscan.checks.pytree.symbolic import containers
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Unfollowable, is_function
from jaxscan.infer.types import NUMERIC
from jaxscan.syntax import nodes as n

_LEAF_KINDS = (*NUMERIC, "str", "dtype", "enum")


def flatten(frame: Frame, node: n.Expr, tree: v.Map | v.Seq) -> v.Value:
    run = frame.run
    leaves: list[v.Value] = []
    structure = v.TreeDef(tree, [], {})

    def take(value: v.Value) -> v.Value:
        if (
            not (isinstance(value, v.Const) or is_function(value))
            and run.hint(value).kind not in _LEAF_KINDS
        ):
            # It may be a pytree itself, with any number of leaves of any kind.
            inside = frame.term(node, "leaves", [value])
            structure.subtrees[inside] = value
            run.assumed.append(inside)
            value = inside
        leaves.append(value)
        structure.holes.append(v.Value())
        return structure.holes[-1]

    structure.tree = _mapped(frame, tree, take)
    return v.Seq("tuple", [v.Seq("list", leaves), structure])


def unflatten(frame: Frame, node: n.Expr, structure: v.TreeDef, leaves: v.Value) -> v.Value:
    given = containers.elements(frame, node, leaves)
    if len(given) != len(structure.holes):
        raise Unfollowable
    filled = dict(zip(structure.holes, given, strict=True))
    return _mapped(
        frame, structure.tree, lambda hole: structure.subtrees.get(filled[hole], filled[hole])
    )


def _mapped(frame: Frame, tree: v.Value, convert: Callable[[v.Value], v.Value]) -> v.Value:
    """JAX visits a dict in the order of its sorted keys, and takes None for an empty container."""
    frame.run.step()
    match tree := frame.run.known(tree):
        case v.Const(value=None):
            return tree
        case v.Seq(kind="tuple" | "list"):
            return v.Seq(tree.kind, [_mapped(frame, item, convert) for item in tree.items])
        case v.Map():
            if not all(isinstance(key, str) for key in tree.entries):
                raise Unfollowable
            keys = sorted(tree.entries, key=str)
            return v.Map({key: _mapped(frame, tree.entries[key], convert) for key in keys})
    return convert(tree)
