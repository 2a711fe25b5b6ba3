import pytest

from tests.cli.samples import BARE, WRONG, places


def configured(workspace, table, **files):
    sources = {f"{name}.py": source for name, source in files.items()}
    return workspace.write({"pyproject.toml": f"[tool.jaxscan]\n{table}\n", **sources})


@pytest.mark.parametrize(
    ("table", "flags", "rules"),
    [
        ("", [], ["missing-self", "wrong-self"]),
        ('select = ["wrong-self"]', [], ["wrong-self"]),
        ('select = ["wrong-self"]', ["--select", "missing-self"], ["missing-self"]),
        ('select = ["wrong-self"]', ["--extend-select", "self"], ["missing-self", "wrong-self"]),
        ('ignore = ["wrong-self"]', [], ["missing-self"]),
        ('ignore = ["self"]\nextend-select = ["wrong-self"]', [], ["wrong-self"]),
        ('ignore = ["self"]', ["--extend-select", "self"], ["missing-self", "wrong-self"]),
        ("", ["--ignore", "missing-self, wrong-self"], []),
        ('exclude = ["a.py"]', [], ["wrong-self"]),
        ('exclude = ["a.py"]', ["a.py"], ["missing-self"]),
        ('exclude = ["a.py"]', ["a.py", "--force-exclude"], []),
        ('per-file-ignores = { "b*.py" = ["self"] }', [], ["missing-self"]),
    ],
)
def test_selection(workspace, table, flags, rules):
    report = configured(workspace, table, a=BARE, b=WRONG).json("report", *flags)
    assert [finding["rule"] for finding in report["findings"]] == rules


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ('selct = ["self"]', "unknown setting `selct`. Did you mean `select`?"),
        ("per_file_ignores = {}", "Did you mean `per-file-ignores`?"),
        ('ignore = ["missing-slef"]', "Did you mean `missing-self`?"),
        ('select = "self"', "`select` must be a list of strings"),
        ("jobs = 0", "`jobs` must be a whole number above 0"),
        ("runtime = true", "Pass `--runtime`"),
        ('output-file = "../elsewhere"', "must lie inside"),
        ('output-file = "a.py"', "must not name source"),
        ("select = [", "is not valid TOML"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause(workspace, table, complaint):
    done = configured(workspace, table, a=BARE).run("report")
    assert done.returncode == 2
    assert complaint in done.stderr and "pyproject.toml" in done.stderr


def test_settings_as_windows_saves_them(workspace):
    saved = b'\xef\xbb\xbf[tool.jaxscan]\r\nignore = ["self"]\r\n'
    assert workspace.write({"pyproject.toml": saved, "a.py": BARE}).run("report").returncode == 0


def test_nearest_settings_win_and_are_not_merged(workspace):
    configured(workspace, 'ignore = ["self"]', a=BARE)
    workspace.write({"inner/pyproject.toml": "[tool.jaxscan]\n", "inner/b.py": BARE})
    assert places(workspace.json("report")) == [("inner/b.py", 2, "missing-self")]


def test_config_option_replaces_the_search(workspace):
    configured(workspace, 'ignore = ["self"]', a=BARE).write({"ci.toml": 'select = ["self"]\n'})
    assert workspace.run("report", "--config", "ci.toml").returncode == 1


def test_constructors_setting(workspace):
    source = "class A:\n    @classmethod\n    def load(cls):\n        return A()\n"
    report = configured(workspace, 'constructors = ["load"]', a=source).json("report")
    assert places(report) == [("a.py", 3, "ignored-cls")]
    assert report["summary"]["load_classmethods"] == 1


def test_discovery_skips_ignored_files_and_environments(workspace):
    skipped = ["made/a.py", "pkg/b_pb2.py", "env/lib/c.py", ".tox/d.py", "pkg/e.txt"]
    workspace.write(dict.fromkeys([*skipped, "pkg/keep_pb2.py", "pkg/f.py"], BARE))
    workspace.write({".gitignore": "made/\r\n*_pb2.py\r\n", "pkg/.gitignore": "!keep_pb2.py\n"})
    workspace.write({"env/pyvenv.cfg": "", "pyproject.toml": ""})
    assert [path for path, *_ in places(workspace.json("report"))] == [
        "pkg/f.py",
        "pkg/keep_pb2.py",
    ]
    assert [path for path, *_ in places(workspace.json("report", "made"))] == ["made/a.py"]


def test_excluded_and_unnamed_files_still_count_for_verdicts(workspace):
    below = "from a import Mesh\nclass Flat(Mesh):\n    def same(self): return 0\n"
    configured(workspace, 'exclude = ["b.py"]', a=BARE, b=below)
    assert places(workspace.json("report")) == places(workspace.json("report", "a.py")) == []
