"""The libcst visitor, first half: expressions become plain nodes."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, cast

import libcst as cst

from jaxscan.syntax import nodes as n
from jaxscan.syntax.cursor import Cursor

_KEYWORD_CONSTANTS = {"None": None, "True": True, "False": False}
_OPERATORS = {
    "Add": "+", "Subtract": "-", "Multiply": "*", "MatrixMultiply": "@", "Divide": "/",
    "FloorDivide": "//", "Modulo": "%", "Power": "**", "LeftShift": "<<", "RightShift": ">>",
    "BitOr": "|", "BitAnd": "&", "BitXor": "^", "Plus": "+", "Minus": "-", "BitInvert": "~",
    "Not": "not", "And": "and", "Or": "or", "Equal": "==", "NotEqual": "!=", "LessThan": "<",
    "LessThanEqual": "<=", "GreaterThan": ">", "GreaterThanEqual": ">=", "In": "in",
    "NotIn": "not in", "Is": "is", "IsNot": "is not",
}  # fmt: skip


class ExpressionVisitor(Cursor):
    """Dispatches by hand: `CSTVisitor` rebuilds every node it passes, at the cost of a parse."""

    # Where the expression visited last begins, with its brackets: there its parent begins too.
    _outer_start = 0

    def visit(self, node: cst.CSTNode) -> Any:
        visit_kind: Callable[[cst.CSTNode], Any] = getattr(self, "visit_" + type(node).__name__)
        return visit_kind(node)

    def expr(self, node: cst.BaseExpression) -> n.Expr:
        starts = [self.take("(") for _ in node.lpar] if node.lpar else None
        result = cast("n.Expr", self.visit(node))
        if not starts:
            self._outer_start = result.start
            return result
        ends = [self.take(")") + 1 for _ in node.rpar]
        if isinstance(node, cst.Tuple | cst.GeneratorExp):
            object.__setattr__(result, "start", starts[-1])
            object.__setattr__(result, "end", ends[0])
        self._outer_start = starts[0]
        return result

    def optional(self, node: cst.BaseExpression | None) -> n.Expr | None:
        return None if node is None else self.expr(node)

    def after(self, token: str, node: cst.BaseExpression) -> n.Expr:
        self.take(token)
        return self.expr(node)

    def leading(self, node: cst.BaseExpression) -> tuple[int, n.Expr]:
        result = self.expr(node)
        return self._outer_start, result

    def operator(self, node: cst.CSTNode) -> str:
        symbol = _OPERATORS[type(node).__name__.removesuffix("Assign")]
        for word in symbol.split():
            self.take(word)
        return symbol

    def name(self, node: cst.Name) -> n.Name:
        return n.Name(self.take(node.value), self.position, node.value)

    def visit_Name(self, node: cst.Name) -> n.Expr:
        if node.value in _KEYWORD_CONSTANTS:
            return n.Constant(self.take(node.value), self.position, _KEYWORD_CONSTANTS[node.value])
        return self.name(node)

    def visit_Ellipsis(self, node: cst.Ellipsis) -> n.Expr:
        return n.Constant(self.take("..."), self.position, ...)

    def visit_Integer(self, node: cst.Integer) -> n.Expr:
        return n.Constant(self.take(node.value), self.position, int(node.value, 0))

    def visit_Float(self, node: cst.Float | cst.Imaginary) -> n.Expr:
        return n.Constant(self.take(node.value), self.position, node.evaluated_value)

    visit_Imaginary = visit_Float

    def visit_SimpleString(self, node: cst.SimpleString) -> n.Expr:
        is_plain = node.value[0] in "'\"" and "\\" not in node.value
        value = node.raw_value if is_plain else node.evaluated_value
        return n.Constant(self.take(node.value), self.position, value)

    def visit_ConcatenatedString(self, node: cst.ConcatenatedString) -> n.Expr:
        left, right = self.expr(node.left), self.expr(node.right)
        if isinstance(left, n.Constant) and isinstance(right, n.Constant):
            return n.Constant(left.start, right.end, left.value + right.value)  # type: ignore[operator]
        strings = [part for part in (left, right) if isinstance(part, n.FormattedString)]
        return n.FormattedString(left.start, right.end, sum((s.values for s in strings), ()))

    def visit_FormattedString(self, node: cst.FormattedString) -> n.Expr:
        start = self.take(node.start)
        values = self._interpolations(node.parts)
        self.take_in_string(node.end)
        return n.FormattedString(start, self.position, tuple(values))

    visit_TemplatedString = visit_FormattedString

    def _interpolations(self, parts: Sequence[Any]) -> list[n.Expr]:
        values = []
        for part in parts:
            if not hasattr(part, "expression"):
                self.take_in_string(part.value)
                continue
            self.take_in_string("{")
            values.append(self.expr(part.expression))
            if part.format_spec is not None:
                self.take(":")
                values += self._interpolations(part.format_spec)
            self.take("}")
        return values

    def visit_Attribute(self, node: cst.Attribute) -> n.Expr:
        start, value = self.leading(node.value)
        self.take(node.attr.value)
        return n.Attribute(start, self.position, value, node.attr.value)

    def visit_Subscript(self, node: cst.Subscript) -> n.Expr:
        start, value = self.leading(node.value)
        self.take("[")
        parts: list[n.Expr] = [self.visit(element.slice) for element in node.slice]
        index = parts[0]
        if isinstance(node.slice[0].comma, cst.Comma) or isinstance(index, n.Starred):
            index = n.Tuple(index.start, self.position, tuple(parts))
        return n.Subscript(start, self.take("]") + 1, value, index)

    def visit_Index(self, node: cst.Index) -> n.Expr:
        return self._starred(node.value) if node.star else self.expr(node.value)

    def visit_Slice(self, node: cst.Slice) -> n.Expr:
        lower = self.optional(node.lower)
        lower_start, colon = self._outer_start, self.take(":")
        upper = self.optional(node.upper)
        if isinstance(node.second_colon, cst.Colon):
            self.take(":")
        step = self.optional(node.step)
        return n.Slice(lower_start if lower else colon, self.position, lower, upper, step)

    def _starred(self, node: cst.BaseExpression) -> n.Expr:
        start, value = self.take("*"), self.expr(node)
        return n.Starred(start, self.position, value)

    def visit_StarredElement(self, node: cst.StarredElement) -> n.Expr:
        return self._starred(node.value)

    def arguments(
        self, args: Sequence[cst.Arg]
    ) -> tuple[tuple[n.Expr, ...], tuple[n.Keyword, ...]]:
        positional, keywords = [], []
        for arg in args:
            if arg.keyword is not None or arg.star == "**":
                name = arg.keyword.value if arg.keyword else None
                start, value = self.take(name or "**"), self.expr(arg.value)
                keywords.append(n.Keyword(start, self.position, name, value))
            else:
                positional.append(self._starred(arg.value) if arg.star else self.expr(arg.value))
        return tuple(positional), tuple(keywords)

    def visit_Call(self, node: cst.Call) -> n.Expr:
        start, func = self.leading(node.func)
        self.take("(")
        args, keywords = self.arguments(node.args)
        return n.Call(start, self.take(")") + 1, func, args, keywords)

    def _element(self, element: cst.BaseElement) -> n.Expr:
        return self.expr(element if isinstance(element, cst.StarredElement) else element.value)

    def visit_Tuple(self, node: cst.Tuple) -> n.Expr:
        if not node.elements:
            return n.Tuple(self.position, self.position, ())
        first = self._element(node.elements[0])
        start = self._outer_start
        elts = (first, *[self._element(element) for element in node.elements[1:]])
        if isinstance(node.elements[-1].comma, cst.Comma):
            self.take(",")
        return n.Tuple(start, self.position, elts)

    def visit_List(self, node: cst.List) -> n.Expr:
        start, elts = self.take("["), [self._element(element) for element in node.elements]
        return n.List(start, self.take("]") + 1, tuple(elts))

    def visit_Set(self, node: cst.Set) -> n.Expr:
        start, elts = self.take("{"), [self._element(element) for element in node.elements]
        return n.Set(start, self.take("}") + 1, tuple(elts))

    def visit_Dict(self, node: cst.Dict) -> n.Expr:
        start = self.take("{")
        keys: list[n.Expr | None] = []
        values = []
        for element in node.elements:
            key = self.expr(element.key) if isinstance(element, cst.DictElement) else None
            keys.append(key)
            values.append(self.after(":" if key else "**", element.value))
        return n.Dict(start, self.take("}") + 1, tuple(keys), tuple(values))

    def visit_BinaryOperation(self, node: cst.BinaryOperation) -> n.Expr:
        start, left = self.leading(node.left)
        op, right = self.operator(node.operator), self.expr(node.right)
        return n.BinOp(start, self.position, left, op, right)

    def visit_UnaryOperation(self, node: cst.UnaryOperation) -> n.Expr:
        op = self.operator(node.operator)
        start = self.position - len(op)
        operand = self.expr(node.expression)
        return n.UnaryOp(start, self.position, op, operand)

    def visit_BooleanOperation(self, node: cst.BooleanOperation) -> n.Expr:
        start, left = self.leading(node.left)
        op, right = self.operator(node.operator), self.expr(node.right)
        if isinstance(left, n.BoolOp) and left.op == op and not node.left.lpar:
            return n.BoolOp(start, self.position, op, (*left.values, right))
        return n.BoolOp(start, self.position, op, (left, right))

    def visit_Comparison(self, node: cst.Comparison) -> n.Expr:
        start, left = self.leading(node.left)
        pairs = [(self.operator(c.operator), self.expr(c.comparator)) for c in node.comparisons]
        ops, comparators = zip(*pairs, strict=True)
        return n.Compare(start, self.position, left, ops, comparators)

    def visit_IfExp(self, node: cst.IfExp) -> n.Expr:
        start, body = self.leading(node.body)
        test, orelse = self.after("if", node.test), self.after("else", node.orelse)
        return n.IfExp(start, self.position, test, body, orelse)

    def visit_NamedExpr(self, node: cst.NamedExpr) -> n.Expr:
        start, target = self.leading(node.target)
        value = self.after(":=", node.value)
        return n.NamedExpr(start, self.position, target, value)

    def visit_Await(self, node: cst.Await) -> n.Expr:
        start, value = self.take("await"), self.expr(node.expression)
        return n.Await(start, self.position, value)

    def visit_Yield(self, node: cst.Yield) -> n.Expr:
        start = self.take("yield")
        source = node.value
        value = (
            self.after("from", source.item)
            if isinstance(source, cst.From)
            else self.optional(source)
        )
        return n.Yield(start, self.position, value, isinstance(source, cst.From))

    def _clauses(self, clause: cst.CompFor | None) -> tuple[n.ForClause, ...]:
        clauses = []
        while clause is not None:
            start = self.take("for")
            target, source = self.expr(clause.target), self.after("in", clause.iter)
            ifs = tuple([self.after("if", condition.test) for condition in clause.ifs])
            clauses.append(n.ForClause(start, self.position, target, source, ifs))
            clause = clause.inner_for_in
        return tuple(clauses)

    def _comprehension(
        self,
        kind: Literal["list", "set", "dict"],
        brackets: str,
        key: cst.BaseExpression | None,
        element: cst.BaseExpression,
        clause: cst.CompFor,
    ) -> n.Expr:
        start = self.take(brackets[0])
        parts = self.optional(key), self.expr(element), self._clauses(clause)
        return n.Comprehension(start, self.take(brackets[1]) + 1, kind, *parts)

    def visit_ListComp(self, node: cst.ListComp) -> n.Expr:
        return self._comprehension("list", "[]", None, node.elt, node.for_in)

    def visit_SetComp(self, node: cst.SetComp) -> n.Expr:
        return self._comprehension("set", "{}", None, node.elt, node.for_in)

    def visit_DictComp(self, node: cst.DictComp) -> n.Expr:
        return self._comprehension("dict", "{}", node.key, node.value, node.for_in)

    def visit_StarredDictComp(self, node: Any) -> n.Expr:
        return self._comprehension("dict", "{}", None, node.value, node.for_in)

    def visit_GeneratorExp(self, node: cst.GeneratorExp) -> n.Expr:
        start, element = self.leading(node.elt)
        clauses = self._clauses(node.for_in)
        return n.Comprehension(start, self.position, "generator", None, element, clauses)

    def _param(self, node: cst.Param, kind: n.ParamKind) -> n.Param:
        if kind in ("*", "**"):
            self.take(kind)
        start = self.take(node.name.value)
        annotation = self.after(":", node.annotation.annotation) if node.annotation else None
        default = self.optional(node.default)
        return n.Param(start, self.position, node.name.value, kind, annotation, default)

    def params(self, node: cst.Parameters) -> tuple[n.Param, ...]:
        found = [self._param(param, "positional-only") for param in node.posonly_params]
        found += [self._param(param, "positional") for param in node.params]
        if isinstance(node.star_arg, cst.Param):
            found.append(self._param(node.star_arg, "*"))
        found += [self._param(param, "keyword-only") for param in node.kwonly_params]
        if node.star_kwarg is not None:
            found.append(self._param(node.star_kwarg, "**"))
        return tuple(found)

    def visit_Lambda(self, node: cst.Lambda) -> n.Expr:
        start, params = self.take("lambda"), self.params(node.params)
        body = self.after(":", node.body)
        return n.Lambda(start, self.position, params, body)
