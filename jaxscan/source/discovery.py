"""Lists the source files under a folder, as git would see them."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from pathspec import GitIgnoreSpec

SUFFIXES = (".py", ".pyi", ".ipynb")
INSTALL_FOLDERS = frozenset({"site-packages", "dist-packages", "__pypackages__"})
_TOOL_FOLDERS = INSTALL_FOLDERS | {
    ".bzr", ".direnv", ".eggs", ".git", ".hg", ".ipynb_checkpoints", ".mypy_cache", ".nox",
    ".pytest_cache", ".ruff_cache", ".svn", ".tox", ".venv", "__pycache__", "node_modules",
}  # fmt: skip

# Each ignore file in force, outermost first, with the folder that its patterns start from.
Ignores = tuple[tuple[str, GitIgnoreSpec], ...]


def holds(folder: str, *names: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in names)


def ancestors(folder: str) -> Iterator[str]:
    """`folder` itself, then each folder above it."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        yield (folder := parent)


def _is_tool_folder(folder: str) -> bool:
    parent, name = os.path.split(folder)
    if name in ("build", "dist") and not holds(folder, "__init__.py"):
        return holds(parent, "pyproject.toml", "setup.py")
    return name in _TOOL_FOLDERS or holds(folder, "pyvenv.cfg", "conda-meta")


def _with_ignores_of(folder: str, ignores: Ignores) -> Ignores:
    for name in (".git/info/exclude", ".gitignore"):
        with suppress(OSError):
            text = Path(folder, name).read_text("utf-8-sig", errors="surrogateescape")
            spec = GitIgnoreSpec.from_lines(filter(_is_pattern, text.splitlines()))
            ignores += ((os.path.join(folder, ""), spec),)
    return ignores


def _is_pattern(line: str) -> bool:
    """git passes over a malformed line, where pathspec would reject the whole file."""
    try:
        GitIgnoreSpec.from_lines([line], backend="simple")
    except ValueError:
        return False
    return True


def _is_ignored(path: str, ignores: Ignores, *, is_folder: bool) -> bool:
    for base, spec in reversed(ignores):
        verdict = spec.check_file(path[len(base) :] + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return is_folder and _is_tool_folder(path)


def _inherited_ignores(folder: str) -> Ignores:
    """The ignore files above `folder`. Whoever names an ignored folder wants it read whole."""
    chain = list(ancestors(folder))
    tops = [at for at in chain if holds(at, ".git")] or [
        at for at in chain if holds(at, "pyproject.toml", "setup.py")
    ]
    chain = chain[: chain.index(tops[0]) + 1][::-1] if tops else []
    ignores: Ignores = ()
    for parent, child in pairwise(chain):
        ignores = _with_ignores_of(parent, ignores)
        if _is_ignored(child, ignores, is_folder=True):
            return ()
    return ignores


def source_files(
    top: str,
    skip: Callable[[str], bool] = lambda folder: False,
    on_error: Callable[[OSError], None] | None = None,
) -> Iterator[str]:
    """Links to folders are not followed, so link loops cost nothing."""
    in_force = {top: _inherited_ignores(top)}
    for folder, folders, names in os.walk(top, onerror=on_error):
        ignores = _with_ignores_of(folder, in_force.pop(folder))
        paths = [os.path.join(folder, name) for name in sorted(folders)]
        paths = [at for at in paths if not (_is_ignored(at, ignores, is_folder=True) or skip(at))]
        folders[:] = map(os.path.basename, paths)
        in_force.update(dict.fromkeys(paths, ignores))
        for name in sorted(names):
            path = os.path.join(folder, name)
            if name.endswith(SUFFIXES) and not _is_ignored(path, ignores, is_folder=False):
                yield path
