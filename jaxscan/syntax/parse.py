"""Hands pieces of a document to libcst. Importing this module is what loads libcst."""

import warnings

import libcst as cst

from jaxscan.source.errors import SourceError
from jaxscan.source.outline import Outline
from jaxscan.syntax import nodes as n
from jaxscan.syntax.visit_statements import StatementVisitor

# The visitor raises AttributeError on a kind of node newer than itself, and ValueError or
# SyntaxError on a literal that libcst lets through and Python would not.
_REJECTED = (cst.ParserSyntaxError, cst.CSTValidationError, AttributeError, ValueError, SyntaxError)
_CONFIG = cst.PartialParserConfig(encoding="utf-8")


def _visit(visitor: StatementVisitor, piece: str, *, indented: bool = False) -> tuple[n.Stmt, ...]:
    module = cst.parse_module(f"if 1:\n{piece}\n" if indented else f"{piece}\n", _CONFIG)
    body = cst.ensure_type(module.body[0], cst.If).body.body if indented else module.body
    with warnings.catch_warnings(action="ignore"):  # about invalid escapes in the user's strings
        return visitor.statements(body)


def parse_outline(text: str, outline: Outline) -> tuple[n.Stmt, ...]:
    visitor = StatementVisitor(text, 0, outline.deferred)
    try:
        return tuple(node for piece in outline.pieces for node in _visit(visitor, piece))
    except _REJECTED as error:
        reason = "this is valid Python, but past a limit of jaxscan's parser (libcst)"
        raise outline.syntax_error or SourceError(reason, visitor.position) from error


def parse_deferred(text: str, stub: n.DeferredDef) -> n.FunctionDef:
    """The whole of a deferred function, without its decorators."""
    line_start = text.rfind("\n", 0, stub.start) + 1
    indented = bool(text[line_start : stub.start].rpartition("\f")[2])
    visitor = StatementVisitor(text, line_start, {})
    try:
        (node,) = _visit(visitor, text[line_start : stub.end], indented=indented)
    except _REJECTED:
        return _unparsed(stub)
    assert isinstance(node, n.FunctionDef)
    return node


def _unparsed(stub: n.DeferredDef) -> n.FunctionDef:
    span = stub.start, stub.end
    params = n.Param(*span, "args", "*", None, None), n.Param(*span, "kwargs", "**", None, None)
    body = (n.Return(*span, n.Unparsed(*span)),)
    return n.FunctionDef(
        *span, stub.name, stub.name_start, (), False, (), params, stub.end, None, body
    )


def parse_quoted(text: str, string: n.Constant) -> n.Expr:
    """The expression inside a quoted annotation."""
    visitor = StatementVisitor(text, string.start, {})
    try:
        return visitor.expr(cst.parse_expression(str(string.value).strip()))
    except _REJECTED:
        return n.Unparsed(string.start, string.end)
