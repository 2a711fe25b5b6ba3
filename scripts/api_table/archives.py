"""Fetch a package's released archives and read their Python files, without running any of them."""

import email
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from packaging.requirements import Requirement
from packaging.version import Version
from pypi_simple import DistributionPackage, PyPISimple

from jaxscan.metadata.records import Role
from jaxscan.metadata.versions import Range
from jaxscan.packages import JAX, Package

_OLDEST_JAX = Version("0.1")


@dataclass(frozen=True)
class Archive:
    version: Version
    path: Path
    yanked: bool


def download(package: Package, index_url: str, cache: Path) -> list[Archive]:
    """One archive for each final release, oldest first.

    `pip download` will not do: it runs the `setup.py` of a source archive.
    """
    with PyPISimple(index_url) as index:
        chosen: dict[Version, DistributionPackage] = {}
        for file in index.get_project_page(package.distribution).packages:
            version = Version(file.version or "0")
            wanted = not version.is_prerelease and (package != JAX or version >= _OLDEST_JAX)
            if wanted and (version not in chosen or file.package_type == "wheel"):
                chosen[version] = file
        for file in chosen.values():
            if not (cache / file.filename).exists():
                partial = cache / "partial"
                index.download_package(file, partial)
                partial.rename(cache / file.filename)
    return [
        Archive(version, cache / chosen[version].filename, chosen[version].is_yanked)
        for version in sorted(chosen)
    ]


def jax_floor(wheel: Path) -> Version:
    """The oldest JAX that a library's release allows."""
    with zipfile.ZipFile(wheel) as opened:
        name = next(name for name in opened.namelist() if name.endswith(".dist-info/METADATA"))
        lines = email.message_from_bytes(opened.read(name)).get_all("Requires-Dist", [])
    ranges = (
        Range(required.specifier, name, Role.PUBLISHED)
        for required in map(Requirement, lines)
        if required.name == JAX.distribution
    )
    return min(filter(None, (found.floor for found in ranges)), default=Version("0"))


def sources(package: Package, archive: Path) -> dict[PurePosixPath, str]:
    """The Python files of the package, by their path from its folder on."""
    files: dict[PurePosixPath, str] = {}
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            for name in wheel.namelist():
                if _is_module(package, path := PurePosixPath(name)):
                    files[path] = wheel.read(name).decode()
        return files
    with tarfile.open(archive) as sdist:
        for member in sdist:
            path = PurePosixPath(*PurePosixPath(member.name).parts[1:])
            if _is_module(package, path) and (stream := sdist.extractfile(member)):
                files[path] = stream.read().decode()
    return files


def _is_module(package: Package, path: PurePosixPath) -> bool:
    is_test = {"tests", "examples"}.intersection(path.parts) or path.stem.endswith("_test")
    return path.parts[:1] == (package.name,) and path.suffix == ".py" and not is_test
