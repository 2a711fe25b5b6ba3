"""Results, kept with what they read so that they outlive unrelated edits."""

import functools
import random
from array import array
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from jaxscan.engine import cache, installed
from jaxscan.engine.snapshot import Snapshot
from jaxscan.semantic.facts import Facts
from jaxscan.semantic.project import Question
from jaxscan.semantic.reads import Group, Read, Reads, StoredReads, numbers_in
from jaxscan.source import terms

# What each number stands for. A group comes after its members.
Numbered = dict[int, Read | StoredReads]


class Result(NamedTuple):
    """A rule's encoded report on a file, empty if nothing is in it, or an answer of `cached`."""

    value: Any
    reads: StoredReads


class Packer:
    """Turns reads into numbers. What a number means is handed over once, with its first result."""

    def __init__(self) -> None:
        self._numbers: dict[Read | Group | int, int] = {}
        self._new: Numbered = {}

    def pack(self, reads: Reads) -> StoredReads:
        known = self._numbers.get
        return array("q", [known(read) or self._number(read) for read in reads]).tobytes()

    def _number(self, read: Read | Group | int) -> int:
        if isinstance(read, int):
            return read
        number = self._numbers[read] = random.getrandbits(63)  # unique across workers and runs
        self._new[number] = self.pack(read.members) if isinstance(read, Group) else read
        return number

    def take_numbered(self) -> Numbered:
        new, self._new = self._new, {}
        return new


class _Edits:
    """What has changed in the files since an earlier run."""

    def __init__(self, changed: Mapping[str, tuple[Facts, Facts]]) -> None:
        self.paths = changed.keys()
        self._terms = {path: _terms_of_changes(*versions) for path, versions in changed.items()}
        self._imports = {
            path
            for path, (old, new) in changed.items()
            if old.imported != new.imported or not old.skeleton
        }
        self._users: set[str] = set()
        self._all_users = False  # a file without an index counts as a user of everything
        for old, new in changed.values():
            self._users |= set(old.terms.split("\n")) ^ set(new.terms.split("\n"))
            self._all_users |= (old.identifiers is None) != (
                new.identifiers is None
            ) or not old.skeleton

    def affect(self, read: Read) -> bool:
        kind, path, subject = read
        if kind == "users":
            return self._all_users or not self._users.isdisjoint(subject)
        if kind == "imports":
            return path in self._imports
        if path not in self._terms:
            return False
        changed = self._terms[path]
        if kind == "file" or changed is None:
            return True
        return (
            terms.binds(subject) in changed
            if isinstance(subject, str)
            else not changed.isdisjoint(subject)
        )


def _terms_of_changes(old: Facts, new: Facts) -> set[str] | None:
    """The terms of the top-level statements that differ in their text or their place."""
    before, after = old.read_index(), new.read_index()
    if before is None or after is None or old.broken_cells != new.broken_cells:
        return None
    pairs = enumerate(zip(before.tops, after.tops, strict=False))
    same = {number for number, (first, second) in pairs if first.digest == second.digest}
    return {
        term
        for index in (before, after)
        for term, numbers in index.by_term.items()
        if any(index.sections[number].top not in same for number in numbers)
    }


def _in_use(numbered: Numbered, results: Iterable[Result]) -> Numbered:
    used = set(numbers_in(b"".join(result.reads for result in results)))
    for number, read in reversed(numbered.items()):
        if isinstance(read, bytes) and number in used:
            used.update(numbers_in(read))
    return {number: read for number, read in numbered.items() if number in used}


class Results:
    """Adding or removing a file, or changing a requirement, outdates them all."""

    def __init__(self, snapshot: Snapshot, selected: frozenset[str]) -> None:
        batch, self._snapshot = snapshot.batch, snapshot
        choices = batch.settings.for_rules(), sorted(selected)
        self._name = f"results {batch.root} {batch.guests} {choices}"
        self._key = cache.digest(
            ascii((batch.files, snapshot.metadata, snapshot.failures)).encode()
        )
        self.kept: dict[Question, Result] = {}
        self.numbered: Numbered = {}
        self.installed: installed.Digests = {}
        stored = snapshot.session.store.load(self._name) if snapshot.session.use_cache else None
        if stored and stored[0] == self._key:
            self._keep_valid(*stored[1:])

    def _facts(self, digest: bytes) -> Facts:
        """Without a skeleton if they are no longer known, so that anything may have changed."""
        return Facts(*self._snapshot.facts_of(digest) or (b"",))

    def _keep_valid(
        self,
        digests: dict[str, bytes],
        results: Any,
        numbered: Numbered,
        dependencies: installed.Digests,
    ) -> None:
        upgraded = installed.changed(dependencies)
        self.installed = {path: dependencies[path] for path in dependencies.keys() - upgraded}
        edits = _Edits(
            {
                path: (self._facts(digests[path]), self._facts(digest))
                for path, digest in self._snapshot.digests.items()
                if digest != digests[path]
            }
        )

        suspects = {"", *edits.paths}  # a search of all files has no path

        affects = functools.cache(edits.affect)
        valid: set[int] = set()
        for number, read in numbered.items():
            if isinstance(read, bytes):
                holds = valid.issuperset(numbers_in(read))
            else:
                holds = not (read[1] in upgraded or (read[1] in suspects and affects(read)))
            if holds:
                valid.add(number)
        self.kept = {
            key: Result(*result)
            for key, result in results.items()
            if valid.issuperset(numbers_in(result[1]))
        }
        self.numbered = _in_use(numbered, self.kept.values())

    def save(self) -> None:
        results = {key: tuple(result) for key, result in self.kept.items()}
        digests = self._snapshot.digests
        stored = self._key, digests, results, self.numbered, self.installed
        self._snapshot.session.store.store(self._name, stored)
