"""Conda's environment files."""

from collections.abc import Iterator
from pathlib import Path

from jaxscan.metadata.dialects import from_match_spec
from jaxscan.metadata.files import read_yaml, select, strings
from jaxscan.metadata.pip import requirement_lines
from jaxscan.metadata.records import Requirements, Role


def from_environment_file(path: Path) -> Iterator[Requirements]:
    document = read_yaml(path)
    lines = [from_match_spec(spec) for spec in strings(select(document, "dependencies.*"))]
    by_pip = strings(select(document, "dependencies.*.pip.*"))
    yield Requirements(str(path), Role.INSTALLED, tuple(lines))
    # pip runs afterwards, and replaces what conda chose.
    listed = tuple(requirement_lines("\n".join(by_pip), path.parent))
    yield Requirements(str(path), Role.INSTALLED, listed)
