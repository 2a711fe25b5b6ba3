"""A source file as text with `\\n` line ends, and the way from edits on that text back to bytes."""

import re
import tokenize
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate

from jaxscan.findings import Edit, Location
from jaxscan.source.errors import SourceError
from jaxscan.source.limits import MAX_CODE_BYTES, check_size

NEWLINE = re.compile(r"\r\n?|\n")
_HEADER = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+")
_GENERATED = re.compile(r"@generated|generated.{0,200}do not (?:edit|modify)", re.I | re.DOTALL)
_EXCERPT_LINES = 6
_EXCERPT_WIDTH = 2_000


def line_starts(text: str) -> list[int]:
    return [0, *accumulate(len(line) + 1 for line in text.split("\n")[:-1])]


def with_plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def blanked(text: str) -> str:
    """Spaces in place of all but the line ends, so that offsets and line numbers stay."""
    return re.sub(r".", " ", text)


def apply_edits(original: str, edits: Iterable[Edit]) -> str:
    """Splice edits, whose offsets count each line end as one, into `original`."""
    plain_starts = line_starts(with_plain_newlines(original))
    line_ends = list(NEWLINE.finditer(original))
    real_starts = [0, *(end.end() for end in line_ends)]
    parts: list[str] = []
    copied = 0
    for edit in sorted(edits):
        first, last = (bisect_right(plain_starts, offset) - 1 for offset in (edit.start, edit.end))
        newline = line_ends[min(first, len(line_ends) - 1)].group() if line_ends else "\n"
        start = real_starts[first] + edit.start - plain_starts[first]
        parts += original[copied:start], edit.text.replace("\n", newline)
        copied = real_starts[last] + edit.end - plain_starts[last]
    return "".join([*parts, original[copied:]])


class Document:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self.text = self._read()

    def _read(self) -> str:
        check_size(len(self.data), MAX_CODE_BYTES)
        if b"\0" in self.data:
            raise SourceError("it holds NUL bytes, so it is binary or UTF-16, not Python source")
        try:
            lines = iter(self.data[:4096].splitlines(keepends=True))
            self._encoding, _ = tokenize.detect_encoding(lines.__next__)
            return with_plain_newlines(self.data.decode(self._encoding))
        except (SyntaxError, UnicodeError, LookupError) as error:
            raise SourceError(f"it cannot be decoded: {error}") from error

    def edited(self, edits: Sequence[Edit]) -> bytes:
        original = self.data.decode(self._encoding)
        if original.encode(self._encoding) != self.data:
            raise SourceError(f"writing it back as {self._encoding} would change other bytes")
        return apply_edits(original, edits).encode(self._encoding)

    def region(self, offset: int) -> tuple[int, int]:
        """The stretch of text that a fix at `offset` may touch: a file, or one notebook cell."""
        return 0, len(self.text)

    def regions(self) -> list[tuple[int, int]]:
        return [self.region(0)]

    def hide(self, offsets: Iterable[int]) -> None:
        """Blank the regions that hold the offsets, so that the rest can be read without them."""
        if spans := list(map(self.region, offsets)):
            blanks = (Edit(start, end, blanked(self.text[start:end])) for start, end in spans)
            self.text = apply_edits(self.text, blanks)

    def cell(self, offset: int) -> int | None:
        return None

    @cached_property
    def is_generated(self) -> bool:
        """Whether its opening comments say that a tool wrote it, and will write it again."""
        header = _HEADER.match(self.text)
        return header is not None and _GENERATED.search(header[0]) is not None

    def ships_with(self, other: int, offset: int) -> bool:
        """Whether the code at `other` is there wherever the code at `offset` runs."""
        return True

    def masked_lines(self) -> list[str]:
        """The lines that `text` hides, such as `%timeit f(x)`. They may use the code's names."""
        return []

    @cached_property
    def _starts(self) -> list[int]:
        return line_starts(self.text)

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        """The offset of the newline that ends this line, or of the end of the text."""
        end = self.text.find("\n", offset)
        return len(self.text) if end < 0 else end

    def line_span(self, cell: int | None, line: int) -> tuple[int, int]:
        """The offsets of a line that is numbered as in a `Location`. Empty if there is none."""
        for start, end in self.regions():
            index = bisect_right(self._starts, start) + line - 2
            if (
                self.cell(start) == cell
                and index < len(self._starts)
                and self._starts[index] <= end
            ):
                return self._starts[index], self.line_end(self._starts[index])
        return 0, 0

    def locate(self, start: int, end: int) -> Location:
        starts = self._starts
        first, last = bisect_right(starts, start), bisect_right(starts, end)
        lines_before = bisect_right(starts, self.region(start)[0]) - 1
        shown = starts[first - 1 : min(last, first + _EXCERPT_LINES - 1)]
        excerpt = [
            self.text[line : min(self.line_end(line), line + _EXCERPT_WIDTH)] for line in shown
        ]
        return Location(
            path=self.path,
            cell=self.cell(start),
            line=first - lines_before,
            column=start - starts[first - 1] + 1,
            end_line=last - lines_before,
            end_column=end - starts[last - 1] + 1,
            offset=start,
            excerpt="\n".join(excerpt),
        )
