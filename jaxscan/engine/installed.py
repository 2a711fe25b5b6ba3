"""Reads the files of installed packages for an analysis, and tells later which have changed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from jaxscan.engine import cache
from jaxscan.source.errors import SourceError
from jaxscan.source.reading import read_bytes

if TYPE_CHECKING:  # a warm run only compares digests, and need not wait for the import
    from jaxscan.semantic.facts import Facts

# The digest of each file that was looked for. It is empty if there was none to read.
Digests = dict[str, bytes]


class InstalledFiles:
    def __init__(self, *, use_cache: bool, use_filters: bool) -> None:
        self._use_cache, self._use_filters = use_cache, use_filters
        self._digests: Digests = {}

    def read(self, path: str) -> "tuple[bytes, Facts] | None":
        from jaxscan.semantic.facts import Facts, extract_facts

        data, digest = _contents(path)
        self._digests[path] = digest
        if not digest:
            return None
        name = f"installed {path}"
        stored = cache.load(name) if self._use_cache else None
        if stored and stored[0] == digest:
            return data, Facts(*stored[1])
        facts = extract_facts(path, data, defer=self._use_filters)
        if self._use_cache:
            cache.store(name, (digest, tuple(facts)))
        return data, facts

    def take_digests(self) -> Digests:
        """Those of the files that have been looked for since the last call."""
        taken, self._digests = self._digests, {}
        return taken


def changed(digests: Mapping[str, bytes]) -> set[str]:
    return {path for path, digest in digests.items() if _contents(path)[1] != digest}


def _contents(path: str) -> tuple[bytes, bytes]:
    try:
        data = read_bytes(path)
    except SourceError:
        return b"", b""
    return data, cache.digest(data)
