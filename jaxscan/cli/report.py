"""`jaxscan report`."""

import dataclasses
import os
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

from jaxscan.cli.invocation import Invocation
from jaxscan.cli.streams import tell
from jaxscan.engine.baseline import Baseline, Entry
from jaxscan.engine.checking import RuntimeRequest, check
from jaxscan.engine.folding import fold
from jaxscan.findings import Report
from jaxscan.output import import_failures
from jaxscan.output.common import shown_path
from jaxscan.source.errors import UsageError
from jaxscan.source.folders import is_within, some_of
from jaxscan.wording import plural

_PROGRAM_FORMATS = ("json", "sarif", "gitlab")
"""Nobody reads these, so a warning for people goes to standard error."""


# Each of these does something else than print one report.
_MODES = ("watch", "add_ignores", "update_baseline", "show_settings", "show_files")
_NEED_FILES = ("runtime", "watch", "add_ignores", "changed_since")


def run_report(options: Mapping[str, Any]) -> int:
    _refuse_conflicts(options)
    run = Invocation(_with_runtime_selected(options) if options["runtime"] else options)
    if options["show_settings"] or options["show_files"]:
        from jaxscan.cli.showing import show_files, show_settings

        return show_files(run) if options["show_files"] else show_settings(run)
    if options["watch"]:
        from jaxscan.cli.watch import watch

        return watch(run, _examine, _publish)
    if options["add_ignores"]:
        from jaxscan.cli.add_ignores import add_ignores

        return add_ignores(run, _examine(run))
    return _publish(run, _examine(run))


def _refuse_conflicts(options: Mapping[str, Any]) -> None:
    def given(names: tuple[str, ...]) -> list[str]:
        return [f"--{name.replace('_', '-')}" for name in names if options[name]]

    if len(modes := given(_MODES)) > 1:
        raise UsageError(f"{modes[0]} and {modes[1]} cannot be combined")
    if options["python"] and not options["runtime"]:
        raise UsageError("--python has a use only with --runtime")
    reads_input = "-" in options["paths"] or options["stdin_filename"]
    if reads_input and (needy := given(_NEED_FILES)):
        raise UsageError(f"{needy[0]} works on files on disk, so it cannot check standard input")


def _examine(run: Invocation) -> Report:
    options = run.options
    if options["statistics"]:
        run.require_format("--statistics", "full", "concise", "json")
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
            baseline.update(report.findings, _was_checked(run, report))
            written = plural(baseline.known.total(), "finding")
            tell(f"Wrote {written} to {shown_path(baseline.path)}.")
        if idle := baseline.hide_known(report):
            report.notices += _stale_notices(baseline, idle, run, report)
    return report


def _publish(run: Invocation, found: Report) -> int:
    options, report = run.options, dataclasses.replace(found)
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
    elif options["runtime"] and not report.runtime and run.folders:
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


def _was_checked(run: Invocation, report: Report) -> Callable[[str, str], bool]:
    """Tells whether the run has tried a rule on a file."""
    from jaxscan.rules.catalog import expand, selected_rules

    skipped = set() if run.options["runtime"] else expand(["runtime"])
    ran = {}
    for batch in run.plan.batches:
        files = map(os.path.realpath, batch.targets)
        ran.update(dict.fromkeys(files, selected_rules(batch.settings) - skipped))
    for problem in report.problems:
        ran.pop(os.path.realpath(problem.path), None)
    return lambda path, rule: rule in ran.get(path, ())


def _stale_notices(
    baseline: Baseline, idle: Counter[Entry], run: Invocation, report: Report
) -> list[str]:
    """About the entries that `--update-baseline` would drop, within the paths of this run."""
    paths = {entry: baseline.file_of(entry) for entry in idle}
    gone = [
        entry
        for entry, path in paths.items()
        if any(is_within(path, folder) for folder in run.folders) and not os.path.exists(path)
    ]
    analysed = set(map(os.path.realpath, report.sources))
    suspects = [entry for entry, path in paths.items() if path in analysed]
    if suspects:  # otherwise a warm run need not import the rules
        was_checked = _was_checked(run, report)
        gone += (entry for entry in suspects if was_checked(paths[entry], entry.rule))
    count = plural(sum(idle[entry] for entry in gone), "finding")
    files = some_of(sorted({paths[entry] for entry in gone}), os.getcwd())
    notice = (
        f"The baseline lists {count} that the code no longer has, in {files}. "
        "`jaxscan report --update-baseline` writes it anew."
    )
    return [notice] if gone else []
