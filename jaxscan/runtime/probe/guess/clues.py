"""Reads from a constructor's error, and from the test that raised it, what it wanted instead."""

import ast
import contextlib
import enum
import functools
import linecache
import re
import sys
import traceback
import types
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .. import objects

_LONGEST_MESSAGE = 1500
_NUMBER = re.compile(r"(?<![\w.])-?\d{1,3}(?:\.\d+)?(?!\w|\.\d)")
_SHAPE = re.compile(r"[(\[](\d{1,2}(?:, ?\d{1,2})*),?[)\]]|\b(\d{1,2}(?: ?x ?\d{1,2})+)\b")
_QUOTED = re.compile(r"""(?<=['"`])[\w+-]{1,24}(?=['"`])""")
_BYSTANDERS = ("jax", "jaxlib", "numpy", __name__.partition(".")[0])


@dataclass
class Clues:
    text: str
    """The message, and the code that led to it."""
    suspects: list[str] = field(default_factory=list)
    """The parameters that it may be about, likeliest first."""
    words: list[str] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    shapes: list[tuple[int, ...]] = field(default_factory=list)
    classes: list[type] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    """One that an argument lacked, then the others that the code reads from that argument."""
    key: str | None = None
    """One that a mapping lacked."""


def read(error: BaseException, arguments: dict[str, Any], parameters: list[str]) -> Clues:
    message = str(error)[:_LONGEST_MESSAGE]
    clues = Clues(message, words=_QUOTED.findall(message))
    clues.suspects = [name for name in parameters if re.search(rf"\b{name}\b", message)]
    clues.numbers = _numerals(message)
    for groups in _SHAPE.findall(message):
        clues.shapes.append(tuple(map(int, re.findall(r"\d+", "".join(groups)))))
    if isinstance(error, KeyError) and error.args and isinstance(error.args[0], str):
        clues.key = error.args[0]
    if isinstance(error, AttributeError) and error.name:
        clues.attributes = [error.name]
        clues.suspects[:0] = [name for name, value in arguments.items() if value is error.obj]
    places = [
        visited for visited in traceback.walk_tb(error.__traceback__) if _is_user_code(visited[0])
    ]
    is_traced_back = False
    for frame, line in reversed(places):
        function, parts = _failed_code(frame, line)
        if function is None:
            continue
        clues.text += "\n" + "\n".join(map(ast.unparse, parts))
        nodes = [node for part in parts for node in ast.walk(part)]
        values = [_value_of(node, frame) for node in nodes]
        for value in values:
            _note(value, clues)
        clues.attributes += _fellow_attributes(function, clues.attributes[:1])
        held = {id(value) for value in values if value is not None}
        names = {_last_word(node).lstrip("_") for node in nodes}
        found = [name for name in parameters if name in names or id(arguments.get(name)) in held]
        clues.suspects += found
        # One frame further out shows the sizes and choices that a shared validator was given.
        if is_traced_back:
            break
        is_traced_back = bool(found)
    lists: list[list[Any]] = [clues.suspects, clues.words, clues.numbers, clues.shapes]
    for listed in lists:
        listed[:] = dict.fromkeys(listed)
    return clues


def _numerals(message: str) -> list[float]:
    return [float(text) if "." in text else int(text) for text in _NUMBER.findall(message)]


def _is_user_code(frame: types.FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return package not in _BYSTANDERS and package not in sys.stdlib_module_names


@functools.lru_cache(maxsize=32)
def _functions(path: str) -> list[ast.FunctionDef]:
    try:
        tree = ast.parse("".join(linecache.getlines(path)))
    except (SyntaxError, ValueError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def _failed_code(frame: types.FrameType, line: int) -> tuple[ast.AST | None, list[ast.AST]]:
    """The function; and its statement on the line, the tests above it, and what these rest on."""
    around = [
        function for function in _functions(frame.f_code.co_filename) if _covers(function, line)
    ]
    if not around:
        return None, []
    function = around[-1]
    statements = [node for node in ast.walk(function) if isinstance(node, ast.stmt)]
    parts: list[ast.AST] = []
    for statement in reversed([statement for statement in statements if _covers(statement, line)]):
        if isinstance(statement, ast.If | ast.While | ast.Assert):
            parts.append(statement.test)
        elif isinstance(statement, ast.For):
            parts.append(statement.iter)
        elif isinstance(statement, ast.Match):
            parts += [statement.subject, *(case.pattern for case in statement.cases)]
        elif isinstance(statement, ast.Try):
            parts += statement.body[:1]
        elif not hasattr(statement, "body"):
            parts.append(statement)
    used = {_last_word(node) for part in parts for node in ast.walk(part)} - {"", "self"}
    earlier = [
        statement
        for statement in statements
        if isinstance(statement, ast.Assign) and statement.lineno < line
    ]
    for assignment in sorted(earlier, key=lambda statement: -statement.lineno):
        if used & {_last_word(node) for target in assignment.targets for node in ast.walk(target)}:
            parts.append(assignment.value)
            used |= {
                node.id for node in ast.walk(assignment.value) if isinstance(node, ast.Name)
            } - {"self"}
    return function, parts


def _covers(statement: ast.stmt, line: int) -> bool:
    return statement.lineno <= line <= (statement.end_lineno or 0)


def _last_word(node: ast.AST) -> str:
    return getattr(node, "id", "") or getattr(node, "attr", "")


def _value_of(node: ast.AST, frame: types.FrameType) -> Any:
    """Of a literal, a name or a chain of attributes; None for anything else."""
    with contextlib.suppress(*objects.USER_ERRORS):
        if isinstance(node, ast.Attribute):
            return getattr(_value_of(node.value, frame), node.attr)
        if isinstance(node, ast.Name):
            return eval(node.id, frame.f_globals, frame.f_locals)
        if isinstance(node, ast.expr):
            return ast.literal_eval(node)
    return None


def _note(value: Any, clues: Clues) -> None:
    if type(value) in (int, float):
        clues.numbers.append(value)
    elif isinstance(value, type) and not issubclass(value, BaseException):
        clues.classes.append(value)
    elif type(value) is tuple and all(type(size) is int for size in value):
        clues.shapes.append(value)
    elif type(value) is tuple:
        clues.classes += [item for item in value if isinstance(item, type)]
    clues.words += words_in(value)


def words_in(constant: Any) -> list[str]:
    """The short strings that it is or has as members."""
    members = [constant]
    if isinstance(constant, enum.EnumMeta):
        named: Any = constant.__members__
        members = [word for name, member in named.items() for word in (member.value, name)]
    elif isinstance(constant, tuple | list | set | frozenset | dict):
        members = sorted(word for word in constant if isinstance(word, str))
    return [
        word for word in members if isinstance(word, str) and re.fullmatch(r"[\w-]{1,16}", word)
    ]


def _fellow_attributes(function: ast.AST, lacking: list[str]) -> Iterator[str]:
    reads = [node for node in ast.walk(function) if isinstance(node, ast.Attribute)]
    owners = {ast.unparse(node.value) for node in reads if node.attr in lacking} - {"self"}
    return (node.attr for node in reads if ast.unparse(node.value) in owners)
