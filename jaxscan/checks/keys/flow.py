"""Follows the keys of one function along its paths. A loop's body is run twice."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from jaxscan.checks.keys.places import Path, Place, Use, may_exclude
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import blocks, children

# The arguments that a call consumes as keys, and whether it is a call of a library.
Consumed = Callable[[Scope, n.Call], tuple[Sequence[n.Expr], bool]]
# Runs one arm of a branch, and says whether the code after it is reached.
_Arm = Callable[[Path], bool]


class Reuse(NamedTuple):
    first: Use
    second: Use
    place: Place
    loop: n.Node | None = None  # set if the second use is on a later pass


class KeyFlow:
    def __init__(self, scope: Scope, consumed: Consumed) -> None:
        self.scope, self._consumed = scope, consumed
        self.reuses: list[Reuse] = []
        self.uses: list[tuple[Place, Use]] = []
        self.returns: list[tuple[n.Expr, dict[n.Expr, Place | None]]] = []
        self._repeating: n.Node | None = None
        self.end = Path(scope)
        self._suite(scope.body, self.end)

    def certain_uses(self) -> Iterator[tuple[Place, Use]]:
        """Those that no branch of the function leads around, except by an early exit."""
        uses = (*self.uses, *((place, use) for place, use in self.end.used.items() if use))
        return (at for at in uses if all(guard.is_exit for guard in at[1].guards))

    def _suite(self, body: Sequence[n.Stmt], path: Path) -> bool:
        return all(self._statement(statement, path) for statement in body)

    def _statement(self, node: n.Stmt, path: Path) -> bool:
        match node:
            case n.Assign():
                self._assign(node.targets, node.value, path)
            case n.AnnAssign(value=n.Expr() as value):
                self._assign([node.target], value, path)
            case n.AugAssign():
                self._expression(node.value, path)
                path.assign(node.target)
            case n.Delete():
                for target in node.targets:
                    path.assign(target)
            case n.If():
                self._expression(node.test, path)
                return self._branch(
                    node.test, [partial(self._suite, at) for at in blocks(node)], path
                )
            case n.Match():
                self._expression(node.subject, path)
                for name in (name for case in node.cases for name in case.captures):
                    path.assign(name)
                suites = [*blocks(node), *([] if node.cases[-1].irrefutable else [()])]
                return self._branch(node.subject, [partial(self._suite, at) for at in suites], path)
            case n.Try():
                suites = [node.body + node.orelse, *(at.body for at in node.handlers)]
                arms = [partial(self._suite, at) for at in suites]
                return self._branch(n.Pass(0, 0), arms, path) and self._suite(node.finalbody, path)
            case n.For() | n.While():
                self._expression(node.iter if isinstance(node, n.For) else n.Unparsed(0, 0), path)
                self._loop(node, partial(self._pass, node), path)
            case n.With():
                for item in node.items:
                    self._expression(item.context, path)
                    path.assign(item.target or n.Unparsed(0, 0))
                return self._suite(node.body, path)
            case n.Return(value=n.Expr() as value):
                self._expression(value, path)
                self.returns.append((value, {at: path.place(at) for at in _parts(value)}))
            case n.ExprStmt():
                self._expression(node.value, path)
        return not isinstance(node, n.Return | n.Raise | n.Break | n.Continue)

    def _assign(self, targets: Sequence[n.Expr], value: n.Expr, path: Path) -> None:
        self._expression(value, path)
        match targets, value:
            case [n.Tuple(elts=parts)], n.Tuple(elts=values) if len(parts) == len(values):
                pairs = list(zip(parts, map(path.place, values), strict=True))
            case _:
                pairs = [(target, path.place(value)) for target in targets]
        for target, place in pairs:
            path.assign(target, place)

    def _branch(self, test: n.Node, arms: Sequence[_Arm], path: Path) -> bool:
        guards = [path.guard(test, number) for number in range(len(arms))]
        forks = {guard: path.fork(guard) for guard in guards}
        going_on = [guard for guard, arm in zip(guards, arms, strict=True) if arm(forks[guard])]
        if len(going_on) == 1:
            path.follow(forks[going_on[0]], going_on[0])
        elif going_on:
            path.merge([forks[guard] for guard in going_on])
        return bool(going_on)

    def _loop(self, node: n.Node, run_pass: _Arm, path: Path) -> None:
        inside = path.fork()
        if not run_pass(inside):
            return
        # Inner loops have had their second pass, which keeps deep nesting cheap.
        if self._repeating is None:
            self._repeating, inside.guards = node, path.guards
            run_pass(inside.fork())
            self._repeating = None
        path.merge([path.fork(), inside])

    def _pass(self, node: n.For | n.While, path: Path) -> bool:
        if isinstance(node, n.For):
            path.assign(node.target)
        else:
            self._expression(node.test, path)
        return self._suite(node.body, path)

    def _element(self, node: n.Comprehension, path: Path) -> bool:
        for clause in node.clauses:
            if clause is not node.clauses[0]:
                self._expression(clause.iter, path)
            path.assign(clause.target)
            path.guards |= {path.guard(condition, 0) for condition in clause.ifs}
        return self._expression(node.element, path)

    def _expression(self, node: n.Node, path: Path) -> bool:
        match node:
            case n.Lambda():
                pass
            case n.IfExp():
                self._expression(node.test, path)
                arms = [partial(self._expression, at) for at in (node.body, node.orelse)]
                self._branch(node.test, arms, path)
            case n.BoolOp(values=[first, *others]):
                self._expression(first, path)
                for operand in others:
                    self._branch(first, [partial(self._expression, operand), lambda _: True], path)
            case n.Comprehension():
                self._expression(node.clauses[0].iter, path)
                self._loop(node, partial(self._element, node), path)
            case n.NamedExpr():
                self._assign([node.target], node.value, path)
            case _:
                for child in children(node):
                    self._expression(child, path)
                if isinstance(node, n.Call):
                    self._call(node, path)
        return True

    def _call(self, call: n.Call, path: Path) -> None:
        keys, is_direct = self._consumed(self.scope, call)
        for key in keys:
            if place := path.place(key):
                self._consume(place, Use(call, key, path.guards, is_direct), path)
        if not is_direct:
            receivers = [call.func.value] if isinstance(call.func, n.Attribute) else []
            for owner in (*receivers, *call.args, *(keyword.value for keyword in call.keywords)):
                path.disturb(owner)

    def _consume(self, place: Place, use: Use, path: Path) -> None:
        self.uses.append((place, use))
        earlier = path.used.get(place)
        if earlier and not may_exclude(earlier, use):
            self.reuses.append(Reuse(earlier, use, place, self._repeating))
        if earlier is None or use.guards < earlier.guards:
            path.consume(place, use)


def _parts(value: n.Expr) -> Iterator[n.Expr]:
    yield value
    for item in value.elts if isinstance(value, n.Tuple) else ():
        yield from _parts(item)


def is_parameter(function: Function, place: Place) -> bool:
    return any(param.name == place[0] for param in function.params)
