"""Turns the arguments into batches: the files to report on, by project and settings."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from jaxscan.config import Configuration
from jaxscan.findings import Problem
from jaxscan.settings import Settings
from jaxscan.source.discovery import Listing, list_folder
from jaxscan.source.folders import ancestors, is_marked, is_within, located, some_of, work_tree
from jaxscan.source.layout import Layout, Root
from jaxscan.source.patterns import matches


class Batch(NamedTuple):
    root: Root
    files: Sequence[str]  # all of the project, and the guests
    targets: Sequence[str]  # those to report on and fix
    settings: Settings
    guests: Sequence[str]  # files that the project does not list, such as ignored ones


class Plan(NamedTuple):
    batches: list[Batch]
    problems: list[Problem]
    notices: list[str]
    names: dict[str, str]  # for a file that was named through a link, that name

    def narrowed(self, is_wanted: Callable[[str], bool]) -> "Plan":
        """With fewer targets. The other files stay in their project, and bear on its verdicts."""
        batches = (one._replace(targets=[*filter(is_wanted, one.targets)]) for one in self.batches)
        return self._replace(batches=[batch for batch in batches if batch.targets])


def plan(paths: Sequence[str], configuration: Configuration, exclude: tuple[str, ...] = ()) -> Plan:
    """The patterns of `exclude` start from the working directory."""
    made, layout = Plan([], [], [], {}), Layout()
    left_out: set[str] = set()
    targets: dict[str, str] = {}  # by the real file

    def is_excluded(path: str) -> bool:
        settings = configuration.for_folder(os.path.dirname(path))
        return matches(settings.exclude, settings.folder, path) or matches(
            exclude, os.getcwd(), path
        )

    for given in paths:
        path = located(given)
        # As in ruff, a path given by name is taken even if it is excluded.
        is_overruled = is_excluded(path) or is_excluded(layout.judged_as(path))
        if is_overruled and configuration.for_folder(os.path.dirname(path)).force_exclude:
            continue
        files = {path}
        if os.path.isdir(path):
            listing = list_folder(path) if is_overruled else list_folder(path, is_excluded)
            files = {file for file in listing.files if is_overruled or not is_excluded(file)}
            links = set(filter(os.path.islink, files))
            foreign = {link for link in links if _leads_out(link, path)}
            left_out |= listing.left_out | foreign
            files -= foreign
            if not is_overruled:
                files -= {link for link in links if is_excluded(layout.judged_as(link))}
            _note_failures(listing, made)
        # Of several names for one file, its own is preferred.
        for file in sorted(files, key=lambda file: (os.path.islink(file), file)):
            target = layout.judged_as(file)
            real = os.path.realpath(target) if os.path.islink(target) else target
            name = os.path.abspath(given) + file[len(path) :]
            if real not in targets or name == real:
                targets[real] = target
                made.names[target] = name if is_within(name, os.getcwd()) else target

    for target, name in list(made.names.items()):
        if name == target:
            del made.names[target]
    made.batches.extend(_batches(sorted(targets.values()), layout, configuration))
    # One that was named as well is checked after all.
    checked = {*targets, *map(os.path.realpath, paths)}
    if unchecked := sorted(path for path in left_out if os.path.realpath(path) not in checked):
        made.notices.append(_left_out_notice(unchecked))
    return made


def _batches(targets: list[str], layout: Layout, configuration: Configuration) -> Iterable[Batch]:
    groups: dict[tuple[Root, frozenset[str], Settings], list[str]] = {}
    for path in targets:
        folder = os.path.dirname(path)
        key = layout.root_of(folder), layout.guests(path), configuration.for_folder(folder)
        groups.setdefault(key, []).append(path)
    for (root, guests, settings), own in groups.items():
        yield Batch(root, sorted(layout.files(root) | guests), own, settings, sorted(guests))


def _leads_out(link: str, named: str) -> bool:
    """Whether a link's file lies outside the link's project, and so is somebody else's."""
    folder, real = os.path.dirname(link), os.path.realpath(link)
    home = work_tree(folder) or next(filter(is_marked, ancestors(folder)), None)
    if home is None or not os.path.isfile(real):
        return False
    is_inside = is_within(real, home) or is_within(real, named)
    return not is_inside or work_tree(os.path.dirname(real)) != work_tree(folder)


def _note_failures(listing: Listing, made: Plan) -> None:
    for folder, cause in listing.unreadable.items():
        made.problems.append(Problem(folder, f"it cannot be read: {cause}"))
    notice = (
        f"git could not list the files ({listing.git_failure}), "
        "so tracked files that .gitignore matches were not read."
    )
    if listing.git_failure and notice not in made.notices:
        made.notices.append(notice)


def _left_out_notice(paths: list[str]) -> str:
    return (
        f"Left out {some_of(paths, os.getcwd())}: submodules, nested repositories, installed "
        "packages and links out of the project are checked only when named."
    )
