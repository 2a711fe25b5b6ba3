"""One probe process: its start, its time limits and its end."""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxscan.source.errors import UsageError

Reply = dict[str, Any]

_LAUNCHER = Path(__file__).parent / "probe" / "launch.py"
_START_SECONDS = 180
_SHORTEST_EXTENSION = 0.5
_DEFAULTS = {
    "JAX_PLATFORMS": "cpu",
    "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",  # The arrays are tiny, so compiling is the cost.
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "MPLBACKEND": "agg",
}
# Its input closes when jaxscan ends, even by SIGKILL. It cannot be a thread of the probe,
# which may be stuck in code that holds the interpreter's lock.
_WATCHDOG = "import os, sys; sys.stdin.read(); os.killpg(int(sys.argv[1]), 9)"


class ProcessLost(Exception):
    """The process crashed or ran out of time, and is gone."""


class TimedOut(ProcessLost):
    pass


class ProbeProcess:
    def __init__(self, python: Path, roots: Sequence[Path], folder: Path, seed: int) -> None:
        self._python = python
        self._cleanup = contextlib.ExitStack()
        scratch = self._cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="jaxscan-", ignore_cleanup_errors=True)
        )
        self._log = self._cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        own = {"PYTHONHASHSEED": str(seed), "JAXSCAN_SCRATCH": scratch}
        try:
            self._child = subprocess.Popen(
                [python, _LAUNCHER, *roots],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                cwd=folder,
                env={**_DEFAULTS, **os.environ, **own},
                start_new_session=True,
            )
        except OSError as error:
            self._cleanup.close()
            raise UsageError(f"cannot run {python}: {error.strerror}") from error
        if os.name == "posix":
            command = [sys.executable, "-I", "-S", "-c", _WATCHDOG, str(self._child.pid)]
            watchdog = subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)
            self._cleanup.enter_context(watchdog)
            self._cleanup.callback(watchdog.kill)
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        threading.Thread(target=self._read, daemon=True).start()

    def wait_for_jax(self) -> None:
        try:
            hello = self._receive(_START_SECONDS)
        except ProcessLost as loss:
            raise UsageError(f"{self._python} could not start the checks: it {loss}") from loss
        if hello.get("no_jax"):
            raise UsageError(
                f"--runtime needs JAX, and {self._python} has none. Install it with "
                f"`{self._python} -m pip install jax`, or choose an environment with --python."
            )
        if "error" in hello:
            raise UsageError(f"{self._python} could not start the checks: {hello['error']}")

    def ask(self, seconds: float, **request: Any) -> Reply:
        assert self._child.stdin is not None
        with contextlib.suppress(OSError):  # A dead process is noticed when it does not reply.
            self._child.stdin.write(json.dumps(request).encode() + b"\n")
            self._child.stdin.flush()
        return self._receive(seconds)

    def kill(self) -> None:
        """End the process and all that it started. Any thread may call this."""
        if sys.platform == "win32":
            subprocess.run(f"taskkill /F /T /PID {self._child.pid}", capture_output=True)
        else:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self._child.wait()
        assert self._child.stdin is not None
        with contextlib.suppress(OSError):
            self._child.stdin.close()
        self._cleanup.close()

    def _read(self) -> None:
        assert self._child.stdout is not None
        with self._child.stdout as replies:
            for line in replies:
                # The interpreter's start-up files may print before the probe takes the pipe.
                if b'{"probe": ' in line:
                    self._lines.put(line[line.index(b'{"probe": ') :])
        self._lines.put(b"")

    def _receive(self, seconds: float) -> Reply:
        line = self._next_line(seconds)
        if not line.endswith(b"\n"):
            raise ProcessLost(f"ended the interpreter ({self._last_words()})")
        reply: Reply = json.loads(line)["probe"]
        return reply

    def _next_line(self, seconds: float) -> bytes:
        """Time spent waiting for a free core is given back, so that load changes no verdict."""
        allowed, queued = seconds, self._seconds_queued()
        while True:
            with contextlib.suppress(queue.Empty):
                return self._lines.get(timeout=allowed)
            now = self._seconds_queued()
            allowed, queued = now - queued, now
            if allowed < _SHORTEST_EXTENSION:
                raise TimedOut(f"took more than {seconds:g} s")

    def _seconds_queued(self) -> float:
        try:
            return int(Path(f"/proc/{self._child.pid}/schedstat").read_text().split()[1]) / 1e9
        except OSError:  # Only Linux tells.
            return 0.0

    def _last_words(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(timeout=2)
        self.kill()
        status = self._child.wait()
        how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 200))
        last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"{how}; last output: {last_line}" if last_line else str(how)
