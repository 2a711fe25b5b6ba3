"""The pytest hooks of a run with `--jaxscan`, in a lone process, an xdist worker or its parent."""

import json
import subprocess
import sys
from collections.abc import Generator
from typing import Any

import pytest

from jaxscan.plugin.examination import examine_kept
from jaxscan.plugin.project import Project
from jaxscan.plugin.watcher import Watcher
from jaxscan.source.errors import UsageError

NAME = "jaxscan-session"
_RAN_TESTS = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED)
_STATUSES = {1: pytest.ExitCode.TESTS_FAILED, 2: pytest.ExitCode.USAGE_ERROR}
_RUNS_NO_TEST = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")


class Session:
    def __init__(self, config: pytest.Config) -> None:
        try:
            self._project = Project(str(config.rootpath))
        except UsageError as error:
            raise pytest.UsageError(f"--jaxscan: {error}") from error
        self._watcher = Watcher(self._project)
        config.add_cleanup(self._watcher.stop)
        self._results: dict[str, Any] = {}  # by worker
        self._text = ""

    def pytest_collection_finish(self) -> None:
        self._watcher.hook_again()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._watcher.enter(item.nodeid, may_fail=item.get_closest_marker("xfail") is not None)
        try:
            return (yield)
        finally:
            self._watcher.enter("")

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        """A worker of xdist has ended. One that crashed has no output."""
        name = node.gateway.id
        lost = {"notices": [f"The instances of worker {name} were lost when it crashed."]}
        output = getattr(node, "workeroutput", {}).get(NAME)
        self._results[name] = json.loads(output) if output else lost

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """Last, so that the fixtures are torn down and nothing that a check does meets a test."""
        self._watcher.stop()
        config = session.config
        runs_no_test = any(config.getoption(name, False) for name in _RUNS_NO_TEST)
        if runs_no_test or session.exitstatus not in _RAN_TESTS:
            return
        own = examine_kept(self._watcher, self._project)
        if hasattr(config, "workeroutput"):
            config.workeroutput[NAME] = json.dumps(own)
            return
        status = self._report(
            [own, *(self._results[name] for name in sorted(self._results))], config
        )
        if status and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = _STATUSES.get(status, pytest.ExitCode.INTERNAL_ERROR)

    def _report(self, results: list[Any], config: pytest.Config) -> int:
        """In a process of its own: the engine forks, and changes the interpreter's limits."""
        has_terminal = config.pluginmanager.has_plugin("terminalreporter")
        request = {
            "folder": self._project.folder,
            "colour": has_terminal and config.get_terminal_writer().hasmarkup,
            "results": results,
        }
        done = subprocess.run(
            [sys.executable, "-P", "-m", "jaxscan.plugin.reporting"],
            input=json.dumps(request).encode(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        self._text = done.stdout.decode(errors="replace")
        return done.returncode

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        if self._text:
            terminalreporter.write_sep("=", "jaxscan")
            for line in self._text.splitlines():
                terminalreporter.write_line(line)
