"""Classes that could make the checks harm the project or the run, or blame the wrong thing."""

import pytest

from tests.harness import Workspace
from tests.plugin.support import RUNTIME_ONLY, run_pytest

CLASSES = """
import jax
from flax import nnx
from jax.tree_util import register_pytree_node_class as pytree

class Layer(nnx.Module):
    def __init__(self, rngs):
        self.linear = nnx.Linear(2, 2, rngs=rngs)

class Cyclic(nnx.Module):
    def __init__(self):
        self.me = self

class Plain:
    def tree_flatten(self):
        return (self.x,), self.static

    @classmethod
    def tree_unflatten(cls, aux, children):
        made = object.__new__(cls)
        (made.x,), made.static = children, aux
        return made

@pytree
class Logs(Plain):
    def __init__(self, x, path):
        self.x, self.static = x, lambda: path
        open(path, "w").close()

@pytree
class HugeInteger(Plain):
    def __init__(self, x):
        self.x, self.static = x, None

@pytree
class Abstract(Plain):
    def __init__(self, x):
        self.x = x

    def tree_flatten(self):
        raise NotImplementedError

@pytree
class Validated(Plain):
    def __init__(self, x, degree):
        self.x, self.static = x, degree

    def tree_flatten(self):
        return (self.x,), int(self.static)
"""
TESTS = """
import pathlib, numpy as np, pytest
from classes import *

def test_all():
    log = pathlib.Path(__file__).with_name("log.txt")
    Layer(nnx.Rngs(0)), Cyclic(), Logs(1.0, str(log)), Abstract(1.0)
    HugeInteger(2**70), HugeInteger([np.ones(2), np.array(["text"])])
    log.write_text("kept")

def test_invalid():
    with pytest.raises(AssertionError):
        assert Validated(1.0, 2.5).static % 1 == 0
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {"pyproject.toml": RUNTIME_ONLY, "classes.py": CLASSES, "test_classes.py": TESTS}
    return Workspace(tmp_path_factory.mktemp("hazards")).write(files)


@pytest.fixture(scope="module")
def run(project):
    return run_pytest(project, "--jaxscan")


def test_a_constructor_that_is_run_again_overwrites_no_file(project, run):
    assert project.read("log.txt") == "kept"


def test_an_nnx_module_passes_and_the_odd_ones_get_no_finding(run):
    assert (run.findings, run.status) == ({}, 0)
    rows = run.section("Not checked in real JAX\n").splitlines()
    assert {row.split(": ")[1] for row in rows} == {
        "Cyclic",
        "HugeInteger",
        "Abstract",
        "Validated",
    }
    assert "Cyclic: inconclusive: It holds itself" in run.output
    assert run.counts["passed"] == 2
