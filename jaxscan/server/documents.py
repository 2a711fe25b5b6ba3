"""Which of the editor's documents are checked, and as which files."""

import os
from collections.abc import Iterator
from urllib.parse import quote

from lsprotocol import types
from pygls.uris import to_fs_path, uri_scheme
from pygls.workspace import TextDocument, Workspace

from jaxscan.server.buffers import Buffer, Text, lines_of
from jaxscan.source.folders import INSTALL_FOLDERS, ancestors, holds, is_within
from jaxscan.source.reading import is_notebook

_LONGEST_NAME = 100
_UNTITLED = "untitled"

# pygls ends a line at a form feed too, and would then apply an edit to the wrong line.
TextDocument.lines = property(lambda self: lines_of(self.source))  # type: ignore[method-assign,assignment]


def open_folders(workspace: Workspace) -> dict[str, str]:
    """By their real paths, each as the editor names it."""
    uris = [folder.uri for folder in workspace.folders.values()] or [workspace.root_uri or ""]
    return {os.path.realpath(path): path for path in map(to_fs_path, uris) if path}


def open_buffers(workspace: Workspace) -> dict[str, Buffer]:
    folders = list(open_folders(workspace))
    found = (*_files(workspace, folders), *_notebooks(workspace, folders))
    return {buffer.path: buffer for buffer in found if not _is_others(buffer.path, folders)}


def _files(workspace: Workspace, folders: list[str]) -> Iterator[Buffer]:
    for document in workspace.text_documents.values():
        is_python = document.language_id == "python" or document.uri.endswith((".py", ".pyi"))
        is_cell = workspace.get_notebook_document(cell_uri=document.uri) is not None
        path = _path(document.uri, ".py", folders) if is_python and not is_cell else None
        if path and not is_notebook(path):
            text = Text(document.uri, document.version, document.source)
            yield Buffer(path, (text,), uri_scheme(document.uri) == _UNTITLED)


def _notebooks(workspace: Workspace, folders: list[str]) -> Iterator[Buffer]:
    for notebook in workspace.notebook_documents.values():
        path = _path(notebook.uri, ".ipynb", folders)
        if path and is_notebook(path) and notebook.cells:
            cells = tuple(_cell(workspace, cell) for cell in notebook.cells)
            yield Buffer(path, cells, uri_scheme(notebook.uri) == _UNTITLED)


def _cell(workspace: Workspace, cell: types.NotebookCell) -> Text:
    document = workspace.get_text_document(cell.document)
    is_code = cell.kind == types.NotebookCellKind.Code and document.language_id == "python"
    return Text(cell.document, document.version, document.source if is_code else "", is_code)


def _path(uri: str, suffix: str, folders: list[str]) -> str | None:
    """A new buffer counts as a file of the first folder. An old revision in a diff has no path."""
    if uri_scheme(uri) == _UNTITLED and folders:
        return os.path.join(folders[0], quote(uri, safe="")[-_LONGEST_NAME:] + suffix)
    path = to_fs_path(uri)
    return os.path.realpath(path) if path else None


def _is_others(path: str, folders: list[str]) -> bool:
    """An installed package or Python's own library, as going to a definition opens them."""
    above = list(ancestors(os.path.dirname(path)))
    own = [folder for folder in folders if is_within(path, folder)]
    if own:
        inside = above[: above.index(max(own, key=len))]
        return any(os.path.basename(folder) in INSTALL_FOLDERS for folder in inside)
    return any(
        os.path.basename(folder) in INSTALL_FOLDERS or holds(folder, "os.py", "builtins.pyi")
        for folder in above
    )
