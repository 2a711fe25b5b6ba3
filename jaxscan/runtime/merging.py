"""Turns the probe's faults into findings, so that one cause appears once."""

import re
from collections.abc import Iterator, Mapping, Sequence

from jaxscan.findings import Finding, Location
from jaxscan.rules.base import Rule
from jaxscan.rules.runtime.base import RuntimeRule
from jaxscan.runtime.outcome import Fault, Outcome
from jaxscan.runtime.targets import Place, Selection

_ABOUT_ONE_ATTRIBUTE = ("array-in-aux", "non-array-leaf", "state-lost")


def merge(
    static: Sequence[Finding],
    outcomes: Sequence[Outcome],
    selection: Selection,
    rules: Mapping[str, Rule],
) -> list[Finding]:
    findings = list(static)
    reported: set[tuple[Location, str]] = set()
    for place, fault, is_inherited in _placed(outcomes, selection):
        rule = rules.get(fault.rule)
        if not isinstance(rule, RuntimeRule) or (place.location, fault.rule) in reported:
            continue
        reported.add((place.location, fault.rule))
        same = [n for n, found in enumerate(static) if _confirms(rule, fault, place, found)]
        for n in same:
            if not findings[n].confirmed:
                findings[n] = findings[n]._replace(confirmed=True, reproducer=fault.reproducer)
        if not same and not is_inherited:
            message = f"`{place.symbol}` {fault.message}"
            identity = rule.name, rule.family(), fault.severity
            remedy = fault.remedy or rule.remedy
            found = Finding(*identity, place.location, place.symbol, message, remedy)
            findings.append(found._replace(reproducer=fault.reproducer))
    return findings


def _placed(
    outcomes: Sequence[Outcome], selection: Selection
) -> Iterator[tuple[Place, Fault, bool]]:
    """Each fault with the class to blame, and whether a base in the same file has it too."""
    seen = {
        (outcome.target.path, outcome.target.name, fault.rule, fault.topic)
        for outcome in outcomes
        for fault in outcome.faults
        if fault.topic and not fault.culprit
    }
    pairs = [(outcome, fault) for outcome in outcomes for fault in outcome.faults]
    # A class's own instance makes a shorter reproducer than one that holds it.
    for outcome, fault in sorted(pairs, key=lambda pair: pair[1].is_held):
        target = outcome.target
        blamed = selection.places.get((target.root, fault.culprit or target.name))
        if blamed is None and not fault.is_held:
            blamed = selection.places[target.root, target.name]
        if blamed and blamed.is_reported:
            # `class P(namedtuple("P", ...))` has a base of its own name.
            bases = () if fault.culprit else set(outcome.bases) - {target.name}
            yield (
                blamed,
                fault,
                any((target.path, b, fault.rule, fault.topic) in seen for b in bases),
            )


def _confirms(rule: RuntimeRule, fault: Fault, place: Place, static: Finding) -> bool:
    if static.rule not in rule.confirms or not place.is_subject_of(static):
        return False
    return static.rule not in _ABOUT_ONE_ATTRIBUTE or bool(
        _words(fault.topic) & _words(static.message)
    )


def _words(text: str) -> set[str]:
    return {word.strip("_") for word in re.findall(r"[A-Za-z_]\w*", text)}
