"""From a plan to a report: cached or fresh findings, then the runtime checks, then suppression."""

from typing import TYPE_CHECKING, NamedTuple

from jaxscan.engine import installed
from jaxscan.engine.encoding import decode_report, encode_report
from jaxscan.engine.planning import Plan
from jaxscan.engine.snapshot import Session, Snapshot
from jaxscan.engine.suppression import suppress
from jaxscan.findings import Finding, Report

if TYPE_CHECKING:
    from jaxscan.runtime.check import Observer


class RuntimeRequest(NamedTuple):
    python: str | None  # the interpreter that the user named
    observer: "Observer | None" = None  # gives the outcomes in place of the probe


def check(plan: Plan, session: Session, runtime: RuntimeRequest | None = None) -> Report:
    report = Report(problems=list(plan.problems), notices=list(plan.notices))
    for batch in plan.batches:
        snapshot = Snapshot(batch, session)
        part = _static_report(snapshot)
        if runtime is not None:
            _add_runtime(part, snapshot, runtime)
        suppress(part, snapshot, ran_runtime=runtime is not None)
        report.extend(part)
        report.sources.update((path, snapshot.contents.get(path, b"")) for path in batch.targets)
    report.findings.sort(key=Finding.order)
    report.problems.sort(key=lambda problem: problem.path)
    return report


def census(plan: Plan, session: Session) -> Report:
    from jaxscan.engine.answering import take_census

    report = Report(problems=list(plan.problems), notices=list(plan.notices))
    for batch in plan.batches:
        report.extend(take_census(Snapshot(batch, session)))
    report.methods.sort(key=lambda row: (row.location.path, row.location.offset))
    report.pytrees.sort(key=lambda row: (row.location.path, row.location.offset))
    report.traced.sort(key=lambda row: (row.location.path, row.location.offset))
    return report


def _static_report(snapshot: Snapshot) -> Report:
    use_cache, store = snapshot.session.use_cache, snapshot.session.store
    batch = snapshot.batch
    name, key = f"report {batch.root} {batch.settings.file} {batch.guests}", snapshot.key()
    stored = store.load(name) if use_cache else None
    if stored and stored[0] == key and not installed.changed(stored[2]):
        return decode_report(stored[1])
    from jaxscan.engine.answering import run_rules

    report, dependencies = run_rules(snapshot)
    # The key changes if a worker failed, which may not happen again.
    if use_cache and snapshot.key() == key and not report.is_partial:
        store.store(name, (key, encode_report(report), dependencies))
    return report


def _add_runtime(report: Report, snapshot: Snapshot, request: RuntimeRequest) -> None:
    from jaxscan.engine.analysing import Analysis
    from jaxscan.engine.workers import deep
    from jaxscan.runtime.check import check_runtime
    from jaxscan.runtime.targets import select

    analysis = Analysis(snapshot)
    rules = {name: rule for name, rule in analysis.rules.items() if rule.family() == "runtime"}
    report.findings, report.runtime = check_runtime(
        deep(lambda: select(analysis.project, analysis.targets, analysis.settings, deep)),
        analysis.settings,
        rules,
        report.findings,
        python=request.python,
        jobs=snapshot.session.jobs,
        observer=request.observer,
    )
