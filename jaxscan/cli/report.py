"""`jaxscan report`."""

import os
from collections.abc import Mapping
from typing import Any

from jaxscan.cli.invocation import Invocation
from jaxscan.cli.streams import tell
from jaxscan.engine.baseline import Baseline
from jaxscan.engine.checking import RuntimeRequest, check
from jaxscan.engine.folding import fold
from jaxscan.findings import Report
from jaxscan.output import import_failures
from jaxscan.output.common import plural, shown_path
from jaxscan.source.errors import UsageError

_PROGRAM_FORMATS = ("json", "sarif", "gitlab")
"""Nobody reads these, so a warning for people goes to standard error."""


def run_report(options: Mapping[str, Any]) -> int:
    if options["runtime"]:
        options = _with_runtime_selected(options)
    elif options["python"]:
        raise UsageError("--python has a use only with --runtime")
    run = Invocation(options)
    if options["statistics"]:
        run.require_format("--statistics", "full", "concise", "json")
    if options["runtime"] and run.stdin_path:
        raise UsageError("--runtime imports files from disk, so it cannot check standard input")
    is_updating = bool(options["update_baseline"])
    if is_updating and not run.settings.baseline:
        raise UsageError("--update-baseline needs a file: pass --baseline FILE, or set `baseline`")
    baseline = run.settings.baseline and Baseline(run.settings.baseline, may_be_missing=is_updating)

    runtime = RuntimeRequest(options["python"]) if options["runtime"] else None
    report = check(run.plan, run.session, runtime)
    if not runtime and "runtime" in (options["select"] or ()):
        report.notices.append("The `runtime` rules run only with --runtime.")
    if baseline:
        if is_updating:
            _update(baseline, run, report)
        baseline.hide_known(report)
    fold(report)
    run.publish(run.rendered(report), report)
    if run.settings.output_file or run.settings.output_format in _PROGRAM_FORMATS:
        for position, line in enumerate(import_failures.sentences(report)):
            tell(line, "" if position else "warning")
    is_blind = bool(report.runtime) and not any(
        row.status in ("passed", "failed") for row in report.runtime
    )
    if is_blind:
        tell(
            f"--runtime could check none of {plural(len(report.runtime), 'class', 'classes')}. "
            f"The first reason: {report.runtime[0].reason}",
            "error",
        )
    elif runtime and not report.runtime and any(map(os.path.isdir, options["paths"] or ".")):
        # A hook passes whichever files changed, and most of them hold no pytree.
        tell("--runtime found no pytree class to check.", "warning")
    return run.exit_status(report, failed=is_blind)


def _with_runtime_selected(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """`--runtime` adds its family, unless the command line picks among its rules."""
    from jaxscan.rules.catalog import expand

    extended = options["extend_select"] or ()
    if expand([*(options["select"] or ()), *extended]) & expand(["runtime"]):
        return options
    return {**options, "extend_select": (*extended, "runtime")}


def _update(baseline: Baseline, run: Invocation, report: Report) -> None:
    from jaxscan.rules.catalog import expand, selected_rules

    skipped = set() if run.options["runtime"] else expand(["runtime"])
    ran = {}
    for batch in run.plan.batches:
        files = map(os.path.realpath, batch.targets)
        ran.update(dict.fromkeys(files, selected_rules(batch.settings) - skipped))
    for problem in report.problems:
        ran.pop(os.path.realpath(problem.path), None)
    baseline.update(report.findings, lambda path, rule: rule in ran.get(path, ()))
    tell(f"Wrote {plural(baseline.known.total(), 'finding')} to {shown_path(baseline.path)}.")
