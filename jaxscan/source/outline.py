"""The cheap pass: `ast` finds where functions lie, so that libcst parses them only on demand."""

import ast
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from jaxscan.source.document import line_starts
from jaxscan.source.errors import SourceError
from jaxscan.source.limits import MAX_CHAIN, MAX_TOKENS, check_depth

# Classes and rebound globals matter to the whole project, so functions with them are not deferred.
_WIDER_EFFECT = re.compile(r"\n[ \t\f]+(?:class[ \t]+\w+[ \t]*[(:\[]|global[ \t])")
# libcst's trees take about a thousand times their source's size, so it gets a little at a time.
_PIECE_SIZE = 20_000


@dataclass(frozen=True)
class Outline:
    pieces: list[str]  # the module in whole statements, with stubs for the deferred functions
    deferred: Mapping[int, int]  # start to end
    syntax_error: SourceError | None = None  # to report if libcst agrees


def whole(text: str, syntax_error: SourceError | None = None) -> Outline:
    check_depth(text, 0, len(text))
    return Outline([text], {}, syntax_error)


def outline(text: str, *, defer: bool = True) -> Outline:
    if len(text) > MAX_TOKENS:  # even `ast` would take long over what is past the limits
        check_depth(text, 0, len(text), at_once=False)
    starts = [*line_starts(text), len(text) + 1]
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
    except SyntaxError as error:
        # The syntax may only be newer than the running Python.
        line = min(error.lineno or 1, len(starts) - 1)
        offset = min(starts[line - 1] + max(error.offset or 1, 1) - 1, starts[line] - 1)
        return whole(text, SourceError(f"syntax error: {error.msg}", offset))
    except (RecursionError, MemoryError):
        return whole(text, SourceError("it nests deeper than Python's parser allows"))
    return _with_stubs(text, tree, starts) if defer else whole(text)


def _outermost_functions(
    nodes: Iterable[ast.AST],
) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    stack = list(nodes)[::-1]
    while stack:
        node = stack.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node
        elif hasattr(node, "body"):
            for field in ("finalbody", "orelse", "handlers", "body"):
                stack += reversed(getattr(node, field, ()))


def _with_stubs(text: str, tree: ast.Module, starts: list[int]) -> Outline:
    pieces, deferred = [], {}
    parts: list[str] = []
    copied = size = 0
    for statement in tree.body:
        first, last = starts[statement.lineno - 1], starts[statement.end_lineno or 0] - 1
        kept = last - first
        for function in _outermost_functions([statement]):
            start = starts[function.lineno - 1] + function.col_offset
            end = starts[function.end_lineno or 0] - 1
            if _WIDER_EFFECT.search(text, start, end) or text[end - 1] == "\\":
                continue
            _check_if_long(text, start, end, end - start)
            keyword = "async def" if isinstance(function, ast.AsyncFunctionDef) else "def"
            name = re.compile(r"def[\s\\]+([^\s(\[\\]+)").search(text, start)
            assert name is not None
            parts += text[copied:start], f"{keyword} {name[1]}():0"
            deferred[start] = copied = end
            kept -= end - start
        _check_if_long(text, first, last, kept)
        size += kept
        if size > _PIECE_SIZE and hasattr(statement, "body") and text[last - 1] != "\\":
            pieces.append("".join([*parts, text[copied:last]]))
            parts, copied, size = [], last, 0
    return Outline([*pieces, "".join([*parts, text[copied:]])], deferred)


def _check_if_long(text: str, start: int, end: int, size: int) -> None:
    # Each link of a chain takes an operand and an operator, so shorter code is within the limits.
    if size > 2 * MAX_CHAIN:
        check_depth(text, start, end)
