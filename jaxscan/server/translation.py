"""Findings, places and changed files in the protocol's terms."""

import os
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from jaxscan.findings import Finding, Location, Problem
from jaxscan.server.answers import Verdict
from jaxscan.server.buffers import Buffer, Text, decoded, lines_of
from jaxscan.source.document import NEWLINE
from jaxscan.source.folders import is_within
from jaxscan.source.writing import Change

SOURCE = "jaxscan"
_BYTE_ORDER_MARK = "\ufeff"
_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


class Translator:
    """The `codec` counts characters in the units that the editor has chosen, usually UTF-16."""

    def __init__(
        self, buffers: Mapping[str, Buffer], folders: Mapping[str, str], codec: PositionCodec
    ) -> None:
        self._buffers, self._folders, self._codec = buffers, folders, codec
        self._lines = cache(lines_of)

    def location(self, place: Location) -> types.Location:
        if buffer := self._buffers.get(place.path):
            text = buffer.text_at(place.cell)
            uri, lines = text.uri, self._lines(text.content)[place.line - 1 : place.end_line]
        elif place.cell:  # a cell has no address until its notebook is opened
            return types.Location(self._uri(place.path), _start())
        else:
            uri, lines = self._uri(place.path), place.excerpt.split("\n")

        def position(line: int, column: int) -> types.Position:
            code = "".join(lines[line - place.line :][:1]).ljust(column)
            before = code[: column - 1 + code.startswith(_BYTE_ORDER_MARK)]
            return types.Position(line - 1, self._codec.client_num_units(before))

        ends = position(place.line, place.column), position(place.end_line, place.end_column)
        return types.Location(uri, types.Range(*ends))

    def column(self, text: Text, position: types.Position) -> int:
        """As a `Location` counts it."""
        lines = self._lines(text.content)
        found = self._codec.position_from_client_units(lines, position)
        is_marked = not position.line and text.content.startswith(_BYTE_ORDER_MARK)
        return found.character + 1 - is_marked

    def diagnostics(self, buffer: Buffer, verdict: Verdict) -> dict[str, list[types.Diagnostic]]:
        """For each of the buffer's texts, by its address."""
        found: dict[str, list[types.Diagnostic]] = {text.uri: [] for text in buffer.texts}
        for finding in verdict.findings:
            found[buffer.text_at(finding.location.cell).uri].append(self.finding(finding, verdict))
        for problem in verdict.problems:
            text = buffer.text_at(problem.location.cell if problem.location else None)
            found[text.uri].append(self._problem(problem))
        return found

    def finding(self, finding: Finding, verdict: Verdict) -> types.Diagnostic:
        page = dict(verdict.pages).get(finding.rule)
        return types.Diagnostic(
            self.location(finding.location).range,
            f"{finding.message}\nhelp: {finding.help}",
            _SEVERITIES[finding.severity],
            code=finding.rule,
            code_description=types.CodeDescription(page) if page else None,
            source=SOURCE,
            related_information=[
                types.DiagnosticRelatedInformation(self.location(note.location), note.label)
                for note in finding.notes
            ],
        )

    def _problem(self, problem: Problem) -> types.Diagnostic:
        """Quiet, since other tools already flag a syntax error."""
        part = "cell" if problem.is_of_one_cell else "file"
        return types.Diagnostic(
            self.location(problem.location).range if problem.location else _start(),
            f"This {part} was not checked: {problem.reason}",
            types.DiagnosticSeverity.Information,
            source=SOURCE,
        )

    def edit(self, changes: Mapping[str, Change], *, has_versions: bool) -> types.WorkspaceEdit:
        """With versions, an editor refuses the edit if the text has changed meanwhile."""
        edits = {
            text: list(self._edits(old, new))
            for path, change in changes.items()
            for text, old, new in self._rewritten(path, change)
            if old != new
        }
        if not has_versions:
            return types.WorkspaceEdit(changes={text.uri: own for text, own in edits.items()})
        named = types.OptionalVersionedTextDocumentIdentifier
        return types.WorkspaceEdit(
            document_changes=[
                types.TextDocumentEdit(named(uri=text.uri, version=text.version), own)
                for text, own in edits.items()
            ]
        )

    def _uri(self, path: str) -> str:
        """Of a closed file. The editor may know its folder through a link."""
        for real, named in self._folders.items():
            if is_within(path, real):
                return Path(named, os.path.relpath(path, real)).as_uri()
        return Path(path).as_uri()

    def _rewritten(self, path: str, change: Change) -> Iterator[tuple[Text, str, str]]:
        if buffer := self._buffers.get(path):
            return zip(buffer.texts, *map(buffer.contents_in, change), strict=True)
        old, new = (decoded(data).removeprefix(_BYTE_ORDER_MARK) for data in change)
        return iter([(Text(self._uri(path), None, old), old, new)])

    def _edits(self, old: str, new: str) -> Iterator[types.TextEdit]:
        """No wider than they must be, so that cursors and marks stay."""
        before, after = lines_of(old), lines_of(new)
        for tag, first, last, start, end in SequenceMatcher(None, before, after).get_opcodes():
            if tag == "equal":
                continue
            gone, come = "".join(before[first:last]), "".join(after[start:end])
            head = len(_shared_start(gone, come).removesuffix("\r"))
            ending = _shared_start(gone[head:][::-1], come[head:][::-1])[::-1]
            # No position lies between the two characters of a line's end.
            tail = len(ending.removeprefix("\n"))
            ends = (self._after(gone[:size], first) for size in (head, len(gone) - tail))
            yield types.TextEdit(types.Range(*ends), come[head : len(come) - tail])

    def _after(self, content: str, first_line: int) -> types.Position:
        *whole, last = NEWLINE.split(content)
        return types.Position(first_line + len(whole), self._codec.client_num_units(last))


def _shared_start(one: str, other: str) -> str:
    return os.path.commonprefix([one, other])  # noqa: RUF071  # these are no paths


def _start() -> types.Range:
    return types.Range(types.Position(0, 0), types.Position(0, 0))
