"""Lists the source files under a folder: by git in a work tree, and elsewhere by a walk."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

from jaxscan.source import git
from jaxscan.source.folders import INSTALL_FOLDERS, holds, is_marked, is_within, work_tree
from jaxscan.source.gitignore import Ignores, inherited_ignores

SUFFIXES = (".py", ".pyi", ".ipynb")
_TOOL_FOLDERS = INSTALL_FOLDERS | {
    ".bzr", ".direnv", ".eggs", ".git", ".hg", ".ipynb_checkpoints", ".mypy_cache", ".nox",
    ".pixi", ".pytest_cache", ".ruff_cache", ".svn", ".tox", ".venv", "__pycache__", "node_modules",
}  # fmt: skip

FolderTest = Callable[[str], bool]


@dataclass
class Listing:
    files: set[str] = field(default_factory=set)
    repositories: set[str] = field(default_factory=set)  # nested in a project, and not entered
    unreadable: dict[str, str] = field(default_factory=dict)  # folders, each with the cause
    git_failure: str | None = None  # why a work tree had to be walked


def _is_build_folder(folder: str) -> bool:
    parent, name = os.path.split(folder)
    is_named = name in ("build", "dist") and not holds(folder, "__init__.py")
    return is_named and holds(parent, "pyproject.toml", "setup.py")


def _is_foreign(folder: str) -> bool:
    """Whether a tool filled it, so that it is not the project's code even if it was committed."""
    parent, name = os.path.split(folder)
    is_built_copy = name.partition(".")[0] in ("lib", "bdist", "temp") and _is_build_folder(parent)
    return is_built_copy or name in _TOOL_FOLDERS or holds(folder, "pyvenv.cfg", "conda-meta")


def _is_deleted(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:  # any other cause is reported when the file is read
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _from_git(seen: git.GitFiles, top: str, skip: FolderTest) -> Listing:
    @cache
    def is_entered(folder: str, is_tracked: bool) -> bool:
        if folder == top:
            return True
        if not is_entered(os.path.dirname(folder), is_tracked):
            return False
        # A project may keep its own scripts in `build`, and then it commits them.
        return not (
            _is_foreign(folder) or skip(folder) or (not is_tracked and _is_build_folder(folder))
        )

    def absolute(name: str) -> str:
        return os.path.normpath(os.path.join(top, name))

    listing = Listing()
    for names, is_tracked in (seen.tracked, True), (seen.untracked, False):
        paths = (absolute(name) for name in names if name.endswith(SUFFIXES))
        paths = (path for path in paths if is_entered(os.path.dirname(path), is_tracked))
        listing.files.update(path for path in paths if not _is_deleted(path))
    for folder in map(absolute, seen.repositories):
        if is_entered(folder, False) and holds(folder, ".git"):  # else it was never checked out
            listing.repositories.add(folder)
    for name, cause in seen.unreadable.items():
        folder = absolute(name)
        if is_within(folder, top) and is_entered(folder, False):
            listing.unreadable[folder] = cause
    return listing


def _walk(top: str, skip: FolderTest, inherited: Ignores | None) -> Listing:
    """Without `inherited`, `top` is no part of a project, and each project in it is listed."""
    listing = Listing()

    def note(error: OSError) -> None:
        listing.unreadable[error.filename] = error.strerror or ""

    in_force = {top: inherited or Ignores()}
    for folder, folders, names in os.walk(top, onerror=note):
        ignores = in_force.pop(folder).entering(folder)
        entered = []
        for child in (os.path.join(folder, name) for name in sorted(folders)):
            if ignores.hide(child, is_folder=True) or _is_foreign(child) or _is_build_folder(child):
                continue
            # Links to folders, Windows's junctions too, are not followed, so loops cost nothing.
            if skip(child) or os.path.realpath(child) != child:
                continue
            if inherited is None and is_marked(child):
                inner = list_folder(child, skip)
                listing.files |= inner.files
                listing.repositories |= inner.repositories
                listing.unreadable |= inner.unreadable
                listing.git_failure = listing.git_failure or inner.git_failure
            elif holds(child, ".git"):
                listing.repositories.add(child)
            else:
                entered.append(child)
        folders[:] = map(os.path.basename, entered)
        in_force.update(dict.fromkeys(entered, ignores))
        paths = (os.path.join(folder, name) for name in names if name.endswith(SUFFIXES))
        listing.files.update(path for path in paths if not ignores.hide(path, is_folder=False))
    return listing


def list_folder(top: str, skip: FolderTest = lambda folder: False) -> Listing:
    """`top` is a real path. Whoever names a folder whose code is all ignored wants it read."""
    tree = work_tree(top)
    if tree is None:
        return _walk(top, skip, inherited_ignores(top))
    try:
        seen = git.list_files(tree, top)
    except git.GitUnavailable as failure:
        listing = _walk(top, skip, inherited_ignores(top))
        listing.git_failure = str(failure)
        return listing
    has_code = any(name.endswith(SUFFIXES) for name in (*seen.tracked, *seen.untracked))
    if has_code or seen.repositories or top == tree:
        return _from_git(seen, top, skip)
    return _walk(top, skip, Ignores() if is_marked(top) else None)
