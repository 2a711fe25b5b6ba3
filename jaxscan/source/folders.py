"""Questions about folders and paths, which read no source."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

INSTALL_FOLDERS = frozenset({"site-packages", "dist-packages", "__pypackages__"})
_NAMED_IN_MESSAGE = 5
_PACKAGING_TABLE = re.compile(rb"^\[(?:project|build-system)\]", re.MULTILINE)


def holds(folder: str, *names: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)


def ancestors(folder: str) -> Iterator[str]:
    """`folder` itself, then each folder above it."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(os.path.join(folder, ""))


def located(path: str) -> str:
    """An absolute path in which only the name of a file may be a link."""
    if os.path.isdir(path):
        return os.path.realpath(path)
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def common_folder(paths: Iterable[str]) -> str:
    """The innermost folder that holds all of the paths that are on the first one's drive."""
    folders = [path if os.path.isdir(path) else os.path.dirname(path) for path in paths]
    drive = os.path.splitdrive(folders[0])[0]
    return os.path.commonpath([path for path in folders if os.path.splitdrive(path)[0] == drive])


def relative(path: str, folder: str) -> str:
    """`path` from `folder`, with `/` on every system."""
    with suppress(ValueError):  # no relative path leads to another Windows drive
        path = os.path.relpath(path, folder)
    return path.replace(os.sep, "/")


def some_of(paths: Sequence[str], folder: str) -> str:
    """The first few paths from `folder` and a count of the rest, for a message."""
    listed = ", ".join(relative(path, folder) for path in paths[:_NAMED_IN_MESSAGE])
    rest = len(paths) - _NAMED_IN_MESSAGE
    return f"{listed} and {rest} more" if rest > 0 else listed


def is_personal(folder: str) -> bool:
    """Whether it is the user's home or above it, where `.git` and settings are dotfiles.

    In a container the home may be the checkout itself, which its packaging files then show.
    """
    if not is_within(os.path.realpath(os.path.expanduser("~")), folder):
        return False
    with suppress(OSError):
        if _PACKAGING_TABLE.search(Path(folder, "pyproject.toml").read_bytes()):
            return False
    return not holds(folder, "setup.py")


def is_marked(folder: str) -> bool:
    """Whether it shows itself to be the root of a project."""
    # A `setup.py` inside a package is an ordinary module.
    is_build_script = holds(folder, "setup.py") and not holds(folder, "__init__.py")
    return (is_build_script or holds(folder, "pyproject.toml", ".git")) and not is_personal(folder)


def work_tree(folder: str) -> str | None:
    """The root of the git work tree that holds `folder`."""
    top = next((above for above in ancestors(folder) if holds(above, ".git")), None)
    return None if top is None or is_personal(top) else top
