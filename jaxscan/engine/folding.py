"""Shows the findings that share a cause as one.

They stay apart until comments and the baseline have been applied, so that whatever names one of
them goes on hiding it, and is not reported as unused.
"""

from collections import defaultdict
from collections.abc import Iterable

from jaxscan.findings import Finding, Report, same_cause


def stand_ins(finding: Finding) -> list[Finding]:
    """The finding as it would be on each class that speaks for its own. What hides one hides it."""
    others = (leader for leader in finding.leaders if leader[0] != finding.location)
    return [finding._replace(location=place, symbol=symbol) for place, symbol in others]


def folded(findings: Iterable[Finding]) -> list[Finding]:
    groups: dict[object, list[Finding]] = defaultdict(list)
    for position, finding in enumerate(findings):
        groups[(finding.rule, finding.leaders[0]) if finding.leaders else position].append(finding)
    return [_as_one(group) for group in groups.values()]


def fold(report: Report) -> None:
    report.findings = sorted(folded(report.findings), key=Finding.order)


def _as_one(group: list[Finding]) -> Finding:
    if len(group) == 1:
        return group[0]
    lead, *others = sorted(
        group, key=lambda member: (member.location != member.leaders[0][0], member.order())
    )
    note = same_cause([(other.location, other.symbol) for other in others])
    count = "1 more class" if len(others) == 1 else f"{len(others)} more classes"
    return lead._replace(message=f"{lead.message} (likewise {count})", notes=(*lead.notes, note))
