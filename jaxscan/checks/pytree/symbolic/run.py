"""The state of one path: its decisions, what they imply, and what it has seen happen."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.infer.pytrees.conditions import Bound
from jaxscan.infer.types import CONTAINERS, NOTHING, NUMERIC, Hint, constant_hint
from jaxscan.models import jax, numpy
from jaxscan.semantic.scopes import Class, Code, Function, Scope
from jaxscan.syntax import nodes as n

MAX_STEPS = 6_000
MAX_DEPTH = 24
_NO_SOURCES = frozenset[v.Symbol]()
Phase = Literal["register", "construct", "flatten", "unflatten", "placeholders"]
Failure = Literal["raise", "count", "keyword", "key", "missing", "read-only", "type"]

# The names that a classmethod lists, and the set that it took their order from.
Tables = dict[Hashable, tuple[v.Value, Code | None]]


class Unfollowable(Exception):
    """The code does something that the evaluator does not model, or takes too long."""


class Raised(Exception):
    """The user's code raises here."""

    def __init__(self, code: Code, failure: Failure, detail: str, name: str = "") -> None:
        self.code, self.failure, self.detail = code, failure, detail
        self.name = name  # the attribute, key or parameter at fault


class Touch(NamedTuple):
    leaf: v.Leaf
    code: Code
    is_guarded: bool  # only real arrays get here
    via: Code | None  # the call in the class's own code that leads there
    may_be_container: bool  # a list or a dict of arrays would do as well
    is_sure: bool  # no branch has been guessed on the way here


class Evaluator(NamedTuple):
    """The way back into the evaluator, for the modules that it is built from. See `Frame`."""

    evaluate: Callable[[Frame, n.Expr], v.Value]
    call: Callable[[Frame, n.Expr, v.Value, list[v.Value], v.Map | None], v.Value]
    execute: Callable[[Frame, Sequence[n.Stmt]], v.Value | None]


@dataclass(eq=False)
class Run:
    cls: Class
    bound: Bound
    evaluator: Evaluator
    flips: tuple[int, ...] = ()  # the decisions to take the other way, by their number
    phase: Phase = "register"
    steps: int = 0
    earlier_steps: int = 0  # of the phases before this one
    depth: int = 0
    helper_depth: int = 0
    sharing: int = 0  # above zero while evaluating what all instances share
    catching: int = 0
    decisions: int = 0
    prefers_defaults: bool = False  # an argument whose default is None is left out
    length: int = 2
    tables: Tables = field(default_factory=dict)
    minor: set[int] = field(default_factory=set)  # the decisions that are not worth another path
    is_doubtful: bool = False  # a wrapper that is not followed may have changed anything
    has_guessed: bool = False  # it took a branch that its arguments may rule out
    assumed: list[v.Symbol] = field(default_factory=list)  # iterated, with a made-up length
    entered: set[Function] = field(default_factory=set)
    iterates_set: Code | None = None
    reverses_sets: bool = False
    hides_arrays: bool = False  # every test for an array fails, as it does for a placeholder
    tests_array: Code | None = None
    facts: dict[Hashable, bool] = field(default_factory=dict)
    pinned: dict[v.Value, v.Const] = field(default_factory=dict)
    elements: dict[v.Value, list[v.Value]] = field(default_factory=dict)
    memo: dict[Hashable, v.Value] = field(default_factory=dict)
    frames: dict[Scope, Frame] = field(default_factory=dict)  # of the registering functions
    is_guarded: bool = False  # a leaf has passed a test that placeholders may fail
    via: Code | None = None  # the outermost call of a helper that is running
    refused: v.Leaf | None = None  # the leaf whose type test failed last
    touches: list[Touch] = field(default_factory=list)
    mutations: list[tuple[v.Value, Code]] = field(default_factory=list)
    constructions: list[tuple[v.Instance, Code]] = field(default_factory=list)

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > MAX_STEPS:
            raise Unfollowable

    @contextmanager
    def shared(self) -> Iterator[None]:
        self.sharing += 1
        try:
            yield
        finally:
            self.sharing -= 1

    def decide(self, fact: Hashable, subject: v.Value, *, usual: bool = True) -> bool:
        """Whether something unknown holds on this path."""
        if fact not in self.facts:
            if self.phase == "register":
                raise Unfollowable
            is_free = isinstance(subject, v.Argument | v.Leaf) or (
                isinstance(subject, v.Term)
                and subject.op in ("==", "in")
                and all(
                    isinstance(operand, v.Argument) or not v.sources(operand)
                    for operand in subject.operands
                )
                and bool(subject.sources)
            )
            self.has_guessed |= not is_free and self.phase != "construct"
            self.facts[fact] = usual != (self.decisions in self.flips)
            if self.phase == "construct" and self.helper_depth and not is_free:
                self.minor.add(self.decisions)
            self.decisions += 1
        return self.facts[fact]

    def known(self, value: v.Value) -> v.Value:
        """The constant that a symbol has turned out to be, or the value itself."""
        return self.pinned.get(value, value)

    def key(self, value: v.Value, depth: int = 0) -> Hashable:
        """Equal for values that are surely equal."""
        match value := self.known(value):
            case v.Const():
                return type(value.value), value.value
            case v.Named():
                return value.reference.target
            case v.Seq(kind="set") if depth < 4:
                return "set", frozenset(self.key(item, depth + 1) for item in value.items)
            case v.Seq() if depth < 4:
                return value.kind, *(self.key(item, depth + 1) for item in value.items)
            case v.Map() if depth < 4:
                return frozenset(
                    (k, self.key(value, depth + 1)) for k, value in value.entries.items()
                )
        return value

    def hint(self, value: v.Value) -> Hint:
        match value := self.known(value):
            case v.Symbol():
                return value.hint
            case v.Const():
                return constant_hint(value.value)
            case v.Seq():
                return Hint("set" if value.kind == "set" else "sequence")
            case v.Map():
                return Hint("mapping")
            case v.Instance():
                return Hint("object", cls=value.cls)
            case v.Named(reference=reference) if reference.under("jax.numpy") in jax.DTYPES:
                return Hint("dtype")
        return Hint("function") if is_function(value) else NOTHING


def is_function(value: v.Value) -> bool:
    """Whether it is surely a function, and not a `jax.tree_util.Partial`."""
    if isinstance(value, v.Named):
        reference = value.reference
        name = reference.under("jax.nn") or reference.under("jax.numpy")
        is_framework = name is not None and name not in (*jax.DTYPES, *numpy.CONSTANTS)
        target = reference.target
        return is_framework or (isinstance(target, Function) and not target.decorators)
    return isinstance(value, (v.Closure, v.Partial))


class Frame(v.Locals):
    def __init__(
        self,
        run: Run,
        scope: Scope,
        held: dict[str, v.Value] | None = None,
        parent: v.Locals | None = None,
        receiver: v.Value | None = None,
    ) -> None:
        super().__init__(scope, {} if held is None else held, parent, receiver)
        self.run = run

    def evaluate(self, node: n.Expr) -> v.Value:
        return self.run.evaluator.evaluate(self, node)

    def call(
        self, node: n.Expr, callee: v.Value, args: list[v.Value], keywords: v.Map | None = None
    ) -> v.Value:
        return self.run.evaluator.call(self, node, callee, args, keywords)

    def execute(self, body: Sequence[n.Stmt]) -> v.Value | None:
        """What the statements return, if they do."""
        return self.run.evaluator.execute(self, body)

    def code(self, node: n.Expr) -> Code:
        return Code(self.scope, node)

    def origin(self, node: n.Expr) -> Code | None:
        return None if self.run.sharing else Code(self.scope, node)

    def term(
        self, node: n.Expr, op: str, operands: Sequence[v.Value] = (), hint: Hint = NOTHING
    ) -> v.Term:
        run = self.run
        key = op, *map(run.key, operands)
        found = run.memo.get(key)
        if not isinstance(found, v.Term):
            used = _NO_SOURCES.union(*map(v.sources, map(run.known, operands)))
            found = v.Term(op, tuple(operands), hint=hint, sources=used, origin=self.origin(node))
            run.memo[key] = found
        return found

    def opaque(self, node: n.Expr, operands: Sequence[v.Value] = ()) -> v.Term:
        return self.term(node, f"?{id(node)}", operands)

    def touch(
        self, node: n.Expr, operands: Sequence[v.Value], *, may_be_container: bool = False
    ) -> None:
        """Notes that `node` treats these values as arrays."""
        run = self.run
        for operand in operands if run.phase == "placeholders" else ():
            for value in v.reachable(operand, through=(v.Seq,)):
                if isinstance(value, v.Leaf) and value.hint.kind in (None, *NUMERIC):
                    is_guarded = bool(run.catching) or run.is_guarded
                    context = is_guarded, run.via, may_be_container, not run.has_guessed
                    run.touches.append(Touch(value, self.code(node), *context))

    def fail(self, node: n.Expr, failure: Failure, detail: str, name: str = "") -> Raised:
        return Raised(self.code(node), failure, detail, name)


def equal(run: Run, left: v.Value, right: v.Value) -> bool | None:
    left, right = run.known(left), run.known(right)
    if isinstance(left, v.Const) and isinstance(right, v.Const):
        return left.value == right.value
    if run.key(left) == run.key(right):
        return True
    if all(isinstance(operand, v.Const | v.Named) for operand in (left, right)):
        return False if v.class_in(left) or v.class_in(right) else None
    kinds = run.hint(left).kind, run.hint(right).kind
    return False if "str" in kinds and set(kinds).intersection([*NUMERIC, *CONTAINERS]) else None
