"""Runs a library's test suite and records each result. It is its own pytest plugin in that run."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import pytest

_RECORD = "JAXSCAN_MEASUREMENT"
_results: dict[str, str] = {}


class Run(NamedTuple):
    results: dict[str, str]
    test_seconds: float
    """CPU time until the last test has ended."""
    seconds: float
    output: str

    @property
    def tally(self) -> str:
        counts = Counter(self.results.values())
        return ", ".join(f"{count} {outcome}" for outcome, count in counts.items())

    def differing_from(self, other: "Run") -> list[str]:
        return sorted({name for name, _ in self.results.items() ^ other.results.items()})


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.when == "call" or report.outcome != "passed":
        _results[report.nodeid] = report.outcome


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish() -> None:
    Path(os.environ[_RECORD]).write_text(json.dumps([_results, time.process_time()]))


def run(arguments: list[str], folder: Path | None = None) -> Run:
    script = Path(__file__).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        record = Path(scratch, "record.json")
        own: dict[str, Any] = {_RECORD: record, "JAXSCAN_CACHE_DIR": scratch}
        own |= {"PYTHONPATH": script.parent, "PYTHONHASHSEED": "0"}
        command = [sys.executable, "-m", "pytest", "-p", script.stem, "--color=no", *arguments]
        before = os.times()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | own, stdout=subprocess.PIPE, text=True
        )
        after = os.times()
        if not record.exists():
            sys.exit(f"pytest did not finish:\n{done.stdout}")
        results, test_seconds = json.loads(record.read_text())
    if not results:
        sys.exit(f"pytest ran no test:\n{done.stdout}")
    seconds = sum(after[2:4]) - sum(before[2:4])
    return Run(results, test_seconds, seconds, done.stdout)
