"""Puts questions to a probe process, and replaces the process when the user's code ends it."""

import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxscan.runtime.outcome import Target
from jaxscan.runtime.process import ProbeProcess, ProcessLost, Reply

IMPORT_ALLOWANCE = 3
"""An import may take this many times the limit for a class."""


@dataclass(frozen=True)
class Environment:
    """Where and how a project's modules are imported."""

    python: Path
    folder: Path
    roots: tuple[Path, ...]
    timeout: float


class ImportFailed(Exception):
    """A module did not import; the message says why."""

    def __init__(self, message: str, cause: str) -> None:
        super().__init__(message)
        self.cause = cause


class Cancelled(Exception):
    """The run is over, so no new process may start."""


class Session:
    def __init__(self, environment: Environment, seed: int) -> None:
        self._environment = environment
        self._seed = seed
        self._lock = threading.Lock()
        self._cancelled = False
        self._process: ProbeProcess | None = None
        self._imported: set[str] = set()
        self._failures: dict[str, ImportFailed] = {}
        self._configured_by: str | None = None
        self._redirected_by: set[str] = set()  # modules that changed `sys.path` or the folder

    @property
    def timeout(self) -> float:
        return self._environment.timeout

    def load_class(self, target: Target) -> None:
        self._prepare_for(target.module)
        self.load(target.module, target.path)
        if target.registrar:
            self.load(target.registrar.module, target.registrar.path)

    def _prepare_for(self, module: str) -> None:
        """Start afresh if an import so far did something that `module` would not meet by itself."""
        # What one package sets, such as 64-bit mode, must not decide another's verdict.
        is_configured = self._configured_by not in (None, module.partition(".")[0])
        if is_configured or not all(
            f"{module}.".startswith(f"{path}.") for path in self._redirected_by
        ):
            self.close()

    def load(self, module: str, path: Path) -> None:
        """Import the packages above `module` one by one, so that a bad one is tried only once."""
        parts = module.split(".")
        for end in range(1, len(parts) + 1):
            name = ".".join(parts[:end])
            if name not in self._imported and name not in self._failures:
                self._import(name, path if name == module else None)
            if name in self._failures:
                raise self._failures[name].with_traceback(None)

    def ask(self, allowance: float = 1, **request: Any) -> Reply:
        try:
            return self._running().ask(allowance * self._environment.timeout, **request)
        except ProcessLost:
            self.close()
            raise

    def close(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        self._imported, self._configured_by, self._redirected_by = set(), None, set()
        if process:
            process.close()

    def cancel(self) -> None:
        """Stop the session from another thread."""
        with self._lock:
            self._cancelled = True
            if self._process:
                self._process.kill()

    def _import(self, name: str, path: Path | None) -> None:
        try:
            reply = self.ask(IMPORT_ALLOWANCE, do="import", module=name, path=path and str(path))
        except ProcessLost as loss:
            self._failures[name] = ImportFailed(f"importing `{name}` {loss}", f"the import {loss}")
            return
        if "error" in reply:
            cause = reply["error"]
            self._failures[name] = ImportFailed(f"importing `{name}` failed: {cause}", cause)
        else:
            self._imported.add(name)
        if reply.get("configures_jax"):
            self._configured_by = name.partition(".")[0]
        if reply.get("redirects_imports"):
            self._redirected_by.add(name)

    def _running(self) -> ProbeProcess:
        with self._lock:
            if self._cancelled:
                raise Cancelled
            if self._process:
                return self._process
            where = self._environment
            process = ProbeProcess(where.python, where.roots, where.folder, self._seed)
            self._process = process
        process.wait_for_jax()
        return process
