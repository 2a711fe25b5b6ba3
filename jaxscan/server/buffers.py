"""What is open in the editor, as plain data, and as the files that saving would give."""

import io
import json
import tokenize
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from jaxscan.source.reading import is_notebook


class Text(NamedTuple):
    """A file, or one cell of a notebook."""

    uri: str
    version: int | None
    content: str
    is_code: bool = True


class Buffer(NamedTuple):
    path: str
    texts: tuple[Text, ...]
    is_untitled: bool = False  # its path is made up

    def as_bytes(self) -> bytes:
        if not is_notebook(self.path):
            content = self.texts[0].content
            return content.encode(_encoding(content.encode(errors="replace")), errors="replace")
        kinds = {True: "code", False: "raw"}
        cells = [{"cell_type": kinds[text.is_code], "source": text.content} for text in self.texts]
        return json.dumps({"cells": cells}).encode()

    def is_storable(self) -> bool:
        return self.contents_in(self.as_bytes()) == [text.content for text in self.texts]

    def contents_in(self, data: bytes) -> list[str]:
        """What each text holds in an edited copy of `as_bytes()`."""
        if is_notebook(self.path):
            return [cell["source"] for cell in json.loads(data)["cells"]]
        return [decoded(data)]

    def text_at(self, cell: int | None) -> Text:
        return self.texts[cell - 1 if cell else 0]


class View(NamedTuple):
    """All that the editor adds to the files on disk."""

    buffers: Mapping[str, Buffer]  # by path
    options: Any  # its settings for jaxscan, not yet checked
    disk_revision: int  # changes when files on disk may have

    def find(self, uri: str) -> tuple[Buffer, int | None] | None:
        """The buffer that holds a text, and for a notebook the number of the cell."""
        for buffer in self.buffers.values():
            for number, text in enumerate(buffer.texts, 1):
                if text.uri == uri:
                    return buffer, number if is_notebook(buffer.path) else None
        return None


def lines_of(content: str) -> list[str]:
    """With their ends. Unlike `splitlines`, the protocol ends no line at a form feed."""
    return io.StringIO(content, newline="").readlines()


def decoded(data: bytes) -> str:
    return data.decode(_encoding(data), errors="replace")


def _encoding(data: bytes) -> str:
    """A byte order mark stays in the text, as it does in some editors."""
    with suppress(SyntaxError):  # the analysis will report the faulty declaration
        return tokenize.detect_encoding(io.BytesIO(data).readline)[0].removesuffix("-sig")
    return "utf-8"
