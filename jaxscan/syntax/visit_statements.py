"""The libcst visitor, second half: statements and definitions become plain nodes."""

from collections.abc import Mapping, Sequence

import libcst as cst

from jaxscan.source.outline import Deferred
from jaxscan.syntax import nodes as n
from jaxscan.syntax.visit_expressions import ExpressionVisitor

Block = tuple[n.Stmt, ...]


class StatementVisitor(ExpressionVisitor):
    def __init__(
        self, text: str, position: int, deferred: Mapping[int, Sequence[Deferred]]
    ) -> None:
        super().__init__(text, position)
        self._deferred = deferred

    def statements(self, nodes: Sequence[cst.CSTNode]) -> Block:
        found: list[n.Stmt] = []
        for node in nodes:
            if isinstance(node, cst.SimpleStatementLine):
                found += [self.visit(small) for small in node.body]
            else:
                found.append(statement := self.visit(node))
                for function in self._deferred.get(statement.start, ())[1:]:
                    found.append(n.DeferredDef(*function, decorators=()))
                    self.position = function.end
        return tuple(found)

    def _suite(self, suite: cst.BaseSuite) -> Block:
        self.take(":")
        return self.statements(suite.body)

    def _clause(self, keyword: str, clause: cst.Else | cst.Finally | None) -> Block:
        if clause is None:
            return ()
        self.take(keyword)
        return self._suite(clause.body)

    def _keyword(self, keyword: str, node: cst.For | cst.With | cst.FunctionDef) -> int:
        start = self.take("async") if node.asynchronous else None
        own_start = self.take(keyword)
        return own_start if start is None else start

    def visit_Expr(self, node: cst.Expr) -> n.Stmt:
        if isinstance(node.value, cst.SimpleString) and not node.value.lpar:
            start = self.take(node.value.value)
            return n.ExprStmt(start, self.position, n.Constant(start, self.position, ""))
        start, value = self.leading(node.value)
        return n.ExprStmt(start, self.position, value)

    def visit_Assign(self, node: cst.Assign) -> n.Stmt:
        start, first = self.leading(node.targets[0].target)
        targets = (first, *[self.expr(other.target) for other in node.targets[1:]])
        value = self.expr(node.value)
        return n.Assign(start, self.position, targets, value)

    def visit_AnnAssign(self, node: cst.AnnAssign) -> n.Stmt:
        start, target = self.leading(node.target)
        annotation, value = self.after(":", node.annotation.annotation), self.optional(node.value)
        return n.AnnAssign(start, self.position, target, annotation, value)

    def visit_AugAssign(self, node: cst.AugAssign) -> n.Stmt:
        start, target = self.leading(node.target)
        op, value = self.operator(node.operator), self.expr(node.value)
        return n.AugAssign(start, self.position, target, op, value)

    def visit_TypeAlias(self, node: cst.TypeAlias) -> n.Stmt:
        start, target = self.take("type"), self.name(node.name)
        self._type_params(node.type_parameters)
        value = self.expr(node.value)
        return n.TypeAlias(start, self.position, target, value)

    def visit_Return(self, node: cst.Return) -> n.Stmt:
        start, value = self.take("return"), self.optional(node.value)
        return n.Return(start, self.position, value)

    def visit_Raise(self, node: cst.Raise) -> n.Stmt:
        start, exc = self.take("raise"), self.optional(node.exc)
        cause = self.after("from", node.cause.item) if node.cause else None
        return n.Raise(start, self.position, exc, cause)

    def visit_Assert(self, node: cst.Assert) -> n.Stmt:
        start, test, msg = self.take("assert"), self.expr(node.test), self.optional(node.msg)
        return n.Assert(start, self.position, test, msg)

    def visit_Del(self, node: cst.Del) -> n.Stmt:
        start, target = self.take("del"), self.expr(node.target)
        is_list = isinstance(target, n.Tuple) and not node.target.lpar
        targets = target.elts if is_list and isinstance(target, n.Tuple) else (target,)
        return n.Delete(start, self.position, targets)

    def visit_Pass(self, node: cst.Pass) -> n.Stmt:
        return n.Pass(self.take("pass"), self.position)

    def visit_Break(self, node: cst.Break) -> n.Stmt:
        return n.Break(self.take("break"), self.position)

    def visit_Continue(self, node: cst.Continue) -> n.Stmt:
        return n.Continue(self.take("continue"), self.position)

    def visit_Global(self, node: cst.Global) -> n.Stmt:
        start, names = self.take("global"), [self.name(item.name).id for item in node.names]
        return n.Global(start, self.position, tuple(names))

    def visit_Nonlocal(self, node: cst.Nonlocal) -> n.Stmt:
        start, names = self.take("nonlocal"), [self.name(item.name).id for item in node.names]
        return n.Nonlocal(start, self.position, tuple(names))

    def _dotted(self, node: cst.BaseExpression) -> tuple[int, str]:
        if isinstance(node, cst.Attribute):
            start, owner = self._dotted(node.value)
            return start, f"{owner}.{self.name(node.attr).id}"
        name = self.name(cst.ensure_type(node, cst.Name))
        return name.start, name.id

    def _alias(self, node: cst.ImportAlias) -> n.Alias:
        start, name = self._dotted(node.name)
        asname = None
        if node.asname is not None:
            self.take("as")
            asname = self._dotted(node.asname.name)[1]
        return n.Alias(start, self.position, name, asname)

    def visit_Import(self, node: cst.Import) -> n.Stmt:
        start, names = self.take("import"), [self._alias(alias) for alias in node.names]
        return n.Import(start, self.position, tuple(names))

    def visit_ImportFrom(self, node: cst.ImportFrom) -> n.Stmt:
        start = self.take("from")
        module = self._dotted(node.module)[1] if node.module else ""
        self.take("import")
        if isinstance(node.names, cst.ImportStar):
            names = [n.Alias(self.take("*"), self.position, "*", None)]
        else:
            names = [self._alias(alias) for alias in node.names]
        if node.rpar is not None:
            self.take(")")
        return n.ImportFrom(start, self.position, module, len(node.relative), tuple(names))

    def visit_LazyImport(self, node: cst.Import) -> n.Stmt:
        self.take("lazy")
        return self.visit_Import(node)

    def visit_LazyImportFrom(self, node: cst.ImportFrom) -> n.Stmt:
        self.take("lazy")
        return self.visit_ImportFrom(node)

    def visit_If(self, node: cst.If, keyword: str = "if") -> n.Stmt:
        start, test, body = self.take(keyword), self.expr(node.test), self._suite(node.body)
        if isinstance(node.orelse, cst.If):
            orelse: Block = (self.visit_If(node.orelse, "elif"),)
        else:
            orelse = self._clause("else", node.orelse)
        return n.If(start, self.position, test, body, orelse)

    def visit_For(self, node: cst.For) -> n.Stmt:
        start = self._keyword("for", node)
        target, source = self.expr(node.target), self.after("in", node.iter)
        body, orelse = self._suite(node.body), self._clause("else", node.orelse)
        return n.For(start, self.position, target, source, body, orelse)

    def visit_While(self, node: cst.While) -> n.Stmt:
        start, test = self.take("while"), self.expr(node.test)
        body, orelse = self._suite(node.body), self._clause("else", node.orelse)
        return n.While(start, self.position, test, body, orelse)

    def _target(self, node: cst.AsName | None) -> n.Expr | None:
        return self.after("as", node.name) if node else None

    def _handler(self, node: cst.ExceptHandler | cst.ExceptStarHandler) -> n.Handler:
        start, caught = self.take("except"), self.optional(node.type)
        target, body = self._target(node.name), self._suite(node.body)
        return n.Handler(start, self.position, caught, target, body)

    def visit_Try(self, node: cst.Try | cst.TryStar) -> n.Stmt:
        start, body = self.take("try"), self._suite(node.body)
        handlers = tuple([self._handler(handler) for handler in node.handlers])
        orelse, final = self._clause("else", node.orelse), self._clause("finally", node.finalbody)
        is_starred = isinstance(node, cst.TryStar)
        return n.Try(start, self.position, body, handlers, orelse, final, is_starred)

    visit_TryStar = visit_Try

    def visit_With(self, node: cst.With) -> n.Stmt:
        start = self._keyword("with", node)
        if isinstance(node.lpar, cst.LeftParen):
            self.take("(")
        items = []
        for item in node.items:
            item_start, context = self.leading(item.item)
            target = self._target(item.asname)
            items.append(n.WithItem(item_start, self.position, context, target))
        body = self._suite(node.body)
        return n.With(start, self.position, tuple(items), body)

    def visit_Match(self, node: cst.Match) -> n.Stmt:
        start, subject = self.take("match"), self.expr(node.subject)
        cases = tuple([self._case(case) for case in node.cases])
        return n.Match(start, self.position, subject, cases)

    def _case(self, node: cst.MatchCase) -> n.MatchCase:
        start = self.take("case")
        values: list[n.Expr] = []
        captures: list[n.Name] = []
        irrefutable = self._pattern(node.pattern, values, captures)
        guard = self.after("if", node.guard) if node.guard else None
        body = self._suite(node.body)
        end = self.position
        return n.MatchCase(start, end, tuple(values), tuple(captures), irrefutable, guard, body)

    def _pattern(self, node: cst.CSTNode, values: list[n.Expr], captures: list[n.Name]) -> bool:
        """Collect what a pattern mentions and binds, and tell whether it matches everything."""
        match node:
            case cst.BaseExpression():
                values.append(self.expr(node))
                return False
            case cst.MatchAs() | cst.MatchStar():
                inner = node.pattern if isinstance(node, cst.MatchAs) else None
                irrefutable = inner is None or self._pattern(inner, values, captures)
                if inner is not None:
                    self.take("as")
                if node.name is None:
                    self.take("_")
                else:
                    captures.append(self.name(node.name))
                return irrefutable
            case cst.MatchKeywordElement():
                self.take(node.key.value)
                return self._pattern(node.pattern, values, captures)
        rest = node.rest if isinstance(node, cst.MatchMapping) else None
        parts = [self._pattern(c, values, captures) for c in node.children if c is not rest]
        if rest is not None:
            captures.append(self.name(rest))
        return isinstance(node, cst.MatchOr | cst.MatchOrElement) and any(parts)

    def _type_params(self, node: cst.TypeParameters | None) -> tuple[n.Name, ...]:
        names = []
        if node is not None:
            self.take("[")
            for entry in node.params:
                names.append(self.name(entry.param.name))
                self.optional(getattr(entry.param, "bound", None))
                self.optional(entry.default)
        return tuple(names)

    def _decorators(self, nodes: Sequence[cst.Decorator]) -> tuple[n.Expr, ...]:
        return tuple([self.after("@", node.decorator) for node in nodes])

    def visit_FunctionDef(self, node: cst.FunctionDef) -> n.Stmt:
        decorators, start = self._decorators(node.decorators), self._keyword("def", node)
        name = node.name.value
        identity = name, self.take(name), decorators
        if start in self._deferred:
            self.position = self._deferred[start][0].end
            return n.DeferredDef(start, self.position, *identity)
        type_params = self._type_params(node.type_parameters)
        self.take("(")
        params, params_end = self.params(node.params), self.take(")") + 1
        returns = self.after("->", node.returns.annotation) if node.returns else None
        body = self._suite(node.body)
        is_async = node.asynchronous is not None
        return n.FunctionDef(
            start,
            self.position,
            *identity,
            is_async,
            type_params,
            params,
            params_end,
            returns,
            body,
        )

    def visit_ClassDef(self, node: cst.ClassDef) -> n.Stmt:
        decorators, start = self._decorators(node.decorators), self.take("class")
        name = node.name.value
        identity = name, self.take(name), decorators
        type_params = self._type_params(node.type_parameters)
        if isinstance(node.lpar, cst.LeftParen):
            self.take("(")
        bases, keywords = self.arguments([*node.bases, *node.keywords])
        body = self._suite(node.body)
        return n.ClassDef(start, self.position, *identity, type_params, bases, keywords, body)
