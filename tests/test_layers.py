"""Imports run one way, as docs/architecture.md lays out."""

import ast
import sys

from tests.harness import REPOSITORY

PACKAGE = REPOSITORY / "jaxscan"
LAYERS = [
    "__version__", "findings", "settings", "source", "metadata", "syntax",
    "semantic", "flow", "models", "infer", "checks", "fixes", "rules", "runtime", "testing",
    "output", "config", "engine", "cli", "__main__",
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


def test_output_sees_findings_only():
    allowed = "__version__", "findings.", "output.", "source.folders.relative"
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
