"""Which instances the plugin keeps, and what it makes of them."""

import pytest

from tests.plugin.support import RUNTIME_ONLY, run_pytest, suite

MAKERS = {
    "LossyByBase": "test_shapes.py::test_registered[ByBase]",
    "LossyByMetaclass": "test_shapes.py::test_registered[ByMetaclass]",
    "LossyByLaterCall": "test_shapes.py::test_registered[ByLaterCall]",
    "LossyFrozen": "test_shapes.py::test_registered[Frozen]",
    "LossyInFixture": "test_shapes.py::test_fixture",
    "LossyInThread": "test_shapes.py::test_thread",
    "make_local.LossyLocal": "test_shapes.py::test_local",
    "LossyImportedLate": "test_shapes.py::test_imports",
    "LossyImportedEarly": "test_shapes.py::test_imports",
    "LossyBesideAFunction": "test_shapes.py::test_function",
    "LossyRarely": "test_shapes.py::test_rare",
    "LossyAtImport": "an import",
    "LossyInConftest": "an import",
}


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    workspace = suite("kinds", tmp_path_factory)
    workspace.write({"pyproject.toml": RUNTIME_ONLY})
    return run_pytest(workspace, "--jaxscan", "-pearly")


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    return run_pytest(suite("odd", tmp_path_factory), "--jaxscan")


@pytest.mark.parametrize("symbol", MAKERS)
def test_each_kind_of_class_is_checked_and_its_test_named(kinds, symbol):
    text = kinds.findings[symbol, "round-trip-changes"]
    assert "`order` changed from 2 to 1" in text
    assert f"order=2), as made by {MAKERS[symbol]}\n" in text


def test_a_note_points_at_the_line_of_the_test(kinds):
    text = kinds.findings["make_local.LossyLocal", "round-trip-changes"]
    assert "|     assert shapes.make_local().order == 2\n" in text
    assert "-- made by test_shapes.py::test_local" in text


def test_a_twin_shows_what_the_constructor_makes_anew(kinds):
    assert "`apply`, a new closure" in kinds.findings["Recompiles", "treedef-differs"]


def test_sound_classes_pass_and_errors_fail_the_run(kinds):
    assert {symbol for symbol, _ in kinds.findings} == {*MAKERS, "Recompiles"}
    assert kinds.counts["passed"] == 5
    assert "17 passed" in kinds.output and kinds.status == 1


def test_classes_without_an_instance_are_listed_with_the_reason(kinds):
    assert kinds.section("from a test: 3 of 22\n").splitlines() == [
        "  shapes.py: Unused",
        "  shapes.py: OnlyTraced. The instances held tracers.",
        "  shapes.py: Huge. The instances were too large to keep.",
    ]


def test_what_a_test_does_on_purpose_is_not_blamed_on_the_class(odd):
    assert (odd.findings, odd.status) == ({}, 0)
    assert odd.counts["passed"] == 9 and "failed" not in odd.counts


def test_a_failure_that_may_be_on_purpose_is_inconclusive(odd):
    rows = odd.section("Not checked in real JAX\n").splitlines()
    assert [row.split(": ")[1] for row in rows] == [
        "ReadsAFile",
        "SetUpLater",
        "OnlyExpectedToFail",
    ]


def test_rejected_and_unflattened_instances_are_not_kept(odd):
    assert odd.section("from a test: 2 of 14\n").splitlines() == [
        "  sound.py: OnlyRejected",
        "  sound.py: OnlyUnflattened. Only unflatten made instances.",
    ]


@pytest.mark.parametrize("flags", [(), ("--jaxscan",)])
def test_no_result_changes(flags, tmp_path_factory):
    run = run_pytest(suite("unchanged", tmp_path_factory), "-Werror", *flags)
    assert "15 passed" in run.output
    assert not flags or run.counts["passed"] == 3
