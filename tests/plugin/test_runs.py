"""The plugin among pytest's options, jaxscan's settings and xdist."""

import shutil
import sys

import pytest

from tests.plugin.support import BOX, BOX_TEST, PROJECT, RUNTIME_ONLY, run_pytest

FINDING = "Box", "round-trip-changes"
XDIST = "jaxscan.plugin.entry", "xdist.plugin"
COMMENTED = BOX.replace("class Box:", "class Box:  # jaxscan: ignore[round-trip-changes]")
ALL_RULES = {"pyproject.toml": ""}


def settings(text):
    return {"pyproject.toml": RUNTIME_ONLY + text}


def test_installed_plugin_imports_nothing_without_its_flag(workspace):
    workspace.write(
        {
            "test_imports.py": """
            import sys

            def test_imports():
                loaded = {name for name in sys.modules if name.startswith(("jax", "libcst"))}
                assert loaded <= {"jaxscan", "jaxscan.plugin", "jaxscan.plugin.entry"}
                assert "jaxscan.plugin.entry" in loaded
            """
        }
    )
    run = run_pytest(workspace, "-pno:jaxtyping", plugins=None)
    assert run.status == 0, run.output


def test_the_project_may_configure_jax_before_it_is_imported(workspace):
    test = "import sys\nclass Plain: pass\ndef test_it():\n    assert 'jax' not in sys.modules"
    run = run_pytest(workspace.write({"pyproject.toml": "", "test_it.py": test}), "--jaxscan")
    assert run.status == 0 and "No pytree class was found" in run.output


@pytest.mark.parametrize(
    "files",
    [
        settings('ignore = ["round-trip-changes"]'),
        settings('exclude = ["box.py"]'),
        settings('per-file-ignores = { "box.py" = ["runtime"] }'),
        {"box.py": COMMENTED},
        {"box.py": f"# jaxscan: ignore-file[state-lost]{BOX}", **ALL_RULES},
    ],
    ids=["ignore", "exclude", "per-file", "comment", "comment-for-the-static-rule"],
)
def test_what_hides_a_finding_of_the_command_hides_it_here(workspace, files):
    run = run_pytest(workspace.write(PROJECT | files), "--jaxscan")
    assert (run.findings, run.status) == ({}, 0)
    assert "No findings" in run.output


def test_a_static_finding_is_shown_only_if_an_instance_confirms_it(workspace):
    files = {"other.py": BOX.replace("Box", "Other"), **ALL_RULES}
    run = run_pytest(workspace.write(PROJECT | files), "--jaxscan")
    assert list(run.findings) == [("Box", "state-lost")]
    assert "made by test_box.py::test_order" in run.findings["Box", "state-lost"]
    assert run.section("from a test: 1 of 2\n") == "  other.py: Other"


def test_the_baseline_of_the_command_is_obeyed(workspace):
    workspace.write(PROJECT | settings('baseline = "known.json"'))
    workspace.run("report", "--runtime", "--python", sys.executable, "--update-baseline")
    run = run_pytest(workspace, "--jaxscan")
    assert run.status == 0 and "The baseline hides 1 known finding" in run.output


def test_exit_zero_is_obeyed(workspace):
    run = run_pytest(workspace.write(PROJECT | settings("exit-zero = true")), "--jaxscan")
    assert (list(run.findings), run.status) == ([FINDING], 0)


def test_a_warning_does_not_fail_the_run(workspace):
    box = BOX.replace("= x, order", "= x + 0, 1")
    test = BOX_TEST.replace("== 2", "== 1")
    run = run_pytest(workspace.write(PROJECT | {"box.py": box, "test_box.py": test}), "--jaxscan")
    assert (list(run.findings), run.status) == ([("Box", "placeholder-rejected")], 0)


def test_a_class_that_hangs_runs_out_of_time(workspace):
    box = BOX.replace("return cls(*children)", "while True: pass")
    files = {"box.py": box, **settings("runtime-timeout = 0.5")}
    run = run_pytest(workspace.write(PROJECT | files), "--jaxscan")
    assert "Box: inconclusive: Checking it took more than 0.5 s" in run.output


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("selct = []", "unknown setting `selct`"),
        ('baseline = "gone.json"', "gone.json does not exist"),
        ('ignore = ["typo"]', "unknown rule or family `typo`"),
    ],
)
def test_bad_settings_are_a_usage_error(workspace, text, cause):
    files = {"test_it.py": "def test_it(): pass", **settings(text)}
    run = run_pytest(workspace.write(files), "--jaxscan")
    assert run.status == pytest.ExitCode.USAGE_ERROR and cause in run.output


def test_a_run_without_tests_has_no_report(workspace):
    run = run_pytest(workspace.write(PROJECT), "--jaxscan", "--collect-only")
    assert run.status == 0 and "= jaxscan =" not in run.output


def test_an_installed_copy_stands_for_the_source(workspace, tmp_path_factory):
    workspace.write({"src/box.py": BOX, "tests/test_box.py": BOX_TEST, **settings("")})
    installed = tmp_path_factory.mktemp("site-packages")
    shutil.copy(workspace.folder / "src" / "box.py", installed)
    run = run_pytest(workspace, "--jaxscan", "-o", f"pythonpath={installed}")
    assert "--> src/box.py:" in run.findings[FINDING]


@pytest.mark.parametrize("distribution", ["load", "each"])
def test_workers_give_one_report(workspace, distribution):
    sound = BOX.replace("Box", "Sound")
    other = "from sound import Sound\ndef test_sound():\n    assert Sound(1.0).x"
    workspace.write(PROJECT | {"sound.py": sound, "test_sound.py": other})
    run = run_pytest(workspace, "--jaxscan", "-n2", "--dist", distribution, plugins=XDIST)
    assert run.output.count("error[") == 1 and run.status == 1
    assert "made by test_box.py::test_order" in run.findings[FINDING]
    assert run.counts["passed"] == 1 and "without an instance" not in run.output


def test_a_crashed_worker_is_mentioned_and_its_successor_reports(workspace):
    crash = "import os\ndef test_crash():\n    os._exit(1)"
    workspace.write(PROJECT | {"test_a.py": crash})
    run = run_pytest(workspace, "--jaxscan", "-n1", plugins=XDIST)
    assert "The instances of worker gw0 were lost" in run.output
    assert (list(run.findings), run.status) == ([FINDING], 1)
