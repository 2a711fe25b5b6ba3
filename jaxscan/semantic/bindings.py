"""Where each name of one scope is bound, and which bindings can reach a use."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import assigned_pairs, blocks, dotted, own_expressions, target_names, walk

Span = tuple[int, int]
BindingKind = Literal["import", "definition", "assignment", "parameter", "comprehension", "other"]
END = 1 << 62
_EVERYWHERE = (0, END)


class Context(NamedTuple):
    block: Span = _EVERYWHERE  # the innermost suite that may not run
    loop: Span | None = None  # the outermost loop
    type_checking: bool = False  # under `if TYPE_CHECKING:`
    fallback: bool = False  # in an `except` clause


# Of a binding that another function may make at any time.
ANYWHERE = Context(block=(0, 0), loop=_EVERYWHERE)


class Binding(NamedTuple):
    kind: BindingKind
    node: n.Node  # the statement, parameter or clause
    at: int  # the offset from which it holds
    context: Context
    value: n.Expr | None = None  # of an assignment to the bare name
    alias: n.Alias | None = None  # of an import


def type_checking_branch(statement: n.Stmt) -> tuple[n.Stmt, ...] | None:
    """The suite of an `if` that only type checkers run."""
    if not isinstance(statement, n.If):
        return None
    test, branch = statement.test, statement.body
    if isinstance(test, n.UnaryOp) and test.op == "not":
        test, branch = test.operand, statement.orelse
    return branch if (dotted(test) or "").endswith("TYPE_CHECKING") else None


def bound_name(alias: n.Alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


class Bindings(dict[str, list[Binding]]):
    """In source order. A star import is kept under the name `*`."""

    def __init__(
        self,
        params: Sequence[n.Param],
        body: Sequence[n.Stmt],
        may_bind_inside: Callable[[n.Stmt], bool],
    ) -> None:
        """`may_bind_inside` spares the walk for statements with no comprehension and no `:=`."""
        self._may_bind_inside = may_bind_inside
        self.outer_names: dict[str, n.Global | n.Nonlocal] = {}
        self.in_comprehensions: dict[str, list[Binding]] = {}
        # For each binding, the first offset that it or a later one of its name can reach.
        self._earliest: dict[str, list[int]] = {}
        for param in params:
            self.add(param.name, Binding("parameter", param, 0, Context()))
        self._suite(body, Context())

    def add(self, name: str, binding: Binding) -> None:
        self.setdefault(name, []).append(binding)
        start = binding.at
        if binding.kind == "comprehension":
            self.in_comprehensions.setdefault(name, []).append(binding)
            start = binding.node.start
        if binding.context.loop:
            start = min(start, binding.context.loop[0])
        earliest = self._earliest.setdefault(name, [])
        later = bisect_right(earliest, start)
        earliest[later:] = [start] * (len(earliest) - later + 1)

    def is_shared(self, name: str) -> bool:
        """Whether another function may rebind it, through `global` or `nonlocal`."""
        return any(binding.at == END for binding in self.get(name, ()))

    def until(self, name: str, offset: int) -> list[Binding]:
        """Without the last ones, which cannot reach `offset`. A long script has many."""
        return self[name][: bisect_right(self._earliest[name], offset)]

    def _targets(self, target: n.Expr | None, node: n.Node, at: int, context: Context) -> None:
        for name in target_names(target) if target else ():
            self.add(name.id, Binding("other", node, at, context))

    def _assign(self, target: n.Expr, value: n.Expr, node: n.Stmt, context: Context) -> None:
        if isinstance(target, n.Name):
            self.add(target.id, Binding("assignment", node, node.end, context, value))
        else:
            self._targets(target, node, node.end, context)

    def _suite(self, body: Sequence[n.Stmt], context: Context) -> None:
        for statement in body:
            self._statement(statement, context)
            if self._may_bind_inside(statement):
                self._expressions(statement, context)
            for suite in filter(None, blocks(statement)):
                self._suite(suite, _inside(statement, suite, context))

    def _statement(self, node: n.Stmt, context: Context) -> None:
        match node:
            case n.Definition():
                self.add(node.name, Binding("definition", node, node.end, context))
            case n.Import() | n.ImportFrom():
                for alias in node.names:
                    binding = Binding("import", node, node.end, context, alias=alias)
                    self.add(bound_name(alias), binding)
            case n.Assign():
                for target, value in assigned_pairs(node):
                    self._assign(target, value, node, context)
            case n.AnnAssign(value=n.Expr() as value) | n.TypeAlias(value=value):
                self._assign(node.target, value, node, context)
            case n.AugAssign():
                self._targets(node.target, node, node.end, context)
            case n.Delete():
                for target in node.targets:
                    self._targets(target, node, node.end, context)
            case n.For():
                self._targets(node.target, node, node.iter.end, _inside(node, node.body, context))
            case n.With():
                for item in node.items:
                    self._targets(item.target, item, item.end, context)
            case n.Try():
                for handler in node.handlers:
                    inside = _inside(node, handler.body, context)
                    self._targets(handler.target, handler, handler.start, inside)
            case n.Match():
                for case in node.cases:
                    for name in case.captures:
                        self._targets(name, case, case.start, _inside(node, case.body, context))
            case n.Global() | n.Nonlocal():
                self.outer_names.update(dict.fromkeys(node.names, node))

    def _expressions(self, node: n.Stmt, context: Context) -> None:
        for inner in walk(own_expressions(node)):
            if type(inner) is n.NamedExpr:
                self._targets(inner.target, inner, inner.end, context._replace(block=(0, 0)))
            elif type(inner) is n.Comprehension:
                inside = context._replace(block=(inner.start, inner.end))
                for clause in inner.clauses:
                    for name in target_names(clause.target):
                        self.add(name.id, Binding("comprehension", clause, 0, inside))


def _inside(statement: n.Stmt, suite: tuple[n.Stmt, ...], context: Context) -> Context:
    if isinstance(statement, n.With):
        return context
    is_loop = isinstance(statement, n.For | n.While)
    handlers = statement.handlers if isinstance(statement, n.Try) else ()
    return Context(
        block=(suite[0].start, suite[-1].end),
        loop=context.loop or ((statement.start, statement.end) if is_loop else None),
        type_checking=context.type_checking or suite is type_checking_branch(statement),
        fallback=context.fallback or any(suite is handler.body for handler in handlers),
    )


def _within(span: Span | None, offset: int) -> bool:
    return span is not None and span[0] <= offset <= span[1]


def comprehension_binding(bindings: Sequence[Binding], offset: int) -> list[Binding]:
    """The innermost comprehension variable among `bindings` that is visible at `offset`."""
    return [
        binding
        for binding in bindings
        if binding.kind == "comprehension" and _within(binding.context.block, offset)
    ][-1:]


def reaching(bindings: Sequence[Binding], offset: int) -> list[Binding]:
    """The bindings that a use at `offset` may see; `END` stands for after the scope has run."""
    found = []
    for binding in reversed(bindings):
        if binding.kind == "comprehension":
            continue
        if binding.at <= offset or _within(binding.context.loop, offset):
            found.append(binding)
        if binding.at <= offset and _within(binding.context.block, offset):
            break
    return found[::-1]
