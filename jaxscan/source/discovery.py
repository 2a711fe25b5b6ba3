"""Lists the source files under a folder: by git in a work tree, and elsewhere by a walk."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from jaxscan.source import git
from jaxscan.source.folders import INSTALL_FOLDERS, holds, is_marked, is_within, work_tree
from jaxscan.source.gitignore import Ignores, inherited_ignores

SUFFIXES = (".py", ".pyi", ".ipynb")
_TOOL_FOLDERS = INSTALL_FOLDERS | {
    ".bzr", ".direnv", ".eggs", ".git", ".hg", ".ipynb_checkpoints", ".mypy_cache", ".nox",
    ".pixi", ".pytest_cache", ".ruff_cache", ".svn", ".tox", ".venv", "__pycache__", "node_modules",
}  # fmt: skip
_SUBMODULE = re.compile(r"^\s*path\s*=\s*(.*\S)", re.MULTILINE)
_IN_ENVIRONMENT = re.compile(r"(.+)/(?:pyvenv\.cfg|conda-meta/history)")
_IN_PIP_TARGET = re.compile(r"(.+)/[^/]+\.dist-info/RECORD")

FolderTest = Callable[[str], bool]


@dataclass
class Listing:
    files: set[str] = field(default_factory=set)
    left_out: set[str] = field(default_factory=set)  # folders of others' code, not entered
    unreadable: dict[str, str] = field(default_factory=dict)  # folders, each with the cause
    git_failure: str | None = None  # why a work tree had to be walked


def _is_build_folder(folder: str) -> bool:
    parent, name = os.path.split(folder)
    is_named = name in ("build", "dist") and not holds(folder, "__init__.py")
    return is_named and holds(parent, "pyproject.toml", "setup.py")


def is_tool_folder(folder: str) -> bool:
    """Whether its name shows that a tool filled it, even if it was committed."""
    parent, name = os.path.split(folder)
    is_built_copy = name.partition(".")[0] in ("lib", "bdist", "temp") and _is_build_folder(parent)
    return is_built_copy or name in _TOOL_FOLDERS


def is_made_locally(folder: str) -> bool:
    """An environment, or the output of a build."""
    return holds(folder, "pyvenv.cfg", "conda-meta") or _is_build_folder(folder)


def _submodules(folder: str) -> set[str]:
    """Those that `.gitmodules` lists, for a copy of a repository that has lost its `.git`."""
    with suppress(OSError):
        listed = Path(folder, ".gitmodules").read_text("utf-8", errors="surrogateescape")
        return {os.path.normpath(os.path.join(folder, name)) for name in _SUBMODULE.findall(listed)}
    return set()


def _holds_code(folder: str) -> bool:
    return any(path.name.endswith(SUFFIXES) for path in Path(folder).glob("*"))


def _is_link_to_code(link: str, tree: str) -> bool:
    """Whether it leads to a folder of source outside the work tree."""
    real = os.path.realpath(link)
    return not is_within(real, tree) and _holds_code(real)


def _is_deleted(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:  # any other cause is reported when the file is read
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    return False


def _from_git(seen: git.GitFiles, top: str, tree: str, skip: FolderTest) -> Listing:
    def absolute(name: str) -> str:
        return os.path.normpath(os.path.join(top, name))

    def holders(pattern: re.Pattern[str], names: list[str]) -> set[str]:
        return {absolute(found[1]) for found in map(pattern.fullmatch, names) if found}

    committed_environments = holders(_IN_ENVIRONMENT, seen.tracked)
    pip_targets = holders(_IN_PIP_TARGET, seen.untracked)

    @cache
    def is_entered(folder: str, is_tracked: bool) -> bool:
        if folder == top:
            return True
        parent = os.path.dirname(folder)
        if not is_entered(parent, is_tracked) or is_tool_folder(folder) or skip(folder):
            return False
        # A project may keep its own code in `build` or `env`, and then it commits that code.
        if is_tracked:
            return folder not in committed_environments
        return not (is_made_locally(folder) or folder in pip_targets)

    listing = Listing()
    for names, is_tracked in (seen.tracked, True), (seen.untracked, False):
        paths = (absolute(name) for name in names if name.endswith(SUFFIXES))
        paths = (path for path in paths if is_entered(os.path.dirname(path), is_tracked))
        listing.files.update(path for path in paths if not _is_deleted(path))
    # A submodule without `.git` was never checked out.
    others = [folder for folder in map(absolute, seen.repositories) if holds(folder, ".git")]
    others += (link for link in map(absolute, seen.links) if _is_link_to_code(link, tree))
    others += (folder for folder in pip_targets if is_entered(os.path.dirname(folder), False))
    listing.left_out.update(folder for folder in others if is_entered(folder, True))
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

    submodules: set[str] = set()
    in_force = {top: inherited or Ignores()}
    for folder, folders, names in os.walk(top, onerror=note):
        ignores = in_force.pop(folder).entering(folder)
        submodules |= _submodules(folder) if ".gitmodules" in names else set()
        entered = []
        for child in (os.path.join(folder, name) for name in sorted(folders)):
            if (
                ignores.hide(child, is_folder=True)
                or is_tool_folder(child)
                or is_made_locally(child)
            ):
                continue
            # Links to folders, Windows's junctions too, are not followed, so loops cost nothing.
            if skip(child) or os.path.realpath(child) != child:
                continue
            if child in submodules:
                listing.left_out.add(child)
            elif inherited is None and is_marked(child):
                inner = list_folder(child, skip)
                listing.files |= inner.files
                listing.left_out |= inner.left_out
                listing.unreadable |= inner.unreadable
                listing.git_failure = listing.git_failure or inner.git_failure
            elif holds(child, ".git"):
                listing.left_out.add(child)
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
        has_code = any(name.endswith(SUFFIXES) for name in (*seen.tracked, *seen.untracked))
        is_empty = not (has_code or seen.repositories or top == tree)
        is_hidden = is_empty and (_holds_code(top) or git.is_ignored(tree, top))
    except git.GitUnavailable as failure:
        listing = _walk(top, skip, inherited_ignores(top))
        listing.git_failure = str(failure)
        return listing
    if is_hidden:
        return _walk(top, skip, Ignores() if is_marked(top) else None)
    return _from_git(seen, top, tree, skip)
