"""Measures `pytest --jaxscan` on the test suite in the working directory.

    python scripts/measure_plugin.py tests/test_mesh.py -k "not slow"

It runs pytest with these arguments, without and with the flag, prints the plugin's report and a
table row, and exits 1 if a test's result differs. It is its own plugin in those runs.
"""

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


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.when == "call" or report.outcome != "passed":
        _results[report.nodeid] = report.outcome


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish() -> None:
    Path(os.environ[_RECORD]).write_text(json.dumps([_results, time.process_time()]))


def run(arguments: list[str]) -> Run:
    script = Path(__file__).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        record = Path(scratch, "record.json")
        own: dict[str, Any] = {_RECORD: record, "JAXSCAN_CACHE_DIR": scratch}
        own |= {"PYTHONPATH": script.parent, "PYTHONHASHSEED": "0"}
        command = [sys.executable, "-m", "pytest", "-p", script.stem, "--color=no", *arguments]
        before = os.times()
        done = subprocess.run(command, env=os.environ | own, stdout=subprocess.PIPE, text=True)
        after = os.times()
        if not record.exists():
            sys.exit(f"pytest did not finish:\n{done.stdout}")
        results, test_seconds = json.loads(record.read_text())
    if not results:
        sys.exit(f"pytest ran no test:\n{done.stdout}")
    seconds = sum(after[2:4]) - sum(before[2:4])
    return Run(results, test_seconds, seconds, done.stdout)


def main() -> bool:
    plain, checked = run(sys.argv[1:]), run(["--jaxscan", *sys.argv[1:]])
    print(checked.output.partition("= jaxscan =")[2].partition("\n")[2])
    differing = {name for name, _ in plain.results.items() ^ checked.results.items()}
    tally = ", ".join(f"{count} {name}" for name, count in Counter(plain.results.values()).items())
    added = checked.test_seconds / plain.test_seconds - 1
    checks = (checked.seconds - checked.test_seconds) - (plain.seconds - plain.test_seconds)
    print("| Tests | Results that differ | Without | With | Checks |\n" + "|---" * 5 + "|")
    times = f"{plain.test_seconds:.0f} s | {checked.test_seconds:.0f} s ({added:+.0%})"
    print(f"| {tally} | {len(differing)} | {times} | {checks:.0f} s |")
    print(*sorted(differing), sep="\n")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())
