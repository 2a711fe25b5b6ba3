import os
import re
import subprocess
import sys
from typing import NamedTuple

from tests.harness import FIXTURES, Workspace

SUITES = FIXTURES / "plugin"
_FINDING = re.compile(r"^(?:error|warning)\[([\w-]+)\]: `([\w.]+)`.*?\n\n", re.M | re.S)

BOX = """
import jax

@jax.tree_util.register_pytree_node_class
class Box:
    def __init__(self, x, order=1):
        self.x, self.order = x, order

    def tree_flatten(self):
        return (self.x,), None

    @classmethod
    def tree_unflatten(cls, aux, children):
        return cls(*children)
"""
BOX_TEST = """
from box import Box

def test_order():
    assert Box(1.0, order=2).order == 2
"""
RUNTIME_ONLY = '[tool.jaxscan]\nselect = ["runtime"]\n'
PROJECT = {"pyproject.toml": RUNTIME_ONLY, "box.py": BOX, "test_box.py": BOX_TEST}


class Run(NamedTuple):
    status: int
    output: str

    @property
    def findings(self):
        """The text of each, by symbol and rule."""
        return {(found[2], found[1]): found[0] for found in _FINDING.finditer(self.output)}

    @property
    def counts(self):
        """The rows of the closing table."""
        rows = re.findall(r"^  (\w[\w ]*?) +(\d+)$", self.output, re.M)
        return {label: int(count) for label, count in rows}

    def section(self, title):
        return self.output.partition(title)[2].partition("\n\n")[0]


def suite(name, tmp_path_factory):
    return (
        Workspace(tmp_path_factory.mktemp(name)).copy(SUITES / name).write({"pyproject.toml": ""})
    )


def run_pytest(workspace, *arguments, plugins=("jaxscan.plugin.entry",), **environment):
    """Only `plugins` are loaded, which is quicker; or with None, all that are installed."""
    chosen = [f"-p{name}" for name in plugins or ()]
    environment |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1" if plugins else ""}
    cache = {"JAXSCAN_CACHE_DIR": str(workspace.folder.parent / "jaxscan-cache")}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", *chosen, *arguments],
        cwd=workspace.folder,
        env={**cache, **os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert "bug in jaxscan" not in done.stdout and "internal error" not in done.stdout, done.stdout
    return Run(done.returncode, done.stdout)
