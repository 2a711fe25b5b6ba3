"""Answers questions about the editor's buffers as the commands would about saved files."""

import ast
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any

from jaxscan.config import Configuration, editor_options
from jaxscan.engine.baseline import Baseline
from jaxscan.engine.cache import MemoryStore
from jaxscan.engine.checking import check
from jaxscan.engine.fixing import fix
from jaxscan.engine.planning import Batch, Plan, plan
from jaxscan.engine.snapshot import Session, Snapshot
from jaxscan.engine.watching import places_of
from jaxscan.engine.workers import deep, default_jobs
from jaxscan.findings import Finding, Problem, Report
from jaxscan.fixes.applying import compile_error
from jaxscan.fixes.ignoring import with_ignores
from jaxscan.semantic.facts import extract_facts
from jaxscan.server.answers import Hover, Pace, Verdict
from jaxscan.server.buffers import Buffer, View
from jaxscan.server.hover import describe
from jaxscan.server.rule_pages import write_page
from jaxscan.settings import Settings
from jaxscan.source.errors import UsageError
from jaxscan.source.folders import is_within
from jaxscan.source.reading import is_notebook, open_document
from jaxscan.source.writing import Change


class Analyst:
    def __init__(self, is_interrupted: Callable[[], bool]) -> None:
        self._is_interrupted = is_interrupted
        self._store = MemoryStore()
        self._session = Session(use_cache=True, store=self._store)
        self._disk_revision = -1
        self._readable: dict[str, bytes] = {}  # of each buffer, the last content that parsed

    def diagnose(self, view: View, paths: Sequence[str], pace: Pace) -> dict[str, Verdict]:
        """A buffer that is half typed counts for the other files as it last parsed."""
        broken = self._settle(view, pace)
        verdicts: dict[str, Verdict] = {}
        groups: dict[Settings, list[str]] = defaultdict(list)
        for path in paths:
            try:
                groups[_configuration(view, path).main].append(path)
            except UsageError as error:
                verdicts[path] = _refusal(error, path, None)
        for settings, group in groups.items():
            try:
                verdicts |= self._verdicts(view, group, settings, broken)
            except UsageError as error:
                verdicts |= {path: _refusal(error, path, settings) for path in group}
        return verdicts

    def hover(
        self, view: View, path: str, cell: int | None, line: int, column: int
    ) -> Hover | None:
        is_broken = path in self._settle(view)
        batches = self._plan(view, [path]).batches
        if is_broken or not batches:
            return None
        return describe(Snapshot(batches[0], self._session), cell, line, column)

    def fix_one(self, view: View, finding: Finding) -> dict[str, Change]:
        """With the fixes that it needs, safe or not."""
        asked = iter([(finding.location, finding.fix)])

        def pick(findings: list[Finding]) -> list[Finding]:
            wanted = next(asked, None)  # only in the first pass
            return [one for one in findings if (one.location, one.fix) == wanted]

        return self._fix(view, finding.location.path, pick, is_bold=True)

    def fix_all(self, view: View, path: str) -> dict[str, Change]:
        def pick(findings: list[Finding]) -> list[Finding]:
            safe = (one for one in findings if one.fix and one.fix.safety == "safe")
            return [one for one in safe if one.location.path == path]

        return self._fix(view, path, pick, is_bold=False)

    def ignore(self, view: View, finding: Finding, problems: list[Problem]) -> dict[str, Change]:
        path = finding.location.path
        before = view.buffers[path].as_bytes()
        return {
            path: Change(before, deep(partial(with_ignores, path, before, [finding], problems)))
        }

    def _settle(self, view: View, pace: Pace = "whole") -> dict[str, Problem]:
        """Lays the buffers over the files, and returns why some cannot be parsed."""
        if view.disk_revision != self._disk_revision:
            self._disk_revision = view.disk_revision
            self._session.metadata.clear()
        self._session.is_hurried = pace == "quick"
        self._session.is_interrupted = self._is_interrupted if pace == "yielding" else None
        self._session.facts.clear()  # the store has them, and forgets projects that are left
        contents = {path: buffer.as_bytes() for path, buffer in view.buffers.items()}
        earlier, broken = self._readable, {}
        for path, data in contents.items():
            if problem := _problem(view.buffers[path], data, earlier.get(path)):
                broken[path] = problem
        self._readable = {path: data for path, data in contents.items() if path not in broken}
        self._readable |= {path: earlier[path] for path in broken if path in earlier}
        # One that has never been seen to parse counts as it was saved.
        unsaved = {path: contents[path] for path in broken if not os.path.lexists(path)}
        self._session.overlay = unsaved | self._readable
        return broken

    def _plan(self, view: View, paths: Sequence[str], **options: Any) -> Plan:
        configuration = _configuration(view, paths[0], **options)
        self._session.jobs = configuration.main.jobs or default_jobs()
        self._store.uses_disk = not configuration.main.no_cache
        planned = plan(paths, configuration)
        named = (path for path, buffer in view.buffers.items() if not buffer.is_untitled)
        unsaved = [path for path in named if not os.path.lexists(path)]
        return planned._replace(batches=[_with_files(batch, unsaved) for batch in planned.batches])

    def _report(self, view: View, planned: Plan, path: str) -> Report:
        report = check(planned, self._session)
        if baseline := _configuration(view, path).main.baseline:
            Baseline(baseline).hide_known(report)
        return report

    def _verdicts(
        self, view: View, paths: list[str], settings: Settings, broken: dict[str, Problem]
    ) -> dict[str, Verdict]:
        planned = self._plan(view, paths)
        places = places_of(planned, paths, settings)
        checked = {path for batch in planned.batches for path in batch.targets}
        sound = planned.narrowed(lambda path: path not in broken)
        report = self._report(view, sound, paths[0])
        report.problems += (broken[path] for path in checked & broken.keys())

        def verdict(path: str) -> Verdict:
            findings = [one for one in report.findings if one.location.path == path]
            problems = [one for one in report.problems if one.path == path]
            rules = {one.rule for one in findings} if self._store.uses_disk else ()
            pages = tuple((rule, page) for rule in rules if (page := write_page(rule)))
            return Verdict(findings, problems, "", report.notices, pages, places, report.is_partial)

        return {path: verdict(path) for path in paths}

    def _fix(
        self,
        view: View,
        path: str,
        pick: Callable[[list[Finding]], list[Finding]],
        *,
        is_bold: bool,
    ) -> dict[str, Change]:
        self._settle(view)
        self._session.overlay = {name: buffer.as_bytes() for name, buffer in view.buffers.items()}
        paths = [path]
        while True:  # a fix may need those of other files, and they of further ones
            planned = self._plan(view, paths, unsafe_fixes=is_bold)
            needed = _needed_paths(self._report(view, planned, path).findings)
            if needed <= {*paths}:
                break
            paths += sorted(needed - {*paths})

        def chosen() -> Report:
            report = self._report(view, planned, path)
            report.findings = _with_needs(pick(report.findings), report.findings)
            return report

        outcome = fix(planned, self._session, chosen)
        for buffer in filter(None, map(view.buffers.get, outcome.changes)):
            if not buffer.is_storable():
                raise UsageError(f"The fix was not made: {buffer.path} does not fit its encoding.")
        if is_bold and not outcome.changes:
            causes = (problem.reason for problem in outcome.left.problems)
            tied = "it must change together with code that is excluded, suppressed or has changed"
            raise UsageError(f"The fix was not made: {next(causes, tied)}.")
        return outcome.changes


def _configuration(view: View, path: str, **options: Any) -> Configuration:
    """An editor names every file that is opened, so names do not overrule `exclude`."""
    options |= editor_options(view.options) | {"force_exclude": True}
    return Configuration(os.path.dirname(path), None, options)


def _with_files(batch: Batch, paths: Iterable[str]) -> Batch:
    own = (path for path in paths if is_within(path, batch.root.folder))
    return batch._replace(files=sorted({*batch.files, *own}))


def _refusal(error: UsageError, path: str, settings: Settings | None) -> Verdict:
    return Verdict(failure=str(error), places=places_of(Plan([], [], [], {}), [path], settings))


def _problem(buffer: Buffer, data: bytes, readable: bytes | None) -> Problem | None:
    """Why it cannot be read. A notebook's other cells are read without a broken one."""
    path = buffer.path
    if not buffer.is_storable():
        return Problem(path, "it has characters that its declared encoding cannot hold")
    is_known = data == readable or is_notebook(path)
    if is_known or not deep(partial(compile_error, data, ast.PyCF_ONLY_AST)):
        return None
    error = deep(partial(extract_facts, path, data)).error  # the syntax may only be new
    if error is None:
        return None
    reason, offset = error
    location = None if offset is None else open_document(path, data).locate(offset, offset)
    return Problem(path, reason, location)


def _needed_paths(findings: Iterable[Finding]) -> set[str]:
    return {need.path for finding in findings if finding.fix for need in finding.fix.needs}


def _with_needs(picked: list[Finding], findings: Collection[Finding]) -> list[Finding]:
    for finding in picked:
        needs = finding.fix.needs if finding.fix else ()
        picked += [one for one in findings if one.location in needs and one not in picked]
    return picked
