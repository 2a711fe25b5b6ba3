"""The engine's way in: from a project's classes to findings and coverage rows."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from jaxscan.findings import Finding, RuntimeRow
from jaxscan.rules.base import Rule
from jaxscan.runtime import coverage, merging
from jaxscan.runtime.interpreter import choose_interpreter
from jaxscan.runtime.outcome import Outcome, Target
from jaxscan.runtime.session import Environment
from jaxscan.runtime.survey import survey
from jaxscan.runtime.targets import Selection
from jaxscan.settings import Settings

Observer = Callable[[Selection], list[Outcome]]


def check_runtime(
    selection: Selection,
    settings: Settings,
    rules: Mapping[str, Rule],
    static: Sequence[Finding],
    *,
    python: str | None,
    jobs: int,
    observer: Observer | None = None,
) -> tuple[list[Finding], list[RuntimeRow]]:
    """The static findings merged with the probe's, and a row for each pytree class."""
    outcomes = observer(selection) if observer else probe(selection, settings, python, jobs)
    findings = merging.merge(static, outcomes, selection, rules)
    return findings, [coverage.row(outcome) for outcome in outcomes]


def probe(selection: Selection, settings: Settings, python: str | None, jobs: int) -> list[Outcome]:
    folder = selection.folder
    interpreter = choose_interpreter(python, folder)
    # A package's own folder must stay off the path: its `random.py` would hide Python's.
    shared = [candidate for candidate in (folder, folder / "src") if _is_import_root(candidate)]
    by_root: dict[Path, list[Target]] = defaultdict(list)
    for target in selection.targets:
        by_root[target.root].append(target)
    outcomes = []
    # Each root gets its own processes, since two roots may each have a module of one name.
    for root, targets in by_root.items():
        roots = tuple(dict.fromkeys([root, *shared]))
        environment = Environment(interpreter, folder, roots, settings.runtime_timeout)
        outcomes += survey(targets, environment, dict(settings.factories), selection.gather, jobs)
    return outcomes


def _is_import_root(folder: Path) -> bool:
    return folder.is_dir() and not (folder / "__init__.py").exists()
