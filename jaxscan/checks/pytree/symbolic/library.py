"""What the functions of the standard library, NumPy and JAX do, as far as pytrees are concerned."""

from __future__ import annotations

from jaxscan.checks.pytree.symbolic import (
    attributes,
    builtin_calls,
    conditions,
    containers,
    trees,
)
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame
from jaxscan.infer.types import ARRAY, NOTHING, Hint
from jaxscan.models import jax, numpy
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.scopes import Class, Reference
from jaxscan.syntax import nodes as n

_MODELLED = jax.WRAPPERS | jax.PATH_KEYS | KNOWN.array_tests | KNOWN.tree_maps | {"jax.device_put"}
_MODELLED |= jax.TREE_FLATTENERS | jax.TREE_UNFLATTENERS


def call(
    frame: Frame, node: n.Expr, reference: Reference, args: list[v.Value], keywords: v.Map
) -> v.Value | None:
    """None if there is no model of the call."""
    given = [*args, *keywords.entries.values()]
    name = frame.scope.project.resolver.which(reference, _MODELLED) or reference.external or ""
    if name in jax.WRAPPERS or name in jax.PATH_KEYS:
        return frame.term(node, name, given)
    if name in KNOWN.array_tests and args:
        return v.Const(conditions.is_array(frame, node, frame.run.known(args[0])))
    if name in KNOWN.tree_maps and len(args) > 1 and isinstance(args[1], v.Leaf):
        frame.call(node, args[0], args[1:])  # for what it does to the leaves
    match args if not keywords.entries else None:
        # The empty `__dict__` of a base class stands for whatever its subclasses hold.
        case [v.Map() | v.Seq() as tree] if name in jax.TREE_FLATTENERS and v.parts(tree):
            return trees.flatten(frame, node, tree)
        case [v.TreeDef() as structure, leaves] if name in jax.TREE_UNFLATTENERS:
            return trees.unflatten(frame, node, structure, leaves)
    if name.startswith("builtins."):
        word = name.removeprefix("builtins.")
        return builtin_calls.call(frame, node, word, args, keywords)
    if result := _standard(frame, node, name, args, keywords):
        return result
    return None if isinstance(reference.target, Class) else _numeric(frame, node, reference, given)


def _numeric(
    frame: Frame, node: n.Expr, reference: Reference, given: list[v.Value]
) -> v.Value | None:
    path = next(filter(None, map(reference.under, jax.NUMERIC_MODULES)), None)
    is_jax = path is not None or "jax.device_put" in reference.names
    path = path or reference.under("numpy") or reference.under("math") or reference.under("chex")
    if reference.under("chex") and not (path or "").startswith("assert_"):
        return None
    if path is None and not is_jax:
        return None
    package, _, word = (path or "device_put").rpartition(".")
    if package == "initializers":
        return frame.term(node, jax.INITIALIZERS if word not in ("zeros", "ones") else word, given)
    if word[0].isupper() and word != "PRNGKey":
        return frame.term(node, word, given)
    # NumPy's own describers take any object.
    if word != "isscalar" and (is_jax or word not in numpy.DESCRIBERS):
        frame.touch(node, given)
    hint = attributes.ARRAY_ATTRIBUTES.get(word, NOTHING) if word in numpy.DESCRIBERS else NOTHING
    is_elementwise = word in numpy.ELEMENTWISE and any(
        frame.run.hint(value).kind == "array" and not _may_have_no_axes(frame, value)
        for value in given
    )
    if word not in numpy.DESCRIBERS and (is_jax or word in numpy.NEVER_SCALAR or is_elementwise):
        hint = ARRAY._replace(is_numpy=not is_jax)
    if not is_jax and word in ("array", "asarray") and given and _is_scalar(frame, given[0]):
        hint = Hint("number")  # with no axes, it compares as a number does
    return frame.term(node, f"array.{word}", given, hint)


def _may_have_no_axes(frame: Frame, value: v.Value) -> bool:
    """`np.array(x)` has none if `x` is a number, and NumPy's functions then give a scalar."""
    is_converted = isinstance(value, v.Term) and value.op in ("array.array", "array.asarray")
    return (
        isinstance(value, v.Term)
        and is_converted
        and frame.run.hint(value.operands[0]).kind is None
    )


def _is_scalar(frame: Frame, value: v.Value) -> bool:
    return frame.run.hint(value).kind in ("number", "int", "bool")


def _standard(
    frame: Frame, node: n.Expr, name: str, args: list[v.Value], keywords: v.Map
) -> v.Value | None:
    match name, args:
        case "typing.cast", [_, value]:
            return value
        case "functools.partial", [callee, *rest]:
            return v.Partial(callee, rest, dict(keywords.entries), origin=frame.origin(node))
        case "operator.methodcaller" | "operator.attrgetter", _:
            return frame.term(node, name, args)
        case "copy.copy" | "copy.deepcopy", [v.Map() | v.Seq() as value]:
            return containers.call_method(frame, node, value, "copy", [], keywords)
        case "inspect.getmro", [value]:
            return attributes.load(frame, node, value, "__mro__")
        case "itertools.chain", _:
            items = [value for arg in args for value in containers.elements(frame, node, arg)]
            return containers.sequence(frame, node, "iterator", items)
        case "dataclasses.asdict" | "dataclasses.astuple", [v.Instance() as owner]:
            fields = (name for name, _ in attributes.field_records(frame, node, owner.cls))
            held = {field: attributes.load(frame, node, owner, field) for field in fields}
            is_dict = name.endswith("dict")
            return v.Map(dict(held.items())) if is_dict else v.Seq("tuple", list(held.values()))
        case "dataclasses.fields", [value]:
            if cls := value.cls if isinstance(value, v.Instance) else v.class_in(value):
                return v.Seq(
                    "tuple", [name for _, name in attributes.field_records(frame, node, cls)]
                )
    return None
