"""`jaxscan fix`."""

import os
from collections.abc import Mapping
from typing import Any

from jaxscan.cli.invocation import Invocation
from jaxscan.cli.streams import emit, tell
from jaxscan.engine.baseline import Baseline
from jaxscan.engine.checking import check
from jaxscan.engine.fixing import Outcome, fix, write
from jaxscan.findings import Report
from jaxscan.output.common import place
from jaxscan.output.diff import patch
from jaxscan.source.folders import common_folder, work_tree
from jaxscan.wording import plural


def run_fix(options: Mapping[str, Any]) -> int:
    run = Invocation(options)
    if options["statistics"]:
        run.require_format("--statistics", "full", "concise", "json")
    baseline = Baseline(run.settings.baseline) if run.settings.baseline else None

    def current_report() -> Report:
        report = check(run.plan, run.session)
        if baseline:
            baseline.hide_known(report)
        return report

    outcome = fix(run.plan, run.session, current_report)
    if options["diff"]:
        _publish_patch(run, outcome)
        _tell_outcome(outcome, "Would fix")
        return run.exit_status(Report(problems=outcome.left.problems), failed=bool(outcome.changes))

    if run.stdin_path:
        # Standard output carries the source, as editors expect.
        emit(run.session.overlay[run.stdin_path])
        for finding in outcome.left.findings:
            tell(f"{place(finding.location)}: {finding.rule}: {finding.message}")
        run.tell_problems(outcome.left)
    else:
        if unwritten := write(outcome):
            for problem in unwritten:
                del run.session.overlay[problem.path], outcome.changes[problem.path]
            outcome.fixed = [
                finding for finding in outcome.fixed if finding.location.path in outcome.changes
            ]
            problems, outcome.left = outcome.left.problems, current_report()
            outcome.left.problems = problems + unwritten
        held = set(outcome.held_back)  # running again would not fix them
        left = outcome.left.findings
        outcome.left.findings = [
            finding._replace(fix=None) if finding in held else finding for finding in left
        ]
        outcome.left.counts["fixed"] = len(outcome.fixed)
        run.publish(run.rendered(outcome.left), outcome.left)
    _tell_outcome(outcome, "Fixed")
    failed = bool(options["exit_non_zero_on_fix"] and outcome.changes)
    return run.exit_status(outcome.left, failed=failed)


def _publish_patch(run: Invocation, outcome: Outcome) -> None:
    # git patches no link, and neither it nor `patch` follows a path that starts with `..`.
    changes = {os.path.realpath(path): change for path, change in outcome.changes.items()}
    folder = common_folder([*changes, os.getcwd()])
    if folder != os.getcwd():
        folder = common_folder(changes)
        folder = work_tree(folder) or common_folder([folder, os.getcwd()])
        outcome.left.notices.append(f"Apply the patch in {folder}, where its paths start.")
    patches = (patch(path, *changes[path], folder) for path in sorted(changes))
    run.publish(b"".join(patches), outcome.left)


def _tell_outcome(outcome: Outcome, verb: str) -> None:
    held = {finding.location for finding in outcome.held_back}
    for finding in outcome.held_back:
        if finding.fix and finding.fix.needs:
            need = min(finding.fix.needs, key=held.__contains__)
            reason = f"it must change together with {place(need)}, which this run does not fix"
            tell(f"{place(finding.location)}: `{finding.symbol}` was left alone: {reason}", "note")
    if outcome.changes:
        fixed = plural(len(outcome.fixed), "finding")
        tell(f"{verb} {fixed} in {plural(len(outcome.changes), 'file')}.")
    else:
        tell(f"{verb} nothing.")
    for notice in sorted(
        {finding.fix.notice for finding in outcome.fixed if finding.fix and finding.fix.notice}
    ):
        tell(notice, "warning")
