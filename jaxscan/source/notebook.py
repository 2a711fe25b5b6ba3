"""A Jupyter notebook as one document: its code cells in order, with IPython's own syntax masked."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any

from jaxscan.findings import Edit, Location
from jaxscan.source.document import Document, apply_edits, line_starts, with_plain_newlines
from jaxscan.source.errors import SourceError
from jaxscan.source.ipython import PlainCell, plain_cell
from jaxscan.source.limits import MAX_CODE_BYTES, MAX_NOTEBOOK_BYTES, check_size

_JSON_GAP = re.compile(r"[\s,:]*")
_EXPORT = re.compile(r"^#[| ]*export[is]?\b *([\w.]*) *$", re.MULTILINE)  # it may name a module


def _members(raw: str, at: int) -> Iterator[tuple[Any, int, int]]:
    """Each key and value of the JSON object or array that opens at `at`, with its span."""
    decoder = json.JSONDecoder()
    at += 1
    while (gap := _JSON_GAP.match(raw, at)) and raw[gap.end()] not in "]}":
        value, at = decoder.raw_decode(raw, gap.end())
        yield value, gap.end(), at


def _field(raw: str, at: int, key: str) -> tuple[Any, int, int]:
    members = list(_members(raw, at))
    return {name[0]: value for name, value in zip(members[::2], members[1::2], strict=True)}[key]


def _respelled(raw: str, start: int, end: int, code: str) -> str:
    """`code` in JSON, laid out like the source value at `raw[start:end]`."""
    ascii_only = raw[start:end].isascii()
    if raw[start] != "[":
        return json.dumps(code, ensure_ascii=ascii_only)
    old = list(_members(raw, start))
    spellings = {line: raw[first:last] for line, first, last in old}
    opening, closing = raw[start : old[0][1]], raw[old[-1][2] : end]
    separator = raw[old[0][2] : old[1][1]] if len(old) > 1 else "," + opening[1:]
    lines = re.findall(r".*\n|.+", code)
    spelled = [spellings.get(line) or json.dumps(line, ensure_ascii=ascii_only) for line in lines]
    return opening + separator.join(spelled) + closing


def _with_margins(cell: PlainCell, edits: list[Edit]) -> list[Edit]:
    """Edits of the plain code as edits of what the cell holds. New lines get a margin too."""
    starts = line_starts(cell.code)
    cut_so_far = list(accumulate(map(len, cell.margins)))
    moved = []
    for edit in edits:
        first, last = (bisect_right(starts, offset) - 1 for offset in (edit.start, edit.end))
        margin = cell.margins[first] or next(filter(None, cell.margins))
        text = re.sub(r"\n(?!\n)", "\n" + margin, edit.text)
        if edit.start == starts[first] and not cell.margins[first]:  # as on a blank line
            text = margin + text.removesuffix(margin)
        moved.append(Edit(edit.start + cut_so_far[first], edit.end + cut_so_far[last], text))
    return moved


class Notebook(Document):
    def _read(self) -> str:
        check_size(len(self.data), MAX_NOTEBOOK_BYTES)
        try:
            self._cells = dict(self._code_cells(json.loads(self.data)))
        except (ValueError, RecursionError) as error:
            raise SourceError(f"it is not valid JSON: {error}") from error
        except (KeyError, TypeError, AttributeError) as error:
            raise SourceError("it is not a notebook of format 4, with a list of cells") from error
        check_size(sum(map(len, self._cells.values())), MAX_CODE_BYTES)
        self._plain = [plain_cell(with_plain_newlines(code)) for code in self._cells.values()]
        codes = [cell.code + "\n" for cell in self._plain]
        self._indices = list(self._cells)
        self._cell_starts = [0, *accumulate(map(len, codes))]
        return "".join(codes)

    @staticmethod
    def _code_cells(notebook: Any) -> Iterator[tuple[int, str]]:
        kernel = notebook.get("metadata", {}).get("kernelspec", {})
        if "python" in (kernel.get("language") or "python").lower():
            for index, cell in enumerate(notebook["cells"]):
                if cell["cell_type"] == "code":
                    yield index, "".join(cell["source"])

    def _position(self, offset: int) -> int:
        return min(bisect_right(self._cell_starts, offset), len(self._indices)) - 1

    def region(self, offset: int) -> tuple[int, int]:
        position = self._position(offset)
        return self._cell_starts[position], self._cell_starts[position + 1] - 1

    def cell(self, offset: int) -> int | None:
        return self._indices[self._position(offset)] + 1

    def regions(self) -> list[tuple[int, int]]:
        return [(start, end - 1) for start, end in pairwise(self._cell_starts)]

    def locate(self, start: int, end: int) -> Location:
        location = super().locate(start, end)
        margins = self._plain[self._position(start)].margins[location.line - 1 :]
        if not margins:
            return location
        shown = zip(margins, location.excerpt.split("\n"), strict=False)
        return location._replace(
            column=location.column + len(margins[0]),
            end_column=location.end_column
            + len(margins[: location.end_line - location.line + 1][-1]),
            excerpt="\n".join(map("".join, shown)),
        )

    def ships_with(self, other: int, offset: int) -> bool:
        """nbdev builds a module from the marked cells alone."""
        other_mark, mark = (
            _EXPORT.search(self.text, *self.region(position)) for position in (other, offset)
        )
        return mark is None or (other_mark is not None and other_mark[1] == mark[1])

    def masked_lines(self) -> list[str]:
        written = "\n".join(map(with_plain_newlines, self._cells.values())).split("\n")
        pairs = zip(written, self.text.split("\n"), strict=False)
        return [line for line, read in pairs if not (read.strip() and line.endswith(read)) and line]

    def edited(self, edits: Sequence[Edit]) -> bytes:
        by_cell = defaultdict(list)
        for edit in edits:
            position = self._position(edit.start)
            first = self._cell_starts[position]
            by_cell[position].append(Edit(edit.start - first, edit.end - first, edit.text))
        encoding = json.detect_encoding(self.data)
        raw = self.data.decode(encoding)
        cells = list(_members(raw, _field(raw, raw.index("{"), "cells")[1]))
        parts: list[str] = []
        copied = 0
        for position, own in sorted(by_cell.items()):
            index, plain = self._indices[position], self._plain[position]
            _, start, end = _field(raw, cells[index][1], "source")
            code = apply_edits(
                self._cells[index], _with_margins(plain, own) if plain.margins else own
            )
            parts += raw[copied:start], _respelled(raw, start, end, code)
            copied = end
        return "".join([*parts, raw[copied:]]).encode(encoding)
