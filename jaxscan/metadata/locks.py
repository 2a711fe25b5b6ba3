"""The releases that a lock file names."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxscan.metadata.files import read_text, read_toml, read_yaml, select, strings

LOCK_NAME = re.compile(
    r"(?:uv|poetry|pdm|pixi|Pipfile)\.lock|pylock\.(?:.+\.)?toml|(?:.+[.-])?conda-lock\.ya?ml"
    r"|conda-.+\.lock"
)
_ARCHIVE = re.compile(r"/([A-Za-z][\w.-]*?)-(\d[\w.+!]*)-[^/]*$")


def _left_out_by_uv(entries: list[Any]) -> set[str]:
    """uv lists no groups, so these are the names that the project's own packages do not lead to."""
    pending = [
        entry
        for entry in entries
        if select(entry, "source.editable") or select(entry, "source.virtual")
    ]
    unreached = defaultdict(list)
    for entry in entries if pending else ():
        for name in strings(select(entry, "name")):
            unreached[name].append(entry)
    for entry in pending:
        needs = [need for need in select(entry, "dependencies.*") if not select(need, "marker")]
        for name in strings(select(needs, "*.name")):
            pending += unreached.pop(name, ())
    return set(unreached)


def _is_optional(entry: dict[str, Any]) -> bool:
    groups = strings(entry.get("groups") or entry.get("category"))
    is_limited = entry.get("optional") in (True, "true") or "marker" in entry or "markers" in entry
    return is_limited or (bool(groups) and {"main", "default"}.isdisjoint(groups))


def _line(name: str, version: str, is_optional: bool) -> str:
    return f"{name}=={version}" + "; extra == 'optional'" * is_optional


def _from_entries(entries: list[Any]) -> Iterator[str]:
    left_out = _left_out_by_uv(entries)
    for entry in entries:
        if isinstance(entry, dict) and "name" in entry and "version" in entry:
            name = str(entry["name"])
            yield _line(name, entry["version"], name in left_out or _is_optional(entry))
        else:  # conda's packages are given by their address alone
            addresses = strings([entry, *select(entry, "conda")])
            yield from (
                f"{found[1]}=={found[2]}" for found in map(_ARCHIVE.search, addresses) if found
            )


def locked_lines(path: Path) -> list[str]:
    """As requirements, under a marker for what only a group, an extra or some systems get.

    A lock for several Pythons or systems may name a package more than once.
    """
    if path.name == "Pipfile.lock":
        document = json.loads(read_text(path))
        return [
            _line(name, version.lstrip("="), [table] != select(document, "default"))
            for table in select(document, "*")
            if isinstance(table, dict)
            for name, entry in table.items()
            for version in strings(select(entry, "version"))
        ]
    if path.name.startswith("conda-") and path.suffix == ".lock":
        return list(_from_entries(read_text(path).split()))
    is_yaml = path.name == "pixi.lock" or path.suffix in (".yml", ".yaml")
    document = read_yaml(path) if is_yaml else read_toml(path)
    return list(_from_entries(select(document, "package.*") + select(document, "packages.*")))
