"""Which files, and so which classes, are the project's."""

import filecmp
import os
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from jaxscan.config import Configuration
from jaxscan.engine.baseline import Baseline
from jaxscan.engine.planning import plan
from jaxscan.source.layout import Layout


class Home(NamedTuple):
    """Where a class is defined. Its `__module__` may have been rewritten."""

    path: str
    symbol: str


class Project:
    def __init__(self, rootdir: str) -> None:
        """Raises `UsageError` for bad settings, so that they show before the tests run."""
        self.folder = Layout().root_of(os.path.realpath(rootdir)).folder
        configuration = Configuration(self.folder, None, {})
        if configuration.main.baseline:
            Baseline(configuration.main.baseline)
        self._timeouts: dict[str, float] = {}
        self._by_name: dict[str, set[str]] = defaultdict(set)
        for batch in plan([self.folder], configuration).batches:
            self._timeouts.update(dict.fromkeys(batch.targets, batch.settings.runtime_timeout))
            for path in batch.files:
                self._by_name[os.path.basename(path)].add(path)
        self.source_of = cache(self._source_of)

    def _source_of(self, filename: str) -> str | None:
        """The project's file that was imported as `filename`, be it from an installed copy."""
        real = os.path.realpath(filename)
        namesakes = self._by_name.get(os.path.basename(real), ())
        if real in namesakes:
            return real
        copies = (
            namesake
            for namesake in sorted(namesakes)
            if os.path.isfile(real) and os.path.isfile(namesake)
        )
        return next((copy for copy in copies if filecmp.cmp(copy, real, shallow=False)), None)

    def reported_source_of(self, filename: str) -> str | None:
        """The same, unless the settings exclude the file."""
        path = self.source_of(filename)
        return path if path in self._timeouts else None

    def timeout(self, home: Home) -> float:
        return self._timeouts[home.path]
