"""Fetch JAX's released archives and read their Python files, without running any of them."""

import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from packaging.version import Version
from pypi_simple import DistributionPackage, PyPISimple

OLDEST = Version("0.1")


@dataclass(frozen=True)
class Archive:
    version: Version
    path: Path
    yanked: bool


def download(index_url: str, cache: Path) -> list[Archive]:
    """One archive for each final release, oldest first.

    `pip download` will not do: it runs the `setup.py` of a source archive.
    """
    with PyPISimple(index_url) as index:
        chosen: dict[Version, DistributionPackage] = {}
        for package in index.get_project_page("jax").packages:
            version = Version(package.version or "0")
            wanted = version >= OLDEST and not version.is_prerelease
            if wanted and (version not in chosen or package.package_type == "wheel"):
                chosen[version] = package
        for package in chosen.values():
            if not (cache / package.filename).exists():
                partial = cache / "partial"
                index.download_package(package, partial)
                partial.rename(cache / package.filename)
    return [
        Archive(version, cache / chosen[version].filename, chosen[version].is_yanked)
        for version in sorted(chosen)
    ]


def sources(archive: Path) -> dict[PurePosixPath, str]:
    """The Python files of the `jax` package, by their path from `jax/` on."""
    files: dict[PurePosixPath, str] = {}
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            for name in wheel.namelist():
                if _is_module(path := PurePosixPath(name)):
                    files[path] = wheel.read(name).decode()
        return files
    with tarfile.open(archive) as sdist:
        for member in sdist:
            path = PurePosixPath(*PurePosixPath(member.name).parts[1:])
            if _is_module(path) and (stream := sdist.extractfile(member)):
                files[path] = stream.read().decode()
    return files


def _is_module(path: PurePosixPath) -> bool:
    is_library = not {"tests", "examples"}.intersection(path.parts)
    return path.parts[:1] == ("jax",) and path.suffix == ".py" and is_library
