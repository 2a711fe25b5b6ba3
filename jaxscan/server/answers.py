"""What the analyst sends back, as plain data."""

from collections.abc import Sequence
from typing import NamedTuple

from jaxscan.findings import Finding, Location, Problem


class Verdict(NamedTuple):
    """On one buffer."""

    findings: Sequence[Finding] = ()
    problems: Sequence[Problem] = ()
    failure: str = ""  # why it was not checked at all
    notices: Sequence[str] = ()
    pages: tuple[tuple[str, str], ...] = ()  # rules, each with the address of its page
    places: frozenset[str] = frozenset()  # what to watch on disk for its sake


class Hover(NamedTuple):
    markdown: str
    location: Location
