"""The target of each library, and the fixes that depend on it."""

import pytest

from jaxscan.checks.api import table
from tests.cli.samples import notebook

OPTIM = "import flax\n\nflax.optim.Adam()\n"
DECAY = "import optax\n\noptax.additive_weight_decay(0.1)\n"
UNFREEZE = "import flax.linen as nn\n\nparams = nn.Dense(2).init(key, x).unfreeze()\n"


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("requirements", "settings", "notice", "rules"),
    [
        ("flax==0.4.0", {}, "Flax 0.4.0, which requirements.txt pins", []),
        ("flax<0.5", {}, "Flax 0.4.2, the newest known one allowed by requirements.txt", []),
        ("jax==0.2.28\nflax", {}, "Flax 0.4.0, the newest for JAX 0.2.28", []),
        ("jax==0.4.13\nflax", {}, "Flax 0.7.4, the newest for JAX 0.4.13", ["removed-api"]),
        ("flax==0.4.0", {"jax_version": "0.10.2"}, "Flax 0.4.0, which", []),
        ("flax==0.4.0", {"jax_version": "latest"}, "as jax-version asks", ["removed-api"]),
        ("flax==0.4.0", {"jax_version": "installed"}, "jaxscan's own", ["removed-api"]),
        (
            "flax==0.4.0",
            {"library_versions": (("flax", "0.6.0"),)},
            "Flax 0.6.0, as library-versions asks",
            ["removed-api"],
        ),
        (
            "flax",
            {"jax_version": "latest", "library_versions": (("flax", "0.4.0"),)},
            "Flax 0.4.0, as library-versions asks",
            [],
        ),
    ],
)
def test_a_library_has_its_own_target(workspace, requirements, settings, notice, rules):
    workspace.write({"train.py": OPTIM, "requirements.txt": requirements})
    report = workspace.report(select="api", **settings)
    assert [finding.rule for finding in report.findings] == rules
    assert notice in report.notices[-1] and "Flax" in report.notices[-1]


@pytest.mark.quick
def test_haiku_is_installed_under_another_name(workspace):
    files = {"a.py": "import haiku as hk\nhk.jit\n", "requirements.txt": "dm_haiku==0.0.5"}
    assert "Haiku 0.0.5, which" in workspace.write(files).report(select="api").notices[-1]


@pytest.mark.quick
def test_a_notebook_pins_a_library_for_itself(workspace):
    workspace.write({"a.ipynb": notebook("%pip install flax==0.4.0", OPTIM), "b.py": OPTIM})
    (finding,) = workspace.findings(select="api")
    assert finding.location.path.endswith("b.py")


def test_the_option_is_laid_over_the_setting_for_each_library(workspace):
    setting = '[tool.jaxscan]\nlibrary-versions = {flax = "0.4.0", optax = "0.1.3"}'
    workspace.write({"a.py": OPTIM + DECAY, "pyproject.toml": setting})
    assert workspace.json("report")["findings"] == []
    (finding,) = workspace.json("report", "--library-versions", "optax=latest")["findings"]
    assert "Optax 0.1.8" in finding["message"]
    shown = workspace.run("report", "--show-settings").stdout
    assert "# Target Flax: 0.4.0, as library-versions asks" in shown and "Target chex" not in shown


@pytest.mark.parametrize("given", ["latest", "flax", "flax=new", "numpy=2.0", "jax=latest"])
def test_a_faulty_option_is_named(workspace, given):
    run = workspace.write(OPTIM).run("report", "--library-versions", given)
    assert run.returncode == 2 and f"NAME=VERSION, not '{given}'" in run.stderr


@pytest.mark.quick
def test_a_table_is_loaded_only_for_a_library_that_comes_up(workspace, monkeypatch):
    loaded, load = set(), table.load
    monkeypatch.setattr(table, "load", lambda package: loaded.add(package.name) or load(package))
    workspace.write(f"{DECAY}haiku = 'a poem of flax'\n").report(select="api")
    assert loaded == {"jax", "optax"}


@pytest.mark.quick
def test_a_library_is_not_judged_where_the_project_has_a_module_of_its_name(workspace):
    source = "from flax import optim\nimport optax\n\noptax.additive_weight_decay\n"
    (finding,) = workspace.write({"flax/__init__.py": "", "a.py": source}).findings(select="api")
    assert "Optax" in finding.message


@pytest.mark.quick
@pytest.mark.parametrize(
    ("files", "doubt"),
    [
        ({"requirements.txt": "optax>=0.1.3"}, None),
        ({"requirements.txt": "optax>=0.0.1"}, "the project may run on Optax 0.0."),
        ({}, "no requirement such as `optax>="),
        (
            {"requirements.txt": "optax>=0.1.3", "b.py": "import sys\nsys.modules['optax'] = 1\n"},
            "a stand-in for Optax",
        ),
    ],
)
def test_a_rename_is_safe_only_for_every_supported_release(workspace, files, doubt):
    (finding,) = workspace.write({"a.py": DECAY, **files}).findings(select="api")
    assert finding.fix.safety == ("unsafe" if doubt else "safe")
    assert (doubt or "") in finding.help


@pytest.mark.quick
@pytest.mark.parametrize(
    "switch",
    [
        "import flax\nflax.config.update('flax_return_frozendict', True)\n",
        "import os\nos.environ['FLAX_RETURN_FROZENDICT'] = '1'\n",
    ],
)
def test_variables_may_be_frozen_by_an_option(workspace, switch):
    assert workspace.write({"a.py": UNFREEZE}).findings(select="api")
    assert workspace.write({"b.py": switch}).findings(select="api") == []
