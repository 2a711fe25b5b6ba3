"""Applies the `self` fixes to a copy of each library, and checks that they broke nothing.

Each changed module must import as it did before, and differ only in return annotations and the
import of Self. For the libraries named with --mypy, it also lists mypy's new errors, to be read.
"""

import ast
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import click
from corpus import LIBRARIES, dependencies, jaxscan_json, packages_in, pinned, source_of

_IMPORT_EACH = """
import importlib, sys
for name in sys.argv[1:]:
    try:
        importlib.import_module(name)
        print("imported", name)
    except Exception:
        pass
"""


def without_self(before: bytes, after: bytes) -> tuple[str, str]:
    """Both versions, with the imports of Self and the annotations that became Self left out."""
    trees = ast.parse(before), ast.parse(after)
    functions = (
        [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        ]
        for tree in trees
    )
    for old, new in zip(*functions, strict=True):
        if isinstance(new.returns, ast.Name) and new.returns.id == "Self":
            old.returns = new.returns = None
    for tree in trees:
        imports = [statement for statement in tree.body if isinstance(statement, ast.ImportFrom)]
        for statement in imports:
            statement.names = [alias for alias in statement.names if alias.name != "Self"]
            if not statement.names:
                tree.body.remove(statement)
    return ast.dump(trees[0]), ast.dump(trees[1])


def comments(source: bytes) -> list[bytes]:
    return re.findall(rb"#.*", source)


def python_output(folder: Path, *arguments: str) -> list[str]:
    environment = os.environ | {"PYTHONPATH": f"{folder}{os.pathsep}{dependencies()}"}
    command = [sys.executable, "-B", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return done.stdout.splitlines()


def mypy_errors(folder: Path) -> dict[str, str]:
    """Each error line, with a key that leaves out its position."""
    options = "--config-file=", "--ignore-missing-imports", "--cache-dir", os.devnull
    lines = python_output(folder, "-m", "mypy", *options, *packages_in(folder))
    if not lines or "errors prevented further checking" in lines[-1]:
        sys.exit(f"mypy could not check {folder.name}: {lines}")
    return {line: re.sub(r":\d+:|line \d+", "", line) for line in lines if ": error:" in line}


def show_new_mypy_errors(original: Path, fixed: Path) -> None:
    before, after = Counter(mypy_errors(original).values()), mypy_errors(fixed)
    click.echo(f"  mypy: {before.total()} errors before, {len(after)} after")
    new = Counter(after.values()) - before
    for line in (line for line, key in after.items() if key in new):
        click.echo(f"    {line}")


def check(requirement: str, with_mypy: bool) -> list[str]:
    original = source_of(requirement)
    with tempfile.TemporaryDirectory() as scratch:
        fixed = shutil.copytree(original, Path(scratch, original.name))
        count = jaxscan_json(fixed, "fix", "--select", "self")["summary"]["fixed"]
        faults, modules = [], []
        for path in sorted(path.relative_to(fixed) for path in fixed.rglob("*.py*")):
            before, after = (original / path).read_bytes(), (fixed / path).read_bytes()
            if before != after:
                modules.append(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
                if len(set(without_self(before, after))) > 1 or comments(before) != comments(after):
                    faults.append(f"{path}: more than annotations and the import changed")
        program = "-c", _IMPORT_EACH, *packages_in(fixed), *modules
        imported = set(python_output(original, *program))
        faults += [
            f"no longer {module}" for module in imported - set(python_output(fixed, *program))
        ]
        faults += [] if imported else ["it does not import, even before the fixes"]
        if jaxscan_json(fixed, "fix", "--select", "self")["summary"]["fixed"]:
            faults.append("a second fix changed it again")
        click.echo(f"{requirement}: {count} fixes in {len(modules)} files, {len(faults)} faults")
        if with_mypy:
            show_new_mypy_errors(original, fixed)
    return faults


@click.command(help=__doc__)
@click.option("--mypy", default="jax,flax,equinox", show_default=True)
@click.argument("names", nargs=-1)
def main(mypy: str, names: tuple[str, ...]) -> None:
    faults = [
        f"{requirement}: {fault}"
        for requirement in [pinned(name) for name in names] or LIBRARIES
        for fault in check(requirement, requirement.partition("==")[0] in mypy.split(","))
    ]
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
