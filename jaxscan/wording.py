"""Counts and lists, as messages write them."""

from collections.abc import Iterable


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def listed(names: Iterable[str]) -> str:
    """As in "`a`, `b` and `c`", each name once."""
    *others, last = (f"`{name}`" for name in dict.fromkeys(names))
    return f"{', '.join(others)} and {last}" if others else last
