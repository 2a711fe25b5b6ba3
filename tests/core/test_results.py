"""An edit recomputes the results that read what it changed, and no others."""

import os

import pytest

from jaxscan.checks.pytree import pytrees
from jaxscan.engine.analysing import Analysis
from jaxscan.engine.snapshot import Session

pytestmark = pytest.mark.quick

HELPERS = """
    def halve(x):
        return x / 2

    def unused(x):
        return x
"""
TRAIN = """
    import jax
    from helpers import halve

    @jax.jit
    def step(x):
        return halve(x)
"""
BASE = """
    class Mesh:
        def same(self):
            return self
"""


@pytest.fixture
def edit(workspace, monkeypatch):
    """Makes an edit, and gives the files that are checked again and the rules that then report."""
    files = {"helpers.py": HELPERS, "train.py": TRAIN, "base.py": BASE, "other.py": "size = 1\n"}
    workspace.write({**files, "pyproject.toml": ""}).report(session=Session(use_cache=True))
    checked, check_file = [], Analysis.check_file
    monkeypatch.setattr(
        Analysis, "check_file", lambda self, path: checked.append(path) or check_file(self, path)
    )

    def run(files, *paths, **settings):
        checked.clear()
        findings = workspace.write(files).findings(
            *paths, session=Session(use_cache=True), **settings
        )
        return sorted(map(os.path.basename, checked)), [finding.rule for finding in findings]

    return run


def test_a_definition_that_nothing_read_outdates_only_its_file(edit):
    changed = HELPERS.replace("return x\n", "return -x\n")
    assert edit({"helpers.py": changed}) == (["helpers.py"], ["missing-self"])


def test_a_definition_outdates_its_readers(edit):
    changed = HELPERS.replace("x / 2", "float(x)")
    expected = ["helpers.py", "train.py"], ["missing-self", "concretized-tracer"]
    assert edit({"helpers.py": changed}) == expected


def test_a_finding_moves_with_the_lines_of_another_file(edit, workspace):
    faulty = HELPERS.replace("x / 2", "float(x)")
    edit({"helpers.py": faulty})
    edit({"helpers.py": f"\n    # A comment.{faulty}"})
    (finding,) = workspace.findings("helpers.py", session=Session(use_cache=True))
    assert finding.location.line == 3


def test_a_new_subclass_outdates_the_verdict_on_its_base(edit):
    override = "from base import Mesh\nclass Flat(Mesh):\n    def same(self): return 0\n"
    assert edit({"other.py": override}) == (["base.py", "other.py"], [])


def test_other_arguments_and_options_reuse_the_results(edit):
    assert edit({}, "base.py", output_format="json") == ([], ["missing-self"])


LOSSY_BASE = """
    import jax

    class Node:
        def __init_subclass__(cls):
            jax.tree_util.register_pytree_node_class(cls)

        def tree_flatten(self):
            names = set(vars(self))
            return [getattr(self, name) for name in names], tuple(names)

        @classmethod
        def tree_unflatten(cls, names, children):
            made = object.__new__(cls)
            vars(made).update(zip(names, children))
            return made
"""
SHAPES = """
    from node import Node

    class Disc(Node):
        def __init__(self, centre, radius):
            self.centre, self.radius = centre, radius

    class Ring(Node):
        def __init__(self, inner, outer):
            self.inner, self.outer = inner, outer

    class Box(Node):
        def __init__(self, low, high):
            self.low, self.high = low, high
"""


@pytest.fixture
def simulated(edit, monkeypatch):
    """The classes that are simulated after a first run on a family with one shared fault."""
    assert "unstable-structure" in edit({"node.py": LOSSY_BASE, "shapes.py": SHAPES})[1]
    names, explore = [], pytrees.explore
    monkeypatch.setattr(
        pytrees, "explore", lambda found: names.append(found.cls.name) or explore(found)
    )
    return names


def test_an_edit_of_one_pytree_spares_its_siblings(edit, simulated):
    _, rules = edit({"shapes.py": SHAPES.replace("high", "top")})
    assert rules.count("unstable-structure") == 1
    assert sorted(simulated) == ["Box", "Disc"]  # the first of the family words the finding


def test_a_shared_cause_that_has_moved_is_still_one_finding(edit, simulated):
    moved = f"\n    # A comment.{LOSSY_BASE}"
    _, rules = edit({"node.py": moved, "shapes.py": SHAPES.replace("high", "top")})
    assert rules.count("unstable-structure") == 1
    assert "Ring" not in simulated
