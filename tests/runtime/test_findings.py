"""The fixtures and the rules' pages, through the real command and real JAX."""

import pytest

from jaxscan.rules.catalog import all_rules
from tests.harness import FIXTURES, Workspace
from tests.runtime.support import assert_reproducers_fail, probe, rows
from tests.test_rule_pages import snippet

RULES = [rule for rule in all_rules().values() if rule.family() == "runtime"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("runtime")).copy(FIXTURES / "runtime")
    for rule in RULES:
        for heading in ("Bad", "Good"):
            workspace.write({page_file(rule, heading): snippet(rule, heading)})
    return workspace


@pytest.fixture(scope="module")
def report(project):
    return probe(project, "--no-cache")


def page_file(rule, heading):
    return f"{heading.lower()}-{rule.name}.py".replace("-", "_")


def finding_on(report, symbol):
    (found,) = (finding for finding in report["findings"] if finding["symbol"] == symbol)
    return found


def test_fixtures_are_as_marked(project, report):
    found = [
        (str(project.folder / finding["path"]), finding["line"], finding["rule"])
        for finding in report["findings"]
        if not finding["path"].startswith("bad_")
    ]
    assert sorted(found) == project.expected()


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_bad_snippet_gives_its_rule_alone(rule, report):
    found = [at["rule"] for at in report["findings"] if at["path"] == page_file(rule, "Bad")]
    assert found == [rule.name]


def test_sound_classes_are_built_and_pass(report):
    sound = [r for r in report["runtime"] if r["path"].startswith(("good_", "building", "near_"))]
    assert [row for row in sound if row["status"] != "passed"] == []
    assert {"building.py:RegistersLate", "building.py:OnlyByFactory"} <= set(rows(report))
    assert {page_file(rule, "Good") for rule in RULES} <= {row["path"] for row in sound}


def test_abstract_classes_and_plain_ones_get_no_row(report):
    assert not {f"near_misses.py:{n}" for n in ("Shape", "Options", "Framework")} & set(
        rows(report)
    )


def test_reproducers_fail_without_jaxscan(project, report):
    assert_reproducers_fail(project, report["findings"])


def test_message_shows_the_value_before_and_after(report):
    message = finding_on(report, "ForwardsKeywords")["message"]
    assert "with `epsilon` changed from 0.075 to 0.1, so a transformed function" in message


def test_design_limits_are_warnings(report):
    assert finding_on(report, "Unbatchable")["severity"] == "warning"
    assert finding_on(report, "Unflattenable")["severity"] == "error"


def test_one_cause_is_blamed_on_one_class(report):
    holder, heir = (rows(report)[f"faults.py:{n}"] for n in ("HoldsTheFault", "InheritsTheFault"))
    assert holder["status"] == "inconclusive"
    assert "faults.Unflattenable" in holder["reason"]
    assert heir["status"] == "failed"


def test_the_project_is_left_as_it_was(project, report):
    assert {path.suffix for path in project.folder.iterdir()} == {".py"}
