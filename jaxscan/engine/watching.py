"""Waits for changes to the files that a report rests on."""

import os
import threading
from collections.abc import Iterable, Iterator
from itertools import islice

import watchfiles
from watchfiles._rust_notify import WatchfilesRustInternalError

from jaxscan.engine.planning import Plan
from jaxscan.metadata.gathering import may_declare
from jaxscan.settings import Settings
from jaxscan.source.discovery import SUFFIXES, is_made_locally, is_tool_folder
from jaxscan.source.errors import UsageError
from jaxscan.source.folders import ancestors, is_within, work_tree

_TICK_MILLISECONDS = 100
_MAX_WITHOUT_CODE = 500  # folders


def places_of(plan: Plan, paths: Iterable[str], settings: Settings | None) -> frozenset[str]:
    """The folders of the plan's code, and what configures the `paths`, even if it excludes them."""
    places = set(paths)
    above = {folder for path in places for folder in ancestors(path)}
    places.update(
        filter(os.path.isfile, (os.path.join(ancestor, "pyproject.toml") for ancestor in above))
    )
    for batch in plan.batches:
        top = work_tree(batch.root.folder) or batch.root.folder
        holders = {batch.root.folder, *map(os.path.dirname, batch.files)}
        places.update(one for folder in holders for one in ancestors(folder) if is_within(one, top))
    named = (settings.file, settings.baseline) if settings else ()
    return frozenset(places.union(map(os.path.abspath, filter(None, named))))


class Watcher:
    """Watches single folders: a whole tree may hold an environment, or millions of data files."""

    def __init__(self, places: frozenset[str] = frozenset()) -> None:
        self.places = places
        """Folders and files. Another thread may replace them at any time."""
        self.stop = threading.Event()
        self._new_folders: set[str] = set()

    def changes(self) -> Iterator[None]:
        """Yields after each burst of changes, and at each new watch, as some were unseen."""
        while not self.stop.is_set():
            places = self.places
            if folders := self._folders(places):
                try:
                    yield from self._changes_in(folders, places)
                except (FileNotFoundError, WatchfilesRustInternalError):
                    # A folder has just gone, or a name is not UTF-8.
                    self.stop.wait(_TICK_MILLISECONDS / 1000)
                except OSError as error:  # as when the system's limit on watches is reached
                    raise UsageError(f"the files cannot be watched: {error}") from error
            else:
                self.stop.wait(_TICK_MILLISECONDS / 1000)

    def _folders(self, places: frozenset[str]) -> set[str]:
        """With the nearest of those below, where code may appear."""
        folders = set(filter(os.path.isdir, places))
        below = [inner for folder in sorted(folders) for inner in _subfolders(folder)]
        below = [folder for folder in below if folder not in folders]
        for folder in islice(below, _MAX_WITHOUT_CODE):
            below += _subfolders(folder)
        self._new_folders = set(filter(os.path.isdir, self._new_folders))
        beside = filter(os.path.isdir, map(os.path.dirname, places - folders))
        found = folders.union(below[:_MAX_WITHOUT_CODE], beside, self._new_folders)
        return {folder for folder in found if folder.isprintable()}  # watchfiles needs UTF-8

    def _changes_in(self, folders: set[str], places: frozenset[str]) -> Iterator[None]:
        bursts = watchfiles.watch(
            *folders,
            watch_filter=None,
            recursive=False,
            stop_event=self.stop,
            rust_timeout=_TICK_MILLISECONDS,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        )
        for number, burst in enumerate(bursts):
            paths = {path for _, path in burst}
            arrived = {path for change, path in burst if change is watchfiles.Change.added}
            created = list(filter(_may_get_code, arrived))
            for folder in created:
                created += _subfolders(folder)
            self._new_folders.update(created)
            if created or self.places != places:
                return
            if not number or any(path in folders or _matters(path, places) for path in paths):
                yield


def _subfolders(folder: str) -> list[str]:
    _, names, _ = next(os.walk(folder), ("", [], []))
    return list(filter(_may_get_code, (os.path.join(folder, name) for name in names)))


def _may_get_code(path: str) -> bool:
    is_hidden = os.path.basename(path).startswith(".")
    is_folder = os.path.isdir(path) and not os.path.islink(path)
    return is_folder and not (is_hidden or is_tool_folder(path) or is_made_locally(path))


def _matters(path: str, places: frozenset[str]) -> bool:
    return path in places or path.endswith((*SUFFIXES, ".gitignore")) or may_declare(path)
