"""The fix loop: check, apply in memory, check again. Files are written once, at the end."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from jaxscan.engine.planning import Plan
from jaxscan.engine.snapshot import Session, Snapshot
from jaxscan.engine.workers import deep
from jaxscan.findings import Finding, Problem, Report
from jaxscan.fixes.applying import apply_fixes, edit_file
from jaxscan.fixes.selection import compatible
from jaxscan.source.errors import SourceError
from jaxscan.source.writing import Change, write_together

MAX_PASSES = 25


@dataclass
class Outcome:
    left: Report = field(default_factory=Report)
    fixed: list[Finding] = field(default_factory=list)
    changes: dict[str, Change] = field(default_factory=dict)
    held_back: list[Finding] = field(default_factory=list)  # they need a fix that was not made


def fix(plan: Plan, session: Session, check: Callable[[], Report]) -> Outcome:
    """Leaves the fixed files in the session's overlay. `check` must read through it."""
    bold = {path for batch in plan.batches if batch.settings.unsafe_fixes for path in batch.targets}
    outcome = Outcome()
    refused: dict[str, Problem] = {}
    for passes in range(MAX_PASSES + 1):
        outcome.left = report = check()
        outcome.held_back = [
            finding
            for finding in report.findings
            if finding.fix and (finding.fix.safety == "safe" or finding.location.path in bold)
            if finding.location.path not in refused
        ]
        if passes == MAX_PASSES:
            reason = f"its fixes did not settle in {MAX_PASSES} passes"
            unsettled = {finding.location.path for finding in compatible(outcome.held_back)}
            refused.update((path, Problem(path, reason, internal=True)) for path in unsettled)
            break
        chosen, results = deep(partial(_one_pass, outcome.held_back, report.sources, refused))
        if not chosen:
            break
        session.overlay.update(results)
        _drop_released_imports(plan, session, chosen)
        outcome.fixed += chosen
        for path in results:
            before = (
                outcome.changes[path].before if path in outcome.changes else report.sources[path]
            )
            outcome.changes[path] = Change(before, session.overlay[path])
    outcome.left.problems += refused.values()
    outcome.held_back = [
        finding for finding in outcome.held_back if finding.location.path not in refused
    ]
    return outcome


def _one_pass(
    candidates: list[Finding], sources: dict[str, bytes], refused: dict[str, Problem]
) -> tuple[list[Finding], dict[str, bytes]]:
    while True:
        chosen = compatible(
            finding for finding in candidates if finding.location.path not in refused
        )
        by_file = defaultdict(list)
        for finding in chosen:
            by_file[finding.location.path].append(finding)
        results = {}
        for path, findings in by_file.items():
            try:
                results[path] = apply_fixes(path, sources[path], findings)
            except SourceError as error:
                refused[path] = Problem(path, error.reason)
        if len(results) == len(by_file):
            return chosen, results


def _drop_released_imports(plan: Plan, session: Session, applied: list[Finding]) -> None:
    released: dict[str, set[str]] = defaultdict(set)
    for finding in applied:
        released[finding.location.path].update(finding.fix.releases if finding.fix else ())
    for batch in plan.batches:
        # One name a file at a time, since two may share a statement.
        while due := {path: released[path].pop() for path in batch.targets if released[path]}:
            from jaxscan.engine.analysing import Analysis
            from jaxscan.fixes.importer import remove_if_unused

            modules = Analysis(Snapshot(batch, session)).project.modules
            for path, name in due.items():
                if edit := deep(partial(remove_if_unused, modules[path], name)):
                    with suppress(SourceError):  # the import was alone in its suite
                        data = deep(partial(edit_file, path, session.overlay[path], [edit]))
                        session.overlay[path] = data


def write(outcome: Outcome) -> list[Problem]:
    """Files whose fixes need each other are written together or not at all."""
    groups = {path: {path} for path in outcome.changes}
    for finding in outcome.fixed:
        for need in finding.fix.needs if finding.fix else ():
            if need.path not in (own := groups[finding.location.path]):
                own |= groups[need.path]
                groups.update(dict.fromkeys(own, own))
    problems = []
    for path, group in groups.items():
        if path == min(group):
            problems += write_together(
                {finding: outcome.changes[finding] for finding in sorted(group)}
            )
    return problems
