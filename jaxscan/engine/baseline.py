"""The baseline file: findings that a team knows about, kept without line numbers."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from jaxscan.engine.folding import folded, stand_ins
from jaxscan.findings import GRAVER_RULES, Finding, Report
from jaxscan.source.errors import UsageError
from jaxscan.source.folders import located, relative
from jaxscan.source.writing import replace_file

VERSION = 1


class Entry(NamedTuple):
    """Leaves out the message too, so that rewording one breaks no baseline."""

    path: str  # from the baseline's folder
    rule: str
    symbol: str
    code: str


class Baseline:
    def __init__(self, path: str, *, may_be_missing: bool = False) -> None:
        self.path = located(path)
        self._folder = os.path.dirname(self.path)
        self._name = cache(self._find_name)
        self.known: Counter[Entry] = Counter()
        try:
            self._read(Path(path).read_bytes())
        except FileNotFoundError as error:
            if not may_be_missing:
                advice = "Write it by adding `--update-baseline` to `jaxscan report`."
                raise UsageError(f"the baseline {path} does not exist. {advice}") from error
        except OSError as error:
            raise UsageError(f"the baseline {path} cannot be read: {error.strerror}") from error
        except (ValueError, RecursionError) as error:
            raise UsageError(f"the baseline {path} is not valid JSON: {error}") from error
        except (KeyError, TypeError) as error:
            layout = "`version`, and `findings` with `path`, `rule`, `symbol`, `code` and `count`"
            raise UsageError(f"{path} is not a jaxscan baseline, which has {layout}") from error

    def _read(self, data: bytes) -> None:
        stored = json.loads(data if data.strip() else f'{{"version": {VERSION}, "findings": []}}')
        if str(stored["version"]) != str(VERSION):
            raise UsageError(
                f"the baseline {self.path} has format version {stored['version']!r}, and this "
                f"jaxscan reads version {VERSION}. Upgrade jaxscan."
            )
        for item in stored["findings"]:
            entry = Entry(*(item[field] for field in Entry._fields))
            is_counted = str(item["count"]).isdecimal()
            if not (is_counted and all(isinstance(field, str) for field in entry)):
                advice = "`count` must be a whole number, and the rest text"
                raise UsageError(f"the baseline {self.path} has a bad entry, {item}: {advice}")
            self.known[entry._replace(path=self._name(entry.path))] += int(item["count"])

    def _find_name(self, path: str) -> str:
        """One spelling for a file, through whichever links it was reached."""
        absolute = os.path.normpath(os.path.join(self._folder, path))
        return relative(os.path.realpath(absolute), self._folder)

    def _entry(self, finding: Finding) -> Entry:
        path = self._name(finding.location.path)
        return Entry(path, finding.rule, finding.symbol, finding.location.code())

    def hide_known(self, report: Report) -> Counter[Entry]:
        """Returns the entries that hid nothing."""
        left = self.known.copy()
        new = []
        speakers: set[Entry] = set()
        for finding in report.findings:
            entry = self._entry(finding)
            if left[entry] <= 0 and finding.rule in GRAVER_RULES:
                entry = entry._replace(rule=GRAVER_RULES[finding.rule])
            left[entry] -= 1
            speaking = self.known.keys() & map(self._entry, stand_ins(finding))
            speakers |= speaking
            if left[entry] < 0 and not any(map(self.known.get, speaking)):
                new.append(finding)
        report.counts["baselined"] = len(folded(report.findings)) - len(folded(new))
        report.findings = new
        return Counter({entry: count for entry, count in (+left).items() if entry not in speakers})

    def file_of(self, entry: Entry) -> str:
        return os.path.normpath(os.path.join(self._folder, entry.path))

    def update(self, findings: Iterable[Finding], was_checked: Callable[[str, str], bool]) -> None:
        """Entries stay if their file exists and `was_checked(path, rule)` is false."""
        entries = Counter(map(self._entry, findings))
        for entry, count in self.known.items():
            path = self.file_of(entry)
            if os.path.exists(path) and not was_checked(path, entry.rule):
                entries[entry] = max(count, entries[entry])
        # One entry a line keeps diffs and merges readable.
        lines = [
            json.dumps({**entry._asdict(), "count": entries[entry]}) for entry in sorted(entries)
        ]
        listed = "[\n    " + ",\n    ".join(lines) + "\n  ]" if lines else "[]"
        text = f'{{\n  "version": {VERSION},\n  "findings": {listed}\n}}\n'
        try:
            replace_file(self.path, text.encode())
        except OSError as error:
            raise UsageError(f"{self.path} cannot be written: {error.strerror}") from error
        self.known = entries
