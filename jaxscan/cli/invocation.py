"""What `report`, `fix` and `census` share: from options to a plan, and from a report to an exit."""

import importlib
import os
import sys
from collections.abc import Mapping
from typing import Any

from jaxscan.cli.streams import emit, tell, wants_colour, with_progress
from jaxscan.config import Configuration, check_option, library_versions
from jaxscan.engine.planning import plan
from jaxscan.engine.revisions import changed_since
from jaxscan.engine.snapshot import Session
from jaxscan.engine.workers import default_jobs
from jaxscan.findings import Report
from jaxscan.output.common import Style, problem_place
from jaxscan.settings import SERVICE_FORMATS, Settings
from jaxscan.source.errors import UsageError
from jaxscan.source.folders import common_folder, is_within, located, work_tree
from jaxscan.source.limits import MAX_NOTEBOOK_BYTES

_BEAR_ON_FIXES = ("config", "exclude", "baseline", "jax-version", "library-versions", "self-import")


def _pages() -> dict[str, str]:
    from jaxscan.rules.catalog import all_rules

    return {name: rule.page() for name, rule in all_rules().items()}


def _repository_root(base: str) -> str:
    """Where the paths for a CI service start. A job's container may get the files without git's."""
    named = (os.environ.get(name) for name in ("CI_PROJECT_DIR", "GITHUB_WORKSPACE"))
    roots = [work_tree(os.getcwd()), work_tree(base), *map(os.path.realpath, filter(None, named))]
    return next((root for root in roots if root and is_within(base, root)), os.getcwd())


class Invocation:
    def __init__(self, options: Mapping[str, Any]) -> None:
        self.options = options
        self.stdin_path: str | None = None
        paths = self._paths(options["paths"], options["stdin_filename"])
        overrides = {
            name: value
            for name, value in options.items()
            if value is not None and name in Settings._fields and name != "exclude"
        }
        if options["select"] == ():
            raise UsageError("--select needs a rule or a family; `jaxscan explain` lists them")
        if "jax_version" in overrides:
            check_option("jax-version", overrides["jax_version"])
        overrides["library_versions"] = library_versions(options.get("library_versions") or ())
        base = common_folder(map(located, paths))
        configuration = Configuration(base, options["config"], overrides)
        self.settings = settings = configuration.main
        self.paths = list(map(located, paths))
        self.plan = self.whole_plan = plan(paths, configuration, options["exclude"] or ())
        if (revision := options.get("changed_since")) is not None:
            self.plan = changed_since(self.plan, revision)
        if not self.plan.batches:
            from jaxscan.rules.catalog import selected_rules

            selected_rules(settings)  # a misspelled rule is an error even with nothing to check
        self.session = Session(
            jobs=settings.jobs or default_jobs(),
            use_cache=not settings.no_cache,
            progress=with_progress,
        )
        if self.stdin_path:
            if self.plan.batches:  # the file may be judged under another name
                self.stdin_path = self.plan.batches[0].targets[0]
            self.session.overlay[self.stdin_path] = sys.stdin.buffer.read(MAX_NOTEBOOK_BYTES + 1)
        colour = settings.output_file is None and wants_colour(sys.stdout)
        self.folders = list(filter(os.path.isdir, self.paths))
        is_abridged = self.folders and not settings.show_all
        fix_command = self._fix_command() if is_abridged else ()
        self.style = Style(colour, _pages, _repository_root(base), fix_command)

    def _fix_command(self) -> tuple[str, ...]:
        """One that sees the same files under the same settings."""
        words = ["jaxscan", "fix", *self.options["paths"]]
        for name in _BEAR_ON_FIXES:
            if value := self.options.get(name.replace("-", "_")):
                words += f"--{name}", value if isinstance(value, str) else ",".join(value)
        return tuple(words)

    def _paths(self, given: tuple[str, ...], stdin_filename: str | None) -> list[str]:
        if "-" in given or stdin_filename:
            if set(given) - {"-"}:
                raise UsageError("standard input cannot be combined with other paths")
            self.stdin_path = os.path.abspath(stdin_filename or "-")
            if os.path.isdir(self.stdin_path):
                raise UsageError(
                    f"--stdin-filename must name a file, and {stdin_filename} is a folder"
                )
            return [self.stdin_path]
        for path in given:
            if not os.path.lexists(path):
                raise UsageError(f"no such file or folder: {path}")
        return list(given or (".",))

    def as_named(self, report: Report) -> Report:
        return report.renamed(self.plan.names) if self.plan.names else report

    def rendered(self, report: Report) -> str:
        name = self.settings.output_format
        function = "render"
        if name not in SERVICE_FORMATS:  # git knows a file only under its real name
            report = self.as_named(report)
        if self.options.get("statistics"):
            name, function = "statistics", "render_json" if name == "json" else "render"
        text: str = getattr(importlib.import_module(f"jaxscan.output.{name}"), function)(
            report, self.style
        )
        return text

    def require_format(self, what: str, *formats: str) -> None:
        """Other formats are an error on the command line, and give way if they come from a file."""
        if self.options["output_format"] not in (None, *formats):
            raise UsageError(f"{what} supports only these output formats: {', '.join(formats)}")
        if self.settings.output_format not in formats:
            self.settings = self.settings._replace(output_format=formats[0])

    def publish(self, content: str | bytes, report: Report) -> None:
        emit(content, self.settings.output_file)
        self.tell_problems(report)

    @staticmethod
    def tell_problems(report: Report) -> None:
        for notice in report.notices:
            tell(notice, "note")
        for problem in report.problems:
            tell(f"{problem_place(problem)}: {problem.reason}", "error")

    def exit_status(self, report: Report, *, failed: bool = False) -> int:
        if any(problem.internal for problem in report.problems):
            tell("This is a bug in jaxscan. JAXSCAN_DEBUG=1 prints the details for a report.")
            return 2
        failing = {"error", self.settings.fail_on}
        failed = failed or any(finding.severity in failing for finding in report.findings)
        return int((failed or bool(report.problems)) and not self.settings.exit_zero)
