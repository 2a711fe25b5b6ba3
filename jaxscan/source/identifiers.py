"""Builds a file's identifier index from Python's own parse, which is far cheaper than libcst's.

The index only picks the code that an analysis reads. It may pick too much, and never too little.
"""

import ast
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from jaxscan.packages import PACKAGES
from jaxscan.source import terms
from jaxscan.source.section_reader import SectionReader

_Def = ast.FunctionDef | ast.AsyncFunctionDef
SectionKind = Literal["function", "import", "other"]
_KINDS: dict[type | None, SectionKind] = {
    ast.FunctionDef: "function",
    ast.AsyncFunctionDef: "function",
    ast.Import: "import",
    ast.ImportFrom: "import",
}
_SIGNS = {
    terms.CODE_IN_PROSE: (">>> ", "# %", "# MAGIC "),
    terms.INSTALLS: ("jaxlib==", "]==", *(f"{name}==" for name in PACKAGES)),
    terms.SCRIPT_BLOCK: ("# /// script",),
}
_SUITES = ("body", "handlers", "cases", "orelse", "finalbody")


class Section(NamedTuple):
    """Whole lines: an outermost function, or a statement, header or decorators outside one.

    A chain is a dotted name as written. One that starts from a function's own import has the module
    before a colon, as in `jax.lax:scan`.
    """

    start: int
    end: int
    kind: SectionKind
    top: int  # the number of the top-level statement that holds it
    receiver: str  # the first parameter of a function
    binds: tuple[str, ...]  # in its module or class body
    chains: tuple[str, ...]  # without most that start from a local variable
    callees: tuple[str, ...]  # those of them that are called
    dropped: tuple[str, ...]  # the chains whose call is a statement of its own
    results: tuple[str, ...]  # the chains that a returned value may be made from
    ingredients: tuple[str, ...]  # further ones that it may hold, or get by way of a call
    item_owners: tuple[str, ...]  # all of both kinds for the owners of assigned items


class TopStatement(NamedTuple):
    start: int
    digest: bytes  # of its text
    exports: tuple[str, ...]  # the names under which other code can get at what it defines


class Index(NamedTuple):
    sections: list[Section]  # in source order
    tops: list[TopStatement]
    by_term: dict[str, list[int]]  # the numbers of the sections that have each term


def _parts(statement: ast.AST) -> Iterator[tuple[list[ast.AST], ast.AST, bool]]:
    """What each section holds, the statement that it belongs to, and whether that is in a class."""
    stack = [(statement, False)]
    while stack:
        node, is_in_class = stack.pop()
        if decorators := getattr(node, "decorator_list", None):
            yield decorators, node, is_in_class
        suites = [] if isinstance(node, _Def) else [getattr(node, name, ()) for name in _SUITES]
        inner = [child for suite in suites for child in suite]
        if inner:
            outside = {*inner, *getattr(node, "decorator_list", ())}
            header = [child for child in ast.iter_child_nodes(node) if child not in outside]
            yield header, node, is_in_class
            is_in_class = is_in_class or isinstance(node, ast.ClassDef)
            stack += ((child, is_in_class) for child in reversed(inner))
        else:
            yield [node], node, is_in_class


def _lines(roots: Sequence[Any], owner: Any) -> tuple[int, int]:
    """The first and the last line of a section. A few kinds of node have no position."""
    if roots and roots[0] is owner:
        return owner.lineno, owner.end_lineno
    nodes: Iterator[Any] = (
        node for root in roots for node in ([root] if hasattr(root, "lineno") else ast.walk(root))
    )
    spans = [(node.lineno, node.end_lineno) for node in nodes if hasattr(node, "lineno")]
    lines = [line for span in spans for line in span]
    if hasattr(owner, "lineno") and roots is not getattr(owner, "decorator_list", None):
        lines.append(owner.lineno)
    return min(lines), max(lines)


def build_index(text: str, tree: ast.Module, line_starts: Sequence[int]) -> Index:
    """`line_starts` ends with an offset past the text."""
    index = Index([], [], defaultdict(list))
    for number, statement in enumerate(tree.body):
        first_section = len(index.sections)
        exports: set[str] = set()
        for roots, owner, is_in_class in _parts(statement):
            reader = SectionReader(roots, owner)
            for term in reader.terms:
                index.by_term[term].append(len(index.sections))
            first, last = _lines(roots, owner)
            span = line_starts[first - 1], line_starts[last] - 1
            found = reader.binds, reader.chains, reader.callees, reader.dropped
            origins = reader.results, reader.ingredients, reader.item_owners
            index.sections.append(
                Section(
                    *span,
                    _KINDS.get(type(roots[0]) if roots else None, "other"),
                    number,
                    reader.receiver,
                    *map(tuple, found + origins),
                )
            )
            exports.update(() if is_in_class else reader.exports)
        start, end = index.sections[first_section].start, line_starts[statement.end_lineno or 0]
        digest = hashlib.blake2b(text[start:end].encode(errors="replace"), digest_size=12).digest()
        index.tops.append(TopStatement(start, digest, tuple(exports)))
    for term, signs in _SIGNS.items():
        if any(sign in text for sign in signs):
            index.by_term[term] = []
    return index._replace(by_term=dict(index.by_term))
