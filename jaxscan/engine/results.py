"""Results, kept with what they read so that they outlive unrelated edits."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from jaxscan.engine import cache, installed
from jaxscan.engine.snapshot import Snapshot
from jaxscan.semantic.facts import Facts
from jaxscan.semantic.project import Question
from jaxscan.semantic.reads import Group, Read, Reads, StoredReads
from jaxscan.source import terms

Groups = dict[int, StoredReads]  # by their numbers


class Result(NamedTuple):
    """A rule's encoded report on a file, empty if nothing is in it, or an answer of `cached`."""

    value: Any
    reads: StoredReads


class Packer:
    """Turns reads into plain data. Each group is handed over once, with the first result in it."""

    def __init__(self) -> None:
        self._known: set[int] = set()
        self._new: Groups = {}

    def pack(self, reads: Reads) -> StoredReads:
        return tuple(self._number(read) if isinstance(read, Group) else read for read in reads)

    def _number(self, group: Group) -> int:
        if group.number not in self._known:
            self._new[group.number] = self.pack(group.members)
            self._known.add(group.number)
        return group.number

    def take_groups(self) -> Groups:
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
        self.groups: Groups = {}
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
        groups: Groups,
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

        def hold(reads: StoredReads) -> bool:
            for read in reads:
                if isinstance(read, int):
                    if not group_holds(read):
                        return False
                elif read[1] in upgraded or (read[1] in suspects and affects(read)):
                    return False
            return True

        @functools.cache
        def group_holds(number: int) -> bool:
            is_valid = number in groups and hold(groups[number])
            if is_valid:
                self.groups[number] = groups[number]
            return is_valid

        affects = functools.cache(edits.affect)
        self.kept = {key: Result(*result) for key, result in results.items() if hold(result[1])}

    def save(self) -> None:
        results = {key: tuple(result) for key, result in self.kept.items()}
        digests = self._snapshot.digests
        stored = self._key, digests, results, self.groups, self.installed
        self._snapshot.session.store.store(self._name, stored)
