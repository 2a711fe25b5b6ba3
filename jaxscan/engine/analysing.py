"""Runs the rules, or takes the census, on one snapshot. A warm run never imports this."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple, TypeVar

from jaxscan.checks.tracing.census import best_rows, traced_rows, traced_symbols
from jaxscan.engine.census import survey, tally
from jaxscan.engine.encoding import decode_report, encode_report
from jaxscan.engine.installed import Digests, InstalledFiles
from jaxscan.engine.results import Numbered, Packer, Result, Results
from jaxscan.engine.snapshot import Snapshot
from jaxscan.engine.workers import deep
from jaxscan.findings import Finding, Problem, Report
from jaxscan.infer.tracing import Tracing
from jaxscan.models.catalog import FRAMEWORKS, MODELLED
from jaxscan.rules.base import Rule
from jaxscan.rules.catalog import all_rules, selected_rules
from jaxscan.semantic.facts import Facts, unusable
from jaxscan.semantic.installed import Outside
from jaxscan.semantic.project import IndexedProject, ParsedFunctions, Question
from jaxscan.semantic.reads import Recording
from jaxscan.semantic.scopes import Function, Module
from jaxscan.source.errors import SourceError
from jaxscan.source.folders import some_of
from jaxscan.source.ipython import UNREAD_PYTHON
from jaxscan.source.reading import is_notebook

_Part = TypeVar("_Part")
_COUNTS = "counts"  # the summary's figures, which are kept like the result of a rule
_TRACED = "traced"  # and so are the functions that a module's code has traced
_QUICKLY_CHECKED_BYTES = 100_000  # a project of this size is searched even in a hurry


class _Checked(NamedTuple):
    results: dict[Question, Result]
    numbered: Numbered
    installed: Digests


class Analysis:
    """A project and its rules. Each worker gets a copy, and rebuilds what does not pickle."""

    def __init__(self, snapshot: Snapshot) -> None:
        batch, session = snapshot.batch, snapshot.session
        self.settings = batch.settings
        self.selected = selected_rules(batch.settings)
        size = sum(map(len, snapshot.contents.values()))
        self.is_shallow = session.is_hurried and size > _QUICKLY_CHECKED_BYTES
        stored = snapshot.stored_facts()
        self._files = {
            path: (b"", unusable(SourceError(failure.reason)))
            for path, failure in snapshot.failures.items()
        }
        parsed: ParsedFunctions = {}
        for path, data in snapshot.contents.items():
            if path not in self._files:
                facts, parsed[path] = stored[snapshot.digests[path]]
                self._files[path] = data, Facts(*facts)
        self._parsed = parsed if session.use_cache else None
        self._origin = batch.root, snapshot.metadata
        self._targets = dict.fromkeys(batch.targets)
        self._due: dict[str, list[str]] = {}  # for each file, the rules that still have to run
        self._kept: dict[Question, Result] = {}
        self._packer = Packer() if session.use_cache else None
        self.installed = InstalledFiles(
            use_cache=session.use_cache, use_filters=session.use_filters
        )

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("project", "rules")}

    @cached_property
    def project(self) -> IndexedProject:
        is_trusted = self.settings.jax_version == "installed"
        outside = Outside(self.installed.read, MODELLED, FRAMEWORKS, is_trusted)
        return IndexedProject(*self._origin, self._files, outside, self._parsed)

    @cached_property
    def rules(self) -> dict[str, Rule]:
        chosen = (rule for name, rule in all_rules().items() if name in self.selected)
        return {rule.name: rule(self.settings.for_rules(), self.selected) for rule in chosen}

    @property
    def targets(self) -> list[Module]:
        modules = (self.project.modules[path] for path in self._targets)
        return [module for module in modules if not module.facts.error]

    @property
    def follows_traces(self) -> bool:
        return any(rule.family() == "tracing" for rule in self.rules.values())

    def wanted(self) -> list[Question]:
        """Each file and rule whose result may hold a finding in the targets."""
        targets = self.targets
        starts = {
            name: targets if self.is_shallow else rule.starting_points(self.project, targets)
            for name, rule in self.rules.items()
        }
        if self.follows_traces and not self.is_shallow:
            starts[_TRACED] = self.tracing_starts()
        return [(module.path, _COUNTS) for module in targets] + [
            (module.path, name)
            for name, modules in starts.items()
            for module in modules
            if not module.facts.error
        ]

    def tracing_starts(self) -> list[Module]:
        modules = self.project.analysis(Tracing).starting_points(self.targets)
        return [module for module in modules if not module.facts.error]

    def schedule(self, wanted: Iterable[Question], kept: dict[Question, Result]) -> list[str]:
        """The files to check, given the results that still hold."""
        self._kept = dict(kept)
        for path, name in wanted:
            if (path, name) not in kept:
                self._due.setdefault(path, []).append(name)
        return list(self._due)

    def check_file(self, path: str) -> tuple[_Checked, ParsedFunctions]:
        self.project.earlier_answers = self._kept
        results = self.project.new_answers = {}
        for name in self._due[path]:
            with Recording() as recording:
                report = self._report(self.project.modules[path], name)
            encoded = (
                encode_report(report)
                if report.findings or report.counts or report.traced_symbols
                else ""
            )
            results[path, name] = encoded, recording.reads
        packer = self._packer
        packed = {
            question: Result(value, packer.pack(reads) if packer else b"")
            for question, (value, reads) in results.items()
        }
        numbered = packer.take_numbered() if packer else {}
        return _Checked(packed, numbered, self.installed.take_digests()), self._take_parsed()

    def _report(self, module: Module, name: str) -> Report:
        if name == _COUNTS:
            families = {rule.family() for rule in self.rules.values()}
            return Report(counts=tally(module, self.settings.for_rules(), families))
        if name == _TRACED:
            return Report(traced_symbols=traced_symbols(module, self.settings.traced))
        # A call may lead into a dependency, whose faults are not the user's to mend.
        found = self.rules[name].check(module)
        own = (finding for finding in found if finding.location.path in self.project.modules)
        return Report(list(map(self._sparing_generated_code, own)))

    def _sparing_generated_code(self, finding: Finding) -> Finding:
        if finding.fix and self.project.modules[finding.location.path].document.is_generated:
            title = f"{finding.fix.title} (the file is generated: change its source instead)"
            return finding._replace(fix=finding.fix._replace(title=title, safety="unsafe"))
        return finding

    def survey_file(self, path: str) -> tuple[Report, ParsedFunctions]:
        module = self.project.modules[path]
        report = survey(module, self.settings) if path in self._targets else Report()
        report.traced = traced_rows(module, self.settings.traced)
        return report, self._take_parsed()

    def _take_parsed(self) -> ParsedFunctions:
        parsed, self.project.newly_parsed = self.project.newly_parsed, {}
        return parsed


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
        snapshot, analysis, lambda: [(start.path, _TRACED) for start in analysis.tracing_starts()]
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
