"""`jaxscan report --show-settings` and `--show-files`."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Iterator

from jaxscan.cli.invocation import Invocation
from jaxscan.engine.planning import Batch
from jaxscan.engine.snapshot import Session, Snapshot
from jaxscan.engine.workers import deep
from jaxscan.findings import Report
from jaxscan.output.common import printable, shown_path
from jaxscan.packages import JAX, PACKAGES
from jaxscan.settings import Settings
from jaxscan.wording import plural

_WIDTH = 98
_TABLES = ("per_file_ignores", "factories", "library_versions")


def show_files(run: Invocation) -> int:
    paths = (path for batch in run.plan.batches for path in batch.targets)
    return _publish(run, sorted(shown_path(run.plan.names.get(path, path)) for path in paths))


def show_settings(run: Invocation) -> int:
    """A block for each project and settings file. Its keys are valid under `[tool.jaxscan]`."""
    lines: list[str] = []
    for batch in run.plan.batches:
        lines += [f"# Project: {batch.root.folder} ({plural(len(batch.targets), 'file')} to check)"]
        lines += [*_targets(batch, run.session), *_settings(batch.settings), ""]
    return _publish(run, lines[:-1] or list(_settings(run.settings)))


def _publish(run: Invocation, lines: list[str]) -> int:
    report = Report(problems=run.plan.problems, notices=run.plan.notices)
    # The `output-file` of the settings is for reports, and this must not replace one.
    run.settings = run.settings._replace(output_file=run.options["output_file"])
    run.publish("".join(f"{printable(line)}\n" for line in lines), report)
    return run.exit_status(report)


def _targets(batch: Batch, session: Session) -> Iterator[str]:
    from jaxscan.checks.api.index import ApiIndex
    from jaxscan.checks.api.target import asked_by
    from jaxscan.engine.analysing import Analysis

    snapshot = Snapshot(batch, session)
    analysis = Analysis(snapshot)
    snapshot.save()

    def by_target() -> dict[str, dict[str, list[str]]]:
        index = analysis.project.analysis(ApiIndex)
        paths: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for package in PACKAGES.values():
            for module in analysis.targets:
                if package == JAX or index.comes_up(module, package):
                    target = index.target(module, package, asked_by(batch.settings))
                    paths[package.title][f"{target.release}, {target.reason}"].append(module.path)
        return paths

    for title, found in deep(by_target).items():
        for target, paths in found.items():
            extent = f" for {plural(len(paths), 'file')}, such as {shown_path(paths[0])}"
            yield f"# Target {title}{extent if len(found) > 1 else ''}: {target}"


def _settings(settings: Settings) -> Iterator[str]:
    from jaxscan.rules.catalog import expand, selected_rules

    yield f"# Settings file: {settings.file or 'none'}"
    running = selected_rules(settings)
    for title, rules in (
        ("Rules", running - expand(["runtime"])),
        ("Rules with --runtime", running & expand(["runtime"])),
    ):
        listed = f"{title}: {', '.join(sorted(rules)) or 'none'}"
        wrapped = textwrap.wrap(listed, _WIDTH, subsequent_indent="  ", break_on_hyphens=False)
        yield from (f"# {line}" for line in wrapped)
    for name, value in settings._asdict().items():
        key = name.replace("_", "-")
        if name not in ("file", "folder"):
            yield f"# {key} is not set" if value is None else f"{key} = {_as_toml(name, value)}"


def _as_toml(name: str, value: object) -> str:
    """JSON spells strings, numbers and lists as TOML does."""
    if name in _TABLES and isinstance(value, tuple):
        entries = (f"{_as_toml('', key)} = {_as_toml('', item)}" for key, item in value)
        return "{" + ", ".join(entries) + "}"
    return json.dumps(value, ensure_ascii=False)
