"""The `self` fixtures mark which fixes are unsafe, and must still run after either kind."""

import re
import subprocess
import sys

import pytest

from tests.harness import FIXTURES

CASES = sorted((FIXTURES / "self").glob("*.py"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_unsafe_fixes_are_as_marked(case, workspace):
    findings = workspace.copy(case).findings(select="self")
    unsafe = [at.location.line for at in findings if at.fix and at.fix.safety == "unsafe"]
    lines = enumerate(workspace.read().splitlines(), 1)
    assert unsafe == [number for number, line in lines if line.endswith("(unsafe)")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_fixed_fixture_still_imports(case, workspace):
    workspace.copy(case).fix(select="self", unsafe_fixes=True)
    done = subprocess.run([sys.executable, "module.py"], cwd=workspace.folder, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_safe_fixes_change_only_annotations_and_one_import(workspace):
    before = workspace.copy(FIXTURES / "self" / "forms.py").read()
    workspace.fix(select="self")
    after = workspace.read().replace("from typing_extensions import Self\n\n", "", 1)
    assert "-> Self" in after
    assert re.sub(r" -> Self(?=:)", "", after) == before
