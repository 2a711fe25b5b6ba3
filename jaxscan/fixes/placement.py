"""Where the project's import sorter, or else isort, would put a new import."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby, pairwise, takewhile
from operator import attrgetter

from jaxscan.findings import Edit
from jaxscan.fixes.sections import blank_line_above, section_rank
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Module, Project
from jaxscan.syntax import nodes as n

AnyImport = n.Import | n.ImportFrom
# The start of a cell in a notebook that is kept as a script: by Jupytext, VS Code,
# nbconvert and Databricks. It also matches a cell magic in a comment.
_CELL_START = re.compile(
    r"^#(?: *%%| \+(?:$| .*[={])| In\[[\d ]*\]:| <codecell>| \{\{\{$"
    r"| COMMAND -+$| Databricks notebook source)",
    re.MULTILINE,
)
# Comments that only work at the top of a file.
_PINNED = re.compile(
    r"#!|#.*coding[:=]|#\s*(?:type: *ignore|(?:mypy|pyright|ruff|flake8):|jaxscan: *ignore-file)"
)
_FOR_NEXT_LINE = re.compile(r"#.*(?:(?:jaxscan|pyrefly): *ignore(?!-)|disable-next)")
# Any comment but plain prose may be read by a tool that stops at the first line of code, as with
# `#SBATCH`, `#| export`, `# /// script` and `# cython: boundscheck=False`.
_DIRECTIVE = re.compile(r"^#(?:[^ \n]| [^A-Za-z\n]| [\w-]+ ?[:=]| export[is]?$| hide$).*\n", re.M)
_MARIMO_APP = frozenset({"marimo.App"})
_LINE_LENGTH = 88
_LICENCE = re.compile(r"copyright|licen[cs]e|SPDX|@title", re.IGNORECASE)


def _source(statement: AnyImport) -> str:
    if isinstance(statement, n.Import):
        return statement.names[0].name
    return "." * statement.level + statement.module


def _packages(statement: AnyImport) -> list[str]:
    """The top-level ones that it loads; an empty name for a relative import."""
    is_plain = isinstance(statement, n.Import)
    sources = [alias.name for alias in statement.names] if is_plain else [_source(statement)]
    return [source.partition(".")[0] for source in sources]


def _member_order(name: str) -> tuple[int, str]:
    return (0 if name.isupper() and len(name) > 1 else 1 if name[0].isupper() else 2), name.lower()


def _is_command(statement: n.Stmt) -> bool:
    """Whether it is the name that stands in for a notebook's `!pip install`."""
    return isinstance(statement, n.ExprStmt) and isinstance(statement.value, n.Name)


def _is_preamble(statement: n.Stmt) -> bool:
    is_docstring = isinstance(statement, n.ExprStmt) and isinstance(statement.value, n.Constant)
    return is_docstring or _is_command(statement)


def is_marimo_notebook(module: Module) -> bool:
    """Its cells are functions that run without the file's top level, and share their names."""
    values = (binding.value for binding in module.bindings.get("app", ()))
    return any(
        isinstance(value, n.Call) and module.which(value.func, _MARIMO_APP) for value in values
    )


class _Layouts:
    """The statements of a file or cell and its runs of imports, found once for all of its fixes."""

    def __init__(self, project: Project) -> None:
        self.of = memo(self._find)
        self._commands = memo(lambda module: "\n".join(module.document.masked_lines()))

    def _find(
        self, module: Module, first: int, last: int, package: str
    ) -> tuple[list[n.Stmt], list[list[AnyImport]]]:
        start_of = attrgetter("start")
        begin = bisect_left(module.body, first, key=start_of)
        body = list(module.body[begin : bisect_right(module.body, last, key=start_of)])
        if re.search(rf"install .*\b{package}\b", self._commands(module).replace("-", "_")):
            # The package may be missing until the commands before the cell's own code have run.
            opening = takewhile(
                lambda statement: isinstance(statement, AnyImport | n.ExprStmt), body[:-1]
            )
            body = body[
                max(
                    (i for i, statement in enumerate(opening) if _is_command(statement)), default=0
                ) :
            ]
        runs = (
            run
            for imports, run in groupby(body, lambda statement: isinstance(statement, AnyImport))
            if imports
        )
        return body, [
            [statement for statement in run if isinstance(statement, AnyImport)] for run in runs
        ]


def insert_import(module: Module, use: int, source: str, name: str | None) -> Edit | None:
    """`from source import name`, or `import source`, at the top level and before offset `use`."""
    if is_marimo_notebook(module):
        return None
    first, last = module.document.region(use)
    top = source.partition(".")[0]
    body, every_block = module.project.analysis(_Layouts).of(module, first, last, top)
    blocks = [block for block in every_block if block[-1].end <= use]
    line = f"from {source} import {name}" if name else f"import {source}"
    if blocks:
        block = _after_set_up(module, blocks, top)
        edit = (name and _merged(module, block, source, name)) or _in_block(
            module, body, block, source, name, line
        )
    else:
        preamble = list(takewhile(_is_preamble, body[:-1]))
        code = body[len(preamble)]
        # A string that stands in an earlier cell is that cell's Markdown.
        if preamble and not _CELL_START.search(module.text, preamble[-1].end, code.start):
            edit = _after(module, body, preamble[-1], "\n" + line, gap=True)
        else:
            edit = _at_top(module, first, code, line)
    return edit if edit.start <= use else None


def _after_set_up(module: Module, blocks: list[list[AnyImport]], package: str) -> list[AnyImport]:
    """The run to join. The project's own code before a package's first import may configure it."""
    for block in blocks:
        start = 0
        for index, statement in enumerate(block):
            tops = _packages(statement)
            if package in tops:
                return block[start:]
            if not all(
                top and module.project.resolver.module(module, top).external for top in tops
            ):
                start = index + 1
    return blocks[0]


def _merged(module: Module, block: list[AnyImport], source: str, name: str) -> Edit | None:
    """Add `name` to the one statement that imports from `source`."""
    same = [
        statement
        for statement in block
        if isinstance(statement, n.ImportFrom) and _source(statement) == source
    ]
    same = [
        statement
        for statement in same
        if not any(alias.asname or alias.name == "*" for alias in statement.names)
    ]
    sources = [_source(statement) for statement in block if isinstance(statement, n.ImportFrom)]
    is_one_a_line = len(set(sources)) < len(sources) and all(
        len(statement.names) == 1 for statement in block
    )
    if (
        not same
        or is_one_a_line
        or module.project.metadata.import_order(module.path).is_one_name_a_line
    ):
        return None
    text, document, names = module.text, module.document, same[0].names
    later = next(
        (alias for alias in names if _member_order(alias.name) > _member_order(name)), None
    )
    anchor = later or names[-1]
    line_start, line_end = document.line_start(anchor.start), document.line_end(anchor.end)
    indent = text[line_start : anchor.start]
    if indent.isspace() and re.fullmatch(r"\s*,\s*(#.*)?", text[anchor.end : line_end]):
        at = _above_comments(module, line_start) if later else line_end + 1
        return Edit(at, at, f"{indent}{name},\n")
    statement = module.source(same[0])
    if (
        len(statement) + len(name) + 2 > _LINE_LENGTH
        and statement == text[line_start:line_end]
        and "(" not in statement
    ):
        members = sorted([name, *(alias.name for alias in names)], key=_member_order)
        listed = "".join(f"    {member},\n" for member in members)
        return Edit(names[0].start, names[-1].end, f"(\n{listed})")
    if later:
        return Edit(later.start, later.start, f"{name}, ")
    return Edit(anchor.end, anchor.end, f", {name}")


def _in_block(
    module: Module,
    body: list[n.Stmt],
    block: list[AnyImport],
    source: str,
    name: str | None,
    line: str,
) -> Edit:
    settings = module.project.metadata.import_order(module.path)
    section = section_rank(module, settings, source)
    sections = {
        statement: section_rank(module, settings, _source(statement)) for statement in block
    }
    peers = [statement for statement in block if sections[statement] == section]
    if not peers:
        earlier = [statement for statement in block if sections[statement] < section]
        later = block[block.index(earlier[-1]) + 1 :] if earlier else block
        gap = bool(later) and blank_line_above(settings, sections[later[0]])
        if not earlier:
            return _before(module, body, block[0], line + "\n" * gap)
        return _after(
            module, body, earlier[-1], "\n" * blank_line_above(settings, section) + line, gap
        )
    # isort puts `import x` before `from x import y`, unless it is set to mix them.
    is_mixed = settings.mixes_forms or any(
        type(a) is n.ImportFrom and type(b) is n.Import for a, b in pairwise(peers)
    )

    def order(is_from: bool, source: str, member: str) -> tuple[bool, str, bool, str]:
        return is_from and not is_mixed, source.lower(), is_from, member.lower()

    own = order(name is not None, source, name or "")
    earlier = [
        peer
        for peer in peers
        if order(type(peer) is n.ImportFrom, _source(peer), peer.names[0].name) < own
    ]
    if earlier:
        return _after(module, body, earlier[-1], line, gap=False)
    return _before(module, body, peers[0], line)


def _after(module: Module, body: Sequence[n.Stmt], anchor: n.Stmt, lines: str, gap: bool) -> Edit:
    """With `gap`, a blank line separates the new lines from any that follow at once."""
    document = module.document
    end = document.line_end(anchor.end)
    for statement in body:  # past statements joined by `;`
        if statement.start > end:
            break
        end = max(end, document.line_end(statement.end))
    is_crowded = gap and module.text[end + 1 : document.line_end(end + 1)].strip()
    return Edit(end, end, "\n" + lines + ("\n" if is_crowded else ""))


def _before(module: Module, body: Sequence[n.Stmt], anchor: n.Stmt, lines: str) -> Edit:
    start = module.document.line_start(anchor.start)
    if start != anchor.start:
        return _after(module, body, anchor, lines, gap=False)
    # Comments above a file's first statement are its header.
    at = _above_comments(module, start)
    if anchor is body[0]:
        directive = _FOR_NEXT_LINE.search(module.text, at, start)
        at = module.document.line_start(directive.start()) if directive else start
    return Edit(at, at, lines + "\n")


def _above_comments(module: Module, line_start: int) -> int:
    """The start of the comment lines that belong to the line at `line_start`."""
    while line_start > module.document.region(line_start)[0]:
        previous = module.document.line_start(line_start - 1)
        line = module.text[previous:line_start].strip()
        is_fixed = _PINNED.match(line) or _CELL_START.match(line)
        if not line.startswith("#") or is_fixed or line.endswith(("'''", '"""')):
            break
        line_start = previous
    return line_start


def _at_top(module: Module, top: int, first: n.Stmt, line: str) -> Edit:
    is_definition = isinstance(first, n.Definition)
    decorators = first.decorators if isinstance(first, n.Definition) else ()
    start = module.text.rfind("@", 0, decorators[0].start) if decorators else first.start
    start = module.document.line_start(start)
    at = _above_comments(module, start)
    if at == top and _LICENCE.search(module.text, at, start):
        at = start
    for directive in _DIRECTIVE.finditer(module.text, at, start):
        at = at if _FOR_NEXT_LINE.match(directive[0]) else directive.end()
    gap = "\n\n" if is_definition else "\n"
    if module.text.endswith("\n\n\n", top, at):  # keep one blank line under the header
        return Edit(at - 1, at - 1, f"{line}\n{gap[1:]}")
    return Edit(at, at, f"{line}\n{gap}")
