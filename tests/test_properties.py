"""What must hold of any project, tried on fixtures that a fixed seed changes at random."""

import os
import tempfile
from collections import Counter
from contextlib import contextmanager
from functools import cache

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from jaxscan.engine.snapshot import Session
from tests import rewrites
from tests.harness import FIXTURES, Workspace

FAMILIES = ("self", "pytree", "tracing", "api")
CASES = sorted(case for family in FAMILIES for case in (FIXTURES / family).glob("[!_.]*"))
FILES = [case for case in CASES if case.suffix == ".py"]
PROJECTS = [case for case in CASES if len(list(case.rglob("*.py"))) > 1]
# Raise it through the environment for a longer search.
EXAMPLES = int(os.environ.get("JAXSCAN_TEST_EXAMPLES", "8"))

seeded = settings(
    max_examples=EXAMPLES,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
randoms = st.randoms(use_true_random=True)


@contextmanager
def temporary_project():
    with tempfile.TemporaryDirectory() as folder:
        yield Workspace(os.path.realpath(folder)).write({"pyproject.toml": ""})


@cache
def verdicts(source):
    with temporary_project() as project:
        findings = project.write({"module.py": source.encode()}).findings()
    return Counter((finding.rule, finding.symbol, finding.severity) for finding in findings)


def edit_one_file(project, random):
    path = random.choice(sorted(project.folder.rglob("*.py")))
    path.write_text(rewrites.edited(path.read_text("utf-8"), random), "utf-8")


@pytest.mark.parametrize(
    "rewrite",
    [
        rewrites.with_comments,
        rewrites.with_strings,
        rewrites.rewrapped,
        rewrites.with_quoted_annotations,
    ],
)
@seeded
@given(case=st.sampled_from(FILES), random=randoms)
def test_spelling_changes_no_finding(rewrite, case, random):
    source = rewrites.normalised(case.read_text("utf-8"))
    assert verdicts(rewrite(source, random)) == verdicts(source)


@seeded
@given(case=st.sampled_from(PROJECTS), random=randoms)
def test_one_file_gets_the_findings_that_it_has_in_a_whole_run(case, random):
    with temporary_project() as project:
        edit_one_file(project.copy(case), random)
        whole = project.findings()
        for path in project.folder.rglob("*.py"):
            own = [finding for finding in whole if finding.location.path == str(path)]
            assert project.findings(path) == own


@pytest.mark.parametrize("cases", [PROJECTS, FILES], ids=["projects", "files"])
@seeded
@given(data=st.data(), random=randoms)
def test_a_cached_run_equals_a_cold_one_after_any_edits(cases, data, random):
    case = data.draw(st.sampled_from(cases))
    with temporary_project() as project:
        project.copy(case).report(session=Session(use_cache=True))
        for _ in range(6):
            edit_one_file(project, random)
            paths = random.sample(sorted(project.folder.rglob("*.py")), random.randint(0, 1))
            cached = project.report(*paths, session=Session(use_cache=True))
            assert cached == project.report(*paths)


@seeded
@given(case=st.sampled_from(CASES), random=randoms)
def test_the_index_changes_no_finding(case, random):
    with temporary_project() as project:
        project.copy(case)
        for _ in range(5):
            edit_one_file(project, random)
        assert project.report(session=Session(use_filters=False)) == project.report()


@seeded
@given(case=st.sampled_from(FILES), is_unsafe=st.booleans(), random=randoms)
def test_fixes_compile_and_settle(case, is_unsafe, random):
    source = rewrites.rewrapped(rewrites.normalised(case.read_text("utf-8")), random)
    with temporary_project() as project:
        project.write({"module.py": rewrites.with_comments(source, random).encode()})
        left = project.fix(unsafe_fixes=is_unsafe).left.findings  # which tries a second run too
        compile(project.read(), "module.py", "exec")
    assert [finding for finding in left if finding.fix and finding.fix.safety == "safe"] == []
