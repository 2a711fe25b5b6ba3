"""Python environments, read from the metadata on disk and never started."""

import os
import re
import site
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from jaxscan.metadata.distributions import distribution_name
from jaxscan.metadata.files import UNREADABLE, read_text
from jaxscan.metadata.records import Environment
from jaxscan.source.folders import holds

_PACKAGE_FOLDERS = ("lib/python*/site-packages", "Lib/site-packages")
_SEES_OTHERS = re.compile(r"include-system-site-packages *= *true", re.IGNORECASE)
_PYTHON = re.compile(r"^(?:version(?:_info)? *= *|python)(\d+\.\d+)", re.MULTILINE)


def installed_in(packages: Path, name: str) -> Environment:
    distributions = sorted(path.name for path in packages.glob("*.*-info"))
    records = [*packages.glob("*.pth"), *(packages / one / "METADATA" for one in distributions)]
    stamp = sum(map(_time_of_change, records))
    return Environment(name, str(packages), tuple(distributions), stamp=stamp)


def _time_of_change(path: Path) -> int:
    with suppress(OSError):
        return path.stat().st_mtime_ns
    return 0


def _at(prefix: Path, name: str) -> Iterator[Environment]:
    with suppress(*UNREADABLE):
        settings = read_text(prefix / "pyvenv.cfg")  # a conda environment has none
        for pattern in _PACKAGE_FOLDERS:
            # conda links `python3.1` to `python3.11`.
            for packages in sorted({path.resolve() for path in prefix.glob(pattern)}):
                python = _PYTHON.search(f"{packages.parent.name}\n{settings}")
                yield installed_in(packages, name)._replace(
                    is_isolated=not _SEES_OTHERS.search(settings),
                    python=python[1] if python else "",
                )


def own_environments(folder: Path, children: list[str]) -> Iterator[Environment]:
    """Those among the subfolders `children`, with `.venv` first."""
    names = sorted(children, key=lambda name: (name != ".venv", name))
    prefixes = [folder / name for name in names]
    prefixes += sorted(folder.glob(".pixi/envs/*")) if ".pixi" in children else ()
    for prefix in prefixes:
        if holds(str(prefix), "pyvenv.cfg", "conda-meta"):
            yield from _at(prefix, f"`{prefix.relative_to(folder).as_posix()}`")


def active_prefixes() -> list[Path]:
    active = [os.environ.get("VIRTUAL_ENV")]
    # Conda's base environment is active in every shell, and says nothing about the project.
    if os.environ.get("CONDA_DEFAULT_ENV") != "base":
        active.append(os.environ.get("CONDA_PREFIX"))
    return [Path(prefix) for prefix in active if prefix]


def active_environments() -> Iterator[Environment]:
    for prefix in active_prefixes():
        yield from _at(prefix, "the active environment")


def running_environments() -> Iterator[Environment]:
    """jaxscan's own, which may well be a tool's or a hook's and not the project's."""
    for packages in (*site.getsitepackages(), site.getusersitepackages()):
        yield installed_in(Path(packages), "jaxscan's own environment")


def installed_version(environment: Environment, package: str) -> str | None:
    """`package` is a normalised name, as in `typing-extensions`."""
    for name in environment.distributions:
        if distribution_name(name) == package:
            from importlib.metadata import Distribution  # slow to import

            return Distribution.at(Path(environment.packages, name)).version or None
    return None
