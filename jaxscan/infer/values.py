"""What is known about a value.

A *depth* counts the transformations that are open: 0 is eager code, 1 is inside one `jit`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Literal

from jaxscan.flow.variables import Variables
from jaxscan.models.library import Entry, Transformation
from jaxscan.semantic.scopes import Class, Code, Function, Reference, Scope
from jaxscan.syntax import nodes as n

# "tree" is any pytree of arrays, so perhaps None or a dict, and "optional" an array or None.
# "filtered" is an argument of an Equinox transformation, which traces it only if it is an array.
Form = Literal["array", "mask", "optional", "tree", "filtered"]
Dtype = Literal["", "int", "float"]  # known only for an array whose type is not weak
# A "record" is an object of a library, with its attributes as keys. A "prefix" is a tuple of which
# only the first items are known.
ContainerKind = Literal["tuple", "prefix", "list", "dict", "iterator", "record"]
Builtin = Literal["", "list", "dict", "set"]
# Values are hashed, so their size is bounded.
_MAX_ITEMS = 32
_MAX_NESTING = 4


class Opaque(Enum):
    UNKNOWN = "unknown"
    NUMPY = "a NumPy array"
    UNTRACED = "an argument that may be a pytree without leaves"
    TRACER_TEST = "an answer about a tracer, such as whether it is one"
    DERIVED = "a part of a traced object, which is either traced or static"
    TEXT = "a formatted string"
    SCHEDULE = "an Optax schedule"
    SPEC = "a `PartitionSpec`"
    LAYER = "a library's network layer"
    NOISY_LAYER = "one that draws from a key"


UNKNOWN, NUMPY, TRACER_TEST = Opaque.UNKNOWN, Opaque.NUMPY, Opaque.TRACER_TEST
DERIVED = Opaque.DERIVED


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
    dtype: Dtype = ""

    @property
    def is_array(self) -> bool:
        return self.form in ("array", "mask")

    def shaped(self, form: Form) -> Data:
        return Data(form, self.trace, self.hidden)

    def typed(self, dtype: Dtype) -> Data:
        return Data(self.form, self.trace, self.hidden, dtype if self.form == "array" else "")

    def computed(self, staged: int) -> Data:
        """As the result of an operation, which a `jit` stages even if its operands are concrete."""
        if not self.is_array or self.hidden >= staged:
            return self
        return Data(self.form, max(self.trace, staged), staged, self.dtype)


@dataclass(frozen=True, slots=True)
class Container:
    """The items of a list or dict are those it began with; an iterator has one typical item."""

    kind: ContainerKind
    items: tuple[Value, ...]
    depth: int  # where it was made
    keys: tuple[object, ...] | None = None  # of a dict's items, if they are all constants
    builtin: Builtin = ""  # its type, where that is sure: a "list" may also be a set or a tuple

    def emptied(self) -> Container:
        """With nothing known of what it holds."""
        return Container(self.kind, (UNKNOWN,), self.depth, None, self.builtin)

    def entry(self, key: object) -> Value | None:
        return self.items[self.keys.index(key)] if self.keys and key in self.keys else None


@dataclass(frozen=True, slots=True)
class Instance:
    cls: Class
    depth: int  # where it was made, or copied as a pytree
    leaves: Data | None = None  # what each leaf is that `fields` does not give
    fields: tuple[tuple[str, Value], ...] = ()  # those that nothing changes later
    is_exact: bool = False  # it is of `cls` itself, and not of a subclass
    # Set for a method's `self`, which stands for every subclass but these.
    ruled_out: frozenset[Class] | None = None
    made_with: Arguments | None = None  # by its constructor, if it was handed code


@dataclass(frozen=True, slots=True)
class Held:
    """An attribute of an instance. What it holds is looked up only where that matters."""

    owner: Instance
    name: str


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
class Stateful:
    """An object of NNX that changes in place, such as an optimiser or a dropout layer."""

    name: str  # of its class
    depth: int
    is_copy: bool = False  # a transformation has made it from one of its arguments


@dataclass(frozen=True, slots=True)
class Optimiser:
    """The `update` function of one of Optax's own transformations."""

    made: Code
    needs_params: str  # the name of the part that does, if any
    has_state: bool | None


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
        if not self.keywords:
            return iter(self.positional)
        return iter([*self.positional, *[value for _, value in self.keywords]])

    def converted(self, convert: Callable[[Value], Value]) -> Arguments:
        keywords = tuple((name, convert(value)) for name, value in self.keywords)
        return Arguments(tuple(map(convert, self.positional)), keywords, self.is_open)

    def followed_by(self, later: Arguments) -> Arguments:
        keywords = tuple(dict(self.keywords + later.keywords).items())
        return Arguments(self.positional + later.positional, keywords, later.is_open)


class Environment:
    """The variables of one call, as the functions that it defines see them."""

    def __init__(self, scope: Scope, depth: int, outer: Environment | None) -> None:
        self.scope, self.depth, self.outer = scope, depth, outer
        self.variables: Variables[str, Value] = Variables()
        self.settled_at: int | None = None  # names bound after this offset are unknown
        self.generation = 0  # how many callables are wrapped up in its arguments, one in another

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
    like: Function | None = None  # the function that it stands in for, as a decorator's wrapper


@dataclass(frozen=True, slots=True)
class Partial:
    """Also a bound method."""

    callee: Value
    arguments: Arguments


@dataclass(frozen=True, slots=True)
class Applied:
    """A network as `apply` or `init` calls it, with the framework's own arguments first."""

    callee: Value
    entry: Entry
    module: Instance | None = None


@dataclass(frozen=True, slots=True)
class Choice:
    """Any of these functions or objects, or perhaps another of their kind that is not in sight."""

    options: tuple[Value, ...]


@dataclass(frozen=True, slots=True)
class Pending:
    """The result of an eager call, which is worked out only where that matters."""

    callee: Closure
    arguments: Arguments


@dataclass(frozen=True, slots=True)
class Wrapped:
    """A transformed function, and the call or decorator that made it."""

    transform: Transformation
    inner: Value
    options: Arguments
    scope: Scope
    node: n.Expr
    decorated: Function | None = None


@dataclass(frozen=True, slots=True)
class Lifted:
    """A Linen class with some of its methods transformed."""

    cls: Class
    methods: tuple[tuple[str, Value], ...]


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
    | Stateful
    | Optimiser
    | Closure
    | Partial
    | Applied
    | Choice
    | Pending
    | Wrapped
    | Lifted
)


def collect(
    kind: ContainerKind,
    items: Iterable[Value],
    depth: int,
    keys: tuple[object, ...] | None = None,
    builtin: Builtin = "",
) -> Value:
    kept = tuple(map(bounded, items))
    if len(kept) > _MAX_ITEMS:
        emptied = Container(kind, (UNKNOWN,), depth, None, builtin)
        return UNKNOWN if kind in ("tuple", "prefix") else emptied
    return Container(kind, kept, depth, keys, builtin)


def parts(value: Value) -> Iterable[Value]:
    """The items of a container, or the known fields of an instance."""
    if isinstance(value, Instance):
        return (field for _, field in value.fields)
    return value.items if isinstance(value, Container) else ()


def options_of(value: Value) -> tuple[Value, ...]:
    return value.options if isinstance(value, Choice) else (value,)


def is_code(value: Value) -> bool:
    """Whether calling it, or a part of it, may run code of the project. Any object may."""
    if isinstance(value, Container):
        return value.kind == "record" or any(map(is_code, value.items))
    if isinstance(value, Named):
        return not value.name and isinstance(value.reference.target, Class)
    return isinstance(value, (Closure, Partial, Applied, Wrapped, Lifted, Instance, Choice))


def generation(value: Value) -> int:
    """How many callables or objects it wraps, one in another. Recursion can add to it for ever."""
    inside: Iterable[Value]
    match value:
        case Closure(frame=frame):
            return frame.generation + 1 if frame else 0
        case Partial() | Pending():
            return 1 + max(map(generation, (value.callee, *value.arguments)))
        case Wrapped(inner=inner) | Applied(callee=inner):
            return 1 + generation(inner)
        case Held():
            return generation(value.owner)
        case Lifted():
            inside = dict(value.methods).values()
        case Instance(made_with=Arguments() as given):
            return 1 + max(map(generation, (*given, *parts(value))), default=0)
        case Choice():
            inside = value.options
        case Container() | Instance():
            inside = parts(value)
        case _:
            return 0
    return max(map(generation, inside), default=0)


def bounded(value: Value) -> Value:
    """The value, as it is kept inside another."""
    return UNKNOWN if _nesting(value) >= _MAX_NESTING else value


def _nesting(value: Value) -> int:
    if isinstance(value, Held):
        return _nesting(value.owner)
    if isinstance(value, Choice):
        return max(map(_nesting, value.options))
    return max((_nesting(part) + 1 for part in parts(value)), default=0)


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


def is_mask(value: Value | None) -> bool:
    return isinstance(value, Data) and value.form == "mask"


def truth(value: Value) -> bool | None:
    if isinstance(value, Const):
        return bool(value.value)
    return bool(value.items) if isinstance(value, Container) and value.kind == "tuple" else None
