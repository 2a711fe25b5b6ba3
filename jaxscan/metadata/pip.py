"""Requirements files, and `pip install` commands in Dockerfiles, scripts and notebooks."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from jaxscan.metadata.dialects import from_match_spec
from jaxscan.metadata.files import read_text
from jaxscan.metadata.records import Requirements, Role

_COMMENT = re.compile(r"(?:^|\s)#.*", re.MULTILINE)
_INCLUDE = re.compile(r"(?:-r|-c|--requirement|--constraint)[ =]*(\S+)")
_INCLUDE_ALONE = re.compile(r"^(-r|-c|--requirement|--constraint)\n", re.MULTILINE)
_OPTIONS = re.compile(r"\s+--?[a-zA-Z].*")
_EGG = re.compile(r"#egg=([\w.-]+)")
_REPOSITORY_OR_ARCHIVE = re.compile(r".*/([A-Za-z]\w*?)(?:\.git)?(?:@[^/]*|-\d[^/]*)?/?$")
_INSTALL = re.compile(
    r"\b(?:(?P<conda>conda|mamba|micromamba)|pip[\d.]*|uv|poetry|pdm)"
    r" +(?:-\S+ +)*(?:install|add|create) (?P<arguments>[^\n&|]*)"
)
_VARIABLE = re.compile(r"^\s*(?:ARG |ENV |export )?(\w+)=[\"']?(\d[\w.]*)", re.MULTILINE)
_VARIABLE_USE = re.compile(r"\$\{?(\w+)\}?")
_JAX_IMAGE = re.compile(r"^FROM +(\S+/jax)[:\s]", re.MULTILINE | re.IGNORECASE)
_CLAUSE = r"(?:[=~<>]=|<)(?:\d[\w.*+]*|[{$])"
_PIN = re.compile(rf"(?<![\w.-])[A-Za-z][\w.-]*+(?:\[[\w,-]*\])?{_CLAUSE}(?:,{_CLAUSE})*")


def _from_url(url: str) -> str:
    """A bare link, under the name of what it installs."""
    name = _EGG.search(url) or _REPOSITORY_OR_ARCHIVE.match(url.partition("#")[0])
    return f"{name[1]} @ {url}" if name else url


def requirement_lines(text: str, folder: Path, seen: set[str] | None = None) -> Iterator[str]:
    """The requirements in the text of a requirements file, and in the files that it includes."""
    seen = set() if seen is None else seen
    for line in _COMMENT.sub("", text.replace("\\\n", "")).splitlines():
        line = re.sub(r"^(?:-e|--editable)[ =]+", "", line.strip())
        if included := _INCLUDE.match(line):
            yield from file_lines(folder / included[1], seen)
        elif line and not line.startswith("-"):
            line = _OPTIONS.sub("", line)
            yield _from_url(line) if re.match(r"[\w+]+://", line) else line


def file_lines(path: Path, seen: set[str] | None = None) -> Iterator[str]:
    seen = set() if seen is None else seen
    if (real := os.path.realpath(path)) not in seen:
        seen.add(real)
        yield from requirement_lines(read_text(path), path.parent, seen)


def from_requirements_file(path: Path) -> Iterator[Requirements]:
    yield Requirements(str(path), Role.INSTALLED, tuple(file_lines(path)))


def _filled_in(arguments: str, variables: dict[str, list[str]]) -> Iterator[str]:
    """Once for each value, if branches of the script give a variable several."""
    used = {name: variables[name] for name in _VARIABLE_USE.findall(arguments) if name in variables}
    for turn in range(max(map(len, used.values()), default=1)):
        chosen = {name: values[turn % len(values)] for name, values in used.items()}
        yield _VARIABLE_USE.sub(partial(_value_of, chosen), arguments)


def _value_of(values: dict[str, str], use: re.Match[str]) -> str:
    return values.get(use[1], use[0])


def _installed_by(arguments: str, folder: Path, *, is_conda: bool) -> Iterator[str]:
    words = arguments.split()
    with suppress(ValueError):  # the command stands inside a longer quotation
        words = shlex.split(arguments)
    words = [word.strip("\"';") for word in words]
    if is_conda:
        return (from_match_spec(word) for word in words if not word.startswith("-"))
    return requirement_lines(_INCLUDE_ALONE.sub(r"\1 ", "\n".join(words)), folder)


def from_commands(lines: Iterable[str], path: Path, role: Role) -> Iterator[Requirements]:
    """One list for each command that installs packages, and for each pin outside a command."""
    text = _COMMENT.sub("", "\n".join(lines)).replace("\\\n", " ")
    variables = defaultdict(list)
    for name, value in dict.fromkeys(_VARIABLE.findall(text)):
        variables[name].append(value)
    for command in _INSTALL.finditer(text):
        for arguments in _filled_in(command["arguments"], variables):
            listed = _installed_by(arguments, path.parent, is_conda=bool(command["conda"]))
            yield Requirements(str(path), role, tuple(listed))
    # As in a test matrix, a variable, or a command that YAML folds over several lines.
    for pin in _PIN.finditer(_INSTALL.sub("", text)):
        yield Requirements(str(path), Role.TESTED, (pin[0],))


def from_dockerfile(path: Path) -> Iterator[Requirements]:
    text = read_text(path)
    yield from from_commands([text], path, Role.INSTALLED)
    if image := _JAX_IMAGE.search(text):  # its tag is no release of JAX, so any may be in it
        yield Requirements(str(path), Role.TESTED, (f"jax @ docker://{image[1]}",))


def from_job(path: Path) -> Iterator[Requirements]:
    return from_commands([read_text(path)], path, Role.TESTED)
