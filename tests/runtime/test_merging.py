from pathlib import Path

import pytest

from jaxscan.findings import Finding, Location
from jaxscan.rules.catalog import all_rules
from jaxscan.runtime.merging import merge
from jaxscan.runtime.outcome import Fault, Outcome, Target
from jaxscan.runtime.targets import Place, Selection
from jaxscan.settings import Settings
from tests.runtime.support import SOUND, probe

ROOT = Path("/project")
RULES = {name: rule(Settings(), frozenset()) for name, rule in all_rules().items()}


def place(symbol, line, *, is_reported=True):
    return Place(
        Location(str(ROOT / "m.py"), None, line, 1, line, 2, line, ""), symbol, is_reported
    )


PLACES = [place("A", 1), place("B", 2), place("Base", 3), place("Far", 4, is_reported=False)]
SELECTION = Selection(ROOT, [], {(ROOT, f"m.{at.symbol}"): at for at in PLACES})


def failed(symbol, rule, culprit=None, *, is_held=False, bases=(), unflatten=None):
    target = Target("m", symbol, ROOT / "m.py", ROOT, "registered", unflatten=unflatten)
    fault = Fault(
        rule, "error", "fails", "._ridge", "code", culprit, is_held, attributes=["_ridge"]
    )
    return Outcome(target, "failed", "", "", (fault,), bases, 0.0)


def static(rule, symbol, *attributes):
    """The message names every attribute, so that only the data can tell the findings apart."""
    message = "`ridge`, `other`, a second time"
    return Finding(
        rule, "pytree", "error", PLACES[0].location, symbol, message, "", attributes=attributes
    )


@pytest.mark.parametrize(
    ("finding", "is_same"),
    [
        (static("state-lost", "A", "ridge"), True),
        (static("flatten-mismatch", "A.tree_unflatten"), True),
        (static("state-lost", "A", "other"), False),
        (static("state-lost", "B", "ridge"), False),
        (static("unstable-aux", "A", "other"), False),
        (static("stale-aux", "A", "ridge"), True),
        (static("array-in-aux", "A", "ridge"), False),
        (static("unflatten-touches-leaves", "A", "ridge")._replace(severity="warning"), True),
        (static("unflatten-touches-leaves", "A", "other")._replace(severity="warning"), False),
    ],
)
def test_only_the_same_fault_is_confirmed(finding, is_same):
    merged = merge([finding], [failed("A", "round-trip-changes")], SELECTION, RULES)
    assert [at.confirmed for at in merged] == ([True] if is_same else [False, False])
    assert merged[-1].reproducer == "code"


@pytest.mark.parametrize(
    ("culprit", "is_held", "blamed"),
    [
        ("m.Base", False, ["Base"]),
        ("m.Base", True, ["Base"]),
        ("m.Far", False, []),
        ("library.Base", False, ["A", "B"]),
        ("library.Part", True, []),
    ],
)
def test_a_shared_cause_is_reported_where_it_can_be_fixed(culprit, is_held, blamed):
    outcomes = [failed(name, "leaf-order-varies", culprit, is_held=is_held) for name in "AB"]
    assert [at.symbol for at in merge([], outcomes, SELECTION, RULES)] == blamed


def test_a_static_finding_on_a_base_speaks_for_its_subclasses():
    outcomes = [failed(name, "round-trip-changes", bases=("m.Base",)) for name in "AB"]
    (merged,) = merge([static("state-lost", "Base", "ridge")], outcomes, SELECTION, RULES)
    assert (merged.symbol, merged.confirmed) == ("Base", True)


@pytest.mark.parametrize(("second", "symbols"), [(0, ["A"]), (1, ["A", "B"])])
def test_a_static_finding_speaks_for_classes_with_the_same_unflatten(second, symbols):
    outcomes = [
        failed(name, "round-trip-changes", unflatten=PLACES[at].location)
        for name, at in (("A", 0), ("B", second))
    ]
    merged = merge([static("state-lost", "A", "ridge")], outcomes, SELECTION, RULES)
    assert [at.symbol for at in merged] == symbols


def test_an_unselected_rule_reports_nothing():
    assert merge([], [failed("A", "hidden-array")], SELECTION, {}) == []


def test_runtime_rules_confirm_rules_that_exist():
    named = {name for rule in RULES.values() for name in getattr(rule, "confirms", ())}
    assert {all_rules()[name].family() for name in named} == {"pytree"}


def test_a_confirmed_static_finding_appears_once(workspace):
    lossy = SOUND.replace("x: float", "x: float, unit: str = 'm'")
    workspace.write(lossy.replace("self.x = x", "self.x = x\n        self.unit = unit"))
    (finding,) = probe(workspace, "--select", "pytree,runtime")["findings"]
    assert (finding["rule"], finding["confirmed"]) == ("state-lost", True)
    assert "unflatten" in finding["reproducer"]
