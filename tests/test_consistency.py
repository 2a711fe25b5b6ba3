"""Results do not depend on workers, the cache, or which files share a run."""

import shutil

import pytest

from jaxscan.engine.snapshot import Session
from tests.cli.samples import BARE, places
from tests.harness import FIXTURES

OVERRIDE = "from a import Mesh\nclass Flat(Mesh):\n    def same(self): return 0\n"


@pytest.fixture
def every_family(workspace):
    for family in ("self", "pytree", "tracing", "api"):
        for case in (FIXTURES / family).glob("[!_]*.py"):
            shutil.copyfile(case, workspace.folder / f"{family}_{case.name}")
    shutil.copytree(FIXTURES / "demo" / "heatflow", workspace.folder / "heatflow")
    return workspace.write({"pyproject.toml": ""})


def test_jobs_and_cache_change_nothing(every_family):
    expected = every_family.json("report", "--no-cache", "--jobs", "1")
    assert {at["family"] for at in expected["findings"]} >= {"self", "pytree", "tracing", "api"}
    cold, warm = (every_family.json("report", "--jobs", "3") for _ in range(2))
    assert cold == warm == expected


def test_filters_change_nothing(every_family):
    assert every_family.report(session=Session(use_filters=False)) == every_family.report()
    assert every_family.census(session=Session(use_filters=False)) == every_family.census()


def test_one_file_gets_its_share_of_the_whole_run(every_family):
    whole = every_family.findings(session=Session(use_cache=True))
    for path in sorted(every_family.folder.rglob("*.py"))[::3]:
        alone = every_family.findings(path, session=Session(use_cache=True))
        assert alone == [finding for finding in whole if finding.location.path == str(path)]


def test_cache_never_keeps_a_verdict_that_another_file_outdates(workspace):
    found = [("a.py", 2, "missing-self")]
    steps = [
        ({"a.py": BARE, "pyproject.toml": ""}, found),
        ({"b.py": OVERRIDE}, []),
        ({"b.py": OVERRIDE.replace("0", "self")}, found),
        ({"pyproject.toml": '[tool.jaxscan]\nignore = ["self"]'}, []),
        ({"pyproject.toml": "", "tox.ini": "--jaxtyping-packages=a,beartype.beartype"}, []),
        ({"tox.ini": ""}, found),
    ]
    for files, expected in steps:
        assert places(workspace.write(files).json("report", "a.py")) == expected
