"""Which files a run takes, in repositories as teams keep them."""

import os
import subprocess

import pytest

from tests.cli.samples import BARE, FIXED

REMOVED = "import jax\n\njax.tree_leaves([])\n"
OVERRIDE = "from pkg.mesh import Mesh\n\nclass Flat(Mesh):\n    def same(self): return 0\n"
PACKAGE = {"pyproject.toml": "", "pkg/__init__.py": "", "pkg/mesh.py": BARE}


def git(workspace, *commands, cwd=""):
    settings = "user.name=t", "user.email=t@example.com", "protocol.file.allow=always"
    options = [word for setting in settings for word in ("-c", setting)]
    for command in commands:
        arguments = ["git", *options, *command.split()]
        subprocess.run(arguments, cwd=workspace.folder / cwd, check=True, capture_output=True)
    return workspace


def flagged(workspace, *arguments, **options):
    return [
        finding["path"] for finding in workspace.json("report", *arguments, **options)["findings"]
    ]


@pytest.mark.parametrize("commands", [["init"], []], ids=["git", "no git"])
@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        ("*\n!*/\n!*.py\n", ["a.py", "out/keep.py", "pkg/out/b.py"]),
        ("/*\n!/pkg\n", ["pkg/out/b.py"]),
        ("out/\n!out/keep.py\n", ["a.py"]),
        ("/out/*\n!/out/keep.py\npkg/**\n", ["a.py", "out/keep.py"]),
    ],
)
def test_ignore_patterns_work_as_in_git(workspace, commands, patterns, expected):
    files = dict.fromkeys(["a.py", "out/keep.py", "pkg/out/b.py"], BARE)
    git(workspace.write({**files, "pyproject.toml": "", ".gitignore": patterns}), *commands)
    assert flagged(workspace) == expected


def test_tracked_files_are_read_whatever_is_ignored_and_deleted_ones_are_not_missed(workspace):
    workspace.write({".gitignore": "env/\n", "pkg/env/pole.py": BARE, "gone.py": BARE})
    git(workspace, "init", "add --force .").write({"pkg/env/scratch.py": BARE})
    (workspace.folder / "gone.py").unlink()
    report = workspace.json("report")
    assert [finding["path"] for finding in report["findings"]] == ["pkg/env/pole.py"]
    assert report["problems"] == []


def test_the_repository_cannot_start_a_program(workspace):
    workspace.write({"a.py": BARE, "hook": f"#!/bin/sh\ntouch {workspace.folder}/ran\n"})
    (workspace.folder / "hook").chmod(0o755)
    git(workspace, "init", "add .", f"config core.fsmonitor {workspace.folder}/hook")
    assert flagged(workspace) == ["a.py"]
    assert not (workspace.folder / "ran").exists()
    git(workspace, "ls-files --others")
    assert (workspace.folder / "ran").exists()


@pytest.mark.parametrize(
    "command", ["submodule add ../dep inner", "clone ../dep inner", "worktree add inner"]
)
def test_another_work_tree_is_fixed_only_when_named(workspace, command):
    workspace.write({"dep/a.py": BARE, "app/a.py": BARE})
    for folder in "dep", "app":
        git(workspace, "init", "add .", "commit -m first", cwd=folder)
    done = git(workspace, command, cwd="app").run("fix", "app")
    assert "Left out app/inner:" in done.stderr
    assert (workspace.read("app/a.py"), workspace.read("app/inner/a.py")) == (FIXED, BARE)
    assert "Left out" not in workspace.run("fix", "app", "app/inner").stderr
    assert workspace.read("app/inner/a.py") == FIXED


def test_a_repository_of_dotfiles_is_not_the_project(workspace, monkeypatch):
    other = OVERRIDE.replace("pkg.mesh", "mesh")
    files = {".gitignore": "*\n", "requirements.txt": "jax==0.3.0", "unrelated/flat.py": other}
    git(workspace.write({**files, "work/mesh.py": BARE + REMOVED}), "init", "add --force unrelated")
    monkeypatch.setenv("HOME", str(workspace.folder))
    assert [finding.rule for finding in workspace.findings("work")] == [
        "missing-self",
        "removed-api",
    ]


def test_without_git_the_run_says_what_it_may_miss(workspace):
    git(workspace.write({"a.py": BARE, "b.py": BARE, ".gitignore": "b.py"}), "init")
    report = workspace.json("report", env={**os.environ, "PATH": ""})
    assert [finding["path"] for finding in report["findings"]] == ["a.py"]
    assert "git could not list the files (it is not installed)" in report["notices"][0]


def test_a_hook_s_variables_do_not_redirect_the_listing(workspace):
    git(workspace.write({"app/a.py": BARE, "app/.gitignore": "*.py"}), "init other")
    git(workspace, "init", "add --force .", cwd="app")
    environment = {**os.environ, "GIT_DIR": str(workspace.folder / "other/.git")}
    assert flagged(workspace, "app", env=environment) == ["app/a.py"]


@pytest.mark.parametrize("folder", ["jax", "benchmarks/jax", "src/jax", "pkg/backends/jax"])
def test_a_folder_named_jax_hides_nothing(workspace, folder):
    source = REMOVED + "@jax.jit\ndef sign(x):\n    return 1 if x > 0 else 0\n"
    files = {f"{folder}/__init__.py": "", f"{folder}/core.py": source, "run.py": source}
    findings = workspace.write({"pyproject.toml": "", **files}).findings()
    assert sorted(finding.family for finding in findings) == ["api", "api", "tracing", "tracing"]


@pytest.mark.parametrize(
    ("link", "real", "argument"),
    [
        ("short", "app/pkg", "short/mesh.py"),
        ("short", "app/pkg", "short"),
        ("m.py", "app/pkg/mesh.py", "m.py"),
    ],
)
def test_a_link_gives_the_verdict_of_its_file(workspace, link, real, argument):
    files = {f"app/{name}": text for name, text in {**PACKAGE, "tests/flat.py": OVERRIDE}.items()}
    (workspace.write(files).folder / link).symlink_to(real)
    assert flagged(workspace, argument) == []
    (workspace.folder / "app/tests/flat.py").unlink()
    (path,) = flagged(workspace, argument)
    assert path.startswith(argument)


def test_a_baseline_holds_through_a_link(workspace):
    (workspace.write(PACKAGE).folder / "short").symlink_to("pkg")
    workspace.run("report", "pkg", "--baseline", "known.json", "--update-baseline")
    assert flagged(workspace, "short") and not flagged(workspace, "short", "--baseline=known.json")


def test_a_link_out_of_the_project_is_not_followed_unasked(workspace):
    workspace.write({"app/pyproject.toml": "", "app/a.py": "", "vendor/mesh.py": BARE})
    (workspace.folder / "app/mesh.py").symlink_to("../vendor/mesh.py")
    assert "Left out app/mesh.py" in workspace.run("fix", "app").stderr
    assert workspace.read("vendor/mesh.py") == BARE


def test_naming_an_ignored_file_changes_no_other_verdict(workspace):
    git(workspace.write({**PACKAGE, ".gitignore": "scratch.py", "scratch.py": OVERRIDE}), "init")
    assert flagged(workspace, "pkg/mesh.py") == ["pkg/mesh.py"]
    assert flagged(workspace, "pkg/mesh.py", "scratch.py") == ["pkg/mesh.py"]


@pytest.mark.parametrize("name", ["github", "gitlab", "sarif"])
@pytest.mark.parametrize("variable", [None, "CI_PROJECT_DIR", "GITHUB_WORKSPACE"])
def test_paths_for_a_service_start_at_the_repository(workspace, name, variable):
    workspace.write({"service/pyproject.toml": "", "service/mesh.py": BARE})
    git(workspace, *([] if variable else ["init"]))
    environment = os.environ | ({variable: str(workspace.folder)} if variable else {})
    arguments = "report", "--output-format", name
    inside = workspace.run(*arguments, cwd=workspace.folder / "service", env=environment).stdout
    assert "service/mesh.py" in inside
    assert inside == workspace.run(*arguments, env=environment).stdout


@pytest.mark.parametrize("commands", [["init"], []], ids=["git", "no git"])
def test_a_patch_for_a_file_further_up_applies(workspace, commands):
    git(workspace.write({"a.py": BARE, "docs/index.md": ""}), *commands)
    done = workspace.run("fix", "--diff", "../a.py", cwd=workspace.folder / "docs")
    assert f"Apply the patch in {workspace.folder}" in done.stderr
    subprocess.run(["git", "apply"], input=done.stdout.encode(), cwd=workspace.folder, check=True)
    assert workspace.read("a.py") == FIXED


def test_ignored_code_is_read_only_if_its_own_folder_is_named(workspace):
    files = {".gitignore": "wandb/\n", "runs/a.yaml": "", "runs/wandb/1/code/a.py": BARE}
    git(workspace.write(files), "init").run("fix", "runs")
    assert workspace.read("runs/wandb/1/code/a.py") == BARE
    assert flagged(workspace, "runs/wandb") == ["runs/wandb/1/code/a.py"]


@pytest.mark.parametrize(("added", "expected"), [("env/pole.py", ["env/pole.py"]), ("env", [])])
def test_committed_code_is_read_unless_it_came_with_an_environment(workspace, added, expected):
    files = {"env/pole.py": BARE, "env/pyvenv.cfg": "", "env/bin/tool.py": BARE, "a.py": ""}
    assert flagged(git(workspace.write(files), "init", f"add {added}")) == expected


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"deps/mesh-1.0.dist-info/RECORD": ""}, ["init"]),
        ({".gitmodules": '[submodule "deps"]\n\tpath = deps\n'}, []),
    ],
    ids=["pip --target", "submodule of an archive"],
)
def test_others_code_is_named_and_left_alone(workspace, files, commands):
    workspace.write({**files, "a.py": "", "deps/mesh.py": BARE, "deps/other.py": ""})
    assert "Left out deps:" in git(workspace, *commands).run("fix", ".", "deps/other.py").stderr
    assert workspace.read("deps/mesh.py") == BARE


def test_a_tracked_link_to_code_outside_is_named(workspace):
    workspace.write({"app/a.py": "", "common/mesh.py": BARE, "images/a.png": ""})
    for name in "common", "images":
        (workspace.folder / "app" / name).symlink_to(f"../{name}")
    done = git(workspace, "init", "add .", cwd="app").run("report", "app")
    assert "Left out app/common:" in done.stderr


def test_a_generated_file_gets_no_safe_fix(workspace):
    (finding,) = workspace.write(f"# AUTOGENERATED! DO NOT EDIT!\n\n{BARE}").findings()
    assert finding.fix.safety == "unsafe" and "generated" in finding.fix.title
