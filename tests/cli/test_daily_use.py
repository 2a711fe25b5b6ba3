"""`--changed-since`, `--add-ignores`, `--show-*`, `--watch`, stale baselines and completion."""

import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import tomllib
from contextlib import contextmanager

import pytest

from jaxscan.settings import Settings
from tests.harness import FIXTURES

PROJECT = '[project]\nrequires-python = ">=3.11"\n'
FLUENT = "class Mesh:\n    def same(self):\n        return self\n"
REMOVED = "import jax\njax.tree_map\n"


def git(workspace, *arguments):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
    subprocess.run(["git", *identity, *arguments], cwd=workspace.folder, check=True)


def commit(workspace, *options):
    for arguments in ("init", "-q", *options), ("add", "."), ("commit", "-qm", "first"):
        git(workspace, *arguments)


def flagged(workspace, *arguments, **options):
    return {at["path"] for at in workspace.json("report", *arguments, **options)["findings"]}


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_changed_since_takes_edited_and_new_files(workspace, hashes):
    files = dict.fromkeys(("old.py", "windows.py", "gone.py", "src/é x.py"), FLUENT)
    commit(workspace.write(files | {"staged.py": "", "edited.py": ""}), f"--object-format={hashes}")
    assert "No Python file differs" in workspace.run("report", "--changed-since", "HEAD").stderr
    workspace.write({"windows.py": FLUENT.replace("\n", "\r\n").encode()})
    workspace.write(dict.fromkeys(("staged.py", "edited.py", "src/new.py"), FLUENT))
    git(workspace, "add", "staged.py")
    git(workspace, "rm", "-q", "gone.py")
    assert flagged(workspace, "--changed-since", "HEAD") == {"staged.py", "edited.py", "src/new.py"}
    assert flagged(workspace, "--changed-since", "HEAD", cwd=workspace.folder / "src") == {"new.py"}


def test_changed_since_judges_by_the_whole_project_and_runs_no_filter(workspace):
    override = "from a import Mesh\nclass Flat(Mesh):\n    def same(self): return 0\n"
    commit(workspace.write({"a.py": "", "b.py": override, ".gitattributes": "*.py filter=x"}))
    git(workspace, "config", "filter.x.clean", "touch ran")
    assert not flagged(workspace.write({"a.py": FLUENT}), "--changed-since", "HEAD")
    assert not (workspace.folder / "ran").exists()


@pytest.mark.parametrize("revision", ["nowhere", "--output=x", ""])
def test_changed_since_refuses_what_git_cannot_read(workspace, revision):
    done = workspace.write(FLUENT).run("report", f"--changed-since={revision}")
    assert done.returncode == 2 and "needs a git repository" in done.stderr
    commit(workspace)
    done = workspace.run("report", f"--changed-since={revision}")
    assert done.returncode == 2 and f"git cannot read `{revision}`" in done.stderr


MARK = "  # jaxscan: ignore[removed-api]"
IGNORED = {
    "plain": ("jax.tree_map  ", f"jax.tree_map{MARK}"),
    "twice": ("jax.tree_map, jax.tree_leaves", f"jax.tree_map, jax.tree_leaves{MARK}"),
    "comment": ("jax.tree_map  # type: ignore", f"jax.tree_map  # type: ignore{MARK}"),
    "brackets": ("f(\n  jax.tree_map,\n)", f"f(\n  jax.tree_map,{MARK}\n)"),
    "backslash": ("jax.tree_map, \\\n  1", f"jax.tree_map, \\\n  1{MARK}"),
    "string": ('jax.tree_map("""\n#""")', f'jax.tree_map("""\n#"""){MARK}'),
    "listing": (
        "jax.tree_map  # jaxscan: ignore[runtime, ] why",
        "jax.tree_map  # jaxscan: ignore[runtime, removed-api] why",
    ),
    "unclosed": ("jax.tree_map  # jaxscan: ignore[k", f"jax.tree_map  # jaxscan: ignore[k{MARK}"),
    "for the file": (
        "jax.tree_map  # jaxscan: ignore-file[runtime]",
        f"jax.tree_map  # jaxscan: ignore-file[runtime]{MARK}",
    ),
}


def test_add_ignores_puts_each_comment_where_it_holds(workspace):
    def file(code):
        return f"import jax\n{code}\n".replace("\n", "\r\n")

    workspace.write({f"{name}.py": file(before).encode() for name, (before, _) in IGNORED.items()})
    done = workspace.run("report", "--add-ignores")
    assert done.returncode == 0 and "Suppressed 10 findings in 9 files" in done.stderr
    assert {name: workspace.read(f"{name}.py") for name in IGNORED} == {
        name: file(after) for name, (_, after) in IGNORED.items()
    }
    assert not workspace.findings()


@pytest.mark.parametrize("family", ["self", "pytree", "tracing", "api"])
def test_add_ignores_leaves_no_finding_in_the_fixtures(workspace, family):
    cases = (FIXTURES / family).glob("[!_]*.py")
    assert workspace.write({case.name: case.read_bytes() for case in cases}).findings()
    assert workspace.run("report", "--add-ignores").returncode == 0
    assert workspace.findings() == []


def test_add_ignores_in_a_notebook_with_a_broken_cell(workspace):
    cells = [{"cell_type": "code", "source": [code]} for code in ("f(", REMOVED.strip())]
    workspace.write({"a.ipynb": json.dumps({"cells": cells})}).run("report", "--add-ignores")
    written = ["".join(cell["source"]) for cell in json.loads(workspace.read("a.ipynb"))["cells"]]
    assert written == ["f(", REMOVED.strip() + MARK]


def test_add_ignores_passes_over_what_the_baseline_hides(workspace):
    workspace.write(FLUENT).run("report", "--baseline", "b.json", "--update-baseline")
    workspace.write(FLUENT + REMOVED).run("report", "--baseline", "b.json", "--add-ignores")
    assert workspace.read() == f"{FLUENT}{REMOVED.strip()}{MARK}\n"


def test_show_settings_is_a_settings_file_that_names_each_target(workspace):
    settings = '[tool.jaxscan]\nignore = ["self"]\nper-file-ignores = {"é/*" = ["api"]}\n'
    workspace.write({"pyproject.toml": settings, "a.py": "", "old/b.py": ""})
    workspace.write({"old/requirements.txt": "jax==0.4.23\n"})
    shown = workspace.run("report", "--show-settings", "--fail-on", "error").stdout
    assert "such as old/b.py: 0.4.23, which old/requirements.txt pins" in shown
    assert "key-reuse" in shown and "missing-self" not in shown
    assert all(name.replace("_", "-") in shown for name in Settings._fields[2:])
    assert tomllib.loads(shown)["per-file-ignores"] == {"é/*": ["api"]}
    again = workspace.write({"shown.toml": shown}).run(
        "report", "--show-settings", "--config=shown.toml"
    )
    assert tomllib.loads(again.stdout) == tomllib.loads(shown)
    assert tomllib.loads(shown)["fail-on"] == "error"


def test_show_files_lists_the_targets_and_replaces_no_report(workspace):
    settings = '[tool.jaxscan]\nexclude = ["b.py"]\noutput-file = "report.txt"\n'
    workspace.write({"pyproject.toml": settings, "a.py": "(", "b.py": "", "c/d.ipynb": ""})
    done = workspace.run("report", "--show-files")
    assert (done.stdout, done.returncode) == ("a.py\nc/d.ipynb\n", 0)


@pytest.mark.parametrize(
    "arguments",
    ["--watch --add-ignores", "--show-files --update-baseline", "- --watch", "- --add-ignores"],
)
def test_options_that_exclude_each_other(workspace, arguments):
    done = workspace.run("report", *arguments.split(), input="")
    assert done.returncode == 2 and arguments.split()[1] in done.stderr


def test_entries_of_the_baseline_that_match_nothing_are_mentioned(workspace):
    def stale(*arguments):
        notices = workspace.json("report", "--baseline", "b.json", *arguments)["notices"]
        return "".join(notice for notice in notices if "baseline" in notice)

    workspace.write({"a.py": FLUENT, "b.py": FLUENT, "c.py": FLUENT, "d.py": FLUENT})
    assert not stale("--update-baseline")
    workspace.write({"a.py": "", "c.py": "("})
    (workspace.folder / "b.py").unlink()
    assert "2 findings that the code no longer has, in a.py, b.py." in stale()
    assert not stale("d.py") and not stale("a.py", "--select", "api")
    assert not stale("--update-baseline")


def test_the_full_format_abridges_fixable_warnings_and_ends_with_the_errors(workspace):
    many = "".join(FLUENT.replace("Mesh", f"Mesh{number}") for number in range(12))
    unproven = "import other\n" + FLUENT.replace("Mesh", "Unsure(other.Base)")
    workspace.write({"pyproject.toml": PROJECT, "my src/a.py": REMOVED + many + unproven})

    def headings(*arguments):
        lines = workspace.run("report", *arguments).stdout.splitlines()
        return [line.partition("[")[0] for line in lines if line.startswith(("warning", "error"))]

    text = workspace.run("report", "my src").stdout
    assert "9 more like these" in text and "`Unsure.same`" in text and "13 warnings" in text
    assert headings() == ["warning"] * 5 + ["error"]
    assert headings("--show-all") == headings("my src/a.py") == ["warning"] * 13 + ["error"]
    assert len(workspace.json("report")["findings"]) == 14
    command = text.partition("fix all 12 safely: jaxscan ")[2].partition("\n")[0]
    assert "Fixed 12 findings" in workspace.run(*shlex.split(command)).stderr


def test_a_report_has_no_table_of_zeros(workspace):
    assert workspace.write("x = 1").run("report").stdout == "No findings in 1 file.\n"


@contextmanager
def watching(workspace, *arguments):
    """Gives a function that reads on until a line has some text, or the command has ended."""
    command = [sys.executable, "-P", "-m", "jaxscan", "report", "--watch", *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, cwd=workspace.folder, **pipes) as watch:
        deadline = threading.Timer(120, watch.kill)
        deadline.start()
        try:
            yield lambda text: any(text in line for line in watch.stdout)
            if os.name == "posix":
                watch.send_signal(signal.SIGINT)
                assert watch.wait() == 130
        finally:
            deadline.cancel()
            watch.kill()


def test_watch_reports_after_each_change_and_outlasts_bad_settings(workspace):
    workspace.write({"pyproject.toml": PROJECT, "a.py": FLUENT})
    with watching(workspace, "--output-format=concise") as prints:
        assert prints("a.py:2:9: warning[missing-self]") and prints("Watching")
        workspace.write({"new/inner/b.py": REMOVED})
        assert prints("new/inner/b.py:2:1: error[removed-api]")
        workspace.write({"pyproject.toml": "[tool.jaxscan]\nignore = 1"})
        assert prints("`ignore` must be")
        workspace.write({"pyproject.toml": "[tool.jaxscan]\nignore = ['self', 'api']"})
        assert prints("No findings in 2 files") and prints("Watching")


def test_watch_sees_the_first_change_since_a_revision(workspace):
    commit(workspace.write({"src/a.py": ""}))
    with watching(workspace, "--changed-since=HEAD", "src/a.py") as prints:
        assert prints("No Python file differs") and prints("Watching")
        workspace.write({"src/a.py": FLUENT})
        assert prints("missing-self")


@pytest.mark.parametrize(
    ("words", "offer"),
    [
        ("jaxscan rep", "plain,report"),
        ("jaxscan report --select self,key-r", "plain,self,key-reuse"),
        ("jaxscan explain state-", "plain,state-lost"),
        ("jaxscan report sr", "file,sr"),
    ],
)
def test_shell_completion(workspace, words, offer):
    asked = {"_JAXSCAN_COMPLETE": "bash_complete", "COMP_WORDS": words}
    done = workspace.run(env=os.environ | asked | {"COMP_CWORD": str(words.count(" "))})
    assert done.stdout.split() == [offer]


def test_only_their_own_commands_import_the_server_and_the_watcher(workspace):
    done = workspace.write(FLUENT).run("report", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "libcst" in done.stderr
    assert not any(name in done.stderr for name in ("pygls", "lsprotocol", "watchfiles"))
