import pytest_asyncio

from tests.server.editor import PROJECT, Editor


@pytest_asyncio.fixture
async def start(workspace):
    """Starts a server for an editor that has the workspace open."""
    editors = []

    async def started(files, **options):
        editors.append(Editor(workspace.write({"pyproject.toml": PROJECT, **files})))
        await editors[-1].start(**options)
        return editors[-1]

    yield started
    for editor in editors:
        await editor.quit()
