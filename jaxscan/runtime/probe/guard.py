"""Stops project code that jaxscan chose to run from reaching outside the scratch folder."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from typing import Any

_REFUSED = {
    *("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo", "urllib.Request"),
    *("socket.gethostbyname", "subprocess.Popen", "os.system", "os.exec", "os.fork", "os.spawn"),
    *("os.posix_spawn", "os.kill", "os.killpg", "webbrowser.open"),
}
# For each event, how many of its first arguments are paths that it changes.
_CHANGES_FILES = {
    **dict.fromkeys(("os.mkdir", "os.remove", "os.rmdir", "os.truncate", "shutil.rmtree"), 1),
    **dict.fromkeys(("os.rename", "os.link", "os.symlink"), 2),
}
_folders: list[str] = []
_refusals: list[str] = []


@contextlib.contextmanager
def confined(folder: str) -> Iterator[list[str]]:
    """Gives the calls that it refuses. It sees only Python's, and so guards against accidents."""
    _install()
    _refusals.clear()
    _folders.append(os.path.realpath(folder))
    try:
        yield _refusals
    finally:
        _folders.pop()


@functools.cache
def _install() -> None:
    sys.addaudithook(_audit)  # A hook cannot be removed.


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if not _folders:
        return
    count = _CHANGES_FILES.get(event, 0)
    if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
        count = 1
    if event in _REFUSED or (count and any(map(_is_outside, arguments[:count]))):
        _refusals.append(event)
        raise PermissionError(f"jaxscan does not allow `{event}` while it builds an instance")


def _is_outside(path: Any) -> bool:
    if isinstance(path, int) or path == os.devnull:
        return False
    return not os.path.realpath(os.fsdecode(path)).startswith(_folders[-1] + os.sep)
