"""Decides which classes fail for one cause, and which of them speaks for the others."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from jaxscan.rules.runtime.base import RuntimeRule
from jaxscan.runtime.outcome import Fault, Outcome
from jaxscan.runtime.targets import Place, Selection


class Case(NamedTuple):
    """A fault, and the class to blame for it."""

    place: Place
    fault: Fault
    rule: RuntimeRule
    outcome: Outcome

    @property
    def keys(self) -> set[tuple[object, ...]]:
        """What it shares with the faults that one static finding accounts for."""
        own = {(self.place.location, self.fault.rule)}
        unflatten = None if self.fault.culprit else self.outcome.target.unflatten
        return {*own, (unflatten, self.fault.rule, self.fault.topic)} if unflatten else {*own}

    @property
    def symptom(self) -> tuple[str, str] | None:
        """None if the fault cannot be compared with that of another class."""
        is_comparable = self.fault.topic and not self.fault.culprit
        return (self.fault.rule, self.fault.topic) if is_comparable else None

    def inherits(self, other: "Case") -> bool:
        """Whether `other` is the same fault in a base."""
        target, base = self.outcome.target, other.outcome.target
        # `class P(namedtuple("P", ...))` has a base of its own name.
        is_base = base.name in self.outcome.bases and base.name != target.name
        return is_base and self.symptom is not None and self.symptom == other.symptom


def find_leaders(cases: Sequence[Case], selection: Selection) -> list[list[Place]]:
    """For each case the class that its finding is shown on, then the bases that have the fault."""
    bases = [list(filter(case.inherits, cases)) for case in cases]
    causes = [
        _cause(min([case, *above], key=_seniority), case, selection)
        for case, above in zip(cases, bases, strict=True)
    ]
    first: dict[Hashable, Place] = {}
    for case, cause in sorted(
        zip(cases, causes, strict=True), key=lambda member: _seniority(member[0])
    ):
        first.setdefault(cause, case.place)
    return [
        list(
            dict.fromkeys(
                [first[cause], *(ancestor.place for ancestor in above), *_donors(case, selection)]
            )
        )
        for case, above, cause in zip(cases, bases, causes, strict=True)
    ]


def _seniority(case: Case) -> tuple[int, str, int]:
    return len(case.outcome.bases), case.place.location.path, case.place.location.offset


def _cause(eldest: Case, case: Case, selection: Selection) -> Hashable:
    """Siblings share a cause if they have one symptom, and the code behind it from one base."""
    root, fault = eldest.outcome.target.root, eldest.fault
    shared = (
        selection.places.get((root, name)) for name in (fault.flattener, fault.source) if name
    )
    place = next(filter(None, shared), eldest.place) if eldest.symptom else eldest.place
    return place, eldest.symptom or fault.rule, case.fault.severity


def _donors(case: Case, selection: Selection) -> list[Place]:
    """The bases that it takes the whole fault from. They need not have been built."""
    bases, source = case.outcome.bases, case.fault.source
    if case.fault.culprit or source not in bases:
        return []
    root = case.outcome.target.root
    places = (selection.places.get((root, name)) for name in bases[: bases.index(source) + 1])
    return list(filter(None, places))
