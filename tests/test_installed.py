"""jaxscan as its users get it: from a git URL, and through the real pre-commit."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.cli.samples import BARE, BASE, FIXED
from tests.harness import FIXTURES, REPOSITORY

SHIPPED = "pyproject.toml", "README.md", ".pre-commit-hooks.yaml"


def commit_all(folder):
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
    for arguments in ["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Start"]:
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=folder, text=True).strip()


@pytest.fixture
def published(tmp_path_factory):
    """The working tree as a git repository, and its one commit."""
    folder = tmp_path_factory.mktemp("jaxscan")
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(REPOSITORY / "jaxscan", folder / "jaxscan", ignore=ignored)
    for name in SHIPPED:
        shutil.copy(REPOSITORY / name, folder)
    return folder, commit_all(folder)


def test_wheel_from_a_git_url_works_without_jax(published, workspace, tmp_path_factory):
    venv, wheels = tmp_path_factory.mktemp("venv"), tmp_path_factory.mktemp("wheels")
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pip = [venv / "bin" / "pip", "--quiet"]
    url = f"git+{published[0].as_uri()}"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", wheels, url], check=True)
    subprocess.run([*pip, "install", *wheels.glob("*.whl")], check=True)
    assert not list(venv.glob("lib/*/site-packages/jax"))

    def run(*arguments):
        command = [venv / "bin" / "jaxscan", *arguments]
        return subprocess.run(command, cwd=workspace.folder, capture_output=True, text=True)

    workspace.copy(FIXTURES / "demo")
    assert run("report").stdout == workspace.run("report").stdout
    assert "Fixed 5 findings" in run("fix").stderr
    done = run("report", "--runtime", "--python", venv / "bin" / "python")
    assert done.returncode != 0 and "pip install" in done.stderr


def test_hooks(published, workspace, tmp_path_factory):
    folder, revision = published
    hooks = [{"id": name} for name in ("jaxscan", "jaxscan-fix", "jaxscan-runtime")]
    workspace.copy(FIXTURES / "demo").write(
        {
            ".pre-commit-config.yaml": str(
                {"repos": [{"repo": str(folder), "rev": revision, "hooks": hooks}]}
            ),
            "pyproject.toml": '[tool.jaxscan]\nexclude = ["vendored"]\n',
            "vendored/mesh.py": BARE,
            "mesh.py": BARE,
            "base.py": BASE,
            "child.py": "from base import Base\nclass Sub(Base):\n    def reset(self): return 0\n",
        }
    )
    commit_all(workspace.folder)
    environment = os.environ | {
        "PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("pre-commit")),
        "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
    }

    def hook(name, *files):
        command = [sys.executable, "-m", "pre_commit", "run", name, "--files", *files]
        options = {"capture_output": True, "text": True, "env": environment}
        return subprocess.run(command, cwd=workspace.folder, **options)

    # The override that forbids Self on the base is in a file that the hook is not given.
    quiet = hook("jaxscan", "base.py", "vendored/mesh.py")
    assert quiet.returncode == 0, quiet.stdout
    assert "missing-self" in hook("jaxscan", "mesh.py").stdout
    assert "files were modified" in hook("jaxscan-fix", "mesh.py", "vendored/mesh.py").stdout
    assert (workspace.read("mesh.py"), workspace.read("vendored/mesh.py")) == (FIXED, BARE)
    assert hook("jaxscan-runtime", "mesh.py").returncode == 0
    assert "seen in real JAX" in hook("jaxscan-runtime", "heatflow/operators.py").stdout
