"""A Jupyter notebook as one document: its code cells in order, with IPython's own syntax masked."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from jaxscan.findings import Edit
from jaxscan.source.document import Document, apply_edits, with_plain_newlines
from jaxscan.source.errors import SourceError
from jaxscan.source.limits import MAX_CODE_BYTES, MAX_NOTEBOOK_BYTES, check_size
from jaxscan.source.tokens import logical_lines

_CELL_MAGIC = re.compile(r"\A\s*%%(\w+).*")
_MAGICS_AROUND_PYTHON = {"time", "capture", "prun", "debug"}  # not `timeit`: its names do not last
_LINE_MAGIC = re.compile(
    r"[ \t]*(?:(?P<target>[\w.]+(?:[ \t]*,[ \t]*[\w.]+)*[ \t]*=[ \t]*)(?=[%!])|(?=[%!?])"
    r"|(?=[\w.*]+\?\??[ \t]*$)|(?=(?:pip|conda|cd|ls|mkdir|cat|rm|cp|mv) +[\w~/\"-]))"
    r"(?P<command>(?:\\\n|.)+)",
    re.MULTILINE,
)
_JSON_GAP = re.compile(r"[\s,:]*")


def _masked(code: str) -> str:
    """`code` as plain Python of the same length, line by line."""
    if magic := _CELL_MAGIC.match(code):
        if magic[1] not in _MAGICS_AROUND_PYTHON:
            return re.sub(r".", " ", code)
        code = code.replace("%%", "#!", 1)  # like a shebang, it has to stay first
    position = 0
    while position < len(code):
        if magic := _LINE_MAGIC.match(code, position):
            start, position = magic.span("command")
            blank = re.sub(r".", " ", magic["command"])
            code = code[:start] + "_" + blank[1:] + code[position:]
        else:
            position = next(logical_lines(code, position), (0, len(code)))[1]
        position += 1
    return code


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
        codes = [_masked(with_plain_newlines(code)) + "\n" for code in self._cells.values()]
        self._indices = list(self._cells)
        self._cell_starts = [0, *accumulate(map(len, codes))]
        return "".join(codes)

    @staticmethod
    def _code_cells(notebook: Any) -> Iterator[tuple[int, str]]:
        kernel = notebook.get("metadata", {}).get("kernelspec", {})
        if kernel.get("language", "python").lower().startswith("python"):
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

    def masked_lines(self) -> list[str]:
        shown = set(self.text.splitlines())
        lines = (line for code in self._cells.values() for line in code.splitlines())
        return [line for line in lines if line not in shown]

    def edited(self, edits: Sequence[Edit]) -> bytes:
        encoding = json.detect_encoding(self.data)
        raw = self.data.decode(encoding)
        cells = list(_members(raw, _field(raw, raw.index("{"), "cells")[1]))
        for position in sorted({self._position(edit.start) for edit in edits}, reverse=True):
            index, first = self._indices[position], self._cell_starts[position]
            own = [edit for edit in edits if self._position(edit.start) == position]
            _, start, end = _field(raw, cells[index][1], "source")
            code = apply_edits(self._cells[index], own, shift=first)
            raw = raw[:start] + _respelled(raw, start, end, code) + raw[end:]
        return raw.encode(encoding)
