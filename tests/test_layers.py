"""Imports run one way, as docs/architecture.md lays out."""

import ast
import sys
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from tests.harness import REPOSITORY

pytestmark = pytest.mark.quick

PACKAGE = REPOSITORY / "jaxscan"
LAYERS = [
    "__version__", "wording", "findings", "packages", "settings", "source", "metadata", "syntax",
    "semantic", "flow", "models", "infer", "checks", "fixes", "rules", "runtime", "testing",
    "output", "config", "engine", "server", "cli", "plugin", "__main__",
]  # fmt: skip


def imports(folder):
    for path in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path.relative_to(PACKAGE), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                home = ".".join(path.relative_to(REPOSITORY).parts[: -node.level or 0])
                source = ".".join(filter(None, [home, node.module]))
                yield from ((path.relative_to(PACKAGE), f"{source}.{at.name}") for at in node.names)


def internal(folder):
    for path, name in imports(folder):
        if name.startswith("jaxscan."):
            yield path, name.split(".")[1]


def test_each_package_imports_only_from_those_before_it():
    upward = [
        (str(path), layer)
        for path, layer in internal(PACKAGE)
        if LAYERS.index(layer) > LAYERS.index(path.parts[0].removesuffix(".py"))
    ]
    assert upward == []


def test_no_files_import_each_other_in_a_circle():
    """Imports for type checkers and inside functions count too."""
    files = {
        ".".join(("jaxscan", *path.relative_to(PACKAGE).with_suffix("").parts))
        for path in PACKAGE.rglob("*.py")
    }
    graph = defaultdict(set)
    for path, name in imports(PACKAGE):
        importer = ".".join(("jaxscan", *path.with_suffix("").parts))
        graph[importer] |= files & {name, name.rpartition(".")[0]}
    assert "jaxscan.semantic.reads" in graph["jaxscan.semantic.scopes"]
    TopologicalSorter(graph).prepare()  # raises with the files of a circle


def test_analysis_keeps_no_memo_that_hides_what_it_read():
    """These files hold only what a file's own content, metadata or jaxscan's tables decide."""
    allowed = {
        "semantic/files.py", "semantic/import_paths.py", "semantic/project.py",
        "semantic/resolver.py", "semantic/scopes.py", "rules/catalog.py",
        "semantic/installed.py",
        "checks/api/replacements.py", "checks/api/signatures.py", "checks/api/table.py",
    }  # fmt: skip
    plain = {"functools", "functools.cache", "functools.cached_property", "functools.lru_cache"}
    folders = ("semantic", "flow", "models", "infer", "checks", "fixes", "rules")
    found = (found for folder in folders for found in imports(PACKAGE / folder))
    assert {path.as_posix() for path, name in found if name in plain} == allowed


def test_output_sees_findings_only():
    allowed = "__version__", "findings.", "output.", "source.folders.relative", "wording."
    names = (name for _, name in imports(PACKAGE / "output") if name.startswith("jaxscan."))
    assert [name for name in names if not name.removeprefix("jaxscan.").startswith(allowed)] == []


def test_only_the_visitor_uses_libcst_and_only_the_probe_uses_jax():
    homes = {"libcst": set(), "jax": set()}
    for path, name in imports(PACKAGE):
        homes.get(name.partition(".")[0], set()).add(path.parent.parts[:2])
    assert homes == {"libcst": {("syntax",)}, "jax": {("runtime", "probe")}}


def test_probe_needs_only_the_standard_library_and_jax():
    names = {name for _, name in imports(PACKAGE / "runtime" / "probe")}
    tops = {name.partition(".")[0] for name in names if "runtime.probe." not in name}
    assert tops - sys.stdlib_module_names == {"jax", "numpy"}
