"""Point imported names at their new homes, keeping the names that the code knows them by."""

import re
from collections import defaultdict
from collections.abc import Mapping

from jaxscan.findings import Edit
from jaxscan.semantic.bindings import bound_name
from jaxscan.semantic.scopes import Module
from jaxscan.syntax import nodes as n

_SOURCE = re.compile(r"from[\s\\]+([\w.]+)")
_NOQA = re.compile(r"\s*#\s*(noqa|pylint: *disable=unused-import).*")


def redirect(
    module: Module, statement: n.ImportFrom, moves: Mapping[n.Alias, str]
) -> list[Edit] | None:
    """Make each alias of `moves` import its dotted name. None if a comment would be lost."""
    homes: dict[str, list[n.Alias]] = defaultdict(list)
    for alias in statement.names:
        homes[moves[alias].rpartition(".")[0] if alias in moves else statement.module].append(alias)
    home = statement.module if statement.module in homes else next(iter(homes))
    staying = homes.pop(home)
    source = _SOURCE.match(module.text, statement.start)
    removals = _removals(statement, staying)
    if not source or any("#" in module.text[removal.start : removal.end] for removal in removals):
        return None
    edits = [Edit(*source.span(1), home)] if home != statement.module else []
    renamed = [(alias, _spelling(alias, moves[alias])) for alias in staying if alias in moves]
    edits += [
        Edit(alias.start, alias.end, text)
        for alias, text in renamed
        if text != module.source(alias)
    ]
    lines = [
        f"from {source} import {', '.join(_spelling(alias, moves[alias]) for alias in aliases)}"
        for source, aliases in homes.items()
    ]
    return [*edits, *removals, *([_after(module, statement, lines)] if lines else [])]


def _spelling(alias: n.Alias, new: str) -> str:
    name, local = new.rpartition(".")[2], bound_name(alias)
    # `x as x` marks a re-export.
    return name if name == local and alias.asname != alias.name else f"{name} as {local}"


def _removals(statement: n.ImportFrom, staying: list[n.Alias]) -> list[Edit]:
    names = statement.names
    last = names.index(staying[-1])
    edits = [
        Edit(alias.start, names[index + 1].start, "")
        for index, alias in enumerate(names[:last])
        if alias not in staying
    ]
    return edits if names[last] is names[-1] else [*edits, Edit(names[last].end, names[-1].end, "")]


def _after(module: Module, statement: n.Stmt, lines: list[str]) -> Edit:
    end = module.document.line_end(statement.end)
    indent = module.text[module.document.line_start(statement.start) : statement.start]
    rest = module.text[statement.end : end]
    if indent.strip() or rest.partition("#")[0].strip():
        return Edit(statement.end, statement.end, "".join(f"; {line}" for line in lines))
    marker = rest if _NOQA.fullmatch(rest) else ""
    return Edit(end, end, "".join(f"\n{indent}{line}{marker}" for line in lines))
