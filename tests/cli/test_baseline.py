import json

import pytest

from tests.cli.samples import BARE, CLEAN, WRONG, places

FLAG = "--baseline", "known.json"
# As the first release wrote it. Every later release must read this.
VERSION_1 = """\
{
  "version": 1,
  "findings": [
    {"path": "a.py", "rule": "missing-self", "symbol": "Mesh.same", "code": "same", "count": 1},
    {"path": "b.py", "rule": "wrong-self", "symbol": "plain", "code": "plain", "count": 1}
  ]
}
"""


@pytest.fixture
def adopted(workspace):
    return workspace.write({"b.py": WRONG, "a.py": BARE, "known.json": VERSION_1})


def test_update_writes_a_sorted_versioned_file(workspace):
    workspace.write({"b.py": WRONG, "a.py": BARE})
    assert workspace.run("report", *FLAG, "--update-baseline").returncode == 0
    assert workspace.read("known.json") == VERSION_1


def test_known_findings_stay_hidden_when_lines_move_and_new_ones_show(adopted):
    adopted.write({"a.py": "size = 1\n" + BARE + "\n" + BARE})
    report = adopted.json("report", *FLAG)
    assert places(report) == [("a.py", 7, "missing-self")]
    assert report["summary"]["baselined"] == 2


def test_baseline_works_from_another_folder_and_from_settings(adopted):
    adopted.write({"pyproject.toml": '[tool.jaxscan]\nbaseline = "known.json"', "sub/c.py": CLEAN})
    assert adopted.run("report", "..", cwd=adopted.folder / "sub").returncode == 0


def test_fix_leaves_known_findings_alone(adopted):
    assert adopted.run("fix", *FLAG).returncode == 0
    assert adopted.read("a.py") == BARE


@pytest.mark.parametrize(
    ("arguments", "paths"),
    [([], []), (["a.py"], ["b.py"]), (["--select", "wrong-self"], ["a.py"])],
)
def test_update_drops_only_what_it_checked(adopted, arguments, paths):
    adopted.write({"a.py": CLEAN, "b.py": CLEAN}).run(
        "report", *FLAG, "--update-baseline", *arguments
    )
    assert [at["path"] for at in json.loads(adopted.read("known.json"))["findings"]] == paths


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_baseline_as_windows_saves_it(adopted, encoding):
    adopted.write({"known.json": VERSION_1.replace("\n", "\r\n").encode(encoding)})
    assert adopted.run("report", *FLAG).returncode == 0


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("<<<<<<< HEAD\n" + VERSION_1, "is not valid JSON"),
        ('{"name": "something else"}', "is not a jaxscan baseline"),
        (VERSION_1.replace('"count": 1', '"count": Infinity'), "must be a whole number"),
        (VERSION_1.replace('"version": 1', '"version": 99'), "Upgrade jaxscan"),
    ],
)
def test_unreadable_baseline_is_an_error_and_is_not_overwritten(adopted, content, complaint):
    done = adopted.write({"known.json": content}).run("report", *FLAG, "--update-baseline")
    assert done.returncode == 2 and complaint in done.stderr
    assert adopted.read("known.json") == content


def test_missing_baseline_says_how_to_write_it(workspace):
    done = workspace.write(BARE).run("report", *FLAG)
    assert done.returncode == 2 and "--update-baseline" in done.stderr
