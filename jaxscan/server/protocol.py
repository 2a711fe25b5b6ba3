"""Connects the protocol's messages to what handles them."""

from contextlib import suppress
from typing import Any, BinaryIO

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from jaxscan import __version__
from jaxscan.server.actions import KINDS, Actions
from jaxscan.server.process import Unanswered
from jaxscan.server.publishing import Publisher

_NOTEBOOKS = types.NotebookDocumentSyncOptions(
    [types.NotebookDocumentFilterWithNotebook("*", [types.NotebookCellLanguage("python")])],
    save=True,
)
_CHANGE_BUFFERS = (
    types.TEXT_DOCUMENT_DID_CHANGE,
    types.TEXT_DOCUMENT_DID_CLOSE,
    types.NOTEBOOK_DOCUMENT_DID_CHANGE,
    types.NOTEBOOK_DOCUMENT_DID_CLOSE,
)
_SUGGEST_CHANGE_ON_DISK = (
    types.TEXT_DOCUMENT_DID_OPEN,
    types.TEXT_DOCUMENT_DID_SAVE,
    types.NOTEBOOK_DOCUMENT_DID_OPEN,
    types.NOTEBOOK_DOCUMENT_DID_SAVE,
    types.WORKSPACE_DID_CHANGE_WATCHED_FILES,
    types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS,
)


def serve(requests: BinaryIO, replies: BinaryIO) -> bool:
    """Until the editor ends it. True if that was announced with `shutdown`."""
    server = LanguageServer("jaxscan", __version__, notebook_document_sync=_NOTEBOOKS)
    publisher = Publisher(server)
    actions = Actions(server, publisher)
    was_shut_down = False

    @server.feature(types.INITIALIZE)
    def initialize(params: types.InitializeParams) -> None:
        publisher.options_changed(params.initialization_options or {})
        publisher.start()

    @server.feature(types.SHUTDOWN)
    def shutdown(params: None) -> None:
        nonlocal was_shut_down
        was_shut_down = True
        publisher.stop()

    @server.feature(types.WORKSPACE_DID_CHANGE_CONFIGURATION)
    def configure(params: types.DidChangeConfigurationParams) -> None:
        settings: Any = params.settings
        if isinstance(settings, dict) and "jaxscan" in settings:
            publisher.options_changed(settings["jaxscan"] or {})
        publisher.disk_changed()

    for method in _CHANGE_BUFFERS:
        server.feature(method)(lambda params: publisher.buffers_changed())
    for method in _SUGGEST_CHANGE_ON_DISK:
        server.feature(method)(lambda params: publisher.disk_changed())

    @server.feature(
        types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(KINDS, resolve_provider=True)
    )
    async def offer(params: types.CodeActionParams) -> list[types.CodeAction]:
        return await actions.offer(params)

    @server.feature(types.CODE_ACTION_RESOLVE)
    async def resolve(action: types.CodeAction) -> types.CodeAction:
        return await actions.resolve(action)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        with suppress(Unanswered):  # the diagnostics have said why
            return await _hover(publisher, params)
        return None

    try:
        server.start_io(requests, replies)
    finally:
        publisher.stop()
    return was_shut_down


async def _hover(publisher: Publisher, params: types.HoverParams) -> types.Hover | None:
    view = publisher.view
    if not (found := view.find(params.text_document.uri)):
        return None
    buffer, cell = found
    translator, line = publisher.translator(view), params.position.line + 1
    column = translator.column(buffer.text_at(cell), params.position)
    answer = await publisher.analyst.ask("hover", view, buffer.path, cell, line, column)
    if answer is None:
        return None
    contents = types.MarkupContent(types.MarkupKind.Markdown, answer.markdown)
    return types.Hover(contents, translator.location(answer.location).range)
