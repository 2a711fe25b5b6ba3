"""Files as people save them give the same result as clean ones."""

import json
import os

import pytest

from tests.cli.samples import BARE, BASE, CHILD, FIXED, IMPORT, notebook, places

BEFORE = '"""Façade."""\n\n\nclass Mesh:\n    def same(self, ñ="é"):\n        return self\n'
AFTER = BEFORE.replace("\n\n\n", f"\n\n{IMPORT}\n\n").replace('"):', '") -> Self:')
SAVINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed-ends": lambda text: text.replace("self\n", "self\r\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "coding-line": lambda text: f"# -*- coding: latin-1 -*-\n{text}".encode("latin-1"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form-feed": lambda text: text.replace("class", "\fclass").encode(),
    "no-final-newline": lambda text: text.rstrip().encode(),
    "odd-spacing": lambda text: f"{text}try: pass\nexcept OSError : pass  \n \n".encode(),
    "newer-syntax": lambda text: f"{text}type P[T] = list[T]\nf'{{d['k']}}'\nt'{{x}}'\n".encode(),
}


@pytest.mark.parametrize("save", SAVINGS.values(), ids=SAVINGS)
def test_fix_changes_no_other_byte(workspace, save):
    name = "my [old] code/mesh (1).py"
    (finding,) = workspace.write({name: save(BEFORE)}).json("report")["findings"]
    assert (finding["path"], finding["symbol"]) == (name, "Mesh.same")
    assert workspace.run("fix", name).returncode == 0
    assert (workspace.folder / name).read_bytes() == save(AFTER)


def test_columns_count_characters(workspace):
    workspace.write("import jax\nλ = 'é'; jax.tree_map\n")
    assert workspace.json("report")["findings"][0]["column"] == 10


def test_type_parameter_for_self(workspace):
    workspace.write(BARE.replace("same(self)", "same[T](self: T) -> T"))
    workspace.run("fix", "--unsafe-fixes")
    assert workspace.read() == FIXED


def test_fix_keeps_permissions_and_links(workspace):
    workspace.write({"elsewhere/real.py": BARE, "here/.keep": ""})
    real, link = workspace.folder / "elsewhere/real.py", workspace.folder / "here/link.py"
    real.chmod(0o751)
    link.symlink_to(real)
    assert workspace.run("fix", "here").returncode == 0
    assert link.is_symlink() and real.read_text() == FIXED
    assert real.stat().st_mode & 0o777 == 0o751
    assert os.listdir(real.parent) == ["real.py"]


MAGICS = "%matplotlib inline\n!pip install jax \\\n  flax\nfiles = !ls\njax.jit?\nx = (5\n  % 2)"
PROSE = {"cell_type": "markdown", "metadata": {}, "source": ["class Broken(:"]}


@pytest.mark.parametrize("layout", [{}, {"indent": None}, {"indent": 2, "ensure_ascii": True}])
def test_notebook_fix_changes_only_the_cell(workspace, layout):
    def saved(cell):
        return notebook(PROSE, MAGICS, "%%bash\nls (", f"%%time\n{cell}", "mesh = Mesh()", **layout)

    (finding,) = workspace.write({"a.ipynb": saved(BARE)}).json("report")["findings"]
    assert (finding["cell"], finding["line"]) == (4, 3)
    assert "a.ipynb:cell 4:3:9" in workspace.run("report").stdout
    assert workspace.run("fix").returncode == 0
    assert (workspace.folder / "a.ipynb").read_bytes() == saved(FIXED)


def test_notebook_sees_overrides_in_later_cells(workspace):
    later = "class Flat(Mesh):\n    def same(self): return 0"
    assert places(workspace.write({"a.ipynb": notebook(BARE, later)}).json("report")) == []


def test_notebook_with_one_broken_cell_names_it(workspace):
    done = workspace.write({"a.ipynb": notebook(BARE, "x = 1\ndef (")}).run("report")
    assert "a.ipynb:cell 2:2" in done.stderr


def test_notebook_of_another_language_is_passed_over(workspace):
    document = json.loads(notebook("x <- c(1"))
    document["metadata"] = {"kernelspec": {"language": "R"}}
    assert workspace.write({"a.ipynb": json.dumps(document)}).run("report").returncode == 0


def stub(annotation):
    return f"class Mesh:\n    def same(self){annotation}: ...\n"


def test_module_and_stub_change_together(workspace):
    workspace.write({"mesh.py": BARE, "mesh.pyi": stub(" -> Mesh")})
    assert "must change together with mesh.pyi" in workspace.run("fix", "mesh.py").stderr
    assert workspace.read("mesh.py") == BARE
    assert workspace.run("fix").returncode == 0
    assert workspace.read("mesh.py") == FIXED
    assert stub(" -> Self") in workspace.read("mesh.pyi")


def test_stub_that_says_otherwise_blocks_the_fix(workspace):
    workspace.write({"mesh.py": BARE, "mesh.pyi": stub(" -> object")})
    assert places(workspace.json("fix")) == []
    assert workspace.read("mesh.py") == BARE


def test_stub_is_checked_by_itself_too(workspace):
    workspace.write({"only.pyi": IMPORT + "def plain() -> Self: ...\n" + stub(" -> Self")})
    assert places(workspace.json("report")) == [("only.pyi", 2, "wrong-self")]


def test_base_waits_for_an_override_in_a_file_that_was_not_named(workspace):
    workspace.write({"base.py": BASE, "child.py": CHILD})
    assert "must change together with child.py:5:9" in workspace.run("fix", "base.py").stderr
    assert workspace.read("base.py") == BASE
    assert workspace.run("fix").returncode == 0
    assert all("reset(self) -> Self" in workspace.read(name) for name in ("base.py", "child.py"))
