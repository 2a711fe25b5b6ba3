"""Where `Self` comes from, and where its import goes."""

import pytest

from tests.cli.samples import BARE, IMPORT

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
