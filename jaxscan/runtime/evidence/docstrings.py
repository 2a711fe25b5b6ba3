"""The examples in a module's docstrings, as a module that the resolver can read."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator

from jaxscan.semantic.facts import extract_facts
from jaxscan.semantic.scopes import Module

_PROMPT = re.compile(r"^(\s*)(?:>>>|\.\.\.)(?: |$)", re.MULTILINE)
_STATEMENT_START = re.compile(r"\s*(import \w|from [\w.]+ import |def \w|[\w, ]+=[^=]|[\w.]+\()")
_LONGEST_STATEMENT = 30


def examples_in(module: Module) -> Module | None:
    """Doctests and code blocks of any markup, in order. It has the path of `module`."""
    statements = [code for text in _docstrings(module) for code in _statements(text)]
    if not statements:
        return None
    data = "\n".join([*statements, ""]).encode(errors="replace")
    return Module(module.project, module.path, data, extract_facts(module.path, data))


def _docstrings(module: Module) -> Iterator[str]:
    tree = _parsed(module.text)
    owners = (ast.Module, ast.ClassDef, ast.FunctionDef)
    nodes = [node for node in ast.walk(tree) if isinstance(node, owners)] if tree else []
    nodes.sort(key=lambda node: getattr(node, "lineno", 0))
    return filter(None, map(ast.get_docstring, nodes))


def _statements(text: str) -> Iterator[str]:
    """Whatever in the text is a whole Python statement."""
    lines = _PROMPT.sub(r"\1", text).splitlines()
    start = 0
    while start < len(lines):
        length = 1
        if _STATEMENT_START.match(lines[start]):
            window = lines[start : start + _LONGEST_STATEMENT]
            for end in _possible_ends(window):
                if tree := _parsed(textwrap.dedent("\n".join(window[:end]))):
                    yield ast.unparse(tree)
                    length = end
                    break
        start += length


def _possible_ends(lines: list[str]) -> list[int]:
    """A function is taken as far as it parses, and any other statement as short as it does."""
    ends = list(range(1, len(lines) + 1))
    return ends[::-1] if lines[0].lstrip().startswith("def ") else ends


def _parsed(code: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (SyntaxError, ValueError):
        return None
