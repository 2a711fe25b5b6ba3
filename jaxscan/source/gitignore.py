"""`.gitignore` files, for trees that git cannot be asked about, such as an unpacked archive."""

import os
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from re import Pattern
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from jaxscan.source.folders import ancestors, is_marked, work_tree


class _Line(NamedTuple):
    folder: str  # where its pattern starts, with a closing separator
    text: str
    regex: Pattern[str]

    def names(self, path: str, is_folder: bool) -> bool:
        """Whether it matches the path itself. pathspec's patterns also match all below a match."""
        subject = path[len(self.folder) :].replace(os.sep, "/")
        if "/" not in self.text.rstrip("/"):
            return bool(self.regex.search(subject.rpartition("/")[2] + "/" * is_folder))
        subject += "/" * is_folder
        match = self.regex.search(subject)
        return match is not None and (match.end() == len(subject)) != self.text.endswith("/**")


class Ignores(NamedTuple):
    """The lines in force in one folder, outermost first."""

    lines: tuple[_Line, ...] = ()

    def entering(self, folder: str) -> "Ignores":
        lines = list(self.lines)
        for name in (".git/info/exclude", ".gitignore"):
            with suppress(OSError):
                saved = Path(folder, name).read_text("utf-8-sig", errors="surrogateescape")
                for text in saved.splitlines():
                    with suppress(ValueError):  # git passes over a malformed line
                        lines += (
                            _Line(os.path.join(folder, ""), text.rstrip(), pattern.regex)
                            for pattern in GitIgnoreSpec.from_lines(
                                [text], backend="simple"
                            ).patterns
                            if pattern.regex
                        )
        return Ignores(tuple(lines))

    def hide(self, path: str, *, is_folder: bool) -> bool:
        last = next((line for line in reversed(self.lines) if line.names(path, is_folder)), None)
        return last is not None and not last.text.startswith("!")


def inherited_ignores(folder: str) -> Ignores | None:
    """The lines from the files above `folder`; None if they hide it, or it is in no project."""
    chain = list(ancestors(folder))
    top = work_tree(folder) or next(filter(is_marked, chain), None)
    if top is None:
        return None
    ignores = Ignores()
    for parent, child in pairwise(chain[chain.index(top) :: -1]):
        ignores = ignores.entering(parent)
        if ignores.hide(child, is_folder=True):
            return None
    return ignores
