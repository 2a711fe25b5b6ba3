"""The marks of the old idioms, and their fixes, against the installed releases."""

import ast
import runpy

import pytest

from tests.harness import FIXTURES

IDIOMS = FIXTURES / "api" / "old_idioms.py"


def failing(path):
    """The functions that raise, and those that have a mark."""
    source, names = path.read_text(), runpy.run_path(str(path))
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    failed = set()
    for function in functions:
        try:
            names[function.name]()
        except (AttributeError, ImportError, LookupError, RuntimeError, TypeError, ValueError):
            failed.add(function.name)
    lines = source.splitlines()
    bodies = {each.name: "".join(lines[each.lineno : each.end_lineno]) for each in functions}
    return failed, {name for name, body in bodies.items() if "# expect" in body}


def test_exactly_the_marked_idioms_fail():
    failed, marked = failing(IDIOMS)
    assert failed == marked


@pytest.mark.filterwarnings("ignore")
def test_each_idiom_runs_once_it_has_no_finding(workspace):
    outcome = workspace.copy(IDIOMS).fix(select="api", jax_version="installed", unsafe_fixes=True)
    failed, marked = failing(workspace.folder / "module.py")
    assert failed == {finding.symbol.partition(".")[0] for finding in outcome.left.findings}
    assert len(marked - failed) > 10
