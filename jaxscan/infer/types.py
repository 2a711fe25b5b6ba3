"""The one annotation reader: what a type says about a value, as far as JAX cares."""

from typing import NamedTuple

from jaxscan.infer.names import original_word
from jaxscan.models import python
from jaxscan.models.catalog import KNOWN
from jaxscan.models.library import Kind
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.reads import memoised
from jaxscan.semantic.scopes import Class, Reference, Scope, Variable
from jaxscan.syntax import nodes as n

NUMERIC = ("array", "number", "int", "bool")
CONTAINERS = ("sequence", "mapping", "set")


class Hint(NamedTuple):
    kind: Kind | None = None
    item: "Hint | None" = None  # of a container
    cls: Class | None = None
    is_optional: bool = False
    is_numpy: bool = False  # an array whose items and sums are plain scalars
    is_jax: bool = False  # an array that is surely JAX's


NOTHING = Hint()
ARRAY = Hint("array")
_KINDS = {name: kind for kind, names in KNOWN.types.items() for name in names}
_KNOWN = frozenset(_KINDS)
_WRAPPERS = ("Annotated", "Final", "InitVar", "Static")
_MAX_DEPTH = 6


def type_hint(scope: Scope, reference: Reference) -> Hint:
    """What the instances of a type are."""
    if name := scope.project.resolver.which(reference, _KNOWN):
        return Hint(
            _KINDS[name], is_numpy=name in KNOWN.numpy_arrays, is_jax=name in KNOWN.jax_arrays
        )
    cls = reference.target
    if not isinstance(cls, Class) or cls.inherits(python.NUMERIC_BASES):
        return NOTHING
    return Hint("enum" if cls.inherits(python.ENUMS) else "object", cls=cls)


def annotation_hint(scope: Scope, annotation: n.Expr | None, depth: int = 0) -> Hint:
    if annotation is None or depth > _MAX_DEPTH:
        return NOTHING
    return _read(scope, annotation, depth)


@memoised
def _read(scope: Scope, annotation: n.Expr, depth: int) -> Hint:
    match expr := unquoted(scope, annotation):
        case n.Constant(value=None):
            return Hint(is_optional=True)
        case n.BinOp(op="|"):
            return _union(scope, [expr.left, expr.right], depth)
        case n.Subscript():
            return _generic(scope, expr, depth + 1)
    reference = scope.resolve(expr)
    hint = type_hint(scope, reference)
    if hint.kind == "object" and hint.cls and hint.cls.is_installed:
        return NOTHING  # it stands for its subclasses too, which have not been read
    if hint == NOTHING and isinstance(alias := reference.target, Variable):
        return annotation_hint(alias.scope, alias.binding.value, depth + 1)
    return hint


def _generic(scope: Scope, expr: n.Subscript, depth: int) -> Hint:
    word = original_word(scope, expr.value)
    parts = list(expr.index.elts) if isinstance(expr.index, n.Tuple) else [expr.index]
    if not parts:
        return NOTHING
    if word in ("Optional", "Union"):
        united = _union(scope, parts, depth)
        return united._replace(is_optional=True) if word == "Optional" else united
    if word == "Literal":
        is_text = all(
            isinstance(part, n.Constant) and isinstance(part.value, str) for part in parts
        )
        return Hint("str") if is_text else NOTHING
    is_shaped = scope.resolve(expr.value).under("jaxtyping") and len(parts) == 2
    if word in _WRAPPERS or (is_shaped and word != "PyTree"):
        return annotation_hint(scope, parts[0], depth)
    outer = annotation_hint(scope, expr.value, depth)
    if outer.kind not in CONTAINERS:
        return outer
    items = [part for part in parts if not isinstance(part, n.Constant) or part.value is not ...]
    return outer._replace(item=_union(scope, items[outer.kind == "mapping" :], depth))


def _union(scope: Scope, parts: list[n.Expr], depth: int) -> Hint:
    hints = [annotation_hint(scope, part, depth + 1) for part in parts]
    is_none = [isinstance(part, n.Constant) and part.value is None for part in parts]
    others = {
        hint._replace(is_optional=False)
        for hint, skip in zip(hints, is_none, strict=True)
        if not skip
    }
    if len(others) == 1:
        (united,) = others
    elif {hint.kind for hint in others} == {"array"}:
        united = ARRAY._replace(is_numpy=any(hint.is_numpy for hint in others))
    else:
        united = (
            Hint("number") if others and all(hint.kind in NUMERIC for hint in others) else NOTHING
        )
    return united._replace(is_optional=any(hint.is_optional for hint in hints))


_CONSTANT_HINTS = {
    bool: Hint("bool"),
    int: Hint("int"),
    float: Hint("number"),
    str: Hint("str"),
    bytes: Hint("str"),
    type(None): Hint(is_optional=True),
}


def constant_hint(value: object) -> Hint:
    return _CONSTANT_HINTS.get(type(value), NOTHING)
