"""Suppression comments: `# jaxscan: ignore[rule] reason` and `# jaxscan: ignore-file[rule]`."""

import re
from typing import NamedTuple

from jaxscan.source.tokens import logical_lines

MARKER = "jaxscan:"
_DIRECTIVE = re.compile(
    r"#\s*jaxscan:\s*ignore(?P<file>-file)?(?:\s*\[(?P<names>[^\]#]*)\]|(?=\s*(?:#|$)|\s+\w))[^#]*"
)


class Suppression(NamedTuple):
    start: int  # of the directive and its reason
    end: int
    names: tuple[str, ...] | None  # rules and families; None for all
    covers: range  # offsets
    is_for_file: bool = False


def find_suppressions(text: str) -> list[Suppression]:
    """A comment covers its whole statement or block header, since formatters move comments within
    one. On a line of its own, or beside a decorator, it also covers the next."""
    found: list[Suppression] = []
    waiting: list[Suppression] = []
    for line in logical_lines(text):
        for comment in line.comments:
            for match in _DIRECTIVE.finditer(text, comment.start(), comment.end()):
                listed = match["names"]
                names = None if listed is None else tuple(re.findall(r"[^,\s]+", listed))
                suppression = Suppression(*match.span(), names, range(line.start, line.end + 1))
                if match["file"]:
                    found.append(
                        suppression._replace(covers=range(len(text) + 1), is_for_file=True)
                    )
                else:
                    waiting.append(suppression)
        if line.has_code and not text[line.start : line.end].lstrip().startswith("@"):
            found += [
                pending._replace(covers=range(pending.covers.start, line.end + 1))
                for pending in waiting
            ]
            waiting = []
    return found + waiting
