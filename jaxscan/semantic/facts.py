"""What libcst found in one file. It depends on the file's bytes alone, so it caches by content."""

import marshal
from typing import NamedTuple

from jaxscan.source.document import Document
from jaxscan.source.errors import SourceError
from jaxscan.source.identifiers import Index, Section, TopStatement
from jaxscan.source.outline import outline
from jaxscan.source.reading import is_notebook, open_document
from jaxscan.syntax import codec
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, statements

# The cells of a notebook that cannot be parsed: for each the cause, and an offset in it.
BrokenCells = tuple[tuple[str, int], ...]


class Facts(NamedTuple):
    skeleton: bytes  # the encoded module, with most functions deferred
    # The encoded identifier index. Without one, no function is deferred and every search picks it.
    identifiers: bytes | None = None
    terms: str = ""  # those of the index, one a line
    imported: tuple[str, ...] = ()  # the top-level packages and modules that it imports by name
    aliases: tuple[tuple[str, str], ...] = ()  # last word of the original, and its new name
    rebound_globals: tuple[str, ...] = ()
    error: tuple[str, int | None] | None = None  # why it cannot be analysed, and where
    broken_cells: BrokenCells = ()

    def read_index(self) -> Index | None:
        if self.identifiers is None:
            return None
        sections, tops, by_term = marshal.loads(self.identifiers)
        return Index(
            list(map(Section._make, sections)), list(map(TopStatement._make, tops)), by_term
        )


def unusable(error: SourceError) -> Facts:
    return Facts(codec.encode(()), error=(error.reason, error.offset))


def _parse_what_can_be(
    document: Document, defer: bool
) -> tuple[tuple[n.Stmt, ...], Index | None, BrokenCells]:
    """A notebook's other cells run without a broken one, so they are read without it."""
    from jaxscan.syntax.parse import parse_outline  # libcst is slow to import

    broken = []
    for start, end in document.regions() if is_notebook(document.path) else ():
        code = document.text[start:end]
        try:
            # Python may be too old for the syntax, so libcst has the last word.
            if (cell := outline(code)).syntax_error:
                parse_outline(code, cell)
        except SourceError as error:
            broken.append((error.reason, min(start + (error.offset or 0), end)))
    document.hide(offset for _, offset in broken)
    while True:
        try:
            whole = outline(document.text, defer=defer)
            return parse_outline(document.text, whole), whole.index, tuple(broken)
        except SourceError as error:  # valid Python that libcst rejects
            if error.offset is None or not document.cell(error.offset):
                raise
            start, end = document.region(error.offset)
            if not document.text[start:end].strip():
                raise
            broken.append((error.reason, error.offset))
            document.hide([error.offset])


def extract_facts(path: str, data: bytes, *, defer: bool = True) -> Facts:
    try:
        body, index, broken_cells = _parse_what_can_be(open_document(path, data), defer)
    except SourceError as error:
        return unusable(error)
    aliases: set[tuple[str, str]] = set()
    rebound: set[str] = set()
    # Deferred functions have their imports in the index.
    chains = [chain for section in index.sections for chain in section.chains] if index else []
    sources = {chain.partition(":")[0] for chain in chains if ":" in chain}
    bodies = [body]
    for statement in (statement for suite in bodies for statement in statements(suite)):
        match statement:
            case n.ClassDef() | n.FunctionDef():
                bodies.append(statement.body)
            case n.Import(names=names):
                sources.update(alias.name for alias in names)
            case n.ImportFrom(names=names):
                sources.add("." * statement.level + statement.module)
                aliases.update((alias.name, alias.asname) for alias in names if alias.asname)
            case n.Assign(targets=[n.Name() as name]) | n.AnnAssign(target=n.Name() as name):
                if statement.value and (original := last_word(statement.value)):
                    aliases.add((original, name.id))
            case n.Global(names=declared):
                rebound.update(declared)
    return Facts(
        codec.encode(body),
        identifiers=_encoded(index) if index else None,
        terms="\n".join(index.by_term if index else ()),
        imported=tuple(sorted({source.partition(".")[0] for source in sources} - {""})),
        aliases=tuple(sorted((old, new) for old, new in aliases if old != new)),
        rebound_globals=tuple(rebound),
        broken_cells=broken_cells,
    )


def _encoded(index: Index) -> bytes:
    return marshal.dumps(([*map(tuple, index.sections)], [*map(tuple, index.tops)], index.by_term))
