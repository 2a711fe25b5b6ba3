"""Limits on size and depth, checked on text so that libcst never sees what would crash it."""

from jaxscan.source.errors import SourceError
from jaxscan.source.tokens import TOKEN

MEGABYTE = 1 << 20
MAX_CODE_BYTES = 5 * MEGABYTE
MAX_NOTEBOOK_BYTES = 200 * MEGABYTE
MAX_BRACKETS = 200  # Python's own limit
MAX_CHAIN = 3_000
MAX_TOKENS = 500_000

_CHAINING_WORDS = frozenset({"and", "or", "not", "if", "lambda", "await", "for"})


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise SourceError(f"it is larger than the limit of {limit // MEGABYTE} MB")


def check_depth(text: str, start: int, end: int, *, at_once: bool = True) -> None:
    """Refuse code that is too deep, or too long to parse at once or by top-level statement."""
    count = 0
    chain = 0  # operators in the expression so far, an upper bound on its depth
    outer_chains: list[int] = []
    elif_arms: dict[int, int] = {}  # by indentation
    line_start = start
    previous_end = -1
    for token in TOKEN.finditer(text, start, end):
        count += 1
        kind = token.lastgroup
        if kind == "word":
            word = token.group()
            chain += word in _CHAINING_WORDS
            if word in ("if", "elif") and line_start == previous_end:
                indent = token.start() - line_start
                elif_arms[indent] = elif_arms.get(indent, 0) + 1 if word == "elif" else 0
                chain += sum(arms for column, arms in elif_arms.items() if column <= indent)
        elif kind == "open":
            chain += 1
            outer_chains.append(chain)
        elif kind == "close":
            chain = outer_chains.pop() if outer_chains else 0
        elif kind == "separator" or (kind == "newline" and not outer_chains):
            chain = outer_chains[-1] if outer_chains else 0
            line_start = token.end()
            if not at_once and kind == "newline" and text[line_start : line_start + 1].isalpha():
                count = 0
        elif kind in ("operator", "string"):
            chain += 1
        previous_end = token.end()
        if len(outer_chains) > MAX_BRACKETS:
            reason = f"brackets nest deeper than the limit of {MAX_BRACKETS}"
        elif chain > MAX_CHAIN:
            reason = f"more operators or `elif` arms are chained than the limit of {MAX_CHAIN:,}"
        elif count > MAX_TOKENS:
            reason = (
                f"more code must be parsed in one piece than the limit of {MAX_TOKENS:,} tokens"
            )
        else:
            continue
        raise SourceError(reason, token.start())
