"""Turns a notebook cell into plain Python, line for line, as IPython and Colab read it."""

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.source.document import blanked
from jaxscan.source.tokens import TOKEN

# Colab lets comments, such as `#@title`, stand above a cell magic.
_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*(%%)(\w+\b(?!\?)|!)")
_MAGICS_AROUND_PYTHON = {"time", "capture", "prun", "debug"}  # not `timeit`: its names do not last
# The line magics and aliases that take arguments. IPython runs them without their `%` too.
_AUTOMAGICS = re.sub(
    r"\s+",
    "|",
    """alias alias_magic aimport autoawait autocall automagic autoreload bookmark cat cd clear
    colors conda config cp debug dhist edit env gui hist history ldir less lf lk ll load load_ext
    loadpy logstart ls lx macro magic mamba man matplotlib micromamba mkdir more mv notebook page
    pastebin pdb pdef pdoc pfile pinfo pinfo2 pip precision prun psearch psource pushd pycat pylab
    recall reload_ext rep rerun reset reset_selective rm rmdir run save sc set_env store sx system
    tensorboard time timeit unalias unload_ext uv who who_ls whos xdel xmode""",
)
_AUTOMAGIC = re.compile(rf"(?:{_AUTOMAGICS})[ \t]++(?![(\[,:]|[-+*/%&|^@<>]{{0,2}}=)")
# Their Python is not read: it is timed for no result, or runs in another process.
UNREAD_PYTHON = re.compile(r"\s*%(?:%(?:(?:write)?file .*\.py\b|timeit|px|python)|time(?:it)? )")
_ESCAPES = tuple("%!?,;/")
_COMMAND = re.compile(r"(?:\\\n|.)*")
_INDENT = re.compile(r"[ \t]*")
_PROMPTS = [
    re.compile(r"[ \t]*(?:>>>|\.\.\.)(?: |$)"),
    re.compile(r"(?:\[nav\] |\[ins\] | )?In \[\d+\]: |[ \t]*\.{3,}: ?"),
]


class PlainCell(NamedTuple):
    code: str  # magics are blanked in place, and margins are cut off
    margins: tuple[str, ...] = ()  # for each line, the prompt or indentation that was cut off


def _parses(code: str) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _command_in(code: str, start: int) -> tuple[int | None, int]:
    """Where a command of IPython's starts in the statement at `start`, or else where that ends."""
    if code.startswith(_ESCAPES, start):
        return start, start
    depth, previous = 0, ""
    for token in TOKEN.finditer(code, start):
        kind, text = token.lastgroup, token[0]
        if kind == "newline" and depth <= 0:
            break
        if previous == "=" and depth == 0 and text in ("!", "%"):
            return token.start(), token.start()
        depth += (kind == "open") - (kind == "close")
        previous = previous if kind == "comment" else text
    end = token.start()
    if _AUTOMAGIC.match(code, start) and not _parses(code[start:end]):
        return start, start
    return (start, start) if previous == "?" else (None, end)


def _without_magics(code: str) -> str:
    """Of the same length. A name stands in for each command, so that its suite is not empty."""
    while magic := _CELL_MAGIC.match(code):
        if magic[2] not in _MAGICS_AROUND_PYTHON:
            return blanked(code)
        # Like a shebang, the magic has to stay above any import that a fix adds.
        code = f"{code[: magic.start(1)]}#!{code[magic.end(1) :]}"
    parts: list[str] = []
    copied = position = 0
    while position < len(code):
        indent = _INDENT.match(code, position)
        command, position = _command_in(code, indent.end() if indent else position)
        if command is not None and (rest := _COMMAND.match(code, command)):
            parts += code[copied:command], "_", blanked(rest[0])[1:]
            copied = position = rest.end()
        position += 1
    return "".join([*parts, code[copied:]])


def _possible_margins(lines: list[str]) -> Iterator[list[str]]:
    """What IPython may cut from pasted code. Its releases differ in which indentation that is."""
    for prompt in _PROMPTS:
        yield [match[0] if (match := prompt.match(line)) else "" for line in lines]
    filled = [line for line in lines if line.strip()]
    code = [line for line in filled if not line.lstrip().startswith(("#", "%%"))]
    for sample in filled[:1], code:
        indent = min((line[: -len(line.lstrip())] for line in sample), key=len, default="")
        yield [indent if line.startswith(indent) else "" for line in lines]


def plain_cell(code: str) -> PlainCell:
    """`code` has `\\n` line ends. If no reading of it parses, its magics alone are blanked."""
    as_written = _without_magics(code)
    lines = code.split("\n")
    candidates = [margins for margins in _possible_margins(lines) if any(margins)]
    for margins in candidates if candidates and not _parses(as_written) else ():
        cut = (line[len(margin) :] for line, margin in zip(lines, margins, strict=True))
        if _parses(plain := _without_magics("\n".join(cut))):
            return PlainCell(plain, tuple(margins))
    return PlainCell(as_written)
