"""Turns the probe's faults into findings, so that one cause appears once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from jaxscan.findings import Finding, Location
from jaxscan.rules.base import Rule
from jaxscan.rules.runtime.base import RuntimeRule
from jaxscan.runtime.outcome import Fault, Outcome
from jaxscan.runtime.targets import Place, Selection

_ABOUT_ONE_ATTRIBUTE = ("array-in-aux", "non-array-leaf", "state-lost")
_ABOUT_AUX_DATA = ("stale-aux", "unstable-aux")


class _Case(NamedTuple):
    """A fault, and the class to blame for it."""

    place: Place
    fault: Fault
    rule: RuntimeRule
    outcome: Outcome

    @property
    def keys(self) -> set[tuple[object, ...]]:
        """What it shares with the faults that have the same cause."""
        own = {(self.place.location, self.fault.rule)}
        unflatten = None if self.fault.culprit else self.outcome.target.unflatten
        return {*own, (unflatten, self.fault.rule, self.fault.topic)} if unflatten else {*own}


def merge(
    static: Sequence[Finding],
    outcomes: Sequence[Outcome],
    selection: Selection,
    rules: Mapping[str, Rule],
) -> list[Finding]:
    findings = list(static)
    about: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position, finding in enumerate(static):
        for symbol in (finding.symbol, finding.symbol.rpartition(".")[0]):
            about[finding.location.path, symbol].append(position)

    cases = list(_cases(outcomes, selection, rules))
    told: set[tuple[object, ...]] = set()
    for case in cases:
        # A static finding on a base, or on one of several siblings, speaks for them all.
        for place in _suspects(case, selection):
            positions = about[place.location.path, place.symbol]
            same = [position for position in positions if _confirms(case, static[position])]
            for position in same:
                if not findings[position].confirmed:
                    reproducer = case.fault.reproducer
                    findings[position] = findings[position]._replace(
                        confirmed=True, reproducer=reproducer
                    )
            if same:
                told |= case.keys
                break

    own = {_signature(case, case.outcome.target.name) for case in cases if not case.fault.culprit}
    reported: set[tuple[Location, str]] = set()
    for case in cases:
        key = case.place.location, case.fault.rule
        if told.isdisjoint(case.keys) and key not in reported and not _is_inherited(case, own):
            reported.add(key)
            findings.append(_finding(case))
    return findings


def _cases(
    outcomes: Sequence[Outcome], selection: Selection, rules: Mapping[str, Rule]
) -> Iterator[_Case]:
    pairs = [(outcome, fault) for outcome in outcomes for fault in outcome.faults]
    # A class's own instance makes a shorter reproducer than one that holds it.
    for outcome, fault in sorted(pairs, key=lambda pair: pair[1].is_held):
        target, rule = outcome.target, rules.get(fault.rule)
        blamed = selection.places.get((target.root, fault.culprit or target.name))
        if blamed is None and not fault.is_held:
            blamed = selection.places[target.root, target.name]
        if blamed and blamed.is_reported and isinstance(rule, RuntimeRule):
            yield _Case(blamed, fault, rule, outcome)


def _suspects(case: _Case, selection: Selection) -> Iterator[Place]:
    """The classes that a static finding about the same fault may name, nearest first."""
    yield case.place
    target = case.outcome.target
    for name in () if case.fault.is_held else (target.name, *case.outcome.bases):
        if place := selection.places.get((target.root, name)):
            yield place


def _signature(case: _Case, name: str) -> tuple[object, ...]:
    return case.outcome.target.path, name, case.fault.rule, case.fault.topic


def _is_inherited(case: _Case, own: set[tuple[object, ...]]) -> bool:
    """Whether a base in the same file has the fault too."""
    # `class P(namedtuple("P", ...))` has a base of its own name.
    bases = set(case.outcome.bases) - {case.outcome.target.name}
    is_comparable = case.fault.topic and not case.fault.culprit
    return bool(is_comparable) and any(_signature(case, base) in own for base in bases)


def _confirms(case: _Case, static: Finding) -> bool:
    if static.rule not in case.rule.confirms:
        return False
    # Only aux data can spoil a second unflatten. A change in the first may have another cause.
    fault = case.fault
    is_first = fault.rule == "round-trip-changes" and not fault.needs_second_unflatten
    if static.rule in _ABOUT_ONE_ATTRIBUTE or (is_first and static.rule in _ABOUT_AUX_DATA):
        # A property and the private attribute behind it are one thing.
        names = {name.strip("_") for name in static.attributes}
        return any(name.strip("_") in names for name in fault.attributes)
    return True


def _finding(case: _Case) -> Finding:
    place, fault, rule, _ = case
    identity = rule.name, rule.family(), fault.severity
    message, remedy = f"`{place.symbol}` {fault.message}", fault.remedy or rule.remedy
    found = Finding(*identity, place.location, place.symbol, message, remedy)
    return found._replace(reproducer=fault.reproducer)
