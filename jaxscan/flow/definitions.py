"""Which assignments each read of a variable may see, and so which of them nothing reads."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from jaxscan.flow.variables import Variables, joined
from jaxscan.flow.walker import Arm, Loop, Walker
from jaxscan.semantic.reads import memoised
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.surroundings import free_names
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import assigned_pairs, children, own_expressions, structure, walk

Path = tuple[int, ...]  # positions in nested tuples
_REFLECTION = frozenset({"locals", "vars", "eval", "exec"})


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    node: n.Node  # the target, the parameter or the `def`
    value: n.Expr | None = None
    # The part of the value that it gets. None if it is made from the value in some other way.
    path: Path | None = ()


@dataclass(frozen=True, eq=False)
class _LoopStart:
    """What a variable holds before a loop or after a pass. With it, one pass is enough."""

    options: "set[Definition | _LoopStart]" = field(default_factory=set)


_State = Variables[str, frozenset[Definition | _LoopStart]]


class Definitions:
    """Of one scope. Get it through `definitions(scope)`."""

    def __init__(self, scope: Scope) -> None:
        self._scope, collector = scope, _Collector(scope)
        self.all = sorted(collector.made.values(), key=lambda made: made.node.start)
        self.captured = collector.captured  # by inner functions, which may run at any time
        self._reaching = {read: _expanded(seen) for read, seen in collector.reads.items()}
        self._readers: dict[Definition, list[n.Name]] = {}
        for read, seen in self._reaching.items():
            for definition in seen:
                self._readers.setdefault(definition, []).append(read)
        self._is_reflective = any(read.id in _REFLECTION for read in self._reaching)

    def reaching(self, read: n.Expr) -> Sequence[Definition]:
        """In source order. Empty for anything but a variable of this scope."""
        return self._reaching.get(read, ()) if isinstance(read, n.Name) else ()

    def readers(self, definition: Definition) -> Sequence[n.Name]:
        return self._readers.get(definition, ())

    def may_escape(self, name: str) -> bool:
        """Whether code of another scope may read the variable."""
        is_own = isinstance(self._scope, Function) and name not in self._scope.bindings.outer_names
        return not is_own or name in self.captured or self._is_reflective

    def is_dead(self, definition: Definition) -> bool:
        return not (self.readers(definition) or self.may_escape(definition.name))

    def origin(self, expr: n.Expr) -> n.Expr:
        """The expression that a variable surely stands for, through any aliases."""
        while len(seen := self.reaching(expr)) == 1 and seen[0].path == ():
            is_shared = self._scope.bindings.is_shared(seen[0].name)
            if is_shared or seen[0].value is None or seen[0].value.start > expr.start:
                break
            expr = seen[0].value
        return expr

    def part(self, expr: n.Expr, path: Path) -> tuple[n.Expr, Path]:
        """The expression for a part of a tuple, and what is left of the way to that part."""
        while path and isinstance(whole := self.origin(expr), n.Tuple):
            if path[0] >= len(whole.elts) or n.Starred in map(type, whole.elts):
                break
            expr, path = whole.elts[path[0]], path[1:]
        return expr, path

    def ingredients(self, expr: n.Expr) -> set[Definition]:
        """The definitions that its value is computed from, however indirectly."""
        found: set[Definition] = set()
        pending = [expr]
        while pending:
            for node in walk([pending.pop()]):
                new = set(self.reaching(node)) - found if isinstance(node, n.Name) else set()
                found |= new
                pending += (definition.value for definition in new if definition.value)
        return found

    def are_same(self, first: n.Expr, second: n.Expr) -> bool:
        """Whether they are written alike, and their variables hold the same values."""
        one, other = self.origin(first), self.origin(second)
        return structure(one) == structure(other) and all(
            self.reaching(left) == self.reaching(right)
            for left, right in zip(walk([one]), walk([other]), strict=True)
            if isinstance(left, n.Name) and isinstance(right, n.Name)
        )


def _expanded(seen: Iterable[Definition | _LoopStart]) -> list[Definition]:
    pending = list(seen)
    visited = set(pending)
    for one in pending:
        if isinstance(one, _LoopStart):
            pending += one.options - visited
            visited |= one.options
    found = (one for one in pending if isinstance(one, Definition))
    return sorted(found, key=lambda definition: definition.node.start)


class _Collector(Walker[_State]):
    def __init__(self, scope: Scope) -> None:
        super().__init__()
        self._scope = scope
        self.made: dict[n.Node, Definition] = {}
        self.reads: dict[n.Name, set[Definition | _LoopStart]] = {}
        self.captured: set[str] = set()
        self._starts: dict[Loop, dict[str, _LoopStart]] = {}
        state: _State = Variables()
        for param in scope.params if isinstance(scope, Function) else ():
            self._define(Definition(param.name, param), state)
        self.run(scope.body, state)

    def _define(self, definition: Definition, state: _State) -> None:
        made = self.made.setdefault(definition.node, definition)
        state.assign(made.name, frozenset({made}))

    def _bind(self, target: n.Expr, value: n.Expr | None, path: Path | None, state: _State) -> None:
        match target:
            case n.Name():
                self._define(Definition(target.id, target, value, path), state)
            case n.Tuple(elts=parts) | n.List(elts=parts):
                for position, part in enumerate(parts):
                    if isinstance(part, n.Starred):
                        part, path = part.value, None
                    self._bind(part, value, None if path is None else (*path, position), state)
            case _:
                self._read(target, state)

    def _read(self, node: n.Node, state: _State) -> None:
        match node:
            case n.Name():
                self.reads.setdefault(node, set()).update(state.get(node.id, ()))
            case n.NamedExpr():
                self._read(node.value, state)
                self._bind(node.target, node.value, (), state)
            case n.Comprehension():
                inside = state.fork()
                for clause in node.clauses:
                    self._read(clause.iter, inside)
                    self._bind(clause.target, clause.iter, None, inside)
                    for condition in clause.ifs:
                        self._read(condition, inside)
                for part in filter(None, (node.key, node.element)):
                    self._read(part, inside)
            case n.Lambda() | n.FunctionDef():
                self.captured.update(free_names(self._scope.child(node)))
                for param in node.params:
                    self._read(param, state)
            case n.ClassDef():
                names = walk([node], nested=True)
                self.captured.update(name.id for name in names if isinstance(name, n.Name))
            case _:
                for child in children(node):
                    self._read(child, state)

    def execute(self, statement: n.Stmt, state: _State) -> bool:
        match statement:
            case n.Assign():
                self._read(statement.value, state)
                for target, value in assigned_pairs(statement):
                    self._bind(target, value, (), state)
            case n.AnnAssign(target=target, value=given):
                if given:
                    self._read(given, state)
                    self._bind(target, given, (), state)
            case n.AugAssign(target=target):
                result = n.BinOp(
                    statement.start, statement.end, target, statement.op, statement.value
                )
                self._read(result, state)
                self._bind(target, result, None, state)
            case n.With():
                for item in statement.items:
                    self._read(item.context, state)
                    if item.target:
                        self._bind(item.target, item.context, None, state)
            case n.Definition():
                for part in (*statement.decorators, statement):
                    self._read(part, state)
                self._define(Definition(statement.name, statement), state)
            case _:
                for node in own_expressions(statement):
                    self._read(node, state)
        return True

    def test(self, statement: n.If | n.While | n.Assert, state: _State) -> bool | None:
        for node in own_expressions(statement):
            self._read(node, state)
        is_endless = isinstance(statement, n.While) and getattr(statement.test, "value", 0) is True
        return is_endless or None

    def fork(self, state: _State, arm: Arm | None = None) -> _State:
        return state.fork()

    def join(self, states: Sequence[_State]) -> _State:
        return joined(
            states, lambda name: frozenset(one for path in states for one in path.get(name, ()))
        )

    def forget(self, target: n.Expr, state: _State) -> None:
        """Keeps what it may hold already, as when a statement raises halfway."""
        if isinstance(target, n.Name):
            unknown = Definition(target.id, target, None, None)
            state.assign(target.id, state.get(target.id, frozenset()) | {unknown})

    def take_item(self, loop: n.For, passes: int, state: _State) -> None:
        self._bind(loop.target, loop.iter, None, state)

    def start_loop(self, loop: Loop, state: _State) -> _State:
        starts = self._starts[loop] = {}
        for name in bound_within(self._scope, loop):
            starts[name] = _LoopStart(set(state.get(name, ())))
            state.assign(name, frozenset({starts[name]}))
        return state

    def repeat(self, loop: Loop, head: _State, end: _State, passes: int) -> tuple[_State, bool]:
        for name, start in self._starts[loop].items():
            start.options.update(end.get(name, ()))
        return head, False


def bound_within(scope: Scope, node: n.Node) -> Iterator[str]:
    """The variables that this part of the scope's code binds."""
    for name, bindings in scope.bindings.items():
        if any(node.start <= binding.at <= node.end for binding in bindings if binding.at):
            yield name


def varies_in(scope: Scope, loop: n.Node, expr: n.Expr) -> bool:
    """Whether it reads a variable that the loop binds, or takes an iterator's next item."""
    varying = {*bound_within(scope, loop), "next"}
    return any(isinstance(node, n.Name) and node.id in varying for node in walk([expr]))


@memoised
def definitions(scope: Scope) -> Definitions:
    return Definitions(scope)
