"""When the machine gets in the way, no source file is left half written."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.samples import BARE, BASE, CHILD, FIXED, places

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")
PADDING = "# padding\n" * 12_000  # enough source for worker processes to start
# Root ignores file permissions, unless it drops (24) the two capabilities that override them.
ORDINARY_USER = "import ctypes; [ctypes.CDLL(None).prctl(24, which, 0, 0, 0) for which in (1, 2)]"
SMALL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, 1_000))"


def run_after(workspace, preparation, *arguments):
    """The real command line, in a process where `preparation` has staged a mishap."""
    program = f"import os, signal\n{preparation}\nfrom jaxscan.cli import main\nmain()"
    command = [sys.executable, "-P", "-c", program, *arguments]
    done = subprocess.run(command, cwd=workspace.folder, capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


def test_unreadable_and_read_only_files(workspace):
    workspace.write(dict.fromkeys(["good.py", "secret.py", "locked.py", "shut/a.py"], BARE))
    for name, mode in ("secret.py", 0), ("locked.py", 0o444), ("shut", 0):
        (workspace.folder / name).chmod(mode)
    done = workspace.run("fix", limits=ORDINARY_USER)
    (workspace.folder / "shut").chmod(0o755)
    assert done.returncode == 1
    assert "secret.py: it cannot be read: Permission denied" in done.stderr
    assert "shut: it cannot be read: Permission denied" in done.stderr
    assert "locked.py: not fixed: it cannot be written: the file is read-only" in done.stderr
    assert (workspace.read("good.py"), workspace.read("locked.py")) == (FIXED, BARE)


def test_base_stays_if_its_override_cannot_be_written(workspace):
    workspace.write({"base.py": BASE, "child.py": CHILD})
    (workspace.folder / "child.py").chmod(0o444)
    done = workspace.run("fix", limits=ORDINARY_USER)
    assert "base.py: not fixed: it must change together with child.py" in done.stderr
    assert workspace.read("base.py") == BASE


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-3] + b"odd", bytes.lower]
)
def test_damaged_cache_is_a_miss(workspace, damage):
    expected = workspace.write(BARE).json("report")
    stored = list(Path(os.environ["JAXSCAN_CACHE_DIR"]).iterdir())
    assert stored
    for path in stored:
        path.write_bytes(damage(path.read_bytes()))
    assert workspace.json("report") == expected


def test_read_only_cache(workspace):
    Path(os.environ["JAXSCAN_CACHE_DIR"]).chmod(0o555)
    report = workspace.write(BARE).json("report", limits=ORDINARY_USER)
    assert places(report) == [("module.py", 2, "missing-self")]


def test_dead_worker_costs_only_its_file(workspace):
    workspace.write(dict.fromkeys(("a.py", "fatal.py", "c.py"), BARE + PADDING))
    crash = (
        "from jaxscan.semantic import facts\n"
        "read = facts.open_document\n"
        "facts.open_document = lambda path, data: "
        "os.kill(os.getpid(), 9) if path.endswith('fatal.py') else read(path, data)"
    )
    workspace.write({"fatal.py": "size = 1\n" + PADDING})
    done = run_after(workspace, crash, "report", "--jobs", "2", "--output-format", "concise")
    assert "fatal.py: the worker process died" in done.stderr
    assert done.stdout.count("missing-self") == 2
    assert "died" not in workspace.run("report", "--jobs", "2").stderr


def test_full_disk(workspace):
    workspace.write({"large.py": BARE + PADDING, "small.py": BARE})
    done = workspace.run("fix", limits=SMALL_DISK)
    assert done.returncode == 1 and "large.py: not fixed: it cannot be written" in done.stderr
    assert (workspace.read("large.py"), workspace.read("small.py")) == (BARE + PADDING, FIXED)
    assert sorted(os.listdir(workspace.folder)) == ["large.py", "small.py"]
    done = workspace.run("report", "--output-file", "/dev/full")
    assert done.returncode == 2 and "No space left on device" in done.stderr


def test_ctrl_c_while_writing_finishes_the_files_that_belong_together(workspace):
    workspace.write({"base.py": BASE, "child.py": CHILD, "later.py": BARE})
    interrupt = (
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # a background job ignores it
        "replace = os.replace\n"
        "os.replace = lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGINT))"
    )
    done = run_after(workspace, interrupt, "fix", "--no-cache")
    assert done.returncode == 130 and "Interrupted" in done.stderr
    assert "-> Self" in workspace.read("base.py") and "-> Self" in workspace.read("child.py")
    assert workspace.read("later.py") == BARE
    assert sorted(os.listdir(workspace.folder)) == ["base.py", "child.py", "later.py"]


def test_file_edited_during_the_run_is_not_overwritten(workspace):
    edit = "os.fsync = lambda descriptor: open('module.py', 'a').write('# mine\\n')"
    done = run_after(workspace.write(BARE), edit, "fix")
    assert done.returncode == 1 and "it changed while jaxscan was running" in done.stderr
    assert workspace.read() == BARE + "# mine\n"


def test_two_runs_at_once(workspace):
    names = [f"m{number:02}.py" for number in range(30)]
    workspace.write(dict.fromkeys(names, BARE))
    command = [sys.executable, "-P", "-m", "jaxscan", "fix"]
    runs = [subprocess.Popen(command, cwd=workspace.folder) for _ in range(2)]
    assert [run.wait() for run in runs] == [0, 0]
    assert sorted(os.listdir(workspace.folder)) == names
    assert {workspace.read(name) for name in names} == {FIXED}


@pytest.mark.parametrize("arguments", [["report"], ["census"], ["explain"], ["--help"]])
def test_closed_pipe(workspace, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    streams = {"capture_output": False, "stdout": writer, "stderr": subprocess.PIPE}
    done = workspace.write(BARE).run(*arguments, **streams)
    os.close(writer)
    assert done.stderr == "" and done.returncode in (0, 1)


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_no_temporary_file(workspace, name):
    hang_up = (
        f"signal.signal(signal.{name}, signal.SIG_DFL)\n"
        f"os.fsync = lambda descriptor: signal.raise_signal(signal.{name})"
    )
    done = run_after(workspace.write(BARE), hang_up, "fix", "--no-cache")
    assert done.returncode == -getattr(signal, name)
    assert os.listdir(workspace.folder) == ["module.py"] and workspace.read() in (BARE, FIXED)


WINDOWS_LIMITS = """
import multiprocessing, threading
usual = threading.stack_size
def stack_size(size=0):
    if size >= 256 << 20:
        raise ValueError("size not valid")
    return usual(size)
threading.stack_size = stack_size
spawning = multiprocessing.get_context("spawn")
multiprocessing.get_context = lambda method: spawning
del os.fork, os.fchmod, os.killpg
"""


def test_a_run_within_the_limits_of_windows(workspace):
    workspace.write(dict.fromkeys(("a.py", "b.py", "c.py"), BARE + PADDING))
    assert run_after(workspace, WINDOWS_LIMITS, "fix", "--jobs", "2").returncode == 0
    assert workspace.read("b.py") == FIXED + PADDING
