"""The values of the evaluator. They compare by identity, and equal terms are one object."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from jaxscan.infer.types import NOTHING, Hint
from jaxscan.semantic.scopes import Class, Code, Function, Reference, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk

_COPY_DEPTH = 4


@dataclass(eq=False)
class Value:
    # Where it is made anew for each instance; None for what all instances share.
    origin: Code | None = field(default=None, kw_only=True)


@dataclass(eq=False)
class Const(Value):
    value: Hashable


@dataclass(eq=False)
class Symbol(Value):
    """A value that is not known, but whose sources are."""

    hint: Hint = field(default=NOTHING, kw_only=True)
    sources: frozenset[Symbol] = field(default=frozenset(), kw_only=True)


@dataclass(eq=False)
class Argument(Symbol):
    """What the user passes to the constructor, or a method stores later."""

    name: str
    default: Code | None = None
    is_annotated: bool = False
    is_forwarded: bool = False  # it comes through `**kwargs`

    def __post_init__(self) -> None:
        self.sources = frozenset({self})


@dataclass(eq=False)
class Leaf(Symbol):
    """Whatever JAX hands to unflatten in the place of `original`."""

    original: Value

    def __post_init__(self) -> None:
        self.sources = frozenset({self})


@dataclass(eq=False)
class Term(Symbol):
    """The result of an operator, or of a call that is not followed."""

    op: str
    operands: tuple[Value, ...]


SeqKind = Literal["tuple", "list", "set", "iterator", "values"]


@dataclass(eq=False)
class Seq(Value):
    kind: SeqKind
    items: list[Value]


@dataclass(eq=False)
class Map(Value):
    """A dict. A key is a Python constant or a symbol."""

    entries: dict[Hashable, Value] = field(default_factory=dict)
    # While the constructor's `**kwargs` may hold more: every dict that it has become so far,
    # and the names that parameters on the way would have taken.
    copies: tuple[Map, ...] = ()
    taken: frozenset[str] = frozenset()


@dataclass(eq=False)
class Instance(Value):
    cls: Class
    attributes: Map = field(default_factory=Map)
    stores: dict[str, Code] = field(default_factory=dict)  # where each attribute was last set
    reads: set[str] = field(default_factory=set)
    escapes: int = 0  # how often code that is not followed may have read or changed it

    @property
    def state(self) -> dict[str, Value]:
        return {
            key: value for key, value in self.attributes.entries.items() if isinstance(key, str)
        }


@dataclass(eq=False)
class Named(Value):
    """A module, class or function with a name, in the project or outside."""

    reference: Reference


class Locals:
    """The variables of one call, and through `parent` those of the calls that define it."""

    def __init__(
        self, scope: Scope, held: dict[str, Value], parent: Locals | None, receiver: Value | None
    ) -> None:
        self.scope, self.locals, self.parent = scope, held, parent
        self.receiver = receiver  # for `super()`

    def find(self, name: str) -> Value | None:
        frame: Locals | None = self
        while frame is not None:
            if name in frame.locals:
                return frame.locals[name]
            frame = frame.parent
        return None

    def captured(self, function: Function) -> list[Value]:
        names = (node.id for node in walk(function.body, nested=True) if isinstance(node, n.Name))
        return list(filter(None, map(self.find, names)))


@dataclass(eq=False)
class Closure(Value):
    function: Function
    frame: Locals
    defaults: dict[str, Value]


@dataclass(eq=False)
class Partial(Value):
    """A `functools.partial`, or with `is_method` a bound method."""

    callee: Value
    args: list[Value]
    keywords: dict[Hashable, Value] = field(default_factory=dict)
    is_method: bool = False


@dataclass(eq=False)
class Builtin(Value):
    """A method that Python itself provides."""

    receiver: Value
    name: str


@dataclass(eq=False)
class Super(Value):
    after: Class
    receiver: Value


@dataclass(eq=False)
class Namespace(Value):
    """The `__dict__` of a class. Its values are evaluated only when they are asked for."""

    cls: Class


@dataclass(eq=False)
class Record(Value):
    """A small object of the standard library, such as a `dataclasses.Field`."""

    attributes: dict[str, Value]


@dataclass(eq=False)
class TreeDef(Value):
    """What `jax.tree.flatten` gives beside the leaves: the containers around them."""

    tree: Value  # with each of `holes` in the place of a leaf
    holes: list[Value]
    subtrees: dict[Value, Value]  # for a term that stands for all leaves of a value, that value


def named(target: Class | Function) -> Named:
    return Named(Reference(target))


def class_in(value: Value) -> Class | None:
    target = value.reference.target if isinstance(value, Named) else None
    return target if isinstance(target, Class) else None


def key_value(key: Hashable) -> Value:
    return key if isinstance(key, Value) else Const(key)


def parts(value: Value) -> list[Value]:
    """What a value holds directly."""
    match value:
        case Seq():
            return value.items
        case Map():
            return [
                *(key for key in value.entries if isinstance(key, Value)),
                *value.entries.values(),
            ]
        case Instance():
            return list(value.attributes.entries.values())
        case Partial():
            return [value.callee, *value.args, *value.keywords.values()]
        case Closure():
            return value.frame.captured(value.function)
        case Builtin() | Super():
            return [value.receiver]
    return []


def reachable(value: Value, *, through: tuple[type, ...] = (Value,)) -> Iterator[Value]:
    """`value` and all that it holds, in order, entering only values of the given types."""
    seen, stack = set(), [value]
    while stack:
        if (current := stack.pop()) not in seen:
            seen.add(current)
            yield current
            if isinstance(current, through):
                stack += reversed(parts(current))


def copied(value: Value, depth: int = 0) -> Value:
    """With new lists and dicts, so that changing them spares the original."""
    if isinstance(value, Seq) and depth < _COPY_DEPTH:
        return Seq(
            value.kind, [copied(item, depth + 1) for item in value.items], origin=value.origin
        )
    if isinstance(value, Map) and depth < _COPY_DEPTH:
        entries = {key: copied(value, depth + 1) for key, value in value.entries.items()}
        return Map(entries, origin=value.origin)
    return value


def sources(value: Value) -> frozenset[Symbol]:
    """The arguments and leaves that a value depends on."""
    if isinstance(value, Symbol):
        return value.sources
    if isinstance(value, Const):
        return frozenset()
    return frozenset().union(
        *(value.sources for value in reachable(value) if isinstance(value, Symbol))
    )


def let_escape(given: Iterable[Value]) -> None:
    for value in given:
        for part in reachable(value, through=(Seq, Map)):
            if isinstance(part, Instance):
                part.escapes += 1
