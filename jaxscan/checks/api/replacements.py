"""What to use instead of a stale name, from `tables/<package>.toml`.

Its sections are the kinds of replacement, and each line is one of

    old = "new"          old = ["new", "what else changes"]

`{a,b}` lists several old names, and `*` in the new name repeats the one that matched. An entry for
a module covers those of its members that the new module has. Under `none` the value is advice, and
`f(p)` stands for a parameter that has become required.
"""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from packaging.version import Version

from jaxscan.checks.api.table import Table, written_by_hand
from jaxscan.packages import JAX, Package, package_of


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
    # A method whose work a function does, which takes the object first.
    FUNCTION = "function"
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
def entries(package: Package) -> Mapping[str, Replacement]:
    found = {}
    for kind in Kind:
        for pattern, value in written_by_hand(package).get(kind.value, {}).items():
            new, note = (value, "") if isinstance(value, str) else value
            if kind is Kind.NONE:
                new, note = "", new
            for old, choice in _expand(pattern):
                found[old] = Replacement(kind, new.replace("*", choice), note)
    return found


def entry_for(name: str) -> Replacement | None:
    package = package_of(name)
    return entries(package).get(name) if package else None


def _expand(pattern: str) -> Iterator[tuple[str, str]]:
    before, choices, after = re.split("[{}]", pattern) if "{" in pattern else (pattern, "", "")
    return ((before + choice + after, choice) for choice in choices.split(","))


def replacement_for(name: str, table: Table, release: Version) -> Replacement | None:
    """The replacement for a whole name, followed further while it is itself gone from `release`."""
    step = entry_for(name) or _by_module(name, table, release) or _exported(name, table, release)
    if step is None or step.name in ("", name):
        return step
    stale = table.stale(step.name, release)
    if not (stale and stale.removed):
        return step
    onward = replacement_for(step.name, table, release)
    return onward and replace(onward, kind=max(step.kind, onward.kind, key=list(Kind).index))


def _by_module(name: str, table: Table, release: Version) -> Replacement | None:
    """What the entry for a stale module says about one of its members."""
    owners = (name.rsplit(".", steps)[0] for steps in range(1, name.count(".")))
    module = next(filter(entry_for, owners), "")
    entry = entry_for(module)
    if entry is None:
        return None
    if entry.kind not in MOVES:
        is_gone = table.module(module).changes and table.stale(module, release)
        return entry if is_gone else None
    new = entry.name + name.removeprefix(module)
    if not table.member(new).changes:
        return None
    return Replacement(Kind.SIMILAR if entry.kind is Kind.SIMILAR else Kind.SAME, new)


def _exported(name: str, table: Table, release: Version) -> Replacement | None:
    """The public namesake of a name that has gone from a library's `_src`."""
    package = table.package
    is_private = package != JAX and name.startswith(f"{package.name}._src.") and name.count(".") > 2
    public = f"{package.name}.{name.rpartition('.')[2].lstrip('_')}"
    is_there = is_private and table.member(public).at(release).works
    return Replacement(Kind.SIMILAR, public) if is_there and "(" not in name else None
