"""A notebook's cells are documents of their own to the editor, and one file to the analysis."""

import pytest
from lsprotocol import types

CELLS = {
    "cell:1": "%pip install flax\nimport jax",
    "cell:2": "def size(x):\n    return '🙂', float(x)",
    "cell:3": "jax.jit(size)\njax.tree_map",
}


def cell(uri):
    return types.NotebookCell(types.NotebookCellKind.Code, uri)


@pytest.mark.asyncio
async def test_cells_are_checked_fixed_and_followed(start):
    editor = await start({"requirements.txt": "jax==0.6.2\n"})
    uri = editor.uri("new.ipynb")
    notes = types.NotebookCell(types.NotebookCellKind.Markup, "cell:0")
    notebook = types.NotebookDocument(uri, "jupyter-notebook", 1, [notes, *map(cell, CELLS)])
    items = [
        editor.item("cell:0", "Some (notes", "markdown"),
        *map(editor.item, CELLS, CELLS.values()),
    ]
    editor.client.notebook_document_did_open(types.DidOpenNotebookDocumentParams(notebook, items))

    def change(**changes):
        cells = types.NotebookDocumentChangeEvent(
            cells=types.NotebookDocumentCellChanges(**changes)
        )
        named = types.VersionedNotebookDocumentIdentifier(2, uri)
        params = types.DidChangeNotebookDocumentParams(named, cells)
        editor.client.notebook_document_did_change(params)

    (found,) = await editor.shows("cell:2", "concretized-tracer")
    assert "x" in editor.covered("cell:2", found.range) in "float(x)"
    assert "cell:3" in [note.location.uri for note in found.related_information]
    assert "traced by `jax.jit`" in await editor.hover("cell:2", "size")

    await editor.shows("cell:3", "removed-api")
    fix, ignore = await editor.actions("cell:3", "tree_map", only=["quickfix"])
    assert await editor.results_of(fix) == {"cell:3": "jax.jit(size)\njax.tree_util.tree_map"}
    ignored = CELLS["cell:3"] + "  # jaxscan: ignore[removed-api]"
    assert await editor.results_of(ignore) == {"cell:3": ignored}

    typed = editor.change("cell:2", "float(x)", "float(x")
    change(text_content=[types.NotebookDocumentCellContentChanges(*typed)])
    (problem,) = await editor.shows("cell:2", None)
    assert "This cell was not checked" in problem.message
    await editor.shows("cell:3", "removed-api")

    removal = types.NotebookDocumentCellChangeStructure(
        types.NotebookCellArrayChange(2, 1), did_close=[types.TextDocumentIdentifier("cell:2")]
    )
    change(structure=removal)
    await editor.shows("cell:2")
    await editor.shows("cell:3", "removed-api")
