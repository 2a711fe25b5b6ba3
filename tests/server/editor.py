"""An editor as the tests need it, on pytest-lsp's client. It counts in UTF-16, by itself."""

import asyncio
import re
import sys

import pytest_lsp
from lsprotocol import types

PROJECT = '[project]\nrequires-python = ">=3.11"\n'
PATIENCE = 60  # seconds, after which a test has surely failed


def offset(text, position):
    lines = re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]*", text)
    units = lines[position.line].encode("utf-16-le")[: 2 * position.character]
    return len("".join(lines[: position.line])) + len(units.decode("utf-16-le"))


def position_of(text, part):
    *whole, last = re.split(r"\r\n?|\n", text[: text.index(part)])
    return types.Position(len(whole), len(last.encode("utf-16-le")) // 2)


def edited(text, edits):
    spans = [
        (offset(text, at.range.start), offset(text, at.range.end), at.new_text) for at in edits
    ]
    for start, end, new in sorted(spans, reverse=True):
        text = text[:start] + new + text[end:]
    return text


class Editor:
    def __init__(self, workspace):
        self.workspace = workspace
        self.client = pytest_lsp.make_test_lsp_client()
        self.texts, self.versions = {}, {}

    async def start(self, client="visual-studio-code", folders=("",), options=None):
        command = sys.executable, "-P", "-m", "jaxscan", "server"
        await self.client.start_io(*command, cwd=self.workspace.folder)
        capabilities = types.ClientCapabilities()
        if client:
            capabilities = pytest_lsp.client_capabilities(client)
        capabilities.notebook_document = types.NotebookDocumentClientCapabilities(
            types.NotebookDocumentSyncClientCapabilities()
        )
        await self.client.initialize_session(
            types.InitializeParams(
                capabilities,
                initialization_options=options,
                workspace_folders=[types.WorkspaceFolder(self.uri(at), at) for at in folders],
            )
        )

    async def quit(self):
        await asyncio.wait_for(self.client.shutdown_session(), PATIENCE)
        assert self.client._server.returncode == 0
        await self.client.stop()

    def uri(self, name):
        return name if ":" in name else (self.workspace.folder / name).as_uri()

    def item(self, name, text, language="python"):
        self.texts[name], self.versions[name] = text, 1
        return types.TextDocumentItem(self.uri(name), language, 1, text)

    def open(self, name, text=None):
        item = self.item(name, self.workspace.read(name) if text is None else text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def close(self, name):
        closed = types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(self.uri(name)))
        self.client.text_document_did_close(closed)

    def change(self, name, old, new):
        """The document and the change that replace the first `old`."""
        text = self.texts[name]
        after = text.replace(old, f"{old}\0", 1)
        span = types.Range(position_of(text, old), position_of(after, "\0"))
        self.texts[name] = text.replace(old, new, 1)
        self.versions[name] += 1
        document = types.VersionedTextDocumentIdentifier(self.versions[name], self.uri(name))
        return document, [types.TextDocumentContentChangePartial(span, new)]

    def type(self, name, old, new):
        params = types.DidChangeTextDocumentParams(*self.change(name, old, new))
        self.client.text_document_did_change(params)

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await asyncio.sleep(0.01)

    async def shows(self, name, *codes):
        """Waits until the diagnostics have these codes, and returns them."""

        def is_shown():
            found = self.client.diagnostics.get(self.uri(name))
            return found is not None and [at.code for at in found] == list(codes)

        await self.until(is_shown)
        return self.client.diagnostics[self.uri(name)]

    def covered(self, name, span):
        text = self.texts.get(name) or self.workspace.read(name)
        return text[offset(text, span.start) : offset(text, span.end)]

    async def actions(self, name, at, only=None):
        cursor = position_of(self.texts[name], at)
        params = types.CodeActionParams(
            types.TextDocumentIdentifier(self.uri(name)),
            types.Range(cursor, cursor),
            types.CodeActionContext([], only),
        )
        return await self.client.text_document_code_action_async(params)

    async def results_of(self, action):
        """Each text that the action changes, by its name, as it is afterwards."""
        edit = action.edit or (await self.client.code_action_resolve_async(action)).edit
        changes = edit.changes or {at.text_document.uri: at.edits for at in edit.document_changes}
        names = {uri: uri.removeprefix(self.uri("") + "/") for uri in changes}
        return {
            name: edited(self.texts.get(name) or self.workspace.read(name), changes[uri])
            for uri, name in names.items()
        }

    async def hover(self, name, at):
        document = types.TextDocumentIdentifier(self.uri(name))
        params = types.HoverParams(document, position_of(self.texts[name], at))
        found = await self.client.text_document_hover_async(params)
        return found and found.contents.value
