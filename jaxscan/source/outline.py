"""The cheap pass: `ast` finds where functions lie, so that libcst parses them only on demand."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from jaxscan.source.document import line_starts
from jaxscan.source.errors import SourceError
from jaxscan.source.identifiers import Index, build_index
from jaxscan.source.limits import MAX_CHAIN, MAX_TOKENS, check_depth

# Classes and rebound globals matter to the whole project, so functions with them are not deferred.
_WIDER_EFFECT = re.compile(r"\n[ \t\f]+(?:class[ \t]+\w+[ \t]*[(:\[]|global[ \t])")
# libcst's trees take about a thousand times their source's size, so it gets a little at a time.
_PIECE_SIZE = 20_000
_NAME = re.compile(r"def[\s\\]+([^\s(\[\\]+)")
_COMMENT_LINES = re.compile(r"(?:[ \t]*(?:#.*)?\n)+")
_Def = ast.FunctionDef | ast.AsyncFunctionDef


class Deferred(NamedTuple):
    start: int
    end: int
    name: str
    name_start: int


@dataclass(frozen=True)
class Outline:
    pieces: list[str]  # the module in whole statements, with stubs for the deferred functions
    # By each stub's start: its function, and the undecorated ones that follow it and need no stub.
    deferred: Mapping[int, Sequence[Deferred]]
    syntax_error: SourceError | None = None  # to report if libcst agrees
    index: Index | None = None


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


def _outermost_functions(statement: ast.stmt) -> Iterator[tuple[_Def, ast.AST | None]]:
    """Each with the statement before it in its suite."""
    stack: list[tuple[ast.AST, ast.AST | None]] = [(statement, None)]
    while stack:
        node, previous = stack.pop()
        if isinstance(node, _Def):
            yield node, previous
        elif hasattr(node, "body"):
            for field in ("finalbody", "orelse", "handlers", "body"):
                suite = getattr(node, field, ())
                stack += reversed(list(zip(suite, [None, *suite], strict=False)))


class _Skeleton:
    """The module's text, less what libcst need not see."""

    def __init__(self, text: str, starts: list[int]) -> None:
        self.pieces: list[str] = []
        self.deferred: dict[int, list[Deferred]] = {}
        self._text, self._starts = text, starts
        self._parts: list[str] = []
        self._copied = self._size = 0
        self._runs: dict[ast.AST | None, list[Deferred]] = {}  # that each function is part of

    def _replace(self, start: int, end: int, text: str) -> None:
        self._parts += self._text[self._copied : start], text
        self._copied = end

    def _end(self, node: ast.stmt) -> int:
        return self._starts[node.end_lineno or 0] - 1

    def _defer(self, function: _Def, previous: ast.AST | None) -> int:
        """Returns how much text that leaves out."""
        text, end = self._text, self._end(function)
        start = self._starts[function.lineno - 1] + function.col_offset
        if _WIDER_EFFECT.search(text, start, end) or text[end - 1] == "\\":
            return 0
        _check_if_long(text, start, end, end - start)
        name = _NAME.search(text, start)
        assert name is not None
        run = None if function.decorator_list else self._runs.get(previous)
        if run is None:
            keyword = "async def" if isinstance(function, ast.AsyncFunctionDef) else "def"
            self._replace(start, end, f"{keyword} {name[1]}():0")
            run = self.deferred[start] = []
        else:
            self._copied = end
        run.append(Deferred(start, end, name[1], name.start(1)))
        self._runs[function] = run
        return end - start

    def add(self, statement: ast.stmt, previous: ast.stmt | None) -> None:
        text = self._text
        first, last = self._starts[statement.lineno - 1], self._end(statement)
        is_bare = isinstance(statement, _Def) and not statement.decorator_list
        gap = self._end(previous) + 1 if previous else 0
        if (
            gap <= first
            and not (is_bare and previous in self._runs)
            and not text.endswith("\\\n", 0, gap)
        ):
            if self._size > _PIECE_SIZE and hasattr(previous, "body"):
                self.finish_piece(gap)
            if comments := _COMMENT_LINES.match(text, gap):
                self._replace(gap, comments.end(), "")
        kept = last - first
        for function, before in _outermost_functions(statement):
            kept -= self._defer(function, previous if function is statement else before)
        _check_if_long(text, first, last, kept)
        self._size += kept

    def finish_piece(self, end: int) -> None:
        self._replace(end, end, "")
        self.pieces.append("".join(self._parts))
        self._parts, self._size = [], 0


def _with_stubs(text: str, tree: ast.Module, starts: list[int]) -> Outline:
    skeleton = _Skeleton(text, starts)
    for statement, previous in zip(tree.body, [None, *tree.body], strict=False):
        skeleton.add(statement, previous)
    skeleton.finish_piece(len(text))
    return Outline(skeleton.pieces, skeleton.deferred, index=build_index(text, tree, starts))


def _check_if_long(text: str, start: int, end: int, size: int) -> None:
    # Each link of a chain takes an operand and an operator, so shorter code is within the limits.
    if size > 2 * MAX_CHAIN:
        check_depth(text, start, end)
