"""The two kinds of failure that are the input's doing, and so get a message and no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """The run cannot go on: bad arguments, settings or stored files."""


class SourceError(Exception):
    """One file cannot be analysed or written. The others go on."""

    def __init__(self, reason: str, offset: int | None = None) -> None:
        super().__init__(reason, offset)
        self.reason = reason
        self.offset = offset


def suggestion(word: str, known: Iterable[str]) -> str:
    close = get_close_matches(word.replace("_", "-").lower(), list(known), n=1)
    return f" Did you mean `{close[0]}`?" if close else ""
