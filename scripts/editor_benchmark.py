"""Times `jaxscan server` from an edit to its diagnostics, and follows its memory."""

import asyncio
import re
import statistics
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

import click
from corpus import JAXSCAN
from lsprotocol import types
from pygls.lsp.client import LanguageClient

_EVERY = 8  # of flax's files in the order of their size, from the largest down
_DEMO = Path(__file__).resolve().parent.parent / "fixtures" / "demo"
_EDITS, _MANY_EDITS = 3, 2_000
_MAX_MEMORY_GROWTH = 1.05
_PAUSE_SECONDS = 1.0
_RETURN = re.compile(r"^ +(?=return \w)", re.MULTILINE)


class Editor(LanguageClient):
    def __init__(self) -> None:
        super().__init__("benchmark", "1")
        self._published: asyncio.Queue[types.PublishDiagnosticsParams] = asyncio.Queue()
        self.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda params: self._published.put_nowait(params)
        )
        self.feature(types.WINDOW_LOG_MESSAGE)(lambda _params: None)

    async def seconds_to_show(self, path: Path, version: int) -> float:
        """Version 0 opens the file. Each later one has a new line in the middle of a function."""
        uri, text = path.as_uri(), path.read_text()
        start = time.perf_counter()
        if version:
            returns = list(_RETURN.finditer(text))
            line = returns[len(returns) // 2]
            edited = f"{text[: line.end()]}edit = {version}\n{text[line.start() :]}"
            document = types.VersionedTextDocumentIdentifier(version, uri)
            change = types.TextDocumentContentChangeWholeDocument(edited)
            self.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        else:
            item = types.TextDocumentItem(uri, "python", version, text)
            self.text_document_did_open(types.DidOpenTextDocumentParams(item))
        while (published := await self._published.get()).uri != uri or published.version != version:
            pass
        return time.perf_counter() - start

    def megabytes(self) -> float:
        """Resident now, in the server and its children. It needs Linux."""
        assert self._server is not None
        tasks = Path(f"/proc/{self._server.pid}/task")
        children = [
            pid for listing in tasks.glob("*/children") for pid in listing.read_text().split()
        ]
        statuses = (
            Path(f"/proc/{pid}/status").read_text() for pid in (self._server.pid, *children)
        )
        return sum(int(status.partition("VmRSS:")[2].split()[0]) for status in statuses) / 1024


@asynccontextmanager
async def _editor(folder: Path) -> AsyncIterator[Editor]:
    editor = Editor()
    await editor.start_io(*JAXSCAN, "server", cwd=folder)
    opened = types.InitializeParams(types.ClientCapabilities(), root_uri=folder.as_uri())
    await editor.initialize_async(opened)
    yield editor
    await editor.shutdown_async(None)
    editor.exit(None)
    await editor.stop()  # type: ignore[no-untyped-call]


async def _latencies(folder: Path, paths: list[Path]) -> list[float]:
    """For each file, the median time from an edit to the first diagnostics."""
    medians = []
    async with _editor(folder) as editor:
        for path in paths:
            times = []
            for version in range(_EDITS + 1):
                times.append(await editor.seconds_to_show(path, version))
                await asyncio.sleep(_PAUSE_SECONDS)
            medians.append(statistics.median(times[1:]))
            closed = types.TextDocumentIdentifier(path.as_uri())
            editor.text_document_did_close(types.DidCloseTextDocumentParams(closed))
    return medians


async def _memory(folder: Path) -> tuple[float, float]:
    """After a tenth of the edits, and after all. The project is small, so that they are quick."""
    edited = max(folder.rglob("*.py"), key=lambda path: path.stat().st_size)
    async with _editor(folder) as editor:
        for version in range(_MANY_EDITS + 1):
            await editor.seconds_to_show(edited, version)
            if version == _MANY_EDITS // 10:
                early = editor.megabytes()
        return early, editor.megabytes()


def editing(folder: Path, bare_parse: float, *, with_memory: bool) -> Iterator[str]:
    """Prints a table, and yields the targets missed. `folder` holds flax."""
    editable = (path for path in folder.rglob("*.py") if _RETURN.search(path.read_text()))
    paths = sorted(editable, key=lambda path: (-path.stat().st_size, path))[::_EVERY]
    times = asyncio.run(_latencies(folder, paths))
    rows = [("bare `ast.parse` of flax", bare_parse), ("an edit, median", statistics.median(times))]
    rows += [
        (f"`{path.relative_to(folder)}`, {path.stat().st_size // 1000} kB", seconds)
        for path, seconds in zip(paths, times, strict=True)
    ]
    click.echo("\n| In the editor | Seconds | Times the bare parse |\n|---|--:|--:|")
    for title, seconds in rows:
        click.echo(f"| {title} | {seconds:.2f} | {seconds / bare_parse:.2f} |")
        if seconds > bare_parse:
            yield f"In the editor: {title}"
    if with_memory:
        early, late = asyncio.run(_memory(_DEMO))
        counts = f"{_MANY_EDITS // 10:,} → {_MANY_EDITS:,}"
        click.echo(f"\n{counts} edits of the demo project: {early:.0f} → {late:.0f} MB")
        if late > _MAX_MEMORY_GROWTH * early:
            yield "In the editor: memory"
