"""One project's files as a run sees them, with their facts from the cache or from libcst."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from jaxscan.engine import cache
from jaxscan.engine.planning import Batch
from jaxscan.engine.workers import Failure, run_all
from jaxscan.metadata.gathering import Metadata, read_metadata
from jaxscan.source.errors import SourceError
from jaxscan.source.reading import read_bytes

_Result = TypeVar("_Result")
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]  # results, their number, a title
# For each content: its facts as a plain tuple, and the functions parsed so far.
StoredFacts = dict[bytes, tuple[tuple[Any, ...], dict[int, bytes]]]
# Below this much source, starting workers takes longer than the work.
_BYTES_PER_WORKER = 100_000


@dataclass
class Session:
    """What all batches of one run share."""

    jobs: int = 1
    use_cache: bool = False
    store: cache.Store = field(default_factory=cache.Store)
    use_filters: bool = (
        True  # off, nothing is indexed or deferred, to show that neither decides anything
    )
    progress: Progress = lambda results, total, title: results
    overlay: dict[str, bytes] = field(default_factory=dict)  # standard input, and unwritten fixes
    facts: dict[str, StoredFacts] = field(default_factory=dict)
    metadata: dict[object, Metadata] = field(default_factory=dict)
    # With either of these a report may be partial. In a hurry, a large project's other files are
    # not searched for calls into the targets. An interruption leaves files for a later run.
    is_hurried: bool = False
    is_interrupted: Callable[[], bool] | None = None


class Snapshot:
    def __init__(self, batch: Batch, session: Session) -> None:
        self.batch, self.session = batch, session
        origin = batch.root, *batch.guests
        if origin not in session.metadata:
            session.metadata[origin] = read_metadata(batch.root, batch.files)
        self.metadata = session.metadata[origin]
        self.contents: dict[str, bytes] = {}
        self.failures: dict[str, Failure] = {}
        for path in batch.files:
            try:
                data = session.overlay.get(path)
                self.contents[path] = read_bytes(path) if data is None else data
            except SourceError as error:
                self.failures[path] = Failure(error.reason, internal=False)
        # The suffix decides how the bytes are read.
        self.digests = {
            path: cache.digest(data) + os.fsencode(path[-3:])
            for path, data in self.contents.items()
        }
        self._name = f"facts {batch.root}"
        self._is_dirty = False
        self._earlier: StoredFacts = {}

    def key(self) -> bytes:
        """Covers all that the batch's findings depend on."""
        return cache.digest(
            ascii((self.batch, self.metadata, self.digests, self.failures)).encode()
        )

    def over(
        self, job: Callable[[str], _Result], paths: Sequence[str], title: str
    ) -> Iterator[tuple[str, _Result]]:
        """Run `job` on each file. A file on which it fails goes to `failures`."""
        sizes = {path: len(self.contents[path]) for path in paths}
        jobs = min(self.session.jobs, len(sizes), 1 + sum(sizes.values()) // _BYTES_PER_WORKER)
        results = run_all(job, _lots(sizes, jobs), jobs)
        for path, result in self.session.progress(results, len(sizes), title):
            if isinstance(result, Failure):
                self.failures[path] = result
            else:
                yield path, result

    def stored_facts(self) -> StoredFacts:
        """The facts of every file, extracting those that are not known yet."""
        from jaxscan.semantic.facts import extract_facts

        known = self.session.facts.get(self._name)
        known = known or (self.session.use_cache and self.session.store.load(self._name)) or {}
        self._earlier = known
        stored = {digest: known[digest] for digest in self.digests.values() if digest in known}
        missing = [path for path, digest in self.digests.items() if digest not in stored]
        if missing:
            import jaxscan.syntax.parse  # noqa: F401  # once here, and not in each worker

            job = partial(_on_contents, extract_facts, self.contents, self.session.use_filters)
            for path, facts in self.over(job, missing, "Reading"):
                stored[self.digests[path]] = tuple(facts), {}
            self._is_dirty = True
        self.session.facts[self._name] = stored
        return stored

    def facts_of(self, digest: bytes) -> tuple[Any, ...] | None:
        """Of a present content, or of one that the last run saw. Call `stored_facts` first."""
        stored = self.session.facts[self._name].get(digest) or self._earlier.get(digest)
        return stored[0] if stored else None

    def remember(self, path: str, functions: dict[int, bytes]) -> None:
        self.session.facts[self._name][self.digests[path]][1].update(functions)
        self._is_dirty = True

    def save(self) -> None:
        if self._is_dirty and self.session.use_cache:
            self.session.store.store(self._name, self.session.facts[self._name])


def _lots(sizes: dict[str, int], jobs: int) -> list[list[str]]:
    """The files in lots for the workers, largest first.

    The files of a folder need much the same code, which each worker parses for itself. So they stay
    together, unless they are too large a share of the work.
    """
    limit = sum(sizes.values()) / (2 * max(jobs, 1))
    folders = defaultdict(list)
    for path in sorted(sizes):
        folders[os.path.dirname(path)].append(path)
    lots = []
    for paths in folders.values():
        is_small = sum(map(sizes.__getitem__, paths)) <= limit
        lots += [paths] if is_small else [[path] for path in paths]
    return sorted(lots, key=lambda lot: sum(map(sizes.__getitem__, lot)), reverse=True)


def _on_contents(
    extract: Callable[..., _Result], contents: dict[str, bytes], defer: bool, path: str
) -> _Result:
    return extract(path, contents[path], defer=defer)
