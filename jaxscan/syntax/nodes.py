"""Immutable syntax nodes, named and shaped like those of `ast` wherever that costs nothing.

`start` and `end` are offsets into the document's text. Nodes compare and hash by identity, so they
work as dictionary keys. They need no libcst, which lets a cached run skip importing it.
"""

from __future__ import annotations

from dataclasses import dataclass
from types import EllipsisType
from typing import Literal, TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, eq_default=False)
def _node(cls: type[_T]) -> type[_T]:
    # Frozen for type checkers only: at run time that would triple the cost of making a node.
    return dataclass(slots=True, eq=False)(cls)


@_node
class Node:
    start: int
    end: int


class Expr(Node):
    __slots__ = ()


class Stmt(Node):
    __slots__ = ()


@_node
class Name(Expr):
    id: str


@_node
class Constant(Expr):
    value: str | bytes | int | float | complex | EllipsisType | None


@_node
class FormattedString(Expr):
    values: tuple[Expr, ...]


@_node
class Attribute(Expr):
    value: Expr
    attr: str


@_node
class Subscript(Expr):
    value: Expr
    index: Expr


@_node
class Slice(Expr):
    lower: Expr | None
    upper: Expr | None
    step: Expr | None


@_node
class Starred(Expr):
    value: Expr


@_node
class Keyword(Node):
    name: str | None  # None for `**value`
    value: Expr


@_node
class Call(Expr):
    func: Expr
    args: tuple[Expr, ...]
    keywords: tuple[Keyword, ...]

    def argument(self, position: int | None, name: str | None = None) -> Expr | None:
        """The argument at `position` or under `name`; None if absent or behind a `*`."""
        for keyword in self.keywords:
            if name is not None and keyword.name == name:
                return keyword.value
        if position is None or position >= len(self.args):
            return None
        hidden = any(isinstance(arg, Starred) for arg in self.args[: position + 1])
        return None if hidden else self.args[position]


@_node
class Tuple(Expr):
    elts: tuple[Expr, ...]


@_node
class List(Expr):
    elts: tuple[Expr, ...]


@_node
class Set(Expr):
    elts: tuple[Expr, ...]


@_node
class Dict(Expr):
    keys: tuple[Expr | None, ...]  # None for `**value`
    values: tuple[Expr, ...]


@_node
class BinOp(Expr):
    left: Expr
    op: str
    right: Expr


@_node
class UnaryOp(Expr):
    op: str
    operand: Expr


@_node
class BoolOp(Expr):
    op: str
    values: tuple[Expr, ...]


@_node
class Compare(Expr):
    left: Expr
    ops: tuple[str, ...]  # as written: "<", "is not", "in"
    comparators: tuple[Expr, ...]


@_node
class IfExp(Expr):
    test: Expr
    body: Expr
    orelse: Expr


@_node
class NamedExpr(Expr):
    target: Expr
    value: Expr


@_node
class Await(Expr):
    value: Expr


@_node
class Yield(Expr):
    value: Expr | None
    is_from: bool


@_node
class ForClause(Node):
    target: Expr
    iter: Expr
    ifs: tuple[Expr, ...]


@_node
class Comprehension(Expr):
    kind: Literal["list", "set", "dict", "generator"]
    key: Expr | None
    element: Expr
    clauses: tuple[ForClause, ...]


ParamKind = Literal["positional-only", "positional", "*", "keyword-only", "**"]


@_node
class Param(Node):
    name: str
    kind: ParamKind
    annotation: Expr | None
    default: Expr | None


@_node
class Lambda(Expr):
    params: tuple[Param, ...]
    body: Expr


class Unparsed(Expr):
    """Code that Python accepts and libcst does not. It may do anything."""

    __slots__ = ()


@_node
class ExprStmt(Stmt):
    value: Expr  # the text of a docstring is not kept


@_node
class Assign(Stmt):
    targets: tuple[Expr, ...]
    value: Expr


@_node
class AnnAssign(Stmt):
    target: Expr
    annotation: Expr
    value: Expr | None


@_node
class AugAssign(Stmt):
    target: Expr
    op: str  # without the "="
    value: Expr


@_node
class TypeAlias(Stmt):
    target: Name
    value: Expr


@_node
class Return(Stmt):
    value: Expr | None


@_node
class Raise(Stmt):
    exc: Expr | None
    cause: Expr | None


@_node
class Assert(Stmt):
    test: Expr
    msg: Expr | None


@_node
class Delete(Stmt):
    targets: tuple[Expr, ...]


class Pass(Stmt):
    __slots__ = ()


class Break(Stmt):
    __slots__ = ()


class Continue(Stmt):
    __slots__ = ()


@_node
class Global(Stmt):
    names: tuple[str, ...]


@_node
class Nonlocal(Stmt):
    names: tuple[str, ...]


@_node
class Alias(Node):
    name: str  # dotted, or "*"
    asname: str | None


@_node
class Import(Stmt):
    names: tuple[Alias, ...]


@_node
class ImportFrom(Stmt):
    module: str  # empty in `from . import x`
    level: int
    names: tuple[Alias, ...]


@_node
class If(Stmt):
    test: Expr
    body: tuple[Stmt, ...]
    orelse: tuple[Stmt, ...]


@_node
class For(Stmt):
    target: Expr
    iter: Expr
    body: tuple[Stmt, ...]
    orelse: tuple[Stmt, ...]


@_node
class While(Stmt):
    test: Expr
    body: tuple[Stmt, ...]
    orelse: tuple[Stmt, ...]


@_node
class Handler(Node):
    type: Expr | None
    target: Expr | None
    body: tuple[Stmt, ...]


@_node
class Try(Stmt):
    body: tuple[Stmt, ...]
    handlers: tuple[Handler, ...]
    orelse: tuple[Stmt, ...]
    finalbody: tuple[Stmt, ...]
    is_starred: bool  # `except*`, of which several may run


@_node
class WithItem(Node):
    context: Expr
    target: Expr | None


@_node
class With(Stmt):
    items: tuple[WithItem, ...]
    body: tuple[Stmt, ...]


@_node
class MatchCase(Node):
    values: tuple[Expr, ...]  # the classes, constants and keys that the pattern mentions
    captures: tuple[Name, ...]
    irrefutable: bool  # of the pattern, whatever the guard
    guard: Expr | None
    body: tuple[Stmt, ...]


@_node
class Match(Stmt):
    subject: Expr
    cases: tuple[MatchCase, ...]


@_node
class Definition(Stmt):
    """A `def` or `class`. It starts at its keyword, after the decorators."""

    name: str
    name_start: int
    decorators: tuple[Expr, ...]


@_node
class FunctionDef(Definition):
    is_async: bool
    type_params: tuple[Name, ...]
    params: tuple[Param, ...]
    params_end: int  # just past the closing bracket
    returns: Expr | None
    body: tuple[Stmt, ...]


class DeferredDef(Definition):
    """An outermost function that libcst has not been shown yet."""

    __slots__ = ()


@_node
class ClassDef(Definition):
    type_params: tuple[Name, ...]
    bases: tuple[Expr, ...]
    keywords: tuple[Keyword, ...]
    body: tuple[Stmt, ...]


KINDS: list[type[Node]] = [
    kind for kind in list(globals().values()) if isinstance(kind, type) and issubclass(kind, Node)
]
