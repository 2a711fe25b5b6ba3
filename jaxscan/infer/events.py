"""What the interpreter saw. Rules turn these into findings."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from jaxscan.infer.signatures import signature
from jaxscan.infer.structures import Mismatch
from jaxscan.infer.values import Arguments, Instance, Optimiser, Pending, Value, Wrapped
from jaxscan.semantic.scopes import Class, Function, Scope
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


class ArrayMember(Event):
    """The attribute at `node` is read from a JAX array, and not every release has it."""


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


class Supplied(NamedTuple):
    """An argument of a call. It has no expression if a partial or a `*` supplies it."""

    position: int | None
    name: str | None
    value: Value
    expr: n.Expr | None


@dataclass(frozen=True)
class Invoked(Event):
    """Eager code calls a transformed function."""

    node: n.Call
    wrapped: Wrapped
    arguments: Arguments
    is_sure: bool = True  # else some of its calls may be meant for the function as it is

    def passed(self) -> Iterator[Supplied]:
        call, given = self.node, self.arguments
        is_spread = given.is_open or any(isinstance(arg, n.Starred) for arg in call.args)
        written = (
            {} if is_spread else dict(enumerate(call.args, len(given.positional) - len(call.args)))
        )
        known = signature(self.wrapped)
        if (
            known
            and known.function.receiver in known.positional
            and 0 not in written
            and not is_spread
        ):
            written |= {0: call.func.value} if isinstance(call.func, n.Attribute) else {}
        for position, value in enumerate(given.positional):
            yield Supplied(position, None, value, written.get(position))
        for name, value in given.keywords:
            yield Supplied(None, name, value, call.argument(None, name))


class PerhapsPlain(Event):
    """The call at `node` may reach a function without its transformation."""


@dataclass(frozen=True)
class WrongArity(Event):
    """A loop's body or a branch cannot take the arguments that it gets."""

    label: str
    is_loop: bool
    function: Function
    takes: int
    gets: tuple[str, ...]  # what each argument is


@dataclass(frozen=True)
class CarryChanged(Event):
    """The body of the loop at `node` gives back something else than it gets."""

    label: str
    initial: n.Expr | None
    body: Function
    mismatch: Mismatch
    path: tuple[int, ...]  # to the carry within the body's result


@dataclass(frozen=True)
class BranchesDiffer(Event):
    """Two branches of the call at `node`, or two operands of `select`, are not alike."""

    label: str
    branches: tuple[Function | n.Expr, Function | n.Expr]
    mismatch: Mismatch


@dataclass(frozen=True)
class WrongResult(Event):
    """A function does not give what the transformation at `node` needs."""

    label: str
    function: Function
    wanted: Literal["scalar", "value and aux", "carry and output", "fwd", "jvp", "cotangents"]
    found: str
    cotangents: tuple[str, ...] = ()  # the parameters that need one
    is_pair: bool = False  # it gives two things where one is wanted


@dataclass(frozen=True)
class SequenceGiven(Event):
    """A list or a tuple goes where JAX takes only an array: to a function, or into an index."""

    node: n.Expr
    kind: str
    function: str


@dataclass(frozen=True)
class Collective(Event):
    """An operation over a named axis. Its origin is the last transformation to leave it free."""

    axis: str
    is_bound: bool = False  # by a map around the origin
    has_mesh: bool = False  # the origin binds the axes of a mesh, whichever those are
    caller: Scope | None = None  # the eager code that calls the origin, if that is in sight


@dataclass(frozen=True)
class Optimised(Event):
    """A call of an Optax optimiser's `update`."""

    node: n.Call
    optimiser: Optimiser
    lacks_params: bool


@dataclass(frozen=True)
class Mutated(Event):
    """Traced code changes an NNX object. Its origin, once set, is what loses the change."""

    is_copy: bool  # else the traced function closes over the object
    layer: str = ""  # the library's class, if a call of one makes the change


@dataclass(frozen=True)
class OuterRead(Event):
    """Compiled code reads a variable that the eager scope `home` may change."""

    node: n.Name
    home: Scope


@dataclass(frozen=True)
class RulesGiven(Event):
    """A custom derivative gets its `jvp`, or its `bwd` and its `fwd`."""

    custom: Wrapped
    rule: Value
    forward: Value
