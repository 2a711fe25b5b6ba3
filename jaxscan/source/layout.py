"""Which project a file belongs to. A verdict depends on that project, never on the arguments."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from jaxscan.source.discovery import INSTALL_FOLDERS, ancestors, holds, source_files
from jaxscan.source.errors import SourceError
from jaxscan.source.reading import read_bytes

# Folders without `__init__.py` that may lie between two packages of one tree.
_NAMESPACE_GAP = 2


class Root(NamedTuple):
    folder: str
    kind: Literal["marked", "package", "loose"]


def top_package(folder: str) -> str | None:
    """The outermost package that holds `folder`."""
    top, gap = None, 0
    for at in ancestors(folder):
        if holds(at, "__init__.py", "__init__.pyi"):
            top, gap = at, 0
        elif (gap := gap + 1) > _NAMESPACE_GAP or os.path.basename(at) in INSTALL_FOLDERS:
            break
        if _is_marked(at):
            break
    return top


def _is_marked(folder: str) -> bool:
    # A `setup.py` inside a package is an ordinary module.
    is_build_script = holds(folder, "setup.py") and not holds(folder, "__init__.py")
    return is_build_script or holds(folder, "pyproject.toml", ".git")


def _users_beside(package: str) -> Iterator[str]:
    """Scripts next to a package may subclass its classes, or import it under a hook."""
    folder, name = os.path.split(package)
    word = re.compile(rb"\b" + re.escape(os.fsencode(name)) + rb"\b")
    for path in () if os.path.basename(folder) in INSTALL_FOLDERS else Path(folder).glob("*.py"):
        with suppress(SourceError):
            if word.search(read_bytes(str(path))):
                yield str(path)


def _files_of(root: Root) -> frozenset[str]:
    if root.kind != "loose":
        users = _users_beside(root.folder) if root.kind == "package" else ()
        return frozenset({*source_files(root.folder), *users})
    is_installed = os.path.basename(root.folder) in INSTALL_FOLDERS

    def is_unrelated(folder: str) -> bool:
        is_beside = os.path.dirname(folder) == root.folder
        return is_beside and (is_installed or not holds(folder, "__init__.py"))

    return frozenset(source_files(root.folder, is_unrelated))


def group_by_project(paths: Iterable[str]) -> dict[Root, tuple[list[str], list[str]]]:
    """For each project: those of `paths` that lie in it, and all of its files."""
    files_of = cache(_files_of)

    @cache
    def visible_folders(root: Root) -> set[str]:
        return {root.folder, *map(os.path.dirname, files_of(root))}

    @cache
    def root_of(folder: str) -> Root:
        marked = next(filter(_is_marked, ancestors(folder)), None)
        if marked is not None and folder in visible_folders(Root(marked, "marked")):
            return Root(marked, "marked")
        package = top_package(folder)
        return Root(package, "package") if package else Root(folder, "loose")

    groups: dict[Root, list[str]] = {}
    for path in paths:
        groups.setdefault(root_of(os.path.dirname(path)), []).append(path)
    return {root: (own, sorted(files_of(root).union(own))) for root, own in groups.items()}
