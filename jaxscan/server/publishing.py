"""Keeps the editor's diagnostics up to date as buffers, files and settings change."""

import asyncio
import threading
from collections.abc import Mapping
from typing import Any

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from jaxscan.engine.watching import Watcher
from jaxscan.server.answers import Pace, Verdict
from jaxscan.server.buffers import Buffer, View
from jaxscan.server.documents import open_buffers, open_folders
from jaxscan.server.process import AnalystProcess, Unanswered
from jaxscan.server.translation import Translator
from jaxscan.source.errors import UsageError

_PAUSE_SECONDS = 0.02  # an editor sends some changes in bursts


class Publisher:
    def __init__(self, server: LanguageServer) -> None:
        self.analyst = AnalystProcess()
        self.view = View({}, {}, 0)
        self._server = server
        self._verdicts: dict[str, tuple[Buffer, Verdict]] = {}
        self._is_due = asyncio.Event()
        self._published = asyncio.Condition()
        self._watcher = Watcher()
        self._task: asyncio.Task[None] | None = None

    def start(self) -> None:
        loop = asyncio.get_running_loop()
        self._task = loop.create_task(self._keep_up())
        threading.Thread(target=self._watch, args=(loop,)).start()

    def stop(self) -> None:
        self._watcher.stop.set()
        if self._task:
            self._task.cancel()
        self.analyst.stop()

    def buffers_changed(self) -> None:
        earlier, buffers = self.view.buffers, open_buffers(self._server.workspace)
        self.view = self.view._replace(buffers=buffers)
        for uri in _uris(earlier) - _uris(buffers):
            self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
        self._verdicts = {path: kept for path, kept in self._verdicts.items() if path in buffers}
        self._wake()

    def disk_changed(self) -> None:
        self.view = self.view._replace(disk_revision=self.view.disk_revision + 1)
        self.buffers_changed()

    def options_changed(self, options: Any) -> None:
        self.view = self.view._replace(options=options)
        self._wake()

    def translator(self, view: View) -> Translator:
        workspace = self._server.workspace
        return Translator(view.buffers, open_folders(workspace), workspace.position_codec)

    async def verdict(self, path: str) -> Verdict | None:
        """On the buffer as it is when this returns. None once it has been closed."""
        async with self._published:
            await self._published.wait_for(lambda: not self._is_outdated(path))
        return self._verdicts[path][1] if path in self._verdicts else None

    def tell(self, message: str) -> None:
        shown = types.ShowMessageParams(types.MessageType.Error, f"jaxscan: {message}")
        self._server.window_show_message(shown)

    def _is_outdated(self, path: str) -> bool:
        judged = self._verdicts[path][0] if path in self._verdicts else None
        return self.view.buffers.get(path) != judged

    def _watch(self, loop: asyncio.AbstractEventLoop) -> None:
        """Not every editor reports changes on disk."""
        try:
            for _ in self._watcher.changes():
                loop.call_soon_threadsafe(self.disk_changed)
        except UsageError as error:
            loop.call_soon_threadsafe(self.tell, f"{error}. Saving a file reads the others again.")

    def _wake(self) -> None:
        self._is_due.set()
        self.analyst.interrupt()

    async def _keep_up(self) -> None:
        """The edited buffers come first. What is left gives way to the next edit."""
        while True:
            await self._is_due.wait()
            await asyncio.sleep(_PAUSE_SECONDS)
            self._is_due.clear()
            view = self.view
            changed = list(filter(self._is_outdated, view.buffers))
            edited = list(filter(self._rests_on_itself, changed))
            left = [path for path in view.buffers if path not in changed]
            left += await self._publish(view, edited, "quick")
            await self._publish(view, [path for path in changed if path not in edited], "whole")
            while left and not self._is_due.is_set():
                left = await self._publish(view, left, "yielding")

    def _rests_on_itself(self, path: str) -> bool:
        """Whether it had no finding that another file leads to. A quick look would drop those."""
        if path not in self._verdicts:
            return False
        traced = (one for one in self._verdicts[path][1].findings if one.family == "tracing")
        return all(note.location.path == path for one in traced for note in one.notes)

    async def _publish(self, view: View, paths: list[str], pace: Pace) -> list[str]:
        """Returns those whose verdict is partial."""
        try:
            verdicts = await self.analyst.ask("diagnose", view, paths, pace) if paths else {}
        except Unanswered as error:
            verdicts = dict.fromkeys(paths, Verdict(failure=str(error)))
        for path, verdict in verdicts.items():
            is_overtaken = self.view.buffers.get(path) != view.buffers[path]
            if not (is_overtaken or (verdict.is_partial and pace == "yielding")):
                self._show(view, path, verdict)
        places = frozenset[str]().union(*(kept.places for _, kept in self._verdicts.values()))
        self._watcher.places = places
        async with self._published:
            self._published.notify_all()
        return [path for path, verdict in verdicts.items() if verdict.is_partial]

    def _show(self, view: View, path: str, verdict: Verdict) -> None:
        if verdict.is_partial:  # a comment may hide a finding that has yet to come to light
            earlier = self._verdicts[path][1].findings if path in self._verdicts else ()
            known = {one.message for one in earlier}
            sure = (
                one
                for one in verdict.findings
                if one.family != "suppression" or one.message in known
            )
            verdict = verdict._replace(findings=list(sure))
        self._mention(verdict)
        buffer = view.buffers[path]
        self._verdicts[path] = buffer, verdict
        diagnostics = self.translator(view).diagnostics(buffer, verdict)
        for text in (text for text in buffer.texts if text.is_code):
            published = types.PublishDiagnosticsParams(
                text.uri, diagnostics[text.uri], text.version
            )
            self._server.text_document_publish_diagnostics(published)

    def _mention(self, verdict: Verdict) -> None:
        """What the verdicts in force have not said already."""
        earlier = [kept for _, kept in self._verdicts.values()]
        if verdict.failure and all(verdict.failure != kept.failure for kept in earlier):
            self.tell(verdict.failure)
        for notice in verdict.notices:
            if all(notice not in kept.notices for kept in earlier):
                logged = types.LogMessageParams(types.MessageType.Info, notice)
                self._server.window_log_message(logged)


def _uris(buffers: Mapping[str, Buffer]) -> set[str]:
    return {text.uri for buffer in buffers.values() for text in buffer.texts if text.is_code}
