"""Writes files whole or not at all."""

import errno
import os
import shutil
import signal
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from jaxscan.findings import Problem
from jaxscan.source.folders import relative

# Windows has SIGBREAK in place of SIGHUP and SIGQUIT.
ENDING_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
    if hasattr(signal, name)
]


class Change(NamedTuple):
    before: bytes
    after: bytes


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Put off Ctrl-C, termination and a closed terminal until the block ends."""
    received: list[int] = []
    usual = {
        number: signal.signal(number, lambda number, frame: received.append(number))
        for number in ENDING_SIGNALS
    }
    try:
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)


@contextmanager
def _staged(target: str, data: bytes, *, durable: bool = True) -> Iterator[str]:
    """A finished copy beside `target`, with its owner and permissions, gone after the block."""
    copy = os.path.join(os.path.dirname(target), f".jaxscan-{os.urandom(8).hex()}.tmp")
    try:
        with open(copy, "xb") as file:
            if os.path.exists(target):
                if not os.access(target, os.W_OK):
                    raise PermissionError(errno.EACCES, "the file is read-only")
                if sys.platform != "win32":
                    with suppress(OSError):  # only root may give a file away
                        status = os.stat(target)
                        os.chown(copy, status.st_uid, status.st_gid)
                shutil.copymode(target, copy)
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        yield copy
    finally:
        with suppress(FileNotFoundError):
            os.remove(copy)


def replace_file(path: str, data: bytes, *, durable: bool = True) -> None:
    target = os.path.realpath(path)
    with _staged(target, data, durable=durable) as copy:
        os.replace(copy, target)


def write_together(changes: Mapping[str, Change]) -> list[Problem]:
    """Write all of the changes, or none if a file has changed or cannot be written."""
    targets = {path: os.path.realpath(path) for path in changes}
    copies = {}
    with _uninterrupted(), ExitStack() as staging:
        try:
            for path, change in changes.items():
                copies[path] = staging.enter_context(_staged(targets[path], change.after))
            for path, change in changes.items():
                # Another run may have made the very same change.
                if Path(targets[path]).read_bytes() not in change:
                    return _left_alone(changes, path, "it changed while jaxscan was running")
            for path, copy in copies.items():
                os.replace(copy, targets[path])
        except OSError as error:
            return _left_alone(changes, path, f"it cannot be written: {error.strerror}")
    return []


def _left_alone(paths: Iterable[str], culprit: str, reason: str) -> list[Problem]:
    together = f"it must change together with {relative(culprit, os.getcwd())}"
    return [
        Problem(path, f"not fixed: {reason if path == culprit else together}") for path in paths
    ]
