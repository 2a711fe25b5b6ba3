"""What the analyst sends back, as plain data."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from jaxscan.findings import Finding, Location, Problem

# How far an analysis goes: through everything, through the buffers alone if the project is large,
# or through everything unless it is interrupted.
Pace = Literal["whole", "quick", "yielding"]


class Verdict(NamedTuple):
    """On one buffer."""

    findings: Sequence[Finding] = ()
    problems: Sequence[Problem] = ()
    failure: str = ""  # why it was not checked at all
    notices: Sequence[str] = ()
    pages: tuple[tuple[str, str], ...] = ()  # rules, each with the address of its page
    places: frozenset[str] = frozenset()  # what to watch on disk for its sake
    is_partial: bool = False  # findings that come to light from other files may be missing


class Hover(NamedTuple):
    markdown: str
    location: Location
