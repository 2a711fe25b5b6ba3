import json
import os
import pty
import subprocess
import sys

import pytest

import jaxscan
from jaxscan.rules.catalog import all_rules
from tests.cli.samples import BARE, CLEAN, FIXED, WRONG, places


@pytest.mark.parametrize(
    ("source", "arguments", "status"),
    [
        (CLEAN, ["report"], 0),
        (BARE, ["report"], 1),
        (BARE, ["report", "--exit-zero"], 0),
        (BARE, ["report", "--fail-on", "error"], 0),
        (WRONG, ["report", "--fail-on", "error"], 1),
        (BARE, ["report", "--ignore", "self"], 0),
        (BARE, ["report", "--exclude", "module.py"], 0),
        (BARE, ["fix"], 0),
        (WRONG, ["fix"], 1),
        (BARE, ["fix", "--exit-non-zero-on-fix"], 1),
        (CLEAN, ["fix", "--exit-non-zero-on-fix"], 0),
        (BARE, ["fix", "--diff"], 1),
        (WRONG, ["fix", "--diff"], 0),
        (BARE, ["census"], 0),
        ("def broken(:\n", ["report"], 1),
        (CLEAN, ["report", "missing.py"], 2),
        (BARE, ["report", "--select", ""], 2),
        (CLEAN, ["report", "--no-such-flag"], 2),
        (CLEAN, ["report", "--select", "no-such-rule", "--exit-zero"], 2),
        (CLEAN, ["explain", "no-such-rule"], 2),
    ],
)
def test_exit_status(workspace, source, arguments, status):
    assert workspace.write(source).run(*arguments).returncode == status


def test_no_files_is_no_failure(workspace):
    done = workspace.run("report")
    assert (done.returncode, done.stdout) == (0, "No Python files found.\n")


def test_file_that_cannot_be_analysed_is_not_called_clean(workspace):
    assert workspace.write("def (").run("report").stdout == "1 file could not be processed.\n"


def test_version(workspace):
    assert workspace.run("--version").stdout == f"jaxscan {jaxscan.__version__}\n"


def test_report_shows_the_code_and_a_summary_and_changes_nothing(workspace):
    lines = workspace.write(BARE).run("report", "--select", "self").stdout.splitlines()
    assert lines[:6] == [
        "warning[missing-self]: `Mesh.same` returns Self, but has no return annotation",
        " --> module.py:2:9",
        "2 |     def same(self):",
        "  |         ^^^^",
        "  = help: Write `-> Self`.",
        "  = safe fix: Annotate the result as `Self`",
    ]
    assert [" ".join(line.split()) for line in lines[7:11]] == [
        "Methods returning `self` or `cls(...)` 1",
        "missing `Self` 1",
        "proven to need it 1",
        "",
    ]
    assert workspace.read() == BARE


def test_terminal_gets_colour_with_the_users_text_intact(workspace):
    workspace.write("class M:\n    def f(self, x=m[:100:2], y=x[i]): return self  # [/bold]\n")
    reader, writer = pty.openpty()
    environment = {key: value for key, value in os.environ.items() if key != "NO_COLOR"}
    environment["TERM"] = "xterm-256color"
    workspace.run("report", capture_output=False, stdout=writer, env=environment)
    shown = os.read(reader, 10_000).decode()
    assert "\x1b[" in shown
    assert "x=m[:100:2], y=x[i]): return self  # [/bold]" in shown


def test_second_fix_changes_nothing(workspace):
    assert "Fixed 1 finding in 1 file." in workspace.write(BARE).run("fix").stderr
    written = (workspace.folder / "module.py").stat()
    assert "Fixed nothing." in workspace.run("fix").stderr
    assert workspace.read() == FIXED
    assert (workspace.folder / "module.py").stat().st_ino == written.st_ino


def test_unsafe_fix_waits_for_its_flag_and_says_why(workspace):
    source = "import other\n\n\n" + BARE.replace("Mesh", "Mesh(other.Base)")
    (finding,) = workspace.write(source).json("fix")["findings"]
    assert "unproven: it is in a class derived from `other.Base`" in finding["message"]
    assert workspace.read() == source
    assert workspace.run("fix", "--unsafe-fixes").returncode == 0
    assert "-> Self:" in workspace.read()


CENSUS = """
    class Rows:
        def same(self): return self
        def maybe(self, flag):
            if flag:
                return self
            return None
        @classmethod
        def fromdense(cls: type, rows):
            return cls(rows)
        @staticmethod
        def first(self):
            return self
        def _decorate(self):
            return self
        @_decorate
        def copied(self):
            return type(self)()
"""


def test_census_counts_real_methods_and_gives_reasons(workspace):
    lines = workspace.write(CENSUS).run("census").stdout.splitlines()
    assert lines[:2] == [
        "Methods with `self` or `cls` annotations: 1",
        "Methods returning `self` or `cls(...)`: 3",
    ]
    rows = {row["symbol"]: row for row in workspace.json("census")["methods"]}
    assert {symbol: (row["verdict"], row["returns"]) for symbol, row in rows.items()} == {
        "Rows.same": ("fixable", ["self"]),
        "Rows.maybe": ("not-self", ["self", "None"]),
        "Rows.fromdense": ("blocked", ["cls(...)"]),
        "Rows.copied": ("fixable", ["type(self)(...)"]),
    }
    assert rows["Rows.maybe"]["reason"] == "it can return None"
    assert "def maybe(self, flag):\n    if flag:" in workspace.run("census", "--verbose").stdout


def test_explain_lists_every_rule_and_prints_one(workspace):
    listed = [line.split()[0] for line in workspace.run("explain").stdout.splitlines()]
    assert listed == list(all_rules())
    assert "## Why it hurts" in workspace.run("explain", "missing-self").stdout
    assert "Did you mean `missing-self`?" in workspace.run("explain", "missing_slf").stderr


def test_statistics(workspace):
    workspace.write({"a.py": BARE, "b.py": BARE, "c.py": WRONG})
    lines = workspace.run("report", "--statistics").stdout.splitlines()
    assert [line.split()[:2] for line in lines[:2]] == [["2", "missing-self"], ["1", "wrong-self"]]
    counted = workspace.json("report", "--statistics")["statistics"]
    assert counted[0] == {"rule": "missing-self", "count": 2, "safe_fixes": 2}


def test_standard_input_stands_in_for_its_file(workspace):
    below = "from base import Mesh\nclass Flat(Mesh):\n    def same(self): return 0\n"
    workspace.write({"base.py": CLEAN, "child.py": below})
    assert places(workspace.json("report", "-", "--stdin-filename", "base.py", input=BARE)) == []
    report = workspace.json("report", "-", "--stdin-filename", "new.py", input=BARE)
    assert places(report) == [("new.py", 2, "missing-self")]


@pytest.mark.parametrize(("given", "expected"), [(BARE, FIXED), (CLEAN, CLEAN), ("def (", "def (")])
def test_fix_on_standard_input_prints_the_source(workspace, given, expected):
    assert workspace.run("fix", "-", input=given).stdout == expected
    assert list(workspace.folder.iterdir()) == []


def test_fix_gives_back_standard_input_that_is_excluded(workspace):
    options = "--stdin-filename", "vendored.py", "--exclude", "vendored.py", "--force-exclude"
    assert workspace.run("fix", "-", *options, input=BARE).stdout == BARE


def loaded_modules(workspace, *arguments):
    program = (
        "import atexit, json, sys; from jaxscan.cli import main; "
        "atexit.register(lambda: print(json.dumps(list(sys.modules)), file=sys.stderr)); main()"
    )
    command = [sys.executable, "-P", "-c", program, *arguments]
    done = subprocess.run(command, cwd=workspace.folder, capture_output=True, text=True)
    return set(json.loads(done.stderr.splitlines()[-1]))


def test_static_runs_import_neither_jax_nor_the_users_code(workspace):
    workspace.write("import jax\nopen('imported', 'w')\n" + BARE)
    cold, warm = loaded_modules(workspace, "report"), loaded_modules(workspace, "report")
    assert "libcst" in cold and "jax" not in cold
    assert "libcst" not in warm
    assert not {"libcst", "rich", "jaxscan.rules"} & loaded_modules(workspace, "--help")
    assert not (workspace.folder / "imported").exists()
