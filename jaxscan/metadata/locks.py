"""The releases that a lock file names."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxscan.metadata.files import read_text, read_toml, read_yaml, select, strings

LOCK_NAME = re.compile(
    r"(?:uv|poetry|pdm|pixi|Pipfile)\.lock|pylock\.(?:.+\.)?toml|(?:.+[.-])?conda-lock\.ya?ml"
    r"|conda-.+\.lock"
)
_ARCHIVE = re.compile(r"/([A-Za-z][\w.-]*?)-(\d[\w.+!]*)-[^/]*$")


def _from_entries(entries: list[Any]) -> Iterator[str]:
    for entry in entries:
        if isinstance(entry, dict) and "name" in entry and "version" in entry:
            yield f"{entry['name']}=={entry['version']}"
        else:  # conda's packages are given by their address alone
            addresses = strings([entry, *select(entry, "conda")])
            yield from (
                f"{found[1]}=={found[2]}" for found in map(_ARCHIVE.search, addresses) if found
            )


def locked_lines(path: Path) -> list[str]:
    """As requirements. A lock for several Pythons or systems may name a package more than once."""
    if path.name == "Pipfile.lock":
        categories = select(json.loads(read_text(path)), "*")
        tables = (table for table in categories if isinstance(table, dict))
        return [
            f"{name}{version}"
            for table in tables
            for name, entry in table.items()
            for version in select(entry, "version")
        ]
    if path.name.startswith("conda-") and path.suffix == ".lock":
        return list(_from_entries(read_text(path).split()))
    is_yaml = path.name == "pixi.lock" or path.suffix in (".yml", ".yaml")
    document = read_yaml(path) if is_yaml else read_toml(path)
    return list(_from_entries(select(document, "package.*") + select(document, "packages.*")))
