"""One file's content. Each way of getting at it notes what was read; see `reads`."""

from bisect import bisect_left, bisect_right
from functools import cached_property

from jaxscan.semantic import reads
from jaxscan.semantic.bindings import END
from jaxscan.semantic.facts import Facts
from jaxscan.source.document import Document
from jaxscan.source.errors import SourceError
from jaxscan.source.identifiers import Index, Section
from jaxscan.source.reading import open_document
from jaxscan.syntax import codec
from jaxscan.syntax import nodes as n


class File:
    """The `unrecorded` members are for code that already holds a node of the part it reads."""

    def __init__(self, path: str, data: bytes, facts: Facts) -> None:
        self.path, self._data, self.unrecorded_facts = path, data, facts
        self._whole: reads.Read = "file", path, ""
        self._picked: dict[frozenset[str], list[Section]] = {}

    @property
    def is_stub(self) -> bool:
        return self.path.endswith(".pyi")

    def note_whole(self) -> None:
        reads.note(self._whole)

    @property
    def data(self) -> bytes:
        self.note_whole()
        return self._data

    @property
    def facts(self) -> Facts:
        self.note_whole()
        return self.unrecorded_facts

    @property
    def document(self) -> Document:
        self.note_whole()
        return self._document

    @property
    def text(self) -> str:
        return self.document.text

    @property
    def imported(self) -> tuple[str, ...]:
        reads.note(("imports", self.path, ""))
        return self.unrecorded_facts.imported

    @cached_property
    def _document(self) -> Document:
        try:
            document = open_document(self.path, self._data)
        except SourceError:  # `facts.error` has the reason
            return Document(self.path, b"")
        document.hide(offset for _, offset in self.unrecorded_facts.broken_cells)
        return document

    @cached_property
    def unrecorded_text(self) -> str:
        return self._document.text

    @cached_property
    def unrecorded_body(self) -> tuple[n.Stmt, ...]:
        return codec.decode(self.unrecorded_facts.skeleton)

    @cached_property
    def unrecorded_index(self) -> Index | None:
        return self.unrecorded_facts.read_index()

    def stable_position(self, offset: int) -> tuple[int, int]:
        """A top-level statement's number and an offset in it, which edits of others leave alone."""
        tops = self.unrecorded_index.tops if self.unrecorded_index else []
        count = bisect_right(tops, offset, key=lambda top: top.start)
        return count, offset - (tops[count - 1].start if count else 0)

    def sections_using(self, wanted: frozenset[str]) -> list[Section] | None:
        """Those that have one of the terms. None if the file has no index."""
        reads.note(("use", self.path, wanted), unless=self._whole)
        return self.sections_within(0, END, wanted)

    def sections_within(
        self, start: int, end: int, wanted: frozenset[str] | None = None
    ) -> list[Section] | None:
        """Those on the lines of a node that the caller holds, with one of the terms if given."""
        index = self.unrecorded_index
        if index is None:
            return None
        if wanted is not None and wanted not in self._picked:
            numbers = {
                number for term in index.by_term.keys() & wanted for number in index.by_term[term]
            }
            self._picked[wanted] = [index.sections[number] for number in sorted(numbers)]
        sections = index.sections if wanted is None else self._picked[wanted]
        first = bisect_right(sections, start, key=lambda section: section.end)
        return sections[first : bisect_left(sections, end, key=lambda section: section.start)]
