"""Where `Self` comes from, and where its import goes."""

import json
import subprocess
import sys

import pytest

from tests.cli.samples import BARE, IMPORT, notebook

ANNOTATED = BARE.replace("(self):", "(self) -> Self:")
MODERN = '[project]\nrequires-python = ">=3.11"\n'


def header_after_fix(workspace, header, **settings):
    workspace.write({"module.py": (header + BARE).encode()})
    workspace.fix(select="self", **settings)
    text = workspace.read()
    return text.removesuffix(ANNOTATED) if text.endswith(ANNOTATED) else None


@pytest.mark.parametrize(
    "header",
    [
        "<{}\n\n>",
        "#!/usr/bin/env python\n# Copyright\n\n<{}\n>\n",
        "<{}\n\n># About the class below.\n",
        '"""Doc""" " in two parts"\n<\n{}>\n\n',
        '"""Doc."""; from __future__ import annotations\n<\n{}>\n\n',
        "import os\n<\n{}>\n\n",
        "import os\n\nimport jax\nfrom flax import nnx\n<{}>from xarray import Dataset\n\n\n",
        "import os\n\n<{}\n>from . import sibling\n\n\n",
        "import os\n\n<{}\n>import sibling\n\n\n",
        "from typing_extensions import Any, <Self, >override\n\n\n",
        "from typing_extensions import (\n    Any,  # why\n<    Self,\n>    override,\n)\n\n\n",
        "from typing import TYPE_CHECKING\n<\n{}>\nif TYPE_CHECKING: from typing import Self\n",
        "from typing import Self\n",
        '"""Doc."""\n<{}\n># jaxscan: ignore[api] stays with its import\nimport sibling\n',
        "from sibling import Self\n",
        "try:\n    from typing import Self\nexcept ImportError:\n    Self = object\n",
    ],
)
def test_import_goes_where_isort_would_put_it(workspace, header):
    """What stands between `<` and `>` is to be added."""
    before, _, rest = header.partition("<")
    added, _, after = rest.partition(">")
    workspace.write({"sibling.py": IMPORT})
    assert header_after_fix(workspace, before + after) == before + added.format(IMPORT) + after


@pytest.mark.parametrize(
    "header",
    [
        'from typing import TypeVar\nSelf = TypeVar("Self")\n',
        "class Self: ...\n",
        "from attention import Self\n",
        "from sibling import *\n",
    ],
)
def test_another_self_is_never_shadowed(workspace, header):
    workspace.write({"sibling.py": "Self = 0\n"})
    assert header_after_fix(workspace, header, unsafe_fixes=True) is None


@pytest.mark.parametrize(
    ("files", "settings", "source"),
    [
        ({"pyproject.toml": MODERN}, {}, "typing"),
        ({"pyproject.toml": MODERN.replace("11", "10")}, {}, "typing_extensions"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.12"'}, {}, "typing"),
        ({"setup.py": 'setup(python_requires=">=3.11,<4")'}, {}, "typing"),
        ({"pyproject.toml": MODERN}, {"self_import": "typing_extensions"}, "typing_extensions"),
        ({}, {"self_import": "typing"}, "typing"),
        ({"environment.yml": "dependencies: [python=3.12]"}, {}, "typing"),
        ({"pyproject.toml": MODERN, "docker/Dockerfile": "FROM python:3.10"}, {}, "typing"),
    ],
)
def test_source_follows_the_oldest_supported_python(workspace, files, settings, source):
    header = header_after_fix(workspace.write(files), "", **settings)
    assert header == f"from {source} import Self\n\n\n"


@pytest.mark.parametrize(
    ("listed", "warnings"),
    [('dependencies = ["jax"]', 1), ('dependencies = ["Typing-Extensions>=4"]', 0), ("", 1)],
)
def test_missing_dependency_is_mentioned_once(workspace, listed, warnings):
    workspace.write({"pyproject.toml": f"[project]\n{listed}\n", "a.py": BARE, "b.py": BARE})
    assert workspace.run("fix").stderr.count("does not always depend on") == warnings


def test_import_that_would_overwrite_a_star_importers_name_is_not_made(workspace):
    workspace.write({"mesh.py": BARE, "user.py": "Self = 0\nfrom mesh import *\n"})
    assert workspace.findings(select="self") == []


def test_merged_import_is_wrapped_if_it_gets_too_long(workspace):
    names = [f"Name{letter * 15}" for letter in "abc"]
    wrapped = "".join(f"    {name},\n" for name in [*names, "Self"])
    header = header_after_fix(workspace, f"from typing_extensions import {', '.join(names)}\n")
    assert header == f"from typing_extensions import (\n{wrapped})\n"


def test_backport_is_not_safe_in_a_build_script(workspace):
    (finding,) = workspace.write({"setup.py": BARE}).findings(select="self")
    assert finding.fix.safety == "unsafe"


@pytest.mark.parametrize(
    ("files", "is_blocked"),
    [
        (
            {"run.py": "import jaxtyping as j\nj.install_import_hook('pkg', 'beartype.beartype')"},
            True,
        ),
        (
            {"run.py": "import jaxtyping as j\nj.install_import_hook('pk', 'beartype.beartype')"},
            False,
        ),
        ({"run.py": "import jaxtyping as j\nj.install_import_hook('pkg', 'typeguard.x')"}, False),
        ({"pytest.ini": "addopts = --jaxtyping-packages=other,pkg,beartype.beartype"}, True),
        ({"ci/test.sh": "pytest --jaxtyping-packages='pkg, checks.configured'"}, True),
        ({"pytest.ini": "# addopts = --jaxtyping-packages=pkg,beartype.beartype"}, False),
        ({"pytest.ini": "addopts = --jaxtyping-packages=pkg,typeguard.typechecked"}, False),
    ],
)
def test_import_hook_with_beartype_blocks_its_packages(workspace, files, is_blocked):
    workspace.write({"pyproject.toml": "", "pkg/__init__.py": "", "pkg/mesh.py": BARE, **files})
    assert (workspace.findings(select="self") == []) == is_blocked


def test_script_beside_a_bare_package_counts(workspace):
    script = "from pkg import Mesh\nclass Flat(Mesh):\n    def same(self): return 0\n"
    assert workspace.write({"pkg/__init__.py": BARE, "run.py": script}).findings("pkg") == []


SCRIPT = '# /// script\n# requires-python = "{}"\n# dependencies = {}\n# ///\n'
LOCK = '[[package]]\nname = "{}"\nversion = "{}"\n'


@pytest.mark.parametrize(
    ("project", "python", "source"),
    [("", ">=3.11", "typing"), (MODERN, ">=3.9", "typing_extensions")],
)
def test_a_script_s_own_metadata_chooses_the_source(workspace, project, python, source):
    header = SCRIPT.format(python, '["typing_extensions"]')
    after = header_after_fix(workspace.write({"pyproject.toml": project}), header)
    assert after.startswith(header) and f"from {source} import Self" in after


FROZEN = "jax==0.4.30\nopt-einsum==3.3.0\n    # via jax"
LOCKED_BACKPORT = LOCK.format("typing-extensions", "4.12.2")
UV_LOCK = f"""{LOCKED_BACKPORT}
{LOCK.format("flax", "0.8")}
dependencies = [{{{{ name = "typing-extensions" }}}}]
{LOCK.format("p", "1")}
source.editable = "."
dependencies = [{{{{ name = "{{}}" }}}}]
"""


@pytest.mark.parametrize(
    ("files", "safety"),
    [
        ({"module.py": SCRIPT.format(">=3.9", '["jax"]') + BARE}, "unsafe"),
        ({"uv.lock": LOCK.format("jax", "0.4.30")}, "unsafe"),
        ({"uv.lock": LOCK.format("typing-extensions", "3.10.0.2")}, "unsafe"),
        ({"requirements.txt": "typing_extensions==3.7.4.3"}, "unsafe"),
        (
            {
                ".venv/pyvenv.cfg": "include-system-site-packages = false",
                ".venv/lib/python3.10/site-packages/jax-0.4.30.dist-info/METADATA": "",
            },
            "unsafe",
        ),
        ({"run.py": SCRIPT.format(">=3.9", '["jax"]') + "import module"}, "unsafe"),
        ({"requirements.txt": FROZEN}, "unsafe"),
        ({"pyproject.toml": "", "vendor/typing_extensions.py": ""}, "unsafe"),
        ({"requirements.txt": FROZEN, "requirements-dev.txt": "typing_extensions"}, "unsafe"),
        ({"requirements.txt": "typing_extensions; python_version < '3.11'"}, "unsafe"),
        ({"setup.py": "import module", "requirements.txt": "typing_extensions"}, "unsafe"),
        ({"uv.lock": UV_LOCK.format("jax")}, "unsafe"),
        ({"uv.lock": UV_LOCK.format("flax")}, "safe"),
        ({"poetry.lock": f'{LOCKED_BACKPORT}\ngroups = ["dev"]'}, "unsafe"),
        ({"poetry.lock": f'{LOCKED_BACKPORT}\ngroups = ["main", "dev"]'}, "safe"),
        ({"Pipfile.lock": '{"develop": {"typing-extensions": {"version": "==4.9"}}}'}, "unsafe"),
        ({"Pipfile.lock": '{"default": {"typing-extensions": {"version": "==4.9"}}}'}, "safe"),
        ({"run.py": SCRIPT.format(">=3.9", '["jax"]')}, "safe"),
        ({"uv.lock": LOCKED_BACKPORT}, "safe"),
    ],
)
def test_backport_is_not_safe_where_it_is_known_to_be_missing(workspace, files, safety):
    (finding,) = workspace.write({"module.py": BARE, **files}).findings(select="self")
    assert finding.fix.safety == safety


@pytest.mark.parametrize(
    "header",
    [
        "# %% [markdown]\n# # Title\n\n# %%\n",
        '# %% [markdown]\n"""\n# Title\n"""\n\n# %% tags=["setup"]\n',
        "# ---\n# jupyter:\n#   kernelspec: {}\n# ---\n\n# # Title\n\n# +\n",
    ],
)
def test_import_lands_in_the_code_cell_of_a_notebook_script(workspace, header):
    assert header_after_fix(workspace, header) == f"{header}{IMPORT}\n\n"


NUMERIC_LAST = '["FUTURE", "STDLIB", "THIRDPARTY", "NUMERIC", "FIRSTPARTY", "LOCALFOLDER"]'
TYPING_FIRST = (
    '["future", "typing", "standard-library", "third-party", "first-party", "local-folder"]'
)


@pytest.mark.parametrize(
    ("sorter", "name", "settings"),
    [
        (
            "isort",
            "pyproject.toml",
            f'[tool.isort]\nsections={NUMERIC_LAST}\nknown_numeric=["jax"]',
        ),
        ("isort", "setup.cfg", "[isort]\nextra_standard_library = typing_extensions"),
        ("isort", ".isort.cfg", "[settings]\nprofile = google"),
        ("isort", "tox.ini", "[isort]\nno_lines_before = THIRDPARTY\nknown_first_party = jax,yaml"),
        (
            "ruff",
            "ruff.toml",
            f'[lint.isort]\nsection-order = {TYPING_FIRST}\nsections.typing = ["typing*"]',
        ),
        ("ruff", "pyproject.toml", "[tool.ruff.lint.isort]\nforce-sort-within-sections = true"),
        ("ruff", "pyproject.toml", "[tool.ruff.lint.isort]\nno-sections = true"),
    ],
)
def test_the_project_s_sorter_leaves_the_new_import_where_it_is(workspace, sorter, name, settings):
    def sort():
        arguments = ["check", "--no-cache", "--select=I", "--fix"] if sorter == "ruff" else []
        command = [sys.executable, "-m", sorter, *arguments, "module.py"]
        subprocess.run(command, cwd=workspace.folder, check=True)
        return workspace.read()

    workspace.write(
        {name: settings, "module.py": f"import math\nimport jax\nimport yaml\n\n\n{BARE}"}
    )
    sort()
    workspace.fix(select="self")
    fixed = workspace.read()
    assert IMPORT in fixed and sort() == fixed


@pytest.mark.parametrize(
    "files",
    [
        {".python-version": "3.10.4\n"},
        {"Dockerfile": "FROM python:3.10-slim"},
        {"tox.ini": "[tox]\nenvlist = py310,py312"},
        {"train.sh": "module load python/3.10.4"},
        {"docker/Dockerfile": "FROM ubuntu:22.04\nRUN apt-get install python3-pip"},
        {"Pipfile": '[requires]\npython_version = "3.10"'},
        {".github/workflows/test.yml": "python-version:\n  - '3.12'\n  - '3.10'\n"},
        {"setup.cfg": "[metadata]\nclassifiers = Programming Language :: Python :: 3.10"},
        {".venv/pyvenv.cfg": "", ".venv/lib/python3.10/site-packages/x.py": ""},
        {"run.py": SCRIPT.format(">=3.10", "[]") + "from module import Mesh"},
    ],
    ids=lambda files: next(iter(files)),
)
def test_any_sign_of_an_older_python_rules_typing_out(workspace, files):
    workspace.write({"environment.yml": "dependencies: [python=3.12]", **files})
    assert header_after_fix(workspace, "", unsafe_fixes=True).startswith(IMPORT)


def test_the_active_environment_counts_if_it_has_jax(workspace, monkeypatch, tmp_path_factory):
    packages = tmp_path_factory.mktemp("active") / "lib/python3.10/site-packages"
    packages.mkdir(parents=True)
    monkeypatch.setenv("VIRTUAL_ENV", str(packages.parents[2]))
    assert workspace.write(BARE).findings()[0].fix.safety == "safe"
    (packages / "jax-0.6.0.dist-info").mkdir()
    (packages / "jax-0.6.0.dist-info/METADATA").write_text("Name: jax\nVersion: 0.6.0\n")
    assert workspace.findings()[0].fix.safety == "unsafe"


@pytest.mark.parametrize(
    "header",
    [
        "#!/usr/bin/env python\n# Four cards.\n#SBATCH --gpus=4\n",
        "# Databricks notebook source\n",
        "# cython: boundscheck=False\n",
        "#| export\n",
    ],
)
def test_import_stays_below_comments_that_a_tool_reads(workspace, header):
    assert header_after_fix(workspace, header) == f"{header}{IMPORT}\n\n"


@pytest.mark.parametrize(
    ("earlier", "opening", "is_imported"),
    [
        (IMPORT, "#| export\n", True),
        (f"#| export\n{IMPORT}", "#| export\n", False),
        ("", "import os\n!pip install typing-extensions\n", True),
    ],
    ids=["unexported import", "exported import", "install"],
)
def test_a_cell_has_the_import_wherever_it_runs(workspace, earlier, opening, is_imported):
    workspace.write({"a.ipynb": notebook(earlier, opening + BARE)}).fix(select="self")
    cell = "".join(json.loads(workspace.read("a.ipynb"))["cells"][1]["source"])
    assert cell.startswith(opening) and cell.endswith(ANNOTATED)
    assert (IMPORT in cell) == is_imported


def test_a_marimo_cell_gets_no_import_that_it_cannot_see(workspace):
    source = f"import marimo\n\napp = marimo.App()\n\n\n@app.class_definition\n{BARE}"
    workspace.write(source).fix(select="self", unsafe_fixes=True)
    assert workspace.read() == source


def test_a_workspace_s_import_hook_covers_its_members(workspace):
    hook = '[tool.pytest.ini_options]\naddopts = "--jaxtyping-packages=pkg,beartype.beartype"'
    member = {"a/pyproject.toml": "", "a/pkg/__init__.py": "", "a/pkg/mesh.py": BARE}
    assert workspace.write({"pyproject.toml": hook, **member}).findings(select="self") == []


@pytest.mark.parametrize(
    ("outer", "is_fixed"),
    [("attrs.define", False), ("chex.dataclass", False), ("dataclasses.dataclass", True)],
)
def test_a_class_that_is_remade_after_beartype_saw_it_is_left_alone(workspace, outer, is_fixed):
    header = f"import attrs, beartype, chex, dataclasses\n@{outer}\n@beartype.beartype\n"
    assert bool(workspace.write(header + BARE).fix(select="self").fixed) == is_fixed
