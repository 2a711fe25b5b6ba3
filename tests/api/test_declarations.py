"""The target JAX, from wherever the packaging tools put a project's declarations."""

import json
import re
from importlib.metadata import version

import pytest

from jaxscan.checks.api import table
from jaxscan.packages import JAX
from tests.cli.samples import notebook

NEWEST = str(table.load(JAX).releases[-1])
OLD_KEYWORD = "import jax.numpy as jnp\n\njnp.clip(x, a_max=1)\n"  # `max=` came in 0.4.27
PROJECT = '[project]\nname = "p"\n'
ANY_JAX = PROJECT + 'dependencies = ["jax"]\n'
LOCKED = '[[package]]\nname = "jax"\nversion = "0.4.23"\n'


def environment(folder, release, packages="lib/python3.11/site-packages"):
    metadata = f"{folder}/{packages}/jax-{release}.dist-info/METADATA"
    return {f"{folder}/pyvenv.cfg": "", metadata: f"Name: jax\nVersion: {release}\n"}


def target(workspace, *paths, **settings):
    """The release, and the reason that the run gives for it."""
    (notice,) = workspace.report(*paths, select="api", **settings).notices
    return re.match(r"Names were checked against JAX ([\d.]+), (.*?)\.( `|$)", notice).group(1, 2)


# In each, the first file is the one that decides.
PINS = {
    "uv.lock": {"uv.lock": LOCKED, "pyproject.toml": ANY_JAX},
    "poetry.lock": {"poetry.lock": LOCKED, "requirements.txt": "jax>=0.4.1"},
    "pdm.lock": {"pdm.lock": LOCKED},
    "pylock": {"pylock.toml": LOCKED.replace("package", "packages")},
    "Pipfile.lock": {"Pipfile.lock": json.dumps({"default": {"jax": {"version": "==0.4.23"}}})},
    "pixi.lock": {"pixi.lock": "packages:\n- conda: https://example.com/jax-0.4.23-py_0.conda\n"},
    "conda-lock": {"conda-lock.yml": "package:\n- name: jax\n  version: 0.4.23\n"},
    "beside a bare name": {"requirements.txt": "jax==0.4.23\njax[cuda12]\n"},
    "with options": {"requirements.txt": "jax[tpu]==0.4.23 -f https://example.com  # why\n"},
    "with hashes": {"requirements.txt": "jax==0.4.23 \\\n    --hash=sha256:00\n"},
    "UTF-16": {"requirements.txt": "flax\r\njax==0.4.23\r\n".encode("utf-16")},
    "byte order mark": {"requirements.txt": "jax==0.4.23\r\n".encode("utf-8-sig")},
    "included": {"requirements.txt": "-r pins/a.txt", "pins/a.txt": "-c a.txt\njax==0.4.23"},
    "in a folder": {"requirements/gpu.txt": "jax==0.4.23", "pyproject.toml": ANY_JAX},
    "a tag": {"requirements.txt": "git+https://example.com/jax.git@jax-v0.4.23"},
    "jaxlib": {"requirements.txt": "jax\njaxlib==0.4.23+cuda12.cudnn89\n"},
    "extra": {"pyproject.toml": PROJECT + 'optional-dependencies.cpu = ["jax==0.4.23"]'},
    "group": {"pyproject.toml": ANY_JAX + '[dependency-groups]\ndev = ["jax==0.4.23"]'},
    "uv": {"pyproject.toml": ANY_JAX + '[tool.uv]\nconstraint-dependencies = ["jax==0.4.23"]'},
    "dynamic": {
        "pyproject.toml": '[tool.setuptools.dynamic]\ndependencies.file = ["needs.txt"]',
        "needs.txt": "jax==0.4.23",
    },
    "poetry": {"pyproject.toml": '[tool.poetry.dependencies]\njax = {version = "0.4.23"}'},
    "pixi": {"pixi.toml": '[feature.gpu.dependencies]\njax = "==0.4.23"'},
    "Pipfile": {"Pipfile": '[packages]\njax = "==0.4.23"'},
    "conda": {"environment.yml": "dependencies:\n- conda-forge::jax=0.4.23=pyhd8ed1ab_0\n"},
    "pip in conda": {"envs/gpu-env.yaml": "dependencies:\n- pip:\n  - jax[cpu]==0.4.23\n"},
    "setup.py": {"setup.py": 'V = "0.4.23"\nNEEDS = [f"jax=={V}"]\nsetup(install_requires=NEEDS)'},
    "setup.cfg": {"setup.cfg": "[options]\ninstall_requires =\n    jax==0.4.23\n"},
    "Dockerfile": {"docker/Dockerfile": 'ARG V=0.4.23\nRUN pip install -U \\\n "jax[tpu]==${V}"'},
    "script": {"install.sh": "python -m pip install jax==0.4.23 && echo done"},
    "workflow": {".github/workflows/test.yml": "steps:\n- run: pip install jax==0.4.23\n"},
}


@pytest.mark.parametrize("files", PINS.values(), ids=PINS)
def test_a_pin_is_the_target_and_is_named(workspace, files):
    release, reason = target(workspace.write({**files, "module.py": OLD_KEYWORD}))
    assert release == "0.4.23"
    assert reason in (f"which {next(iter(files))} {verb}" for verb in ("pins", "locks"))
    assert workspace.fix(select="api", jax_version="0.10.2").fixed == []


@pytest.mark.parametrize(
    ("files", "release"),
    [
        ({"pyproject.toml": '[tool.poetry.dependencies]\njax = "0.4.*"'}, "0.4.38"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\njax = "^0.4.20"'}, "0.4.38"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\njax = "~0.3.1 || ~0.4.20"'}, "0.4.38"),
        ({"environment.yml": "dependencies: [jax=0.4]"}, "0.4.38"),
        ({"pyproject.toml": ANY_JAX, "requirements.txt": "jax>=0.4.20\njax<0.6"}, "0.5.3"),
        # A job that tests the oldest release does not make it the one that people work with.
        ({"requirements.txt": "jax>=0.4.20", "ci/old.sh": "pip install jax==0.4.20"}, NEWEST),
        ({"requirements.txt": "jax>=0.4.20\njax==0.4.23; sys_platform=='darwin'"}, NEWEST),
        ({"requirements.txt": "jaxtyping==0.2.20\njax-md==0.2.8\n# jax==0.4.1"}, NEWEST),
    ],
)
def test_a_range_gives_its_newest_release_and_keeps_its_oldest_working(workspace, files, release):
    assert target(workspace.write({**files, "module.py": OLD_KEYWORD}))[0] == release
    assert workspace.fix(select="api").fixed == []


def test_sources_are_taken_in_order(workspace, monkeypatch, tmp_path_factory):
    workspace.write({"module.py": OLD_KEYWORD, "requirements.txt": "jax<0.7"})
    assert target(workspace) == ("0.6.2", "the newest known one allowed by requirements.txt")
    elsewhere = type(workspace)(tmp_path_factory.mktemp("other")).write(environment("e", "0.6.0"))
    monkeypatch.setenv("VIRTUAL_ENV", str(elsewhere.folder / "e"))
    assert target(workspace) == ("0.6.0", "as installed in the active environment")
    workspace.write(environment(".venv", "0.5.0", "Lib/site-packages"))
    assert target(workspace) == ("0.5.0", "as installed in `.venv`")
    workspace.write({"uv.lock": LOCKED})
    assert target(workspace) == ("0.4.23", "which uv.lock locks")
    assert target(workspace, jax_version="installed")[0] == "0.5.0"
    assert target(workspace, jax_version="latest")[0] == NEWEST
    assert target(workspace, jax_version="0.4.30")[0] == "0.4.30"


def test_an_active_environment_that_the_requirements_rule_out_is_passed_over(
    workspace, monkeypatch, tmp_path_factory
):
    elsewhere = type(workspace)(tmp_path_factory.mktemp("other")).write(environment("e", "0.7.0"))
    monkeypatch.setenv("CONDA_PREFIX", str(elsewhere.folder / "e"))
    workspace.write({"module.py": OLD_KEYWORD, "requirements.txt": "jax<0.6"})
    assert target(workspace)[0] == "0.5.3"


def test_installed_falls_back_on_the_environment_of_jaxscan(workspace):
    found = target(workspace.write(OLD_KEYWORD), jax_version="installed")
    assert found == (version("jax"), "as installed in jaxscan's own environment")


@pytest.mark.parametrize(
    "files",
    [
        {},
        environment(".venv", "0.10.2"),
        {"requirements.txt": "jax<0.11"},
        {"requirements.txt": "flax", "set_up_tpu.sh": "pip install 'jax[tpu]>=0.4.30'"},
        {"requirements.txt": "jax @ git+https://example.com/jax.git@main"},
        {"setup.py": 'setup(install_requires=[f"jax=={read_version()}"])'},
        {"requirements.txt": "jax>=0.5", "uv.lock": "<<<<<<< HEAD"},
    ],
    ids=["nothing", "environment", "ceiling", "job", "branch", "computed", "damaged lock"],
)
def test_without_a_floor_only_a_replacement_as_old_as_the_name_is_safe(workspace, files):
    source = f"import jax\n{OLD_KEYWORD}jax.tree_leaves(x)\n"
    left = workspace.write({**files, "module.py": source}).fix(select="api").left
    assert workspace.read() == source.replace("jax.tree_leaves", "jax.tree_util.tree_leaves")
    assert "no requirement such as `jax>=" in left.findings[0].help


@pytest.mark.parametrize("name", [".github/workflows/a.yml", "docker/oldest/Dockerfile"])
def test_a_job_that_tests_the_oldest_release_is_no_pin(workspace, name):
    files = {"requirements.txt": "jax>=0.4.6", name: "RUN pip install jax==0.4.6 jaxlib==0.4.6"}
    assert target(workspace.write({"module.py": OLD_KEYWORD, **files}))[0] == NEWEST


def test_an_environment_above_counts_only_where_a_project_shows(workspace):
    workspace.write({"src/module.py": OLD_KEYWORD, **environment("other", "0.4.23")})
    assert target(workspace, "src")[0] == NEWEST
    assert target(workspace.write({"requirements.txt": "jax"}), "src")[0] == "0.4.23"


def test_the_folder_of_temporary_files_declares_nothing(workspace, monkeypatch):
    workspace.write({"a/module.py": OLD_KEYWORD, "requirements.txt": "jax==0.4.23"})
    monkeypatch.setattr("tempfile.tempdir", str(workspace.folder))
    assert target(workspace, "a")[0] == NEWEST


def test_a_damaged_file_is_named(workspace):
    workspace.write({"module.py": OLD_KEYWORD, "environment.yml": "dependencies: [jax"})
    assert workspace.report(select="api").notices[1].startswith("environment.yml could not be read")


def test_each_folder_of_a_repository_has_its_own_target(workspace):
    pins = {"old/requirements.txt": "jax==0.4.23", "new/requirements.txt": "jax==0.10.2"}
    workspace.write(
        {"pyproject.toml": "", "old/a.py": OLD_KEYWORD, "new/a.py": OLD_KEYWORD, **pins}
    )
    workspace.fix(select="api")
    assert workspace.read("old/a.py") == OLD_KEYWORD
    assert workspace.read("new/a.py") == OLD_KEYWORD.replace("a_max", "max")


def test_a_member_of_a_workspace_takes_its_lock(workspace):
    member = {"packages/a/pyproject.toml": ANY_JAX, "packages/a/a.py": OLD_KEYWORD}
    workspace.write({"pyproject.toml": PROJECT, "uv.lock": LOCKED, **member})
    assert target(workspace, "packages/a") == ("0.4.23", "which ../../uv.lock locks")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.py", f'# /// script\n# dependencies = ["jax==0.4.23"]\n# ///\n{OLD_KEYWORD}'),
        ("a.ipynb", notebook("%pip install -q 'jax[cpu]==0.4.23'", OLD_KEYWORD)),
    ],
    ids=["script", "notebook"],
)
def test_a_file_s_own_declaration_outranks_the_project_s(workspace, name, source):
    workspace.write({name: source, "pyproject.toml": PROJECT + 'dependencies = ["jax>=0.6"]'})
    assert target(workspace) == ("0.4.23", f"which {name} pins")


def test_an_old_pin_points_at_the_option_and_a_new_pin_is_seen_despite_the_cache(workspace):
    workspace.write({"module.py": OLD_KEYWORD, "uv.lock": LOCKED})
    done = workspace.run("report")
    assert done.returncode == 0 and "`--jax-version latest` shows" in done.stderr
    workspace.write({"uv.lock": LOCKED.replace("0.4.23", "0.10.2")})
    assert workspace.run("report").returncode == 1


def test_what_hides_a_removed_name_hides_it_under_an_older_pin_too(workspace):
    source = "import jax\njax.tree_map\njax.tree_leaves  # jaxscan: ignore[removed-api]\n"
    workspace.write(source).run("report", "--baseline", "known.json", "--update-baseline")
    workspace.write({"uv.lock": LOCKED.replace("0.4.23", "0.5.0")})
    assert len(workspace.json("report")["findings"]) == 1
    assert workspace.json("report", "--baseline", "known.json")["findings"] == []


NEW_JAX = PROJECT + 'dependencies = ["jax>=0.6"]\n'
USER = "import module\n"
OPEN_BELOW = {
    "bare beside a pin": {"requirements.txt": "jax", "requirements-dev.txt": "jax==0.10.2"},
    "bare extra": {
        "pyproject.toml": PROJECT + 'optional-dependencies.jax = ["jax"]',
        "uv.lock": LOCKED.replace("0.4.23", "0.10.2"),
    },
    "bare under a marker": {"requirements.txt": "jax; os_name=='nt'\njax>=0.6; os_name!='nt'"},
    "only an extra": {
        "pyproject.toml": PROJECT + 'dependencies=["flax"]\noptional-dependencies.a=["jax>=0.6"]'
    },
    "jaxlib": {"requirements-dev.txt": "jax>=0.6", "requirements.txt": "jaxlib==0.4.23"},
    "matrix": {
        "requirements.txt": "jax>=0.6",
        ".github/workflows/a.yml": 'pins: ["jax[cpu]==0.4.23"]\nrun: pip install ${{ pins }}',
    },
    "nox": {"requirements.txt": "jax>=0.6", "noxfile.py": 'session.install(f"jax=={release}")'},
    "variable set twice": {"install.sh": "V=0.4.23\nV=0.10.2\npip install jax==$V"},
    **{
        name: {"requirements.txt": "jax==0.10.2", name: text}
        for name, text in {
            "docker/cuda11/Dockerfile": "RUN pip install jax==0.4.23",
            "Dockerfile": "FROM example.com/vendor/jax:23.10-py3",
            "slurm/train.sbatch": "pip install jax==0.4.23",
            "lab.yml": "dependencies:\n- jax=0.4.23",
            "launch.yaml": "build:\n  packages:\n  - jax==0.4.23",
            "image.py": 'Image().pip_install(\n    "numpy",\n    "jax[cuda]==0.4.23",\n)',
            "paired.py": "# %%\n# !pip install jax==0.4.23",
            "set_up.ipynb": notebook("%pip install jax==0.4.23"),
        }.items()
    },
    "edited sys.path": {
        "pyproject.toml": "",
        "requirements.txt": "jax==0.10.2",
        "v1/requirements.txt": "jax==0.4.23",
        "v1/run.py": 'import sys\nsys.path.append("../v2")\nimport middle',
        "v2/middle.py": USER,
    },
    "importing folder": {
        "pyproject.toml": "",
        "requirements.txt": "jax>=0.6",
        "tpu/requirements.txt": "jax==0.4.23",
        "tpu/run.py": "import os, middle as m\n",
        "middle.py": USER,
    },
    "importing script": {
        "pyproject.toml": NEW_JAX,
        "run.py": f'# /// script\n# dependencies = ["jax==0.4.23"]\n# ///\n{USER}',
    },
}


@pytest.mark.parametrize("files", OPEN_BELOW.values(), ids=OPEN_BELOW)
def test_the_lowest_declaration_is_the_floor(workspace, files):
    workspace.write({**files, "module.py": OLD_KEYWORD})
    (finding,) = workspace.findings(select="api", jax_version="0.10.2")
    assert finding.fix.safety == "unsafe"


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "jax>=0.6\njaxlib>=0.1.37", "ci/test.sh": "pip install jax"},
        {"pyproject.toml": NEW_JAX + 'optional-dependencies.gpu = ["jax[cuda]"]'},
        {"pyproject.toml": NEW_JAX, "demo/requirements.txt": "jax==0.4.23", "demo/a.py": USER},
        {"requirements.txt": "jax>=0.6", "demo/requirements.txt": "jax==0.4.23", "demo/a.py": ""},
    ],
    ids=["job", "extra", "user of the package", "unrelated folder"],
)
def test_what_cannot_lower_the_floor_holds_nothing_back(workspace, files):
    assert workspace.write({**files, "module.py": OLD_KEYWORD}).fix(select="api").fixed


@pytest.mark.parametrize(("asked", "safety"), [("0.10.2", "safe"), ("installed", "unsafe")])
def test_only_a_number_from_the_user_is_a_floor(workspace, asked, safety):
    (finding,) = workspace.write(OLD_KEYWORD).findings(select="api", jax_version=asked)
    assert finding.fix.safety == safety
