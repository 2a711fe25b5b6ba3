"""What IPython and Colab run is no error, and what they refuse costs one cell."""

import ast
import json
import textwrap

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from tests.cli.samples import BARE, FIXED, notebook

REMOVED = "import jax\njax.tree_leaves([])\n"
IPYTHON_CELLS = [
    "files = {}\nfiles['a'] = !ls",
    "a, b = %sx ls",
    "if True:\n    !echo it's (open\nelse:\n    %ls",
    "jax.jit?",
    "??jax.jit",
    "jax.*map*?",
    "%%bash\nif [ -d a ]; then ls; fi",
    "\n\n%%writefile a.txt\nit's text",
    "%%capture\n%pip install jax",
    "  x = 1\n  y = 2",
    ">>> for x in ():\n...     pass",
    "In [1]: for x in ():\n   ...:     pass",
    "!pip install a \\\n  b",
    "await ready()",
]
# IPython's shell finds automagics after its transformers have run, and Colab drops the comment.
SHELL_CELLS = [
    "cd ..",
    "pip install -q jax",
    "ls -la /tmp",
    "#@title Setup\n%%bash\nif a; then b; fi",
]


@pytest.mark.parametrize("cell", IPYTHON_CELLS)
def test_ipython_accepts_the_sample(cell):
    assert ast.parse(TransformerManager().transform_cell(cell)).body


@pytest.mark.parametrize("cell", IPYTHON_CELLS + SHELL_CELLS)
def test_a_cell_that_runs_is_no_error(workspace, cell):
    (finding,) = workspace.write({"a.ipynb": notebook(cell, REMOVED)}).findings()
    assert (finding.location.cell, finding.location.line) == (2, 2)


def test_python_that_looks_like_a_magic_is_still_read(workspace):
    cell = "import jax\ntime = jax.tree_map\ncd (jax.tree_map)\nrest = (5\n% jax.tree_map)"
    findings = workspace.write({"a.ipynb": notebook(cell)}).findings()
    assert [finding.location.line for finding in findings] == [2, 3, 5]


@pytest.mark.parametrize("margin", ["    ", ">>> "])
def test_a_fix_keeps_the_margin_of_a_pasted_cell(workspace, margin):
    workspace.write({"a.ipynb": notebook(textwrap.indent(BARE, margin))})
    (finding,) = workspace.findings()
    assert finding.location.column == len(margin) + 9
    workspace.fix()
    source = "".join(json.loads(workspace.read("a.ipynb"))["cells"][0]["source"])
    assert TransformerManager().transform_cell(source).split() == FIXED.split()
    assert all(line.startswith(margin) for line in source.splitlines() if line.strip(" >."))


@pytest.mark.parametrize("broken", ["def (", "x = (1,", 'text = """open', "x = 1\n  y = 2"])
def test_a_broken_cell_costs_only_itself(workspace, broken):
    done = workspace.write({"a.ipynb": notebook(REMOVED, broken, REMOVED)}).run("fix")
    assert done.returncode == 1 and "a.ipynb:cell 2:" in done.stderr
    fixed = REMOVED.replace("tree_", "tree_util.tree_")
    assert (workspace.folder / "a.ipynb").read_bytes() == notebook(fixed, broken, fixed)


def test_an_override_in_a_broken_cell_holds_a_fix_back(workspace):
    override = "class Flat(Mesh):\n    def same(self): return (0"
    report = workspace.write({"a.ipynb": notebook(BARE, override)}).json("report")
    assert [finding["fix"]["safety"] for finding in report["findings"]] == ["unsafe"]
    assert len(report["problems"]) == 1


@pytest.mark.parametrize(
    ("cell", "is_named"),
    [("%%writefile a.py\nx = 1", True), ("%timeit -n1 f(x)", True), ("%%bash\nls", False)],
)
def test_python_that_is_passed_over_is_named(workspace, cell, is_named):
    notices = workspace.write({"a.ipynb": notebook(cell)}).report().notices
    assert any(notice.endswith("not checked in a.ipynb.") for notice in notices) == is_named


@pytest.mark.parametrize(("language", "count"), [("", 1), ("ipython", 1), ("julia", 0)])
def test_a_kernel_of_any_python_is_read(workspace, language, count):
    saved = json.loads(notebook(REMOVED)) | {"metadata": {"kernelspec": {"language": language}}}
    assert len(workspace.write({"a.ipynb": json.dumps(saved)}).findings()) == count
