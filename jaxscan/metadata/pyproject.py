"""Requirements in TOML: `pyproject.toml` with each tool's tables, and the files of its kind."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from jaxscan.metadata.dialects import conda_specifier, poetry_specifier
from jaxscan.metadata.files import read_toml, select, strings
from jaxscan.metadata.pip import file_lines
from jaxscan.metadata.records import Requirements, Role

_PUBLISHED, _INSTALLED = Role.PUBLISHED, Role.INSTALLED
_PYTHONS = {
    "project.requires-python": _PUBLISHED,
    "tool.flit.metadata.requires-python": _PUBLISHED,
}
_LISTS = {
    "project.dependencies": _PUBLISHED,
    "project.optional-dependencies.*": _INSTALLED,
    "dependency-groups.*": _INSTALLED,
    "tool.flit.metadata.requires": _PUBLISHED,
    "tool.flit.metadata.requires-extra.*": _INSTALLED,
    "tool.hatch.envs.*.dependencies": _INSTALLED,
    "tool.hatch.envs.*.extra-dependencies": _INSTALLED,
    "tool.pdm.dev-dependencies.*": _INSTALLED,
    "tool.rye.dev-dependencies": _INSTALLED,
    "tool.uv.dev-dependencies": _INSTALLED,
    "tool.uv.constraint-dependencies": _INSTALLED,
    "tool.uv.override-dependencies": _INSTALLED,
}
_FILES = {
    "tool.setuptools.dynamic.dependencies.file": _PUBLISHED,
    "tool.setuptools.dynamic.optional-dependencies.*.file": _INSTALLED,
    "tool.hatch.metadata.hooks.requirements_txt.files": _PUBLISHED,
    "tool.hatch.metadata.hooks.requirements_txt.optional-dependencies.*": _INSTALLED,
}
# Tables from a package's name to its versions.
_POETRY_TABLES = {
    "tool.poetry.dependencies": _PUBLISHED,
    "tool.poetry.dev-dependencies": _INSTALLED,
    "tool.poetry.group.*.dependencies": _INSTALLED,
    "tool.pdm.resolution.overrides": _INSTALLED,
}
_PIXI_TABLES = [
    f"{feature}{target}{kind}"
    for feature in ("", "feature.*.")
    for target in ("", "target.*.")
    for kind in ("dependencies", "pypi-dependencies")
]
_CONDITIONS = ("python", "markers", "platform", "optional")


def _from_table(
    table: Any, path: Path, role: Role, specifier: Callable[[str], str]
) -> Iterator[Requirements]:
    """An entry that holds only sometimes, or is one of several, gets a list of its own."""
    always = []
    for name, value in table.items() if isinstance(table, dict) else ():
        entries = value if isinstance(value, list) else [value]
        entries = [entry if isinstance(entry, dict) else {"version": entry} for entry in entries]
        lines = [line for entry in entries for line in _alternatives(name, entry, specifier)]
        if len(lines) == 1 and not any(map(entries[0].get, _CONDITIONS)):
            always += lines
        else:
            yield from (Requirements(str(path), _INSTALLED, (line,)) for line in lines)
    yield Requirements(str(path), role, tuple(always))


def _alternatives(name: str, entry: dict[str, Any], specifier: Callable[[str], str]) -> list[str]:
    if link := entry.get("git") or entry.get("url") or entry.get("file") or entry.get("path"):
        return [f"{name} @ {link}@{entry.get('tag') or entry.get('rev') or entry.get('ref')}"]
    options = filter(None, str(entry.get("version", "*")).split("|"))
    return [name + specifier(option) for option in options]


def _from_pixi(document: Any, path: Path) -> Iterator[Requirements]:
    for table in (table for place in _PIXI_TABLES for table in select(document, place)):
        yield from _from_table(table, path, _INSTALLED, conda_specifier)


def from_pyproject(path: Path) -> Iterator[Requirements]:
    document = read_toml(path)

    def found(places: dict[str, Role]) -> Iterator[tuple[Any, Role]]:
        return (
            (value, role) for place, role in places.items() for value in select(document, place)
        )

    for versions, role in found(_PYTHONS):
        yield Requirements(str(path), role, (f"python{versions}",))
    for listed, role in found(_LISTS):
        yield Requirements(str(path), role, strings(listed))
    for names, role in found(_FILES):
        lines = (line for name in strings(names) for line in file_lines(path.parent / name))
        yield Requirements(str(path), role, tuple(lines))
    for table, role in found(_POETRY_TABLES):
        yield from _from_table(table, path, role, poetry_specifier)
    for table in select(document, "tool.uv.sources"):
        yield from _from_table(table, path, _INSTALLED, poetry_specifier)
    for tables in select(document, "tool.pixi"):
        yield from _from_pixi(tables, path)


def from_pixi_file(path: Path) -> Iterator[Requirements]:
    return _from_pixi(read_toml(path), path)


def from_pipfile(path: Path) -> Iterator[Requirements]:
    for name, table in read_toml(path).items():
        if name not in ("source", "requires", "pipenv", "scripts"):  # any other is a category
            yield from _from_table(table, path, _INSTALLED, poetry_specifier)
