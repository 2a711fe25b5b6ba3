"""The tables of a package's names: what each one was in every release.

The generated `tables/<package>.json` maps a module to groups of members that share a history. A
history is written as the releases at which the state changes: `"+0.1 ~0.4.26 -0.6.0"`. The member
`.` is the module itself, `f(k=)` is a keyword of `f`, and `config.x` is a member of the object
`config`. `tables/<package>.toml` adds the histories and signatures that a release's text does not
show. There `f(k=True)` is one value of a keyword.
"""

from __future__ import annotations

import enum
import functools
import json
import tomllib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import Version

from jaxscan.checks.api.signatures import UNREADABLE, Signature, endangered_counts, read_history
from jaxscan.packages import Package

FOLDER = Path(__file__).with_name("tables")
ITSELF = "."
CONFIGURATIONS = ("jax.config", "flax.config")
# The objects whose members the table describes. Others get theirs from base classes and jaxlib.
OBJECTS = ("jax.ad", *CONFIGURATIONS)


class State(enum.Enum):
    PRESENT = "+"
    DEPRECATED = "~"
    ABSENT = "-"
    # The release's text does not tell, as behind a star import from jaxlib or `**kwargs`.
    UNKNOWN = "?"
    # A parameter that is still there, but cannot be passed by keyword.
    POSITIONAL = "/"

    @property
    def works(self) -> bool:
        return self in (State.PRESENT, State.DEPRECATED)


@dataclass(frozen=True)
class Change:
    release: Version
    state: State


@dataclass(frozen=True)
class History:
    """A name's changes of state, oldest first. Before the first of them it is absent."""

    changes: tuple[Change, ...] = ()

    def _until(self, release: Version) -> tuple[Change, ...]:
        return self.changes[: bisect_right(self.changes, release, key=lambda c: c.release)]

    def at(self, release: Version) -> State:
        past = self._until(release)
        return past[-1].state if past else State.ABSENT

    def trouble(self, release: Version) -> Change | None:
        """The removal or deprecation in force at `release`. A name still to come has neither."""
        past = self._until(release)
        worked = [index for index, change in enumerate(past) if change.state.works]
        if not worked or past[-1].state in (State.PRESENT, State.UNKNOWN):
            return None
        if past[-1].state is State.DEPRECATED:
            return past[-1]
        gone = next(c for c in past[worked[-1] + 1 :] if c.state is not State.UNKNOWN)
        return Change(gone.release, past[-1].state)

    @property
    def first_release(self) -> Version:
        return next(change.release for change in self.changes if change.state.works)

    def next_loss(self, release: Version) -> Version | None:
        """The first later release in which the name is gone."""
        lost = (State.ABSENT, State.POSITIONAL)
        later = self.changes[len(self._until(release)) :]
        return next((change.release for change in later if change.state in lost), None)


@dataclass(frozen=True)
class Stale:
    """The leading part of a dotted name that a release has removed or deprecated."""

    name: str
    change: Change
    history: History

    @property
    def removed(self) -> bool:
        return self.change.state is not State.DEPRECATED


class Table:
    def __init__(
        self, package: Package, data: Mapping[str, Any], stated: Mapping[str, Any]
    ) -> None:
        """`data` is generated, and `stated` is written by hand."""
        self.package = package
        self.releases = tuple(map(Version, data["releases"].split()))
        self.yanked = frozenset(map(Version, data["yanked"].split()))
        self._jax_floors: dict[str, str] = data["jax"]
        self._groups: dict[str, dict[str, str]] = data["modules"]
        self._signatures: dict[str, dict[str, str]] = data["signatures"]
        self._signatures |= stated.get("signatures", {})
        self.stated: Mapping[str, Mapping[str, str]] = stated.get("histories", {})
        self._members: dict[str, dict[str, History]] = {}
        self._keywords: dict[str, dict[str, dict[str, History]]] = {}
        self.stale = functools.cache(self._find_stale)
        self.stale_keywords = functools.cache(self._find_stale_keywords)
        self.stale_members = functools.cache(self._find_stale_members)
        self.stale_options = functools.cache(self._find_stale_options)
        self.signatures = functools.cache(self._find_signatures)
        self.endangered_counts = functools.cache(self._find_endangered_counts)

    @property
    def modules(self) -> list[str]:
        return list(self._groups)

    @property
    def signed(self) -> list[str]:
        """The names whose signatures it has: those of renames, and those that lost some calls."""
        return list(self._signatures)

    @functools.cached_property
    def signed_methods(self) -> list[str]:
        return [name for name in self._signatures if name.rpartition(".")[0] not in self._groups]

    @functools.cached_property
    def signed_methods_by_class(self) -> dict[str, list[str]]:
        """By the last word of its name."""
        found = defaultdict(list)
        for name in self.signed_methods:
            found[name.split(".")[-2]].append(name)
        return found

    def runs_on(self, release: Version, jax: Version) -> bool:
        """Whether the release's own requirement allows that JAX."""
        floors = [floor for since, floor in self._jax_floors.items() if Version(since) <= release]
        return not floors or Version(floors[-1]) <= jax

    def members(self, owner: str) -> dict[str, History]:
        if owner not in self._members:
            groups = self._groups.get(owner, {}).items()
            texts = {name: history for history, names in groups for name in names.split()}
            texts |= self.stated.get(owner, {})
            self._members[owner] = {name: _history(history) for name, history in texts.items()}
        return self._members[owner]

    def module(self, name: str) -> History:
        """The history of `import name`."""
        return self.members(name).get(ITSELF, _NEVER)

    def member(self, name: str) -> History:
        """The history of what a module binds: `jax.jit`, `jax.jit(device=)`, `jax.config.read`."""
        owner, _, member = name.rpartition(".")
        if member in self.members(owner):
            return self.members(owner)[member]
        module, _, instance = owner.rpartition(".")
        return self.members(module).get(f"{instance}.{member}", _NEVER)

    def works(self, name: str, release: Version) -> bool:
        """Whether the table shows that a public name, module or keyword can be used."""
        return self.member(name).at(release).works or self.module(name).at(release).works

    def _find_stale(self, name: str, release: Version, imported: int = 1) -> Stale | None:
        """The leading part of a dotted name that was removed first, else deprecated first.

        An import statement needs the first `imported` parts to be modules. Any later part may be
        an attribute instead, which is why `jax.config.update` outlived `import jax.config`.
        """
        found = reversed(list(self._stale_parts(name.split("."), release, imported)))
        return min(found, key=lambda part: (not part.removed, part.change.release), default=None)

    def _stale_parts(self, parts: list[str], release: Version, imported: int) -> Iterator[Stale]:
        for length in range(2, len(parts) + 1):
            owner, name = ".".join(parts[: length - 1]), ".".join(parts[:length])
            in_object = length > imported + 1 and self._is_object(owner, release)
            if length <= imported:
                meanings = [self.module(name)]
            elif in_object:
                meanings = [self._object_member(owner, parts[length - 1])]
            else:
                meanings = [self.module(name), self.member(name)]
            if stale := _stale(name, meanings, release):
                yield stale
            if in_object:
                return

    def _object_member(self, owner: str, member: str) -> History:
        """What only a module of the object's name had, as `jax.config.config`, counts too."""
        if owner not in OBJECTS:
            return _NEVER
        module, _, instance = owner.rpartition(".")
        return self.members(module).get(f"{instance}.{member}") or self.member(f"{owner}.{member}")

    def _is_object(self, name: str, release: Version) -> bool:
        """Whether the name is bound, but not to a module of that name that the table describes."""
        bound = self.member(name).at(release) is not State.ABSENT
        # The object `jax.config` hid the module of its name.
        return bound and (name in OBJECTS or self.module(name).at(release) is State.ABSENT)

    def _find_stale_keywords(self, function: str, release: Version) -> dict[str, Stale]:
        """By what the brackets hold: `k=` or `k=True`."""
        module, _, name = function.rpartition(".")
        if module not in self._keywords:
            self._keywords[module] = defaultdict(dict)
            for member, history in self.members(module).items():
                if "=" in member:
                    owner, _, keyword = member.removesuffix(")").partition("(")
                    self._keywords[module][owner][keyword] = history
        return {
            keyword: stale
            for keyword, history in self._keywords[module][name].items()
            if (stale := _stale(f"{function}({keyword})", [history], release))
        }

    def _find_stale_members(self, cls: str, release: Version) -> dict[str, Stale]:
        return {
            member: stale
            for member, history in self.members(cls).items()
            if (stale := _stale(f"{cls}.{member}", [history], release))
        }

    def _find_stale_options(self, configuration: str, release: Version) -> dict[str, Stale]:
        module, _, instance = configuration.rpartition(".")
        return {
            member.partition(".")[2]: stale
            for member, stale in self.stale_members(module, release).items()
            if member.startswith(f"{instance}.{self.package.name}_")
        }

    def _find_signatures(self, name: str, release: Version) -> tuple[Signature, ...]:
        """Those up to `release`, oldest first."""
        history = read_history(self._signatures.get(name, {}))
        return tuple(each for each in history if each.since <= release)

    def signature(self, name: str, release: Version) -> Signature:
        past = self.signatures(name, release)
        return past[-1] if past else Signature(release, UNREADABLE, is_exact=False)

    def _find_endangered_counts(self, name: str, release: Version) -> frozenset[int]:
        """The numbers of positional arguments with which a call may have stopped working."""
        past = self.signatures(name, release)
        return frozenset(count for old in past[:-1] for count in endangered_counts(old, past[-1]))


def _stale(name: str, meanings: Sequence[History], release: Version) -> Stale | None:
    """A name that has been both a module and an attribute is only as stale as its best meaning."""
    if any(meaning.at(release) in (State.PRESENT, State.UNKNOWN) for meaning in meanings):
        return None
    found = [
        Stale(name, change, meaning) for meaning in meanings if (change := meaning.trouble(release))
    ]
    return max(found, key=lambda stale: (not stale.removed, stale.change.release), default=None)


_NEVER = History()


@functools.cache
def _history(text: str) -> History:
    return History(tuple(Change(Version(word[1:]), State(word[0])) for word in text.split()))


@functools.cache
def written_by_hand(package: Package) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"{package.name}.toml").read_text(encoding="utf-8"))


@functools.cache
def load(package: Package) -> Table:
    data = json.loads((FOLDER / f"{package.name}.json").read_text(encoding="utf-8"))
    return Table(package, data, written_by_hand(package))
