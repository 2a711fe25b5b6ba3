"""Runs the rules, or takes the census, on one file at a time. A warm run never imports this."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from jaxscan.checks.tracing.census import traced_rows, traced_symbols
from jaxscan.engine.census import survey, tally
from jaxscan.engine.encoding import encode_report
from jaxscan.engine.installed import Digests, InstalledFiles
from jaxscan.engine.results import Numbered, Packer, Result
from jaxscan.engine.snapshot import Snapshot
from jaxscan.findings import Finding, Report
from jaxscan.infer.tracing import Tracing
from jaxscan.models.catalog import FRAMEWORKS, MODELLED
from jaxscan.rules.base import Rule
from jaxscan.rules.catalog import all_rules, selected_rules
from jaxscan.semantic.facts import Facts, unusable
from jaxscan.semantic.installed import Outside
from jaxscan.semantic.project import IndexedProject, ParsedFunctions, Question
from jaxscan.semantic.reads import Recording
from jaxscan.semantic.scopes import Module
from jaxscan.source.errors import SourceError

_COUNTS = "counts"  # the summary's figures, which are kept like the result of a rule
TRACED = "traced"  # and so are the functions that a module's code has traced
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
            starts[TRACED] = self.tracing_starts()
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
        if name == TRACED:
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
