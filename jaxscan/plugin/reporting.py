"""A program that takes the verdicts on standard input, and reports as `report --runtime` does."""

import functools
import json
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jaxscan.cli import run_program
from jaxscan.cli.invocation import Invocation
from jaxscan.cli.streams import emit
from jaxscan.engine.baseline import Baseline
from jaxscan.engine.checking import RuntimeRequest, check
from jaxscan.engine.folding import fold
from jaxscan.findings import Report, RuntimeRow
from jaxscan.output import full
from jaxscan.output.common import printable, shown_path
from jaxscan.output.terminal import Line, to_text
from jaxscan.plugin.outcomes import outcomes
from jaxscan.rules.catalog import all_rules


def report_verdicts(folder: str, colour: bool, results: Sequence[Mapping[str, Any]]) -> int:
    run = Invocation(_options(folder, results))
    request = RuntimeRequest(None, functools.partial(outcomes, results))
    found = check(run.plan, run.session, request)
    report = Report(
        findings=[
            finding
            for finding in found.findings
            if finding.family == "runtime" or finding.confirmed
        ],
        problems=[problem for problem in found.problems if problem.internal],
        runtime=[row for row in found.runtime if row.status != "not-built"],
        counts=Counter(files=found.counts["files"]),
        notices=list(dict.fromkeys(notice for result in results for notice in result["notices"])),
    )
    if run.settings.baseline:
        Baseline(run.settings.baseline).hide_known(report)
    fold(report)
    unbuilt = [row for row in found.runtime if row.status == "not-built"]
    if not found.runtime:
        report.notices.append(f"No pytree class was found in {folder}.")
    emit(to_text(_unbuilt_lines(unbuilt, len(found.runtime)), colour=colour))
    emit(full.render(report, run.style._replace(colour=colour)))
    run.tell_problems(report)
    return run.exit_status(report)


def _options(folder: str, results: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The `pytree` rules run too: what hides a static finding hides the fault that confirms it."""
    verdicts = (verdict for result in results for verdict in result.get("verdicts", ()))
    has_faults = any(verdict.get("problems") for verdict in verdicts)
    needed = {"runtime", "pytree"} if has_faults else {"runtime"}
    return {
        **dict.fromkeys(("stdin_filename", "select", "exclude", "config")),
        "paths": (folder,),
        "extend_select": ("runtime",),
        "ignore": tuple(sorted({rule.family() for rule in all_rules().values()} - needed)),
        "fail_on": "error",
    }


def _unbuilt_lines(rows: Sequence[RuntimeRow], total: int) -> Iterator[Line]:
    """A line for each file and reason, since a run of a few tests builds few of the classes."""
    if not rows:
        return
    symbols = defaultdict(list)
    for row in rows:
        symbols[row.reason, row.path].append(row.symbol)
    yield [(f"Classes without an instance from a test: {len(rows):,} of {total:,}", "bold")]
    for (reason, path), names in sorted(symbols.items()):
        yield [
            (printable(f"  {shown_path(path)}: {', '.join(names)}"), ""),
            (f". {reason}" if reason else "", "dim"),
        ]
    yield []


if __name__ == "__main__":
    run_program(lambda: report_verdicts(**json.load(sys.stdin)))
