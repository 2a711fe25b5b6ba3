"""Requirements in `setup.py`, `setup.cfg` and `tox.ini`, and those of an installed package."""

import ast
import os
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from jaxscan.metadata.files import read_ini, read_text
from jaxscan.metadata.pip import file_lines, from_job, requirement_lines
from jaxscan.metadata.records import Requirements, Role

_PLACEHOLDER = re.compile(r"%s|\{\w*\}")
_TOX_FACTORS = re.compile(r"^[\w!,{}.-]+:\s+")


class _SetupScript:
    """The strings that a `setup.py` holds, with the names of plain strings filled in."""

    def __init__(self, text: str) -> None:
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(text)
        self._values: dict[str, list[ast.AST]] = defaultdict(list)
        for node in ast.walk(self.tree):
            match node:
                case (
                    ast.Assign(targets=[ast.Name(name), *_], value=value)
                    | ast.AnnAssign(target=ast.Name(name), value=ast.expr() as value)
                    | ast.AugAssign(target=ast.Name(name), value=value)
                    | ast.Call(ast.Attribute(ast.Name(name), "append" | "extend"), [value])
                    | ast.withitem(value, ast.Name(name))
                ):
                    self._values[name].append(value)
                case ast.FunctionDef(name):
                    self._values[name] += node.body

    def _text(self, node: ast.AST) -> str:
        """`?` stands for what only running the script would tell."""
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name(name):
                match self._values.get(name):
                    case [ast.Constant(str(text))]:
                        return text
            case ast.FormattedValue(value):
                return self._text(value)
            case ast.JoinedStr(parts):
                return "".join(map(self._text, parts))
            case ast.BinOp(left, ast.Add(), right):
                return self._text(left) + self._text(right)
            case ast.BinOp(template, ast.Mod(), value) | ast.Call(
                ast.Attribute(template, "format"), [value]
            ):
                return _PLACEHOLDER.sub(lambda _: self._text(value), self._text(template))
        return "?"

    def strings(self, root: ast.AST) -> Iterator[str]:
        """Those that `root` holds or reaches through names."""
        pending, seen = [root], set()
        while pending:
            node = pending.pop()
            is_sum_of_lists = isinstance(node, ast.BinOp) and self._text(node).startswith("?")
            if not is_sum_of_lists and (text := self._text(node)) != "?":
                yield text
            elif isinstance(node, ast.Name) and node.id not in seen:
                seen.add(node.id)
                pending += self._values.get(node.id, ())
            else:
                pending += ast.iter_child_nodes(node)

    def option(self, name: str) -> Iterator[str]:
        for node in ast.walk(self.tree):
            if isinstance(node, ast.keyword) and node.arg == name:
                yield from self.strings(node.value)


def _published(text: str, script: Path) -> Requirements:
    """A string of `setup.py` holds requirements, or names a file of them."""
    if re.fullmatch(r"[\w./-]*(?:req|dep)[\w./-]*\.(?:txt|in)", text):
        listing = script.parent / text
        return Requirements(os.path.normpath(listing), Role.PUBLISHED, tuple(file_lines(listing)))
    return Requirements(str(script), Role.PUBLISHED, tuple(requirement_lines(text, script.parent)))


def from_setup_script(path: Path) -> Iterator[Requirements]:
    """Each string stands alone, since branches of the script may choose between them."""
    script = _SetupScript(read_text(path))
    for versions in script.option("python_requires"):
        yield Requirements(str(path), Role.PUBLISHED, (f"python{versions}",))
    published = set(script.option("install_requires"))
    for text in sorted(published):
        yield _published(text, path)
    for text in sorted(set(script.strings(script.tree)) - published):
        if "\n" not in text and not text.startswith("-") and re.search("[=<>@]", text):
            yield Requirements(str(path), Role.INSTALLED, (text,))


def from_setup_settings(path: Path) -> Iterator[Requirements]:
    settings = read_ini(path)

    def listed(value: str) -> tuple[str, ...]:
        if not value.startswith("file:"):
            return tuple(requirement_lines(value, path.parent))
        names = value.removeprefix("file:").split(",")
        return tuple(line for name in names for line in file_lines(path.parent / name.strip()))

    if versions := settings.get("options", "python_requires", fallback=""):
        yield Requirements(str(path), Role.PUBLISHED, (f"python{versions}",))
    required = settings.get("options", "install_requires", fallback="")
    yield Requirements(str(path), Role.PUBLISHED, listed(required))
    if settings.has_section("options.extras_require"):
        for value in settings["options.extras_require"].values():
            yield Requirements(str(path), Role.INSTALLED, listed(value))


def from_tox_settings(path: Path) -> Iterator[Requirements]:
    yield from from_job(path)
    for section in read_ini(path).values():
        for line in section.get("deps", "").splitlines():
            lines = requirement_lines(_TOX_FACTORS.sub("", line), path.parent)
            yield Requirements(str(path), Role.TESTED, tuple(lines))


def from_installation(package: Path) -> Iterator[Requirements]:
    """What the wheel that brought `package` requires."""
    for folder in sorted(package.parent.glob("*.dist-info")):
        if f"\n{package.name}/__init__.py," in "\n" + read_text(folder / "RECORD"):
            headers = read_text(folder / "METADATA").partition("\n\n")[0]
            listed = re.findall(r"^Requires-Dist: (?!.*\bextra ==)(.+)", headers, re.MULTILINE)
            pythons = re.findall(r"^Requires-Python: (.+)", headers, re.MULTILINE)
            lines = (*listed, *(f"python{versions}" for versions in pythons))
            yield Requirements(str(folder / "METADATA"), Role.PUBLISHED, lines)
