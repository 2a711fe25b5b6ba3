"""Finds a project's packaging files, in whichever folders they lie, and has each one read."""

import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from jaxscan.metadata import conda, environments, pip, pyproject, setuptools
from jaxscan.metadata.files import UNREADABLE, cause, read_text
from jaxscan.metadata.import_order import ImportOrder, read_import_order
from jaxscan.metadata.locks import LOCK_NAME
from jaxscan.metadata.pythons import mentioned_pythons
from jaxscan.metadata.records import Declarations, Environment, Lock, Requirements, Role
from jaxscan.packages import PACKAGES
from jaxscan.source.folders import (
    INSTALL_FOLDERS,
    ancestors,
    is_marked,
    is_personal,
    is_within,
    work_tree,
)
from jaxscan.source.layout import Root

Reader = Callable[[Path], Iterable[Requirements]]


def _from_any_yaml(path: Path) -> Iterable[Requirements]:
    """Conda's files have any name, and so have those that launch a job, as SkyPilot's and Cog's."""
    text = read_text(path)
    is_named_for_conda = re.search("env|conda", path.name, re.IGNORECASE)
    names_package = any(name in text for name in PACKAGES)
    if re.search("^dependencies:", text, re.MULTILINE) and (is_named_for_conda or names_package):
        return conda.from_environment_file(path)
    return pip.from_job(path) if names_package else ()


_REQUIREMENTS = "require|reqs|deps|dependencies|constraints|freeze"
# The first pattern that matches a file's name, with that of its folder before it, picks the reader.
_READERS: list[tuple[re.Pattern[str], Reader]] = [
    (re.compile(rf"(?:.*/)?(?:{pattern})", re.IGNORECASE), reader)
    for pattern, reader in {
        r"pyproject\.toml": pyproject.from_pyproject,
        r"pixi\.toml": pyproject.from_pixi_file,
        r"Pipfile": pyproject.from_pipfile,
        r"setup\.py": setuptools.from_setup_script,
        r"setup\.cfg": setuptools.from_setup_settings,
        r"tox\.ini": setuptools.from_tox_settings,
        rf"[^/]*(?:{_REQUIREMENTS}).*\.(?:txt|in|pip|lock)": pip.from_requirements_file,
        r"workflows/.*\.ya?ml|\.gitlab-ci\.yml|\.circleci/.*\.yml": pip.from_job,
        r"[^/]*\.ya?ml": _from_any_yaml,
        r"[^/]*(?:Docker|Container)file[^/]*|Singularity[^/]*|[^/]*\.def": pip.from_dockerfile,
        r"[^/]*\.(?:sh|sbatch|slurm)|Makefile|justfile|noxfile\.py": pip.from_job,
        r"\.python-version|\.tool-versions|runtime\.txt": lambda path: (),  # name Python alone
    }.items()
]  # fmt: skip
# Subfolders whose files speak for the folder above. Others may be huge, and are not listed.
_HELPER_FOLDER = re.compile(
    r"[._]?(?:(?:pip[-_])?require\w*|reqs|deps|dependencies|constraints|docker\w*|\w*containers?"
    r"|envs?|environments?|conda[\w-]*|binder|ci|circleci|github|workflows|deploy\w*|install\w*"
    r"|setup|scripts?|tools|build[-_]tools|slurm\w*|sbatch|jobs?|cluster|hpc|infra|launch\w*|sky\w*)",
    re.IGNORECASE,
)
_HELPER_DEPTH = 2
# With no marker, a script or package may lie this far below its requirements, as in `src/`.
_UNMARKED_DEPTH = 2
_COMMAND_FILES = (
    "pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "setup.cfg", "tox.ini",
    "Makefile", "justfile", "noxfile.py", "conftest.py", ".gitlab-ci.yml",
    ".github/workflows/*.y*ml", ".circleci/*.yml", "test*/pytest.ini", "*.sh", "*/*.sh",
)  # fmt: skip
_JAXTYPING_OPTION = re.compile(r"--jaxtyping-packages[=\s\"',]+([\w.]+(?:, ?[\w.]+)*)")
_COMMENT_LINE = re.compile(r"^[ \t]*[#;].*", re.MULTILINE)


class Metadata(NamedTuple):
    declarations: Mapping[str, Declarations]  # by folder
    import_orders: Mapping[str, ImportOrder]  # by folder
    active: tuple[Environment, ...]
    running: tuple[Environment, ...]
    jaxtyping_hooks: tuple[str, ...]  # values of pytest's --jaxtyping-packages

    def above(self, path: str) -> list[Declarations]:
        """Those that speak for a file, nearest first."""
        return list(filter(None, map(self.declarations.get, ancestors(path))))

    def import_order(self, path: str) -> ImportOrder:
        return next(filter(None, map(self.import_orders.get, ancestors(path))), ImportOrder())


def may_declare(path: str) -> bool:
    """Whether it is named like a file that requirements are read from."""
    name = "/".join(Path(path).parts[-2:])
    is_lock = LOCK_NAME.fullmatch(os.path.basename(path)) is not None
    return is_lock or any(pattern.fullmatch(name) for pattern, _ in _READERS)


def _entries(folder: Path) -> tuple[list[str], list[str]]:
    """The names of its subfolders, and of its files."""
    _, folders, files = next(os.walk(folder), ("", [], []))
    return sorted(folders), sorted(files)


def _packaging_files(
    folder: Path, folders: list[str], files: list[str], depth: int
) -> Iterator[Path]:
    is_package = "__init__.py" in files  # whose `setup.py` is an ordinary module
    is_helper = depth < _HELPER_DEPTH
    if not (is_helper and is_marked(str(folder))):  # else it is a project of its own
        yield from (folder / name for name in files if not (is_package and name == "setup.py"))
        for name in folders if depth else ():
            if is_helper or _HELPER_FOLDER.fullmatch(name):  # as in `docker/cuda11`
                yield from _packaging_files(folder / name, *_entries(folder / name), depth - 1)


def _declarations(folder: Path, folders: list[str], files: list[str]) -> Declarations:
    requirements: list[Requirements] = []
    locks, unreadable = [], []
    for path in _packaging_files(folder, folders, files, _HELPER_DEPTH):
        if path.suffix == ".py" and path.name not in ("setup.py", "noxfile.py"):
            continue
        name = path.name if path.parent == folder else f"{path.parent.name}/{path.name}"
        # One in a subfolder of any name, such as `scripts/legacy`, must not lead the project.
        is_aside = path.parent != folder and not _HELPER_FOLDER.fullmatch(path.parent.name)
        try:
            if LOCK_NAME.fullmatch(path.name):
                locks.append(Lock(str(path), zlib.crc32(read_text(path).encode())))
            elif reader := next(
                (use for pattern, use in _READERS if pattern.fullmatch(name)), None
            ):
                requirements += (
                    listed._replace(role=Role.TESTED) if is_aside else listed
                    for listed in reader(path)
                    if listed.lines
                )
                requirements += mentioned_pythons(path)
        except UNREADABLE as error:
            unreadable.append((str(path), cause(error)))
    own = tuple(environments.own_environments(folder, folders))
    return Declarations(tuple(requirements), tuple(locks), own, tuple(unreadable))


def _outer_folders(root: Root) -> list[str]:
    """Those above the root that may declare for it, as a workspace does for its members."""
    scratch = os.path.realpath(tempfile.gettempdir())  # which holds everybody's files
    outer = [
        folder
        for folder in list(ancestors(root.folder))[1:]
        if not (is_personal(folder) or folder == scratch or os.path.dirname(folder) == folder)
    ]
    if any(os.path.basename(folder) in INSTALL_FOLDERS for folder in (root.folder, *outer)):
        return []
    if tree := work_tree(root.folder):
        return [folder for folder in outer if is_within(folder, tree)]
    marked = [depth for depth, folder in enumerate(outer, 1) if is_marked(folder)]
    return outer[: max(marked, default=0 if root.kind == "marked" else _UNMARKED_DEPTH)]


def _jaxtyping_hooks(folder: Path) -> Iterator[str]:
    for path in (path for name in _COMMAND_FILES for path in sorted(folder.glob(name))):
        with suppress(*UNREADABLE):
            yield from _JAXTYPING_OPTION.findall(_COMMENT_LINE.sub("", read_text(path)))


def _of_installed_package(package: Path) -> Declarations | None:
    with suppress(*UNREADABLE):
        if listed := tuple(setuptools.from_installation(package)):
            beside = environments.installed_in(package.parent, "the package's environment")
            return Declarations(listed, environments=(beside,))
    return None


def read_metadata(root: Root, files: Iterable[str]) -> Metadata:
    installed = _of_installed_package(Path(root.folder)) if root.kind == "package" else None
    holders = {above for folder in set(map(os.path.dirname, files)) for above in ancestors(folder)}
    folders = {folder for folder in holders if is_within(folder, root.folder)}
    declarations, orders = {root.folder: installed} if installed else {}, {}
    outer = _outer_folders(root)
    for folder in () if installed else sorted({*folders, *outer}):
        subfolders, names = _entries(Path(folder))
        found = _declarations(Path(folder), subfolders, names)
        # A folder that merely holds projects may hold the environments of any of them.
        if folder in outer and not (found.requirements or found.locks or is_marked(folder)):
            found = found._replace(environments=())
        if any(found):
            declarations[folder] = found
        if order := read_import_order(Path(folder), names):
            orders[folder] = order
    home = os.path.dirname(root.folder) if root.kind == "package" else root.folder
    return Metadata(
        declarations,
        orders,
        tuple(environments.active_environments()),
        tuple(environments.running_environments()),
        tuple(hook for folder in sorted({home, *outer}) for hook in _jaxtyping_hooks(Path(folder))),
    )
