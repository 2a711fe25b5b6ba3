"""Chooses the fixes of one pass: none that collide, and none without those it needs."""

from bisect import bisect_left, insort
from collections import defaultdict
from collections.abc import Iterable

from jaxscan.findings import Edit, Finding, Location


def _needs(finding: Finding) -> tuple[Location, ...]:
    return finding.fix.needs if finding.fix else ()


def with_needs_met(findings: Iterable[Finding]) -> list[Finding]:
    """Drop each finding whose fix needs one that is not among them, and so on."""
    kept = list(findings)
    present = {finding.location for finding in kept}
    needed_by = defaultdict(list)
    for finding in kept:
        for need in _needs(finding):
            needed_by[need].append(finding.location)
    missing = [need for need in needed_by if need not in present]
    for location in missing:
        dependants = present.intersection(needed_by[location])
        present -= dependants
        missing += dependants
    return [finding for finding in kept if finding.location in present]


def _collides(edit: Edit, taken: list[Edit]) -> bool:
    """Equal edits merge, as when two fixes add one import."""
    index = bisect_left(taken, edit)
    if taken[index : index + 1] == [edit]:
        return False
    return any(
        (other.start < edit.end and edit.start < other.end) or other.start == edit.start
        for other in taken[max(index - 1, 0) : index + 1]
    )


def compatible(findings: Iterable[Finding]) -> list[Finding]:
    """Those that can be applied at once. The rest wait for the next pass."""
    taken: dict[str, list[Edit]] = defaultdict(list)
    chosen = []
    # Fixes that are tied to others go first: losing one of them would hold back them all.
    candidates = with_needs_met(findings)
    tied = {need for finding in candidates for need in _needs(finding)}
    for finding in sorted(
        candidates, key=lambda finding: not (_needs(finding) or finding.location in tied)
    ):
        assert finding.fix is not None
        edits = taken[finding.location.path]
        if not any(_collides(edit, edits) for edit in finding.fix.edits):
            for edit in finding.fix.edits:
                insort(edits, edit)
            chosen.append(finding)
    return with_needs_met(chosen)
