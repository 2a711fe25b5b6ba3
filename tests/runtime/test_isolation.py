"""Modules that misbehave, and the processes that they leave."""

import contextlib
import os
import signal
import subprocess
import sys
import time
import venv

import pytest

from jaxscan.runtime.process import ProbeProcess
from tests.harness import Workspace
from tests.runtime.support import SOUND, probe, rows

posix_only = pytest.mark.skipif(os.name != "posix", reason="uses process groups")

SPAWN = """
import os, subprocess, sys
child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
with open("pids.tmp", "w") as file:
    print(os.getpid(), child.pid, file=file)
os.rename("pids.tmp", "pids.txt")
"""
PREAMBLES = {
    "a_prints": "import os; print('{'); os.write(1, b'junk\\n')",
    "b_reads": "import sys; assert sys.stdin.read() == ''",
    "c_parses": "import argparse; argparse.ArgumentParser().parse_args()",
    "d_exits": "import sys; sys.exit(4)",
    "e_crashes": "import os; os.write(2, b'out of luck'); os._exit(9)",
    "g_lacks": "import no_such_package",
    "h_x64": "import jax; jax.config.update('jax_enable_x64', True)",
    "i_x32": "import jax; assert not jax.config.jax_enable_x64 and jax.default_backend() == 'cpu'",
    "j_spawns": SPAWN,
}
FACTORIES = """
[tool.jaxscan.factories]
"picky.Point" = "makers:picky"
"broken.Point" = "makers:missing"
"""


def with_constructor(statement):
    return SOUND.replace("self.x = x", f"self.x = x; {statement}")


def guarded(source):
    """Only the one who knows the word can build it."""
    checked = source.replace("self.x = x", "assert hash(word) == 2**40 + 1; self.x = x")
    return checked.replace("x: float", "x: float, word").replace(
        "(*children", "(*children, 2**40 + 1"
    )


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {f"{name}.py": f"{preamble}\n{SOUND}" for name, preamble in PREAMBLES.items()}
    files |= {
        "pyproject.toml": FACTORIES,
        "litters.py": with_constructor("open('litter.txt', 'w').close()"),
        "unguessable.py": guarded(SOUND),
        "picky.py": guarded(SOUND),
        "broken.py": SOUND,
        "makers.py": "import picky as module\ndef picky(): return module.Point(1.0, 2**40 + 1)",
        "json.py": SOUND,
        "apart.py": SOUND.replace("@jax.tree_util.register_pytree_node_class", ""),
        "registers.py": "import jax, apart\njax.tree_util.register_pytree_node_class(apart.Point)",
        "setup.py": "import setuptools\nclass Build(setuptools.Command): ...\nraise SystemExit",
        "records.py": "import typing\nclass Row(typing.NamedTuple): name: str\nraise SystemExit",
        "outside.py": "from jax.experimental import sparse\nclass Mine(sparse.COO): ...",
        "local.py": "def make():" + SOUND.replace("\n", "\n    "),
        "looped.py": "def make(n):\n  for i in n:"
        + SOUND.replace("\n", "\n    ").replace("= x", "= i"),
        "src/pkg/__init__.py": "",
        "src/pkg/random.py": SOUND,
        "loose/helper.py": "",
        "loose/relative.py": f"from . import helper\n{SOUND}",
    }
    return Workspace(tmp_path_factory.mktemp("isolation")).write(files)


@pytest.fixture(scope="module")
def coverage(project):
    report = probe(project, "--no-cache")
    assert [(at["path"], at["rule"]) for at in report["findings"]] == [
        ("outside.py", "not-a-pytree")
    ]
    return {name.partition(".py:")[0]: row for name, row in rows(report).items()}


@pytest.mark.parametrize(
    "module",
    [
        *("a_prints", "b_reads", "c_parses", "h_x64", "i_x32", "j_spawns", "litters", "picky"),
        *("src/pkg/random", "loose/relative", "apart", "local"),
    ],
)
def test_harmless_habits_cost_nothing(coverage, module):
    assert (coverage[module]["status"], coverage[module]["reason"]) == ("passed", "")


@pytest.mark.parametrize(
    ("module", "status", "reason"),
    [
        ("d_exits", "import-error", "SystemExit: 4"),
        ("e_crashes", "import-error", "exit status 9; last output: out of luck"),
        ("g_lacks", "import-error", "No module named 'no_such_package'"),
        ("json", "import-error", "instead"),
        ("unguessable", "not-built", '"unguessable.Point" = "module:function"'),
        ("broken", "not-built", "factory makers:missing failed"),
        ("looped", "not-built", "assert_pytree"),
    ],
)
def test_a_row_says_what_went_wrong(coverage, module, status, reason):
    assert coverage[module]["status"] == status
    assert reason in coverage[module]["reason"]


def test_a_hang_costs_only_its_own_classes(workspace):
    hang = "import time; time.sleep(300)"
    files = {
        "pyproject.toml": "[tool.jaxscan]\nruntime-timeout = 2",
        "a.py": f"{hang}\n{SOUND}",
        "b.py": with_constructor(hang),
        "c.py": SOUND.replace("(self.x,), None", "None"),  # Quick to judge, even on a busy machine.
    }
    first, second, third = probe(workspace.write(files))["runtime"]
    assert (first["status"], second["status"]) == ("import-error", "inconclusive")
    assert "took more than 6 s" in first["reason"]
    assert "Raise `runtime-timeout`" in second["reason"]
    assert third["status"] == "failed"


def test_waiting_for_a_core_does_not_count_against_the_limit(workspace, monkeypatch):
    folder = workspace.write({"slow.py": "import time; time.sleep(2)"}).folder
    monkeypatch.setattr(ProbeProcess, "_seconds_queued", lambda _: time.monotonic())
    with contextlib.closing(ProbeProcess(sys.executable, [folder], folder, 1)) as process:
        process.wait_for_jax()
        assert "error" not in process.ask(0.75, do="import", module="slow", path=None)


def test_modules_without_pytrees_are_not_imported(coverage):
    assert not {"setup", "records", "makers"} & set(coverage)


def test_a_constructor_writes_outside_the_project(project, coverage):
    assert not (project.folder / "litter.txt").exists()


@posix_only
def test_no_process_outlives_a_run(project, coverage):
    assert_gone(project.read("pids.txt").split())


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_no_process_outlives_a_killed_run(workspace, name):
    # The pattern backtracks for ever in C code, which never lets another thread run.
    hang = "import re; re.match('(a*)*b', 'a' * 80)"
    workspace.write(f"{SPAWN}\n{hang}\n{SOUND}")
    command = [sys.executable, "-m", "jaxscan", "report", "--runtime", "--python", sys.executable]
    with subprocess.Popen(command, cwd=workspace.folder, stderr=subprocess.DEVNULL) as run:
        wait_until((workspace.folder / "pids.txt").exists)
        run.send_signal(getattr(signal, name))
    assert_gone(workspace.read("pids.txt").split())


def test_checking_nothing_is_a_loud_failure(workspace):
    workspace.write(f"import no_such_package\n{SOUND}")
    done = workspace.run("report", "--runtime", "--python", sys.executable)
    assert done.returncode == 1
    assert "could check none" in done.stderr


def test_files_without_pytrees_pass_quietly_but_a_folder_gets_a_warning(workspace):
    workspace.write({"plain.py": "class Plain: ...\nraise SystemExit", "point.py": SOUND})
    hook = workspace.run("report", "--runtime", "--ignore", "api", "--force-exclude", "plain.py")
    assert (hook.returncode, hook.stderr) == (0, "")
    folder = workspace.run("report", "--runtime", "--exclude", "point.py")
    assert folder.returncode == 0
    assert "found no pytree class" in folder.stderr


def test_without_jax_the_message_says_how_to_install_it(workspace, tmp_path_factory):
    bare = tmp_path_factory.mktemp("bare")
    venv.create(bare)
    done = workspace.write(SOUND).run("report", "--runtime", "--python", str(bare))
    assert done.returncode == 2
    assert "pip install jax" in " ".join(done.stderr.split())


def test_nothing_is_imported_without_the_flag(workspace):
    workspace.write(f"open('imported', 'w').close()\n{SOUND}").run("report", "--select", "runtime")
    assert not (workspace.folder / "imported").exists()


def assert_gone(pids):
    def are_gone():
        command = ["ps", "-o", "stat=", "-p", ",".join(pids)]
        states = subprocess.run(command, capture_output=True, text=True).stdout.split()
        return all(state.startswith("Z") for state in states)

    wait_until(are_gone)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@posix_only
def test_a_module_that_forks_or_moves_the_import_path_costs_no_other_class(workspace):
    deeds = ["sys.path.pop(0)", "sys.path.clear()", "os.fork()", "os.chdir('/')", "pass"]
    files = {"pyproject.toml": ""}
    for index, deed in enumerate(deeds):
        files[f"m{index}_after.py"] = SOUND
        files[f"m{index}.py"] = f"import jax, os, sys\n{deed}\n{SOUND}"
    report = probe(workspace.write(files), "--jobs", "1")
    statuses = {name: row["status"] for name, row in rows(report).items() if "after" in name}
    assert list(statuses.values()) == ["passed"] * len(deeds)
