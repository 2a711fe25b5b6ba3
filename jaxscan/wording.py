"""Counts and lists, as messages write them."""

from collections.abc import Iterable


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def joined(parts: Iterable[str]) -> str:
    """As in "a, b and c", each part once."""
    *others, last = dict.fromkeys(parts)
    return f"{', '.join(others)} and {last}" if others else last


def listed(names: Iterable[str]) -> str:
    """The same, with each name in backticks."""
    return joined(f"`{name}`" for name in names)
