"""Classes that no guess builds are built from what the project's source shows."""

import textwrap

import pytest

from tests.harness import Workspace
from tests.runtime.support import assert_reproducers_fail, probe, rows

# No guess finds a code with this checksum, and no error gives it away.
LOCK = """
import zlib

def unlock(code):
    if zlib.crc32(code.encode()) != 1899480115:
        raise ValueError("wrong")
"""
CODE = "'opensesame'"


def locked(name, docstring="", aux="self.code"):
    return f"""
import jax
from lib.lock import unlock

@jax.tree_util.register_pytree_node_class
class {name}:
    '''{textwrap.indent(textwrap.dedent(docstring), "    ")}'''

    def __init__(self, x: float, code: str, gain: int = 1):
        unlock(code)
        self.x, self.code, self.gain = x, code, gain

    def scaled(self):
        return self.x * self.gain

    def tree_flatten(self):
        return (self.x,), (self.code, {aux})

    @classmethod
    def tree_unflatten(cls, aux, children):
        return cls(*children, *aux)
"""


def sound(name, docstring=""):
    return locked(name, docstring, aux="self.gain")


HOLDER = """
import equinox as eqx
from lib.held import Held

class Holder(eqx.Module):
    held: Held

    def __check_init__(self):
        assert isinstance(self.held, Held)
"""
TESTS = f"""
import pytest
from lib import faulty, held, refused
from lib.in_fixture import InFixture
from lib.in_test import InTest as Renamed

raise SystemExit("tests must not be imported")

def spell(first):
    return first + "sesame"

def test_by_variables(unknown):
    start, _ = "open", None
    Renamed(unknown, spell(start))
    held.Held(1.0, {CODE})
    connect(password={CODE})
    faulty.Faulty(2.0, {CODE})

@pytest.mark.parametrize("x, gain", [(1.0, 2)])
def test_by_fixture(x, gain, secret):
    InFixture(x, secret, gain)

def test_failure():
    with pytest.raises(ValueError):
        refused.Refused(1.0, {CODE})
"""
RISKY = """
import pathlib, subprocess, sys
from lib.lock import unlock

MARK = pathlib.Path(__file__).with_name("mark.txt")

def download_code():
    MARK.touch()
    return "open" + "sesame"

def writes():
    MARK.touch()
    return "open" + "sesame"

def spawns():
    subprocess.call([sys.executable, "-c", f"open({str(MARK)!r}, 'w')"])
    return "open" + "sesame"

def uses():
    return Risky(1.0, download_code()), Risky(2.0, writes()), Risky(3.0, spawns())
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    doctest = """
    >>> import lib.in_doctest as module
    >>> parts = ["open",
    ...          "sesame"]
    >>> module.InDoctest(float(jnp.sqrt(2)), "".join(parts))
    InDoctest(...)
    """
    fenced = f"For example:\n\n```python\nmade = InFence(1.0, {CODE})\n```\n"
    maker = "def standard(x) -> 'ByMaker':\n    return ByMaker(x, 'emasesnepo'[::-x.ndim])"
    files = {
        "pyproject.toml": "[project]\nname = 'lib'",
        "lib/__init__.py": "",
        "lib/lock.py": LOCK,
        "lib/in_doctest.py": sound("InDoctest", doctest),
        "lib/in_fence.py": sound("InFence", fenced),
        "lib/in_test.py": sound("InTest"),
        "lib/in_fixture.py": sound("InFixture"),
        "lib/by_maker.py": sound("ByMaker") + maker.replace("(x, ", "(x.sum(), "),
        "lib/by_name.py": sound("ByName").replace("code", "password"),
        "lib/held.py": sound("Held"),
        "lib/holder.py": HOLDER,
        "lib/faulty.py": locked("Faulty", aux=""),
        "lib/refused.py": sound("Refused"),
        "lib/risky.py": sound("Risky") + RISKY,
        "tests/test_all.py": TESTS,
        "tests/conftest.py": f"import pytest\n@pytest.fixture\ndef secret():\n    return {CODE}",
    }
    return Workspace(tmp_path_factory.mktemp("evidence")).write(files)


@pytest.fixture(scope="module")
def report(project):
    return probe(project, "--no-cache")


def row_of(report, symbol):
    (row,) = (row for row in rows(report).values() if row["symbol"] == symbol)
    return row


@pytest.mark.parametrize(
    "symbol", ["InDoctest", "InFence", "InTest", "InFixture", "ByMaker", "ByName", "Held", "Holder"]
)
def test_class_is_built_as_the_source_shows(report, symbol):
    assert (row_of(report, symbol)["status"], row_of(report, symbol)["reason"]) == ("passed", "")


def test_fault_is_found_and_its_reproducer_needs_no_test(project, report):
    (finding,) = report["findings"]
    assert (finding["symbol"], finding["rule"]) == ("Faulty", "round-trip-changes")
    assert "test_all" not in finding["reproducer"]
    assert_reproducers_fail(project, [finding])


def test_call_that_a_test_expects_to_fail_is_no_evidence(report):
    assert row_of(report, "Refused")["status"] == "not-built"


def test_evidence_neither_writes_to_the_project_nor_starts_a_process(project, report):
    assert row_of(report, "Risky")["status"] == "not-built"
    assert not (project.folder / "lib" / "mark.txt").exists()
