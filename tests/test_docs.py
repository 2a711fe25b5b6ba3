"""The docs' examples work, and their generated parts are current."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from jaxscan.settings import Settings
from tests.cli.samples import CLEAN
from tests.harness import REPOSITORY

DOCS = REPOSITORY / "docs"
CI_PAGE = (DOCS / "ci.md").read_text("utf-8")
CI_FILES = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", CI_PAGE, re.DOTALL))
WORKFLOWS = [name for name in CI_FILES if name.startswith(".github")]


def test_rule_pages_are_current():
    script = REPOSITORY / "scripts" / "rule_docs.py"
    assert subprocess.run([sys.executable, script, "--check"]).returncode == 0


def test_every_setting_is_documented():
    listed = re.findall(r"^\| `([a-z-]+)` \|", (DOCS / "settings.md").read_text("utf-8"), re.M)
    keys = {name.replace("_", "-") for name in Settings._fields} - {"file", "folder"}
    assert set(listed) == keys


def test_links_lead_somewhere():
    broken = [
        (page.name, target)
        for page in [REPOSITORY / "README.md", *DOCS.rglob("*.md")]
        for target in re.findall(r"\]\(([\w./-]+\.\w+)[#)]", page.read_text("utf-8"))
        if not (page.parent / target).exists()
    ]
    assert broken == []


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_github_workflows_pass_actionlint(workspace):
    assert len(WORKFLOWS) == 2
    subprocess.run(["actionlint", *WORKFLOWS], cwd=workspace.write(CI_FILES).folder, check=True)


def test_gitlab_example_fits_its_schema(workspace):
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "gitlab-ci"]
    done = subprocess.run([*command, ".gitlab-ci.yml"], cwd=workspace.write(CI_FILES).folder)
    assert done.returncode == 0


@pytest.mark.parametrize("command", sorted(set(re.findall(r"jaxscan (\w+ --[^`>#\n]+)", CI_PAGE))))
def test_ci_commands_run(workspace, command):
    assert workspace.write(CLEAN).run(*shlex.split(command)).returncode == 0


def test_readme_command_shows_a_round_trip_bug(workspace):
    command = re.search(
        r"^scripts/run ([^#\n]+)", (REPOSITORY / "README.md").read_text("utf-8"), re.M
    )
    done = workspace.run(*shlex.split(command[1]), "--python", sys.executable, cwd=REPOSITORY)
    assert done.returncode == 0
    assert "`periodic`" in done.stdout and "seen in real JAX" in done.stdout
