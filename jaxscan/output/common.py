"""What the formats share: paths, fingerprints, and making the user's text safe to show."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from jaxscan.findings import Finding, Location, Problem
from jaxscan.source.folders import relative

# Control characters, line separators, direction overrides, and bytes that were no text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Style(NamedTuple):
    colour: bool = False
    pages: Callable[[], Mapping[str, str]] = dict  # each rule's page, loaded only if asked for
    repository: str = ""  # the folder from which a CI service counts paths
    fix_command: tuple[str, ...] = ()  # if given, it stands for many of the findings that it fixes


_relative = cache(relative)


def shown_path(path: str, folder: str = "") -> str:
    """From `folder`, by default the working directory."""
    return _relative(path, folder or os.getcwd())


def printable(text: str) -> str:
    """`text` on one line, with escapes for whatever could steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def place(location: Location, folder: str = "") -> str:
    cell = f"cell {location.cell}:" if location.cell else ""
    return f"{shown_path(location.path, folder)}:{cell}{location.line}:{location.column}"


def problem_place(problem: Problem) -> str:
    return place(problem.location) if problem.location else shown_path(problem.path)


def file_span(location: Location) -> tuple[int, int, int, int]:
    """Lines and columns for viewers of the raw file, which know nothing of notebook cells."""
    if location.cell:
        return 1, 1, 1, 1
    return location.line, location.column, location.end_line, location.end_column


def located_message(finding: Finding) -> str:
    """The message, with what `file_span` leaves out."""
    at = finding.location
    return (f"Cell {at.cell}, line {at.line}: " if at.cell else "") + finding.message


def fingerprinted(findings: Iterable[Finding], repository: str) -> Iterator[tuple[Finding, str]]:
    """A fingerprint has no line number, so it lasts while code moves."""
    seen: Counter[tuple[str, ...]] = Counter()
    for finding in findings:
        location = finding.location
        key = shown_path(location.path, repository), finding.rule, finding.symbol, location.code()
        seen[key] += 1
        yield finding, hashlib.sha256(ascii((*key, seen[key])).encode()).hexdigest()[:32]
