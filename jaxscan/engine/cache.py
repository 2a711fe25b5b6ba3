"""The cache on disk. It is disposable: whatever is missing, damaged or stale is a miss.

It lives in the user's cache folder, so that a project cannot ship one and needs no ignore entry.
"""

import hashlib
import marshal
import os
import sys
import time
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

import jaxscan
from jaxscan.source.writing import replace_file

_KEEP_SECONDS = 30 * 24 * 3600
_MAX_IN_MEMORY = 48  # entries, of which a project has three


def digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


@cache
def _program_stamp() -> bytes:
    """Changes with Python, libcst and any file of jaxscan, released or not."""
    from importlib.util import find_spec

    libcst = find_spec("libcst")
    paths = [Path(libcst.origin)] if libcst and libcst.origin else []
    for parent, folders, names in os.walk(jaxscan.__path__[0]):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        paths += (Path(parent, name) for name in sorted(names))
    stamps = [(status.st_mtime_ns, status.st_size) for status in map(Path.stat, paths)]
    return digest(repr((sys.version, jaxscan.__version__, stamps)).encode())


def folder() -> Path:
    return Path(os.environ.get("JAXSCAN_CACHE_DIR") or user_cache_dir("jaxscan"))


def _path(name: str) -> Path:
    # Installations keep apart, so that a hook and a virtual environment do not evict each other.
    key = digest(os.fsencode(f"{jaxscan.__path__[0]}\0{name}"))
    return folder() / f"{key.hex()[:32]}.jaxscan"


def _seal(payload: bytes) -> bytes:
    return _program_stamp() + zlib.crc32(payload).to_bytes(4)


def load(name: str) -> Any:
    with suppress(OSError):
        data = _path(name).read_bytes()
        size = len(_seal(b""))
        if data[:size] == _seal(payload := data[size:]):
            return marshal.loads(payload)
    return None


def store(name: str, value: Any) -> None:
    path, payload = _path(name), marshal.dumps(value)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            for old in path.parent.glob("*.jaxscan"):
                if old.stat().st_mtime < time.time() - _KEEP_SECONDS:
                    old.unlink()
        replace_file(str(path), _seal(payload) + payload, durable=False)


class Store:
    """The cache as a run uses it."""

    def load(self, name: str) -> Any:
        return load(name)

    def store(self, name: str, value: Any) -> None:
        store(name, value)


class MemoryStore(Store):
    """For a process that lasts. Only an entry's first value goes to disk, to speed up a restart."""

    def __init__(self) -> None:
        self.uses_disk = True
        self._entries: dict[str, Any] = {}

    def load(self, name: str) -> Any:
        return self._entries.get(name) or (load(name) if self.uses_disk else None)

    def store(self, name: str, value: Any) -> None:
        if self.uses_disk and name not in self._entries:
            store(name, value)
        self._entries.pop(name, None)
        self._entries[name] = value
        if len(self._entries) > _MAX_IN_MEMORY:
            del self._entries[next(iter(self._entries))]
