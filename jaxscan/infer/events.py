"""What the interpreter saw. Rules turn these into findings."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from jaxscan.infer.values import Instance, Pending, Value, Wrapped
from jaxscan.semantic.scopes import Class, Scope
from jaxscan.syntax import nodes as n

Need = Literal[
    "branch", "cast", "count", "shape", "index", "mask", "size", "host", "static", "text"
]


class Trail(NamedTuple):
    """The way to an event, outermost step first: a call at `node`, or a transformation."""

    scope: Scope
    node: n.Node
    wrapped: Wrapped | None
    rest: "Trail | None"

    def steps(self) -> list["Trail"]:
        found = [self]
        while rest := found[-1].rest:
            found.append(rest)
        return found


@dataclass(frozen=True)
class Event:
    scope: Scope
    node: n.Node
    # The transformation to blame is given by its depth, until that one ends and puts itself here.
    depth: int = field(default=0, kw_only=True)
    origin: Wrapped | None = field(default=None, kw_only=True)
    trail: Trail | None = field(default=None, kw_only=True, compare=False)


@dataclass(frozen=True)
class Concretized(Event):
    """Python needs the value of the tracer at `node`."""

    need: Need
    consumer: str
    is_first: bool  # in its statement, which has one cause however often it touches the tracer


@dataclass(frozen=True)
class Entered(Event):
    """The function `scope` runs inside a trace."""

    is_staged: bool


@dataclass(frozen=True)
class Overridable(Event):
    """Traced code calls the method `scope` on an object that may be of a subclass of `cls`."""

    cls: Class


class LeftEager(Event):
    """A transformation of its class leaves the method `scope` out."""


class Impure(Event):
    """A call whose result is frozen into a trace."""


@dataclass(frozen=True)
class Leaked(Event):
    """A tracer is stored in `node`, which outlives the trace."""

    statement_end: int
    cache: str = ""  # the name of the function, if `node` is a decorator that keeps its result


@dataclass(frozen=True)
class StateRead(Event):
    """Compiled code reads an attribute of an object that is not among its traced arguments."""

    owner: Instance
    name: str
    is_static: bool = False  # the object is a static argument, rather than closed over


@dataclass(frozen=True)
class ItemWrite(Event):
    """An assignment to an item of a JAX array."""

    statement: n.Stmt


@dataclass(frozen=True)
class Discarded(Event):
    """A statement that is only `array.at[...].set(...)` or the like."""

    statement: n.Stmt
    array: n.Expr
    value: Value
    methods: tuple[str, ...]


@dataclass(frozen=True)
class Wrapping(Event):
    """A transformation is applied."""

    wrapped: Wrapped


@dataclass(frozen=True)
class Kept(Event):
    """A transformed function is stored in an attribute."""

    wrapped: Wrapped
    name: str


@dataclass(frozen=True)
class StaticArgument(Event):
    """A call of a compiled function passes `argument` as a static one."""

    argument: n.Expr
    value: Value
    wrapped: Wrapped


@dataclass(frozen=True)
class Crossing(Event):
    """An object at `node` enters or leaves a transformation, or is given to a tree map."""

    value: Instance | Pending
    is_tree_map: bool = False
