"""What a project declares about itself. Packaging files are read as data, never run."""

import ast
import re
import tomllib
from collections.abc import Iterable, Iterator
from configparser import ConfigParser
from configparser import Error as IniError
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from jaxscan.source.layout import Root

_COMMAND_FILES = (
    "pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "setup.cfg", "tox.ini",
    "Makefile", "justfile", "noxfile.py", "conftest.py", ".gitlab-ci.yml",
    ".github/workflows/*.y*ml", ".circleci/*.yml", "test*/pytest.ini", "*.sh", "*/*.sh",
)  # fmt: skip
_JAXTYPING_OPTION = re.compile(r"--jaxtyping-packages[=\s\"',]+([\w.]+(?:, ?[\w.]+)*)")
_COMMENT_LINE = re.compile(r"^[ \t]*[#;].*", re.MULTILINE)
_POETRY_CARET = re.compile(r"^(\^|~(?!=))?\s*(\d[\w.]*)$")


class Metadata(NamedTuple):
    requires_python: str | None = None  # a version specifier
    dependencies: tuple[str, ...] | None = None  # requirement strings; None if none are listed
    jaxtyping_hooks: tuple[str, ...] = ()  # values of pytest's --jaxtyping-packages


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", errors="replace")
    except OSError:
        return ""


def _strings(value: object) -> tuple[str, ...] | None:
    return tuple(map(str, value)) if isinstance(value, list | tuple) else None


def _poetry_specifier(value: Any) -> str:
    text = str(value.get("version", "*") if isinstance(value, dict) else value)
    if not (match := _POETRY_CARET.match(text)):
        return "" if text == "*" else text
    operator, version = match.groups()
    if operator == "^" and not version.startswith("0."):
        return f">={version},=={version.split('.')[0]}.*"
    return f">={version},=={'.'.join(version.split('.')[:2])}.*" if operator else f"=={version}"


def _from_pyproject(folder: Path) -> Iterator[Metadata]:
    with suppress(tomllib.TOMLDecodeError, AttributeError):
        tables = tomllib.loads(_text(folder / "pyproject.toml"))
        project = tables.get("project", {})
        python = project.get("requires-python")
        yield Metadata(python and str(python), _strings(project.get("dependencies")))
        if poetry := tables.get("tool", {}).get("poetry", {}).get("dependencies"):
            specifiers = {name: _poetry_specifier(value) for name, value in poetry.items()}
            python = specifiers.pop("python", None)
            yield Metadata(python, tuple(map("".join, specifiers.items())))


def _from_setup(folder: Path) -> Iterator[Metadata]:
    with suppress(IniError):
        config = ConfigParser(interpolation=None)
        config.read_string(_text(folder / "setup.cfg"))
        listed = config.get("options", "install_requires", fallback=None)
        python = config.get("options", "python_requires", fallback=None)
        yield Metadata(python, _requirement_lines(listed) if listed else None)
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
        given = {}
        for node in ast.walk(ast.parse(_text(folder / "setup.py"))):
            if isinstance(node, ast.keyword):
                with suppress(ValueError, TypeError):
                    given[node.arg] = ast.literal_eval(node.value)
        python = given.get("python_requires")
        yield Metadata(python and str(python), _strings(given.get("install_requires")))


def _requirement_lines(text: str) -> tuple[str, ...]:
    lines = (re.split(r"#| --| \\", line)[0].strip() for line in text.splitlines())
    return tuple(line for line in lines if line and not line.startswith("-"))


def _from_installation(package: Path) -> Iterator[Metadata]:
    for info in sorted(package.parent.glob(f"{package.name}*.dist-info")):
        if f"\n{package.name}/__init__.py," in "\n" + _text(info / "RECORD"):
            headers = _text(info / "METADATA").partition("\n\n")[0]
            python = re.search(r"^Requires-Python: (.+)", headers, re.MULTILINE)
            listed = re.findall(r"^Requires-Dist: (?!.*\bextra ==)(.+)", headers, re.MULTILINE)
            yield Metadata(python[1] if python else None, tuple(listed))


def _first_declared(sources: Iterable[Metadata], hooks: tuple[str, ...]) -> Metadata:
    python = dependencies = None
    for source in sources:
        python = python or source.requires_python
        dependencies = source.dependencies if dependencies is None else dependencies
    return Metadata(python, dependencies, hooks)


def read_metadata(root: Root) -> Metadata:
    folder = Path(root.folder)
    sources = list(_from_installation(folder)) if root.kind == "package" else []
    folder = folder.parent if root.kind == "package" else folder
    if root.kind == "marked":
        sources += *_from_pyproject(folder), *_from_setup(folder)
    if root.kind != "package":
        listed = _requirement_lines(_text(folder / "requirements.txt"))
        sources.append(Metadata(None, listed or None))
    commands = [_text(path) for name in _COMMAND_FILES for path in sorted(folder.glob(name))]
    hooks = _JAXTYPING_OPTION.findall(_COMMENT_LINE.sub("", "\n".join(commands)))
    return _first_declared(sources, tuple(hooks))
