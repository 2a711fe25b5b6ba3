"""Has the workers answer what no earlier result does, and gathers one report from it all."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple, TypeVar

from jaxscan.checks.tracing.census import best_rows
from jaxscan.engine.analysing import TRACED, Analysis
from jaxscan.engine.encoding import decode_report
from jaxscan.engine.installed import Digests
from jaxscan.engine.results import Results
from jaxscan.engine.snapshot import Snapshot
from jaxscan.engine.workers import deep
from jaxscan.findings import Finding, Problem, Report
from jaxscan.semantic.project import ParsedFunctions, Question
from jaxscan.semantic.scopes import Function
from jaxscan.source.folders import some_of
from jaxscan.source.ipython import UNREAD_PYTHON
from jaxscan.source.reading import is_notebook

_Part = TypeVar("_Part")


def _over_files(
    snapshot: Snapshot, job: Callable[[str], tuple[_Part, ParsedFunctions]], paths: Sequence[str]
) -> Iterator[tuple[str, _Part]]:
    for path, (part, parsed) in snapshot.over(job, paths, "Checking"):
        yield path, part
        for home, functions in parsed.items():
            snapshot.remember(home, functions)
    snapshot.save()


def _note_problems(snapshot: Snapshot, analysis: Analysis, report: Report) -> None:
    targets = set(snapshot.batch.targets)
    for path, module in analysis.project.modules.items():
        failure = snapshot.failures.get(path)
        if failure and (path in targets or failure.internal):
            report.problems.append(Problem(path, failure.reason, internal=failure.internal))
        elif module.facts.error and path in targets:
            reason, offset = module.facts.error
            location = None if offset is None else module.document.locate(offset, offset)
            report.problems.append(Problem(path, reason, location))
        elif path in targets:
            for reason, offset in module.facts.broken_cells:
                report.problems.append(
                    Problem(path, reason, module.document.locate(offset, offset))
                )
    unread = {problem.path for problem in report.problems if not problem.is_of_one_cell}
    report.counts["files"] = len(targets - unread)


class _Answers(NamedTuple):
    reports: dict[Question, Report]
    installed: Digests  # the files of installed packages that they rest on
    is_partial: bool


def _answer(snapshot: Snapshot, analysis: Analysis, ask: Callable[[], list[Question]]) -> _Answers:
    """From earlier results, where those still hold."""
    results, wanted = deep(lambda: (Results(snapshot, analysis.selected), ask()))
    due = analysis.schedule(wanted, results.kept)
    results.installed.update(analysis.installed.take_digests())
    done = 0
    for paths in _in_turns(due, snapshot.session.is_interrupted):
        done += len(paths)
        for _, checked in _over_files(snapshot, analysis.check_file, paths):
            results.kept.update(checked.results)
            results.numbered.update(checked.numbered)
            results.installed.update(checked.installed)
    if done and snapshot.session.use_cache:
        results.save()
    values = ((key, results.kept[key].value) for key in wanted if key in results.kept)
    reports = {key: decode_report(value) for key, value in values if value}
    return _Answers(reports, results.installed, done < len(due))


def _in_turns(due: list[str], is_interrupted: Callable[[], bool] | None) -> Iterable[list[str]]:
    if is_interrupted is None or not due:
        return [due]
    return takewhile(lambda _: not is_interrupted(), ([path] for path in due))


def tracers_of(snapshot: Snapshot, analysis: Analysis, function: Function) -> list[str]:
    """The files whose code has a function of the targets traced."""
    answers = _answer(
        snapshot, analysis, lambda: [(start.path, TRACED) for start in analysis.tracing_starts()]
    )
    symbol = function.module.path, function.qualname
    reports = answers.reports.items()
    return [path for (path, _), report in reports if symbol in report.traced_symbols]


def run_rules(snapshot: Snapshot) -> tuple[Report, Digests]:
    """With the files of installed packages that the report rests on."""
    analysis = Analysis(snapshot)
    answers = _answer(snapshot, analysis, analysis.wanted)
    report = Report(is_partial=answers.is_partial or analysis.is_shallow)
    for answer in answers.reports.values():
        report.extend(answer)
    _note_problems(snapshot, analysis, report)
    targets = set(snapshot.batch.targets)
    report.findings = _distinct(one for one in report.findings if one.location.path in targets)
    if analysis.follows_traces:
        traced = {(path, symbol) for path, symbol in report.traced_symbols if path in targets}
        report.counts["traced_functions"] = len(traced)
    report.traced_symbols = []
    for rule in analysis.rules.values():
        notices = rule.notices(analysis.project, analysis.targets)
        report.extend(Report(notices=list(dict.fromkeys(notices))))
    report.notices += _unread_code_notices(analysis)
    return report, answers.installed | analysis.installed.take_digests()


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """A place that several starting points reach in several ways is still one finding.

    The shortest way is kept, and an error makes a warning of the same rule needless.
    """
    unique: dict[tuple[object, ...], Finding] = {}
    for one in sorted(findings, key=lambda one: (len(one.notes), one.order(), repr(one.notes))):
        unique.setdefault((one.rule, one.location, one.symbol, one.message), one)
    errors = {(one.rule, one.location) for one in unique.values() if one.severity == "error"}
    kept = (
        one
        for one in unique.values()
        if one.severity == "error"
        or one.family != "tracing"
        or (one.rule, one.location) not in errors
    )
    return sorted(kept, key=Finding.order)


def _unread_code_notices(analysis: Analysis) -> list[str]:
    notebooks = (module for module in analysis.targets if is_notebook(module.path))
    paths = [
        module.path
        for module in notebooks
        if any(map(UNREAD_PYTHON.match, module.document.masked_lines()))
    ]
    listed = some_of(paths, analysis.project.root.folder)
    notice = f"Code under magics such as `%timeit` and `%%writefile` was not checked in {listed}."
    return [notice] if paths else []


def take_census(snapshot: Snapshot) -> Report:
    analysis = Analysis(snapshot)
    modules = deep(lambda: [*analysis.targets, *analysis.tracing_starts()])
    paths = list(dict.fromkeys(module.path for module in modules))
    report = Report()
    for _, part in _over_files(snapshot, analysis.survey_file, paths):
        report.extend(part)
    report.traced = best_rows(report.traced, snapshot.batch.targets)
    _note_problems(snapshot, analysis, report)
    return report
