"""What to use instead of a stale name, from `replacements.toml`."""

from __future__ import annotations

import enum
import functools
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.version import Version

from jaxscan.checks.api.table import Table


class Kind(enum.Enum):
    """How closely a replacement stands in for the old name, closest first."""

    SAME = "same"
    # A module with fewer members, each of which is the same.
    SAME_MEMBERS = "same-members"
    # The same class, but with another constructor.
    SAME_TYPE = "same-type"
    # As good in an annotation, but it has more instances.
    WIDER_TYPE = "wider-type"
    # It can be put in the old name's place, but may behave differently.
    SIMILAR = "similar"
    # A function that became a method of `x.at[index]`.
    INDEXED = "indexed"
    # The code around the name has to change too.
    REWRITE = "rewrite"
    NONE = "none"


# The kinds under which a module takes its members along.
MOVES = (Kind.SAME, Kind.SAME_MEMBERS, Kind.SIMILAR)
# The kinds whose name can be put in the old one's place.
RENAMES = (*MOVES, Kind.SAME_TYPE, Kind.WIDER_TYPE)


@dataclass(frozen=True)
class Replacement:
    kind: Kind
    name: str
    note: str = ""


@functools.cache
def entries() -> Mapping[str, Replacement]:
    sections = tomllib.loads(Path(__file__).with_name("replacements.toml").read_text("utf-8"))
    found = {}
    for kind in Kind:
        for pattern, value in sections[kind.value].items():
            new, note = (value, "") if isinstance(value, str) else value
            if kind is Kind.NONE:
                new, note = "", new
            for old, choice in _expand(pattern):
                found[old] = Replacement(kind, new.replace("*", choice), note)
    return found


def _expand(pattern: str) -> Iterator[tuple[str, str]]:
    before, choices, after = re.split("[{}]", pattern) if "{" in pattern else (pattern, "", "")
    return ((before + choice + after, choice) for choice in choices.split(","))


def replacement_for(name: str, table: Table, release: Version) -> Replacement | None:
    """The replacement for a whole name, followed further while it is itself gone from `release`."""
    step = entries().get(name) or _by_module(name, table, release)
    if step is None or step.name in ("", name):
        return step
    stale = table.stale(step.name, release)
    if not (stale and stale.removed):
        return step
    onward = replacement_for(step.name, table, release)
    return onward and replace(onward, kind=max(step.kind, onward.kind, key=list(Kind).index))


def _by_module(name: str, table: Table, release: Version) -> Replacement | None:
    """What the entry for a stale module says about one of its members."""
    module, _, member = name.rpartition(".")
    entry = entries().get(module)
    if entry is None:
        return None
    if entry.kind not in MOVES:
        return entry if table.module(module).changes and table.stale(module, release) else None
    new = f"{entry.name}.{member}"
    if not table.member(new).changes:
        return None
    return Replacement(Kind.SIMILAR if entry.kind is Kind.SIMILAR else Kind.SAME, new)
