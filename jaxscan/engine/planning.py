"""Turns the arguments into batches: the files to report on, by project and settings."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jaxscan.config import Configuration
from jaxscan.findings import Problem
from jaxscan.settings import Settings
from jaxscan.source.discovery import source_files
from jaxscan.source.layout import Root, group_by_project
from jaxscan.source.patterns import matches


class Batch(NamedTuple):
    root: Root
    files: Sequence[str]  # all of the project
    targets: Sequence[str]  # those to report on and fix
    settings: Settings


class Plan(NamedTuple):
    batches: list[Batch]
    problems: list[Problem]


def plan(paths: Iterable[str], configuration: Configuration, exclude: tuple[str, ...] = ()) -> Plan:
    """`paths` are absolute. The patterns of `exclude` start from the working directory."""
    problems = []

    def is_excluded(path: str) -> bool:
        settings = configuration.for_folder(os.path.dirname(path))
        return matches(settings.exclude, settings.folder, path) or matches(
            exclude, os.getcwd(), path
        )

    def unlistable(error: OSError) -> None:
        problems.append(Problem(error.filename, f"it cannot be read: {error.strerror}"))

    found: set[str] = set()
    for path in paths:
        # As in ruff, a path given by name is taken even if it is excluded.
        is_overruled = is_excluded(path)
        if is_overruled and configuration.for_folder(os.path.dirname(path)).force_exclude:
            continue
        if not os.path.isdir(path):
            found.add(path)
        elif is_overruled:
            found.update(source_files(path, on_error=unlistable))
        else:
            found.update(
                at for at in source_files(path, is_excluded, unlistable) if not is_excluded(at)
            )

    batches = []
    for root, (targets, files) in group_by_project(_without_second_names(found)).items():
        by_settings: dict[Settings, list[str]] = {}
        for path in targets:
            by_settings.setdefault(configuration.for_folder(os.path.dirname(path)), []).append(path)
        batches += [Batch(root, files, own, settings) for settings, own in by_settings.items()]
    return Plan(batches, problems)


def _without_second_names(paths: set[str]) -> list[str]:
    """Leave out each link whose file is there already."""
    links = sorted(filter(os.path.islink, paths))
    if not links:
        return sorted(paths)
    by_file: dict[str, str] = {}
    for path in [*sorted(paths.difference(links)), *links]:
        by_file.setdefault(os.path.realpath(path), path)
    return sorted(by_file.values())
