"""Which project a file belongs to. A verdict depends on that project, never on the arguments."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from jaxscan.source.discovery import SUFFIXES, list_folder
from jaxscan.source.errors import SourceError
from jaxscan.source.folders import INSTALL_FOLDERS, ancestors, holds, is_marked
from jaxscan.source.reading import read_bytes

# Folders without `__init__.py` that may lie between two packages of one tree.
_NAMESPACE_GAP = 2


class Root(NamedTuple):
    folder: str
    kind: Literal["marked", "package", "loose"]


def top_package(folder: str) -> str | None:
    """The outermost package that holds `folder`."""
    top, gap = None, 0
    for ancestor in ancestors(folder):
        if holds(ancestor, "__init__.py", "__init__.pyi"):
            top, gap = ancestor, 0
        elif (gap := gap + 1) > _NAMESPACE_GAP or os.path.basename(ancestor) in INSTALL_FOLDERS:
            break
        if is_marked(ancestor):
            break
    return top


def _users_beside(package: str) -> Iterator[str]:
    """Scripts next to a package may subclass its classes, or import it under a hook."""
    folder, name = os.path.split(package)
    word = re.compile(rb"\b" + re.escape(os.fsencode(name)) + rb"\b")
    for path in () if os.path.basename(folder) in INSTALL_FOLDERS else Path(folder).glob("*.py"):
        with suppress(SourceError):
            if word.search(read_bytes(str(path))):
                yield str(path)


def _listed(root: Root) -> set[str]:
    if root.kind != "loose":
        users = _users_beside(root.folder) if root.kind == "package" else ()
        return {*list_folder(root.folder).files, *users}
    is_installed = os.path.basename(root.folder) in INSTALL_FOLDERS

    def is_unrelated(folder: str) -> bool:
        is_beside = os.path.dirname(folder) == root.folder
        return is_beside and (is_installed or not holds(folder, "__init__.py"))

    return list_folder(root.folder, is_unrelated).files


class Layout:
    """The projects on disk, each listed once. All folders are real paths."""

    def __init__(self) -> None:
        self.files = cache(self._files)
        self.root_of = cache(self._root_of)
        self._folders = cache(self._find_folders)
        self._unlisted = cache(self._find_unlisted)

    @staticmethod
    def _files(root: Root) -> frozenset[str]:
        """Without a second name for any file: a class under two names would be two classes."""
        listed = _listed(root)
        links = {path for path in listed if os.path.islink(path)}
        by_file = {path: path for path in listed - links}
        for link in sorted(links):
            by_file.setdefault(os.path.realpath(link), link)
        return frozenset(by_file.values())

    def _find_folders(self, root: Root) -> set[str]:
        return {root.folder, *map(os.path.dirname, self.files(root))}

    def _root_of(self, folder: str) -> Root:
        marked = next(filter(is_marked, ancestors(folder)), None)
        if marked is not None and folder in self._folders(Root(marked, "marked")):
            return Root(marked, "marked")
        package = top_package(folder)
        return Root(package, "package") if package else Root(folder, "loose")

    def _find_unlisted(self, folder: str) -> frozenset[str]:
        paths = {str(path) for path in Path(folder).glob("*") if path.name.endswith(SUFFIXES)}
        unlisted = paths - self.files(self.root_of(folder))
        return frozenset(path for path in unlisted if not os.path.islink(path))

    def guests(self, path: str) -> frozenset[str]:
        """The files to add to its project when `path` is judged, and only then.

        An ignored file must not change a verdict on the project's own by being named. It brings the
        ignored files beside it, so that naming those changes nothing either.
        """
        folder = os.path.dirname(path)
        if path in self.files(self.root_of(folder)):
            return frozenset()
        unlisted = self._unlisted(folder)
        return unlisted if path in unlisted else unlisted | {path}

    def judged_as(self, path: str) -> str:
        """The name under which a file is analysed: for a link, that of the file it leads to.

        A link keeps its own name if that file is not source in some project or beside the link, as
        in the store of a build system.
        """
        if not (os.path.islink(path) and os.path.isfile(path)):
            return path
        real = os.path.realpath(path)
        if os.path.splitext(real)[1] != os.path.splitext(path)[1] and path.endswith(SUFFIXES):
            return path
        is_at_home = self.root_of(os.path.dirname(real)).kind != "loose"
        is_listed = real in self.files(self.root_of(os.path.dirname(path)))
        return real if is_at_home or is_listed else path
