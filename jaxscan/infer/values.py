"""What is known about a value.

A *depth* counts the transformations that are open: 0 is eager code, 1 is inside one `jit`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import Enum
from typing import Literal

from jaxscan.flow.variables import Variables
from jaxscan.models import linen
from jaxscan.models.library import Transformation
from jaxscan.semantic.scopes import Class, Function, Reference, Scope
from jaxscan.syntax import nodes as n

# "tree" is any pytree of arrays, so perhaps None or a dict. "filtered" is an argument of an
# Equinox transformation, which traces it only if it is an array.
Form = Literal["array", "mask", "tree", "filtered"]
# Values are hashed, so their size is bounded.
_MAX_ITEMS = 32
_MAX_NESTING = 3


class Opaque(Enum):
    UNKNOWN = "unknown"
    NUMPY = "a NumPy array"
    UNTRACED = "an argument that may be a pytree without leaves"
    TRACER_TEST = "an answer about a tracer, such as whether it is one"


UNKNOWN, NUMPY, TRACER_TEST = Opaque.UNKNOWN, Opaque.NUMPY, Opaque.TRACER_TEST


@dataclass(frozen=True, slots=True)
class Const:
    value: object

    def __eq__(self, other: object) -> bool:
        """Python takes 1, 1.0 and True for equal, but calls with them must not share a summary."""
        mine = type(self.value), self.value
        return isinstance(other, Const) and (type(other.value), other.value) == mine

    def __hash__(self) -> int:
        return hash(self.value)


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
class Container:
    """The items of a list or dict are those it began with; an iterator has one typical item."""

    kind: Literal["tuple", "list", "dict", "iterator"]
    items: tuple[Value, ...]
    depth: int  # where it was made
    keys: tuple[object, ...] | None = None  # of a dict's items, if they are all constants


@dataclass(frozen=True, slots=True)
class Instance:
    cls: Class
    depth: int  # where it was made, or copied as a pytree
    leaves: Data | None = None  # what each leaf is that `fields` does not give
    fields: tuple[tuple[str, Value], ...] = ()  # of an immutable record


@dataclass(frozen=True, slots=True)
class Held:
    """An attribute of an instance. What it holds is looked up only where that matters."""

    owner: Instance
    name: str

    @property
    def is_linen_apply(self) -> bool:
        return self.name == "apply" and self.owner.cls.inherits(linen.MODULE) is not None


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


class Environment:
    """The variables of one call, as the functions that it defines see them."""

    def __init__(self, scope: Scope, depth: int, outer: Environment | None) -> None:
        self.scope, self.depth, self.outer = scope, depth, outer
        self.variables: Variables[str, Value] = Variables()
        self.settled_at: int | None = None  # names bound after this offset are unknown

    def get(self, name: str) -> Value | None:
        """None if the name is for the resolver to find."""
        frame: Environment | None = self
        while frame is not None and isinstance(frame.scope, Function):
            bindings = frame.scope.bindings
            if name in bindings.outer_names:
                return UNKNOWN
            if name in frame.variables:
                last = bindings[name][-1]
                is_late = frame.settled_at is not None and last.at > frame.settled_at
                is_shared = isinstance(last.node, n.Nonlocal)
                if is_shared or (is_late and len(bindings[name]) > 1):
                    return UNKNOWN
                return frame.variables[name]
            frame = frame.outer
        return None

    def set(self, name: str, value: Value) -> None:
        """The names of a module or a class are left to the resolver."""
        if isinstance(self.scope, Function) and name in self.scope.bindings:
            self.variables.assign(name, value)

    def home(self, name: str) -> Environment | None:
        """The enclosing call that has `name` as a variable."""
        frame = self.outer
        while frame is not None and (
            name not in frame.scope.bindings or name in frame.scope.bindings.outer_names
        ):
            frame = frame.outer
        return frame

    def depths(self) -> tuple[int, ...]:
        """How many traces are open in this call, and in each that encloses it."""
        return (self.depth, *(self.outer.depths() if self.outer else ()))


@dataclass(frozen=True, slots=True)
class Closure:
    function: Function
    frame: Environment | None = None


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

    transform: Transformation
    inner: Value
    options: Arguments
    scope: Scope
    node: n.Expr
    decorated: Function | None = None


Value = (
    Opaque
    | Const
    | Data
    | Container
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
    kind: Literal["tuple", "list", "dict", "iterator"],
    items: Iterable[Value],
    depth: int,
    keys: tuple[object, ...] | None = None,
) -> Value:
    kept = tuple(map(bounded, items))
    if len(kept) > _MAX_ITEMS:
        return UNKNOWN if kind == "tuple" else Container(kind, (UNKNOWN,), depth)
    return Container(kind, kept, depth, keys)


def parts(value: Value) -> Iterable[Value]:
    """The items of a container, or the known fields of an instance."""
    if isinstance(value, Instance):
        return (field for _, field in value.fields)
    return value.items if isinstance(value, Container) else ()


def bounded(value: Value) -> Value:
    """The value, as it is kept inside another."""
    return UNKNOWN if _nesting(value) >= _MAX_NESTING else value


def _nesting(value: Value) -> int:
    if isinstance(value, Held):
        return _nesting(value.owner)
    return max((_nesting(part) + 1 for part in parts(value)), default=0)


def is_made_afresh(value: Value) -> bool:
    """Whether it is, or holds, a callable that equals none that another run of its code makes."""
    if isinstance(value, Closure):
        return value.frame is not None
    if isinstance(value, Held):
        return is_made_afresh(value.owner)
    return isinstance(value, Partial | Pending | Wrapped) or any(map(is_made_afresh, parts(value)))


def contents(values: Iterable[Value]) -> Iterator[Value]:
    """The values, with each collection replaced by its items."""
    for value in values:
        if isinstance(value, Container):
            yield from contents(value.items)
        else:
            yield value


def combined(values: Iterable[Value], form: Form = "array") -> Data | None:
    """What an operation on these values gives, if one of them is JAX's."""
    found = [value for value in contents(values) if isinstance(value, Data)]
    if not found:
        return None
    return Data(form, max(value.trace for value in found), max(value.hidden for value in found))


def is_number(value: Value) -> bool:
    return isinstance(value, Const) and isinstance(value.value, int | float | complex)


def is_array(value: Value | None) -> bool:
    return isinstance(value, Data) and value.is_array


def truth(value: Value) -> bool | None:
    if isinstance(value, Const):
        return bool(value.value)
    return bool(value.items) if isinstance(value, Container) and value.kind == "tuple" else None


def join(first: Value, second: Value) -> Value:
    """What is sure of a value that may be either."""
    if first == second:
        return first
    if isinstance(first, Data) and isinstance(second, Data):
        form: Form = "array" if first.is_array and second.is_array else "tree"
        return Data(form, min(first.trace, second.trace), min(first.hidden, second.hidden))
    if (
        isinstance(first, Container)
        and isinstance(second, Container)
        and (first.kind, first.keys, len(first.items))
        == (second.kind, second.keys, len(second.items))
    ):
        items = tuple(map(join, first.items, second.items))
        return replace(first, items=items, depth=max(first.depth, second.depth))
    if (
        isinstance(first, Instance)
        and isinstance(second, Instance)
        and replace(first, fields=second.fields) == second
    ):
        one, other = dict(first.fields), dict(second.fields)
        fields = (
            (name, join(one.get(name, UNKNOWN), other.get(name, UNKNOWN))) for name in one | other
        )
        return replace(first, fields=tuple(fields))
    return TRACER_TEST if TRACER_TEST in (first, second) else UNKNOWN
