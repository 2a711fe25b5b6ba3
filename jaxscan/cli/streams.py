"""Results go to standard output or a file, and everything else to standard error."""

import errno
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from jaxscan.output.common import printable
from jaxscan.output.terminal import SEVERITY_STYLES, to_text
from jaxscan.source.errors import UsageError

_PROGRESS_AFTER_SECONDS = 0.5
_PROGRESS_EVERY_SECONDS = 0.1


def wants_colour(stream: TextIO | None) -> bool:
    if os.environ.get("NO_COLOR") or stream is None:
        return False
    return bool(os.environ.get("FORCE_COLOR")) or stream.isatty()


def tell(message: str, level: str = "") -> None:
    label = (f"{level}: " if level else "", SEVERITY_STYLES.get(level, "bold"))
    with suppress(OSError):
        line = to_text([[label, (printable(message), "")]], colour=wants_colour(sys.stderr))
        print(line, end="", file=sys.stderr, flush=True)


def emit(content: str | bytes, output_file: str | None = None) -> None:
    data = content if isinstance(content, bytes) else content.encode(errors="backslashreplace")
    try:
        if output_file is None:
            # Unbuffered, so that no failed write is tried again, with a traceback, at exit.
            with open(1, "wb", closefd=False) as stdout:
                stdout.write(data)
        else:
            Path(output_file).parent.mkdir(parents=True, exist_ok=True)
            Path(output_file).write_bytes(data)
    except OSError as error:
        # The reader of a pipe may have seen enough, as `head` does. Windows calls that EINVAL.
        if error.errno != errno.EPIPE and (output_file or error.errno != errno.EINVAL):
            target = output_file or "standard output"
            raise UsageError(f"{target} cannot be written: {error.strerror}") from error


def with_progress(results: Iterable[Any], total: int, title: str) -> Iterator[Any]:
    """Passes `results` through, and shows a bar on a terminal once they take a while."""
    show_at = time.monotonic() + _PROGRESS_AFTER_SECONDS
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    bar = None
    try:
        for done, result in enumerate(results, 1):
            if is_terminal and time.monotonic() > show_at:
                if bar is None:
                    from rich.console import Console
                    from rich.progress import Progress

                    # No refresh thread: it could hold a lock while a worker is forked.
                    bar = Progress(console=Console(stderr=True), transient=True, auto_refresh=False)
                    task = bar.add_task(title, total=total)
                    bar.start()
                bar.update(task, completed=done, refresh=True)
                show_at = time.monotonic() + _PROGRESS_EVERY_SECONDS
            yield result
    finally:
        if bar is not None:
            bar.stop()
