"""Follows the keys of one function along its paths. A loop's body is run twice."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxscan.checks.keys import origins
from jaxscan.checks.keys.places import How, Path, Place, Use, is_literal, may_exclude
from jaxscan.flow.walker import Arm, Jump, Walker
from jaxscan.infer.declared import is_copied
from jaxscan.semantic.scopes import Class, Function, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import assigned_pairs, children


class Handed(NamedTuple):
    """A call consumes the key that these steps lead to from an expression."""

    holder: n.Expr
    how: How
    steps: tuple[Hashable, ...] = ()
    field: str = ""


Consumed = Callable[[Scope, n.Call], Sequence[Handed]]


class Reuse(NamedTuple):
    first: Use
    second: Use
    place: Place
    loop: n.Node | None = None  # set if the second use is on a later pass


class Stored(NamedTuple):
    """A key that is already spent goes into a field."""

    use: Use
    place: Place
    key: n.Expr
    field: str


class KeyFlow(Walker[Path]):
    def __init__(self, scope: Scope, consumed: Consumed) -> None:
        super().__init__()
        self.scope, self._consumed = scope, consumed
        self._reuses: list[Reuse] = []
        self.uses: list[tuple[Place, Use]] = []
        self.kept: list[tuple[Place, Use]] = []
        self.stored: list[Stored] = []
        self.returns: list[tuple[n.Expr, Path]] = []
        self.results: list[tuple[n.Call, Place]] = []
        self.copies: list[tuple[n.Call, n.Expr, Place]] = []  # of one key into an array
        self._repeating: n.Node | None = None
        self.start = Path(scope)
        self.start.keys.update((name,) for name in origins.key_parameters(scope))
        end = self.run(scope.body, self.start.fork())
        self.ends = [
            *(jump.state for jump in self.jumps if jump.kind == "return"),
            *([end] if end else []),
        ]

    def counts(self, place: Place, use: Use) -> bool:
        return use.how != "presumed" or self.start.is_key(place)

    @property
    def reuses(self) -> list[Reuse]:
        """A place may turn out to be a key only after its first uses."""
        return [
            reuse
            for reuse in self._reuses
            if self.counts(reuse.place, reuse.first) or self.counts(reuse.place, reuse.second)
        ]

    def certain_uses(self) -> Iterator[tuple[Place, Use]]:
        """Those that no branch of the function leads around, except by an early exit."""
        last = [
            (place, use)
            for end in self.ends[-1:]
            for place in end.used
            if (use := end.use_of(place))
        ]
        for place, use in (*self.uses, *last):
            if all(guard.is_exit for guard in use.guards):
                yield place, use

    def execute(self, statement: n.Stmt, state: Path) -> bool:
        match statement:
            case n.Assign():
                self._assign(assigned_pairs(statement), statement.value, state)
            case n.AnnAssign(value=n.Expr() as value):
                self._assign([(statement.target, value)], value, state)
            case n.AugAssign():
                self._expression(statement.value, state)
                state.assign(statement.target)
            case n.Delete():
                for target in statement.targets:
                    state.assign(target)
            case n.With():
                for item in statement.items:
                    self._expression(item.context, state)
                    if item.target:
                        state.assign(item.target)
            case n.Return(value=n.Expr() as value):
                self._expression(value, state)
                self.returns.append((value, state.fork()))
            case n.ExprStmt(value=value) | n.For(iter=value) | n.Match(subject=value):
                self._expression(value, state)
        return True

    def test(self, statement: n.If | n.While | n.Assert, state: Path) -> None:
        if not isinstance(statement, n.Assert):
            self._expression(statement.test, state)

    def fork(self, state: Path, arm: Arm | None = None) -> Path:
        return state.fork(state.guard(*arm) if arm else None)

    def join(self, states: Sequence[Path]) -> Path:
        return states[0].or_else(*states[1:])

    def merge(self, before: Path, ends: Sequence[Path], jumps: Sequence[Jump[Path]]) -> Path:
        return ends[0].as_only_arm(before) if len(ends) == 1 else self.join(ends)

    def forget(self, target: n.Expr, state: Path) -> None:
        state.assign(target)

    def repeat(self, loop: n.Node, head: Path, end: Path, passes: int) -> tuple[Path, bool]:
        """Inner loops have had their second pass by then, which keeps deep nesting cheap."""
        goes_on = passes == 1 and self._repeating is None
        self._repeating, end.guards = loop if goes_on else self._repeating, head.guards
        return end, goes_on

    def finish_loop(self, loop: n.Node, states: Sequence[Path]) -> Path:
        self._repeating = None if self._repeating is loop else self._repeating
        return self.join(states[:2])

    def _assign(self, pairs: Iterable[tuple[n.Expr, n.Expr]], value: n.Expr, path: Path) -> None:
        self._expression(value, path)
        for target, part, place in [(target, part, path.place(part)) for target, part in pairs]:
            if field := origins.assigned_field(target):
                self._store(field, part, path)
                self._keep(field, part, path)
            path.assign(target, place)

    def _store(self, field: str, key: n.Expr, path: Path) -> None:
        place = path.place(key)
        use = path.use_of(place) if place else None
        if place and use and path.follows(use):
            self.stored.append(Stored(use, place, key, field))

    def _keep(self, field: str, key: n.Expr, path: Path) -> None:
        """For its callers, a constructor that keeps a key is as good as one that draws from it."""
        cls = self.scope.parent if self.scope.name == "__init__" else None
        # That of a pytree is often replaced before anything draws from it.
        if isinstance(cls, Class) and not is_copied(cls) and (place := path.place(key)):
            call = n.Call(key.start, key.end, key, (), ())
            self.kept.append((place, Use(call, key, path.guards, "presumed", field=field)))

    def _either(self, test: n.Expr, arms: Sequence[n.Expr | None], path: Path) -> None:
        forks = [self.fork(path, Arm(test, number)) for number in range(len(arms))]
        for arm, fork in zip(arms, forks, strict=True):
            if arm:
                self._expression(arm, fork)
        path.become(self.join(forks))

    def _comprehension(self, node: n.Comprehension, path: Path) -> None:
        self._expression(node.clauses[0].iter, path)
        states, goes_on = [path], True
        while goes_on:
            inside = states[-1].fork()
            for clause in node.clauses:
                if clause is not node.clauses[0]:
                    self._expression(clause.iter, inside)
                inside.assign(clause.target)
                inside.guards |= {inside.guard(condition, 0) for condition in clause.ifs}
            self._expression(node.element, inside)
            inside, goes_on = self.repeat(node, path, inside, len(states))
            states.append(inside)
        path.become(self.finish_loop(node, states))

    def _expression(self, node: n.Node, path: Path) -> None:
        match node:
            case n.Lambda() | n.Name() | n.Constant():
                pass
            case n.IfExp():
                self._expression(node.test, path)
                self._either(node.test, [node.body, node.orelse], path)
            case n.BoolOp(values=[first, *others]):
                self._expression(first, path)
                for operand in others:
                    self._either(first, [operand, None], path)
            case n.Comprehension():
                self._comprehension(node, path)
            case n.NamedExpr():
                self._assign([(node.target, node.value)], node.value, path)
            case _:
                for child in children(node):
                    self._expression(child, path)
                if isinstance(node, n.Call):
                    self._call(node, path)
                elif isinstance(node, (n.Tuple, n.List, n.Dict)):
                    path.build(node, origins.displayed(node))

    def _call(self, call: n.Call, path: Path) -> None:
        scope = self.scope
        handed: dict[Place, Handed] = {}
        built = origins.built_by(scope, call)
        for one in () if built else self._consumed(scope, call):
            holder = path.place(one.holder)
            if holder and not is_literal(place := path.part(holder, *one.steps)):
                handed.setdefault(place, one)
        for place, one in handed.items():
            if one.how != "presumed" or one.holder is origins.leading_key(scope, call):
                path.keys.add(place)
            is_inside = bool(one.steps) and place != path.place(one.holder)
            self._consume(
                place, Use(call, one.holder, path.guards, one.how, is_inside, one.field), path
            )
        self._note_result(call, built, path)
        if not (built or origins.is_library_call(scope, call)):
            receivers = [call.func.value] if isinstance(call.func, n.Attribute) else []
            for owner in (*receivers, *call.args, *(keyword.value for keyword in call.keywords)):
                path.disturb(owner)

    def _note_result(self, call: n.Call, built: origins.Built | None, path: Path) -> None:
        if built:
            for step, part in built.parts.items():
                if isinstance(step, str):
                    self._store(step, part, path)
            path.build(call, built.parts, path.place(built.original) if built.original else None)
            return
        arranged = origins.arranged_by(self.scope, call)
        source = path.place(arranged) if arranged else None
        key = source if source and path.is_key(source) else None
        if key and not origins.is_copier(self.scope, call):
            path.made[call] = key
            return
        path.build(call, {})
        self.results.append((call, result := path.made[call]))
        if key and arranged:
            self.copies.append((call, arranged, result))
        if key or origins.makes_keys(self.scope, call):
            path.keys.add(result)

    def _consume(self, place: Place, use: Use, path: Path) -> None:
        self.uses.append((place, use))
        earlier = path.use_of(place)
        if earlier and not may_exclude(earlier, use):
            self._reuses.append(Reuse(earlier, use, place, self._repeating))
        is_surer = (
            earlier and earlier.how in ("presumed", "derived") and use.how in ("library", "project")
        )
        if earlier is None or use.guards < earlier.guards or is_surer:
            path.consume(place, use)


def is_parameter(function: Function, place: Place) -> bool:
    return any(param.name == place[0] for param in function.params)
