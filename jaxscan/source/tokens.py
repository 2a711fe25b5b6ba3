"""A rough, fast tokenizer that never fails, for questions that need no syntax tree."""

import re
from collections.abc import Iterator
from typing import NamedTuple

STRING = "|".join(
    [rf"{q * 3}(?:[^{q}\\]++|\\.|{q}(?!{q}{q}))*+{q * 3}" for q in "\"'"]
    + [rf"{q}(?:[^{q}\\\n]++|\\.)*+{q}" for q in "\"'"]
)
TOKEN = re.compile(
    rf"(?P<comment>#[^\n]*)|(?P<string>{STRING})|(?P<word>\w+)|(?P<open>[(\[{{])"
    r"|(?P<close>[)\]}])|(?P<join>\\\n)|(?P<newline>\n|\Z)|(?P<separator>[,;])|(?P<operator>\S)",
    re.DOTALL,
)


class LogicalLine(NamedTuple):
    """A statement or block header with all its continuation lines, or a comment line."""

    start: int
    end: int
    has_code: bool
    comments: tuple[re.Match[str], ...]


def logical_lines(text: str, start: int = 0) -> Iterator[LogicalLine]:
    depth = 0
    has_code = False
    comments: list[re.Match[str]] = []
    for token in TOKEN.finditer(text, start):
        kind = token.lastgroup
        if kind == "comment":
            comments.append(token)
        elif kind != "newline":
            has_code = True
            depth += (kind == "open") - (kind == "close")
        elif depth <= 0:
            yield LogicalLine(start, token.start(), has_code, tuple(comments))
            start, depth, has_code, comments = token.end(), 0, False, []
