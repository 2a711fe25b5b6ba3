"""Turns the probe's faults into findings, so that one cause appears once."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from jaxscan.findings import Finding, Location, same_cause
from jaxscan.rules.base import Rule
from jaxscan.rules.runtime.base import RuntimeRule
from jaxscan.runtime.kinship import Case, find_leaders
from jaxscan.runtime.outcome import Outcome
from jaxscan.runtime.targets import Place, Selection

_ABOUT_ONE_ATTRIBUTE = ("array-in-aux", "non-array-leaf", "state-lost")
_ABOUT_AUX_DATA = ("stale-aux", "unstable-aux")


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
    told: dict[tuple[object, ...], int] = {}  # each with the static finding that tells of it
    for case in cases:
        # A static finding on a base, or on one of several siblings, speaks for them all.
        for place in _suspects(case, selection):
            positions = about[place.location.path, place.symbol]
            same = [position for position in positions if _confirms(case, static[position])]
            for position in same:
                if not findings[position].confirmed:
                    notes = (*static[position].notes, *case.fault.notes)
                    findings[position] = static[position]._replace(
                        confirmed=True, reproducer=case.fault.reproducer, notes=notes
                    )
            if same:
                told = dict.fromkeys(case.keys, same[0]) | told
                break

    confirming = [(case, told[key]) for case in cases for key in case.keys & told.keys()]
    others: dict[int, dict[str, Location]] = defaultdict(dict)
    news: dict[tuple[Location, str], Case] = {}
    for case in cases:
        tellers = [
            confirmation
            for other, confirmation in confirming
            if other is case or case.inherits(other)
        ]
        if not tellers:
            news.setdefault((case.place.location, case.fault.rule), case)
        elif min(tellers) not in about[case.place.location.path, case.place.symbol]:
            others[min(tellers)][case.place.symbol] = case.place.location
    for position, places in others.items():
        note = same_cause([(location, symbol) for symbol, location in places.items()])
        findings[position] = findings[position]._replace(notes=(*findings[position].notes, note))
    leaders = find_leaders(list(news.values()), selection)
    return findings + list(map(_finding, news.values(), leaders))


def _cases(
    outcomes: Sequence[Outcome], selection: Selection, rules: Mapping[str, Rule]
) -> Iterator[Case]:
    pairs = [(outcome, fault) for outcome in outcomes for fault in outcome.faults]
    # A class's own instance makes a shorter reproducer than one that holds it.
    for outcome, fault in sorted(pairs, key=lambda pair: pair[1].is_held):
        target, rule = outcome.target, rules.get(fault.rule)
        blamed = selection.places.get((target.root, fault.culprit or target.name))
        if blamed is None and not fault.is_held:
            blamed = selection.places[target.root, target.name]
        if blamed and blamed.is_reported and isinstance(rule, RuntimeRule):
            yield Case(blamed, fault, rule, outcome)


def _suspects(case: Case, selection: Selection) -> Iterator[Place]:
    """The classes that a static finding about the same fault may name, nearest first."""
    yield case.place
    target = case.outcome.target
    for name in () if case.fault.is_held else (target.name, *case.outcome.bases):
        if place := selection.places.get((target.root, name)):
            yield place


def _confirms(case: Case, static: Finding) -> bool:
    if static.rule not in case.rule.confirms:
        return False
    # Only aux data can spoil a second unflatten. A change in the first may have another cause.
    fault = case.fault
    is_first = fault.rule == "round-trip-changes" and not fault.needs_second_unflatten
    # Nor may a warning about something else stand in for the error.
    may_be_other = static.rule in _ABOUT_AUX_DATA or static.severity != "error"
    if static.rule in _ABOUT_ONE_ATTRIBUTE or (is_first and may_be_other):
        # A property and the private attribute behind it are one thing.
        names = {name.strip("_") for name in static.attributes}
        return any(name.strip("_") in names for name in fault.attributes)
    return True


def _finding(case: Case, leaders: Sequence[Place]) -> Finding:
    place, fault, rule, _ = case
    identity = rule.name, rule.family(), fault.severity
    message, remedy = f"`{place.symbol}` {fault.message}", fault.remedy or rule.remedy
    found = Finding(*identity, place.location, place.symbol, message, remedy, notes=fault.notes)
    anchors = tuple((leader.location, leader.symbol) for leader in leaders)
    return found._replace(reproducer=fault.reproducer, leaders=anchors)
