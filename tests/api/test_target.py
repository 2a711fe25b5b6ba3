import pytest

from jaxscan.checks.api import table
from jaxscan.packages import JAX
from tests.api.support import target_for

pytestmark = pytest.mark.quick

NEWEST = str(table.load(JAX).releases[-1])
TREE_MAP = "import jax\n\njax.tree_map(abs, [])\n"


@pytest.mark.parametrize(
    ("requirements", "asked", "release", "oldest"),
    [
        (None, None, NEWEST, "0.1"),
        (None, "latest", NEWEST, "0.1"),
        (["jax==0.4.13"], "latest", NEWEST, "0.4.13"),
        (["numpy"], "0.4.30", "0.4.30", "0.4.30"),
        (["jax"], None, NEWEST, "0.1"),
        (["jax[cuda12]>=0.4.20,<0.6"], None, "0.5.3", "0.4.20"),
        (["JAX~=0.4.13"], None, "0.4.38", "0.4.13"),
        (["jax<0.4.16,>0.4.12"], None, "0.4.14", "0.4.13"),  # 0.4.15 was yanked
        (["jax==0.4.15"], None, "0.4.15", "0.4.15"),
        (["jax==0.4.13"], "0.10.2", "0.10.2", "0.4.13"),
        (["jax==0.4.13; python_version<'3.9'", "jax==0.6.2"], None, "0.6.2", "0.4.13"),
        (["jax>=99"], None, NEWEST, NEWEST),
        (["jax==0.4.99"], None, "0.4.38", "0.4.38"),
        (None, "0.6", "0.6.0", "0.6.0"),
        (None, "0.0.1", "0.1", "0.1"),
        (None, "99.0", NEWEST, NEWEST),
    ],
)
def test_target_and_oldest_supported_release(requirements, asked, release, oldest):
    target = target_for(requirements, asked)
    assert (str(target.release), str(target.supported[0])) == (release, oldest)


@pytest.mark.parametrize(
    ("version", "messages"),
    [
        ("0.4.25", []),
        ("0.5.3", ["was deprecated in JAX 0.4.26 and removed in 0.6.0"]),
        ("0.6.0", ["was removed in JAX 0.6.0"]),
    ],
)
def test_the_target_decides_the_rule(workspace, version, messages):
    findings = workspace.write(TREE_MAP).findings(select="api", jax_version=version)
    expected = [f"`jax.tree_map` {fate}; use `jax.tree_util.tree_map`" for fate in messages]
    assert [finding.message for finding in findings] == expected


def test_the_option_outranks_the_setting_and_the_run_says_which_was_used(workspace):
    workspace.write({"m.py": TREE_MAP, "pyproject.toml": '[tool.jaxscan]\njax-version = "0.4.20"'})
    configured = workspace.json("report")
    assert configured["findings"] == []
    assert configured["notices"] == ["Names were checked against JAX 0.4.20, as jax-version asks."]
    upgraded = workspace.run("report", "--jax-version", "0.10.2")
    assert upgraded.returncode == 1
    assert "against JAX 0.10.2" in upgraded.stderr


def test_jax_itself_is_not_judged(workspace):
    files = {"setup.py": "", "jax/__init__.py": "", "jax/version.py": "", "jax/core.py": TREE_MAP}
    report = workspace.write(files).report(select="api")
    assert report.findings == []
    assert "JAX itself" in report.notices[0]


def test_a_project_without_jax_does_not_load_the_table(workspace, monkeypatch):
    monkeypatch.delattr(table, "load")
    source = "import numpy as np\n\n\ndef volume(shape):\n    return np.product(shape)\n"
    report = workspace.write(source).report(select="api")
    assert (report.findings, report.notices) == ([], [])
