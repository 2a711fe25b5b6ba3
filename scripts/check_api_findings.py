"""Compare the `removed-api` findings on old libraries with the packages that are really installed.

The truth comes from a reading of its own: every import and dotted name that starts from an import
of JAX or a library is looked up there. Each FOLDER is copied, then also fixed and checked again.
Exits 1 if a finding is wrong, under 95% of all lines are found, or `fix` leaves a safe fix.
"""

import ast
import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
from api_table.installed import Answer, ask

from jaxscan.packages import JAX, PACKAGES, package_of

Line = tuple[str, int]


class Mention(NamedTuple):
    line: Line
    name: str
    imported: int  # how many leading parts must be modules
    guarded: bool


@click.command(help=__doc__)
@click.option(
    "--python", default=sys.executable, help="The interpreter whose packages are the truth."
)
@click.argument("folders", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(python: str, folders: tuple[Path, ...]) -> None:
    total: Counter[str] = Counter()
    for folder in folders:
        with tempfile.TemporaryDirectory() as scratch:
            total.update(_check(shutil.copytree(folder, Path(scratch, folder.name)), python))
    click.echo(f"In all: {total['found']} of {total['lines']} lines found")
    sys.exit(total["found"] < 0.95 * total["lines"] or total["faults"] > 0)


def _check(folder: Path, python: str) -> dict[str, int]:
    (folder / "pyproject.toml").touch()  # so that its scripts import this copy of the package
    mentions = [
        mention for path in sorted(folder.rglob("*.py")) for mention in _mentions(folder, path)
    ]
    versions: dict[str, str] = {}
    answers: dict[tuple[str, int], Answer] = {}
    for package in {JAX, *(PACKAGES[mention.name.partition(".")[0]] for mention in mentions)}:
        asked = [
            (mention.name, mention.imported)
            for mention in mentions
            if package_of(mention.name) == package
        ]
        versions[package.name], found = ask(python, package.distribution, asked)
        answers |= found
    gone = [mention for mention in mentions if answers[mention.name, mention.imported].state == "-"]
    # The keywords of a function that is gone need no findings of their own.
    functions = {f"{mention.name}(" for mention in gone}
    gone = [mention for mention in gone if not mention.name.startswith(tuple(functions))]
    # The signature of a function may keep a keyword only to refuse it.
    undecided = {
        mention.line for mention in mentions if answers[mention.name, mention.imported].state == "?"
    }
    broken = {mention.line for mention in gone if not mention.guarded}
    reported = _findings("report", folder, versions)
    flagged = {
        (finding["path"], finding["line"])
        for finding in reported
        if finding["path"].endswith(".py")
    }
    wrong = flagged - {mention.line for mention in gone} - undecided
    for mention in gone:
        if mention.line not in flagged:
            click.echo(
                f"  {'guarded' if mention.guarded else 'missed'} {mention.line}: {mention.name}"
            )
    for line in sorted(wrong):
        click.echo(f"  wrong {line}")
    left = [finding for finding in _findings("fix", folder, versions) if finding["fix"]]
    safe_left = sum(finding["fix"]["safety"] == "safe" for finding in left)
    click.echo(
        f"{folder.name} on JAX {versions['jax']}: "
        f"{len(broken & flagged)} of {len(broken)} lines found, "
        f"{len(wrong)} wrong, {safe_left} safe fixes left after `fix`"
    )
    return {"found": len(broken & flagged), "lines": len(broken), "faults": len(wrong) + safe_left}


def _findings(command: str, folder: Path, versions: dict[str, str]) -> Any:
    libraries = ",".join(f"{name}={version}" for name, version in versions.items() if name != "jax")
    options = ["--select", "removed-api", "--output-format", "json"]
    options += ["--jax-version", versions["jax"], "--library-versions", libraries]
    arguments = [sys.executable, "-P", "-m", "jaxscan", command, "--exit-zero", *options]
    run = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, check=True)
    return json.loads(run.stdout)["findings"]


def _mentions(folder: Path, path: Path) -> Iterator[Mention]:
    tree = ast.parse(path.read_bytes())
    guarded = {inner for node in ast.walk(tree) if _is_guard(node) for inner in ast.walk(node)}
    file = path.relative_to(folder).as_posix()
    names = [found for found in _names(tree) if "." in found[1] and _is_foreign(folder, found[1])]
    # What is imported under a guard is guarded wherever it is used.
    tried = {name for node, name, _ in names if isinstance(node, ast.alias) and node in guarded}
    for node, name, imported in names:
        yield Mention((file, node.lineno), name, imported, node in guarded or name in tried)


def _is_foreign(folder: Path, name: str) -> bool:
    package = package_of(name)
    return package is not None and not (folder / package.name).exists()


def _is_guard(node: ast.AST) -> bool:
    if isinstance(node, ast.If | ast.IfExp):
        return any(word in ast.unparse(node.test) for word in ("hasattr(jax", "__version"))
    return isinstance(node, ast.Try) and bool(node.handlers)


def _names(tree: ast.Module) -> Iterator[tuple[ast.alias | ast.expr | ast.keyword, str, int]]:
    """Every dotted name that is imported or reached through an import, bare uses included."""
    meanings = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                meanings[alias.asname or top] = alias.name if alias.asname else top
                yield alias, alias.name, alias.name.count(".") + 1
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            for alias in node.names:
                meanings[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                name = f"{node.module}.{alias.name}".removesuffix(".*")
                yield alias, name, node.module.count(".") + 1

    def meaning(node: ast.AST) -> str:
        if isinstance(node, ast.Attribute):
            return (owner := meaning(node.value)) and f"{owner}.{node.attr}"
        return meanings.get(node.id, "") if isinstance(node, ast.Name) else ""

    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute | ast.Name) and isinstance(node.ctx, ast.Load):
            yield node, meaning(node), 1
        elif isinstance(node, ast.Call):
            is_partial = node.args and meaning(node.func) == "functools.partial"
            function = meaning(node.args[0] if is_partial else node.func)
            yield from (
                (keyword, f"{function}({keyword.arg}=)", 1)
                for keyword in node.keywords
                if keyword.arg
            )


if __name__ == "__main__":
    main()
