"""What an environment's metadata says about a package that is installed in it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from packaging.utils import canonicalize_name

from jaxscan.metadata.files import UNREADABLE, read_text, select
from jaxscan.metadata.records import Environment

_HEADER = re.compile(r"^(Version|Requires-Dist): *([\w.+!-]+)", re.MULTILINE)


class Distribution(NamedTuple):
    name: str  # normalised, like those that it `requires`
    version: str
    requires: frozenset[str]  # with those of its extras


def distribution_name(folder: str) -> str:
    """From the name of its metadata folder, such as `ott_jax-0.6.0.dist-info`."""
    return canonicalize_name(re.split(r"-|\.(?=\w+-info$)", folder)[0])


def distribution_of(environment: Environment, package: str) -> Distribution | None:
    """The one that brought a top-level package, which need not have the same name."""
    folders = [Path(environment.packages, name) for name in environment.distributions]
    named = (one for one in folders if distribution_name(one.name) == canonicalize_name(package))
    folder = next(named, None) or next((one for one in folders if _lists(one, package)), None)
    if folder is None:
        return None
    headers = _HEADER.findall(_text(folder / "METADATA").partition("\n\n")[0])
    requires = (canonicalize_name(value) for key, value in headers if key != "Version")
    version = dict(headers).get("Version", "")
    return Distribution(distribution_name(folder.name), version, frozenset(requires))


def _lists(folder: Path, package: str) -> bool:
    record = "\n" + _text(folder / "RECORD")
    is_recorded = f"\n{package}/" in record or f"\n{package}.py," in record
    return is_recorded or package in _text(folder / "top_level.txt").split()


def editable_folders(environment: Environment) -> Iterator[str]:
    """The folders outside the environment from which it imports, as after `pip install -e`."""
    packages = Path(environment.packages)
    for path in sorted(packages.glob("*.pth")):
        # Python runs the lines that start with `import`. They name no folder.
        yield from filter(os.path.isdir, _entries(packages, _text(path).splitlines()))
    # Some build backends hide the folder in such code, and then only the origin shows it.
    for name in environment.distributions:
        with suppress(ValueError):
            origin = json.loads(_text(packages / name / "direct_url.json"))
            if select(origin, "dir_info.editable") == [True]:
                from urllib.request import url2pathname  # slow to import

                folder = url2pathname(urlsplit(str(origin.get("url"))).path)
                yield from filter(os.path.isdir, _entries(Path(folder), ["src", "."]))


def _entries(folder: Path, lines: list[str]) -> Iterator[str]:
    names = (line.strip() for line in lines if "\0" not in line)
    return (os.path.realpath(folder / name) for name in names if name)


def _text(path: Path) -> str:
    """Empty for a damaged file, since a run may know less about a dependency but must go on."""
    with suppress(*UNREADABLE):
        return read_text(path)
    return ""
