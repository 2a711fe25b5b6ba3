"""Runs the rules, or takes the census, on one snapshot. A warm run never imports this."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from jaxscan.engine.census import survey, tally
from jaxscan.engine.snapshot import Snapshot
from jaxscan.engine.workers import deep
from jaxscan.findings import Finding, Problem, Report
from jaxscan.rules.base import Rule
from jaxscan.rules.catalog import all_rules, selected_rules
from jaxscan.semantic.facts import Facts, unusable
from jaxscan.semantic.project import ParsedFunctions, Project
from jaxscan.semantic.scopes import Module
from jaxscan.source.errors import SourceError
from jaxscan.source.folders import some_of
from jaxscan.source.ipython import UNREAD_PYTHON
from jaxscan.source.reading import is_notebook


class Analysis:
    """A project and its rules. Each worker gets a copy, and rebuilds what does not pickle."""

    def __init__(self, snapshot: Snapshot) -> None:
        batch, session = snapshot.batch, snapshot.session
        self.settings = batch.settings
        self.selected = selected_rules(batch.settings)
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
        self._use_filters = session.use_filters
        self._targets = dict.fromkeys(batch.targets)
        self._due: dict[str, list[str]] = {}  # for each file, the rules that start from it

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("project", "rules")}

    @cached_property
    def project(self) -> Project:
        return Project(*self._origin, self._files, self._parsed, use_filters=self._use_filters)

    @cached_property
    def rules(self) -> dict[str, Rule]:
        chosen = (rule for name, rule in all_rules().items() if name in self.selected)
        return {rule.name: rule(self.settings, self.selected) for rule in chosen}

    @property
    def targets(self) -> list[Module]:
        modules = (self.project.modules[path] for path in self._targets)
        return [module for module in modules if not module.facts.error]

    def schedule(self) -> list[str]:
        targets = self.targets
        self._due = {module.path: [] for module in targets}
        for name, rule in self.rules.items():
            for module in rule.starting_points(self.project, targets):
                self._due.setdefault(module.path, []).append(name)
        return [path for path in self._due if not self.project.modules[path].facts.error]

    def check_file(self, path: str) -> tuple[Report, ParsedFunctions]:
        module = self.project.modules[path]
        found = (finding for name in self._due[path] for finding in self.rules[name].check(module))
        own = (finding for finding in found if finding.location.path in self._targets)
        report = Report(list(map(self._sparing_generated_code, own)))
        if path in self._targets:
            families = {rule.family() for rule in self.rules.values()}
            report.counts = tally(module, self.settings, families)
        return report, self._take_parsed()

    def _sparing_generated_code(self, finding: Finding) -> Finding:
        if finding.fix and self.project.modules[finding.location.path].document.is_generated:
            title = f"{finding.fix.title} (the file is generated: change its source instead)"
            return finding._replace(fix=finding.fix._replace(title=title, safety="unsafe"))
        return finding

    def survey_file(self, path: str) -> tuple[Report, ParsedFunctions]:
        return survey(self.project.modules[path], self.settings), self._take_parsed()

    def _take_parsed(self) -> ParsedFunctions:
        parsed, self.project.newly_parsed = self.project.newly_parsed, {}
        return parsed


def _gather(
    snapshot: Snapshot,
    analysis: Analysis,
    job: Callable[[str], tuple[Report, ParsedFunctions]],
    paths: Sequence[str],
) -> Report:
    report = Report()
    for _, (part, parsed) in snapshot.over(job, paths, "Checking"):
        report.extend(part)
        for path, functions in parsed.items():
            snapshot.remember(path, functions)
    snapshot.save()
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
    return report


def run_rules(snapshot: Snapshot) -> Report:
    analysis = Analysis(snapshot)
    report = _gather(snapshot, analysis, analysis.check_file, deep(analysis.schedule))
    # A place that several starting points reach in several ways is still one finding.
    unique: dict[object, Finding] = {}
    for finding in sorted(report.findings, key=Finding.order):
        unique.setdefault(
            (finding.rule, finding.location, finding.symbol, finding.message), finding
        )
    report.findings = list(unique.values())
    for rule in analysis.rules.values():
        notices = rule.notices(analysis.project, analysis.targets)
        report.extend(Report(notices=list(dict.fromkeys(notices))))
    report.notices += _unread_code_notices(analysis)
    return report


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
    paths = [module.path for module in analysis.targets]
    return _gather(snapshot, analysis, analysis.survey_file, paths)
