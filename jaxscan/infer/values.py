"""What is known about a value.

A *depth* counts the transformations that are open: 0 is eager code, 1 is inside one `jit`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import TYPE_CHECKING, Literal

from jaxscan.semantic.resolver import Reference
from jaxscan.semantic.scopes import Class, Function, Scope
from jaxscan.syntax import nodes as n

if TYPE_CHECKING:
    from jaxscan.infer.frames import Frame
    from jaxscan.infer.transforms import Transform

# "tree" is any pytree of arrays, so perhaps None or a dict. "filtered" is an argument of an
# Equinox transformation, which traces it only if it is an array.
Form = Literal["array", "mask", "tree", "filtered"]
_MAX_ITEMS = 32
LINEN_MODULE = frozenset({"flax.linen.Module"})


class Opaque(Enum):
    UNKNOWN = "unknown"
    NUMPY = "a NumPy array"
    UNTRACED = "an argument that may be a pytree without leaves"
    PROBE = "an answer about a tracer, such as whether it is one"


UNKNOWN, NUMPY, PROBE = Opaque.UNKNOWN, Opaque.NUMPY, Opaque.PROBE


@dataclass(frozen=True, slots=True)
class Const:
    value: object


@dataclass(frozen=True, slots=True)
class Data:
    """JAX arrays or tracers."""

    form: Form
    trace: int = 0  # the depth of the innermost transformation that traces it
    hidden: int = 0  # and of the innermost that hides its value, as `grad` does not

    @property
    def is_array(self) -> bool:
        return self.form in ("array", "mask")

    def shaped(self, form: Form) -> Data:
        return Data(form, self.trace, self.hidden)


@dataclass(frozen=True, slots=True)
class Collection:
    """The items of a list or dict are those it began with; an iterator has one typical item."""

    kind: Literal["tuple", "list", "dict", "iterator"]
    items: tuple[Value, ...]
    depth: int  # where it was made


@dataclass(frozen=True, slots=True)
class Instance:
    cls: Class
    depth: int  # where it was made, or copied as a pytree
    leaves: Data | None = None


@dataclass(frozen=True, slots=True)
class Held:
    """An attribute of an instance. What it holds is looked up only where that matters."""

    owner: Instance
    name: str

    @property
    def is_linen_apply(self) -> bool:
        return self.name == "apply" and self.owner.cls.inherits(LINEN_MODULE) is not None


@dataclass(frozen=True, slots=True)
class Named:
    """A module, a class, or something of a library, which then has its public name."""

    reference: Reference
    name: str


@dataclass(frozen=True, slots=True)
class Clock:
    """Derived from a reading of the clock, which is harmless until it enters a computation."""

    scope: Scope
    call: n.Call


@dataclass(frozen=True, slots=True)
class Generator:
    """A host random generator. Seeded inside a trace, it gives a deliberate constant."""

    depth: int


@dataclass(frozen=True, slots=True)
class Arguments:
    positional: tuple[Value, ...] = ()
    keywords: tuple[tuple[str, Value], ...] = ()
    is_open: bool = False  # there may be more, as after a `*`

    def get(self, position: int | None, name: str = "") -> Value | None:
        if position is not None and position < len(self.positional):
            return self.positional[position]
        return next((value for key, value in self.keywords if key == name), None)

    def __iter__(self) -> Iterator[Value]:
        yield from self.positional
        yield from (value for _, value in self.keywords)

    def followed_by(self, later: Arguments) -> Arguments:
        keywords = tuple(dict(self.keywords + later.keywords).items())
        return Arguments(self.positional + later.positional, keywords, later.is_open)


@dataclass(frozen=True, slots=True)
class Closure:
    function: Function
    frame: Frame | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Partial:
    """Also a bound method."""

    callee: Value
    arguments: Arguments


@dataclass(frozen=True, slots=True, eq=False)
class Pending:
    """The result of an eager call, which is worked out only if it is transformed."""

    callee: Closure
    arguments: Arguments


@dataclass(frozen=True, slots=True, eq=False)
class Wrapped:
    """A transformed function, and the call or decorator that made it."""

    transform: Transform
    inner: Value
    options: Arguments
    scope: Scope
    node: n.Expr
    decorated: Function | None = None


Value = (
    Opaque
    | Const
    | Data
    | Collection
    | Instance
    | Held
    | Named
    | Clock
    | Generator
    | Closure
    | Partial
    | Pending
    | Wrapped
)


def collect(
    kind: Literal["tuple", "list", "dict", "iterator"], items: Iterable[Value], depth: int
) -> Value:
    """Size and nesting are bounded, since values are hashed."""
    kept = tuple(UNKNOWN if _is_nested(item) else item for item in items)
    if len(kept) > _MAX_ITEMS:
        return UNKNOWN if kind == "tuple" else Collection(kind, (UNKNOWN,), depth)
    return Collection(kind, kept, depth)


def _is_nested(value: Value) -> bool:
    return isinstance(value, Collection) and any(type(at) is Collection for at in value.items)


def contents(values: Iterable[Value]) -> Iterator[Value]:
    """The values, with each collection replaced by its items."""
    for value in values:
        if isinstance(value, Collection):
            yield from contents(value.items)
        else:
            yield value


def combined(values: Iterable[Value], form: Form = "array") -> Data | None:
    """What an operation on these values gives, if one of them is JAX's."""
    found = [value for value in contents(values) if isinstance(value, Data)]
    if not found:
        return None
    return Data(form, max(at.trace for at in found), max(at.hidden for at in found))


def is_number(value: Value) -> bool:
    return isinstance(value, Const) and isinstance(value.value, int | float | complex)


def is_array(value: Value | None) -> bool:
    return isinstance(value, Data) and value.is_array


def truth(value: Value) -> bool | None:
    if isinstance(value, Const):
        return bool(value.value)
    return bool(value.items) if isinstance(value, Collection) and value.kind == "tuple" else None


def join(first: Value, second: Value) -> Value:
    """What is sure of a value that may be either."""
    if first == second:
        return first
    if isinstance(first, Data) and isinstance(second, Data):
        form: Form = "array" if first.is_array and second.is_array else "tree"
        return Data(form, min(first.trace, second.trace), min(first.hidden, second.hidden))
    if (
        isinstance(first, Collection)
        and isinstance(second, Collection)
        and (first.kind, len(first.items)) == (second.kind, len(second.items))
    ):
        items = tuple(map(join, first.items, second.items))
        return replace(first, items=items, depth=max(first.depth, second.depth))
    return PROBE if PROBE in (first, second) else UNKNOWN
