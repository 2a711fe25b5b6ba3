"""What the editor is shown, and when."""

import asyncio
import os
import signal
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from lsprotocol import types

from tests.harness import FIXTURES
from tests.server.editor import PROJECT

pytestmark = pytest.mark.asyncio

FLUENT = "class Mesh:\n    def same(self):\n        return self\n"
HELPER = "def size(x):\n    return float(x)\n"
CALLER = "import jax\nfrom helper import size\n\n@jax.jit\ndef step(x):\n    return size(x)\n"


async def test_diagnostics_equal_the_report(start, workspace):
    expected = workspace.copy(FIXTURES / "demo").json("report")["findings"]
    editor = await start({"pyproject.toml": workspace.read("pyproject.toml")})
    names = {finding["path"] for finding in expected}
    assert len(names) > 1
    for name in names:
        editor.open(name)
    for name in names:
        own = [finding for finding in expected if finding["path"] == name]
        shown = await editor.shows(name, *(finding["rule"] for finding in own))
        for finding, diagnostic in zip(own, shown, strict=True):
            start_, end = diagnostic.range.start, diagnostic.range.end
            span = [at + 1 for at in (start_.line, start_.character, end.line, end.character)]
            assert span == [finding[key] for key in ("line", "column", "end_line", "end_column")]
            assert diagnostic.message == f"{finding['message']}\nhelp: {finding['help']}"
            assert types.DiagnosticSeverity(diagnostic.severity).name.lower() == finding["severity"]
            labels = [note.message for note in diagnostic.related_information]
            assert labels == [note["message"] for note in finding["related"]]
            page = Path(url2pathname(urlsplit(diagnostic.code_description.href).path))
            assert page.read_text().startswith(f"# {finding['rule']}\n")


async def test_unsaved_text_counts_in_every_open_file_until_it_is_closed(start):
    editor = await start({"helper.py": HELPER, "train.py": CALLER.replace("@jax.jit", "")})
    editor.open("helper.py")
    editor.open("train.py")
    await editor.shows("helper.py")
    editor.type("train.py", "def step", "@jax.jit\ndef step")
    (found,) = await editor.shows("helper.py", "concretized-tracer")
    related = [note.location for note in found.related_information]
    assert "jax.jit" in [editor.covered("train.py", at.range) for at in related]
    editor.close("train.py")
    await editor.shows("helper.py")


async def test_half_typed_code_is_flagged_and_spares_the_other_files(start):
    editor = await start({"helper.py": HELPER, "train.py": CALLER})
    editor.open("helper.py")
    editor.open("train.py")
    await editor.shows("helper.py", "concretized-tracer")
    editor.type("train.py", "size(x)", "size(x,")
    (problem,) = await editor.shows("train.py", None)
    assert "not checked" in problem.message and problem.range.start.line == 5
    editor.type("helper.py", "def size", "import jax\njax.tree_map\ndef size")
    await editor.shows("helper.py", "removed-api", "concretized-tracer")
    editor.type("train.py", "size(x,", "x")
    await editor.shows("train.py")
    await editor.shows("helper.py", "removed-api")


async def test_a_buffer_that_never_parsed_counts_as_it_was_saved(start):
    editor = await start({"helper.py": HELPER, "train.py": CALLER})
    editor.open("train.py", CALLER.replace("size(x)", "size(x,"))
    await editor.shows("train.py", None)
    editor.open("helper.py")
    await editor.shows("helper.py", "concretized-tracer")


@pytest.mark.parametrize(
    "opening",
    ["", "\ufeff", "# \f \u2028\r\n", "# coding: latin-1\n"],
    ids=["plain", "byte order mark", "odd line ends", "declared encoding"],
)
async def test_positions_count_in_utf16(start, opening):
    editor = await start({})
    word = "é" if "latin" in opening else "é🙂"
    editor.open("new.py", f'{opening}import jax; a = "{word}"; jax.tree.map\n')
    editor.type("new.py", "tree.map", "tree_map")
    (found,) = await editor.shows("new.py", "removed-api")
    assert editor.covered("new.py", found.range) == "jax.tree_map"


async def test_an_answer_that_an_edit_has_overtaken_is_not_shown(start):
    editor = await start({"a.py": FLUENT})
    editor.open("a.py")
    await editor.shows("a.py", "missing-self")
    for number in range(50):
        editor.type("a.py", "class", f"x = {number}\nclass")
    notification = "textDocument/publishDiagnostics"
    versions = []
    while editor.versions["a.py"] not in versions:
        published = await asyncio.wait_for(editor.client.wait_for_notification(notification), 60)
        versions.append(published.version)
    assert len(versions) < 10
    assert published.diagnostics[0].range.start.line == 51


async def test_files_and_settings_that_change_on_disk(start, workspace):
    editor = await start({"helper.py": HELPER})
    editor.open("helper.py")
    await editor.shows("helper.py")
    workspace.write({"jobs/new/train.py": CALLER})
    await editor.shows("helper.py", "concretized-tracer")
    workspace.write({"pyproject.toml": '[tool.jaxscan]\nignore = ["tracing"]\n'})
    await editor.shows("helper.py")
    workspace.write({"pyproject.toml": "[tool.jaxscan]\nselekt = []\n"})
    await editor.until(lambda: editor.client.messages)
    assert "unknown setting `selekt`" in editor.client.messages[0].message
    workspace.write({"pyproject.toml": PROJECT})
    await editor.shows("helper.py", "concretized-tracer")
    (workspace.folder / "jobs" / "new" / "train.py").unlink()
    await editor.shows("helper.py")
    assert len(editor.client.messages) == 1


async def test_a_changed_requirement_moves_the_target(start, workspace):
    editor = await start({"a.py": "import jax\njax.tree_map\n"})
    editor.open("a.py")
    await editor.shows("a.py", "removed-api")
    workspace.write({"requirements.txt": "jax==0.4.1\n"})
    await editor.shows("a.py")


async def test_the_editors_own_settings(start):
    source = "import jax\njax.tree_map\n" + FLUENT
    editor = await start({"a.py": source}, options={"select": ["self"]})
    editor.open("a.py")
    await editor.shows("a.py", "missing-self")

    def configure(**settings):
        changed = types.DidChangeConfigurationParams({"jaxscan": settings})
        editor.client.workspace_did_change_configuration(changed)

    configure(ignore=["self"])
    await editor.shows("a.py", "removed-api")
    configure(runtime=True)
    await editor.until(lambda: editor.client.messages)
    assert "not `runtime`" in editor.client.messages[0].message


async def test_each_folder_has_its_own_settings_and_baseline(start, workspace):
    files = {f"{folder}/a.py": FLUENT for folder in ("plain", "picky", "old")}
    files["plain/pyproject.toml"] = PROJECT
    files["picky/pyproject.toml"] = '[tool.jaxscan]\nexclude = ["a.py"]\n'
    files["old/pyproject.toml"] = '[tool.jaxscan]\nbaseline = "known.json"\n'
    workspace.write(files).run("report", "--update-baseline", cwd=workspace.folder / "old")
    editor = await start({}, folders=("plain", "picky", "old"))
    for folder in ("plain", "picky", "old"):
        editor.open(f"{folder}/a.py", FLUENT + FLUENT.replace("Mesh", "New"))
    await editor.shows("plain/a.py", "missing-self", "missing-self")
    await editor.shows("picky/a.py")
    (new,) = await editor.shows("old/a.py", "missing-self")
    assert new.range.start.line == 4


async def test_a_new_buffer_is_checked_but_no_dependency_or_old_revision(start):
    installed = ".venv/lib/python3.11/site-packages/dependency.py"
    editor = await start({installed: FLUENT})
    for name in (installed, "git:/a.py?HEAD", "untitled:Untitled-1"):
        editor.open(name, FLUENT)
    await editor.shows("untitled:Untitled-1", "missing-self")
    assert list(editor.client.diagnostics) == ["untitled:Untitled-1"]


async def test_nothing_of_the_project_is_run(start, workspace):
    trap = "open('ran', 'w')\n"
    names = ("signal", "pickle", "multiprocessing", "jax", "sitecustomize", "libcst", "conftest")
    editor = await start({f"{name}.py": trap for name in names})
    editor.open("a.py", trap + FLUENT)
    await editor.shows("a.py", "missing-self")
    assert not (workspace.folder / "ran").exists()


@pytest.mark.skipif(not os.path.exists("/proc/self/task"), reason="finds children in /proc")
async def test_it_outlives_its_analysis_process(start):
    editor = await start({"a.py": FLUENT})
    editor.open("a.py")
    await editor.shows("a.py", "missing-self")
    for listing in Path(f"/proc/{editor.client._server.pid}/task").glob("*/children"):
        for child in listing.read_text().split():
            if b"spawn_main" in Path(f"/proc/{child}/cmdline").read_bytes():
                os.kill(int(child), signal.SIGKILL)
    editor.type("a.py", "class", "import jax\njax.tree_map\nclass")
    await editor.shows("a.py", "removed-api", "missing-self")


async def test_a_finding_from_a_large_caller_follows_the_quick_answer(start):
    sound = "def size(x):\n    return x  # jaxscan: ignore[removed-api]\n"
    editor = await start({"helper.py": sound, "train.py": CALLER + "# padding\n" * 12_000})
    editor.open("helper.py")
    await editor.shows("helper.py", "unused-suppression")
    shown = []
    editor.client.diagnostics = Recorder(shown)
    editor.type("helper.py", "x  # jaxscan: ignore[removed-api]", "float(x)")
    await editor.shows("helper.py", "concretized-tracer")
    assert shown[0] == []
    shown.clear()
    editor.type("helper.py", "float(x)", "int(x)")
    await editor.until(lambda: shown)
    assert shown[0] == ["concretized-tracer"]  # and once it is known, it does not flicker


class Recorder(dict):
    def __init__(self, shown):
        self.shown = shown

    def __setitem__(self, uri, diagnostics):
        self.shown.append([at.code for at in diagnostics])
        super().__setitem__(uri, diagnostics)


async def test_a_named_buffer_counts_before_it_is_saved(start):
    editor = await start({"helper.py": HELPER})
    editor.open("helper.py")
    editor.open("train.py", CALLER)
    await editor.shows("helper.py", "concretized-tracer")


async def test_what_kept_a_file_from_being_checked_is_watched(start, workspace):
    settings = '[tool.jaxscan]\nbaseline = "known/b.json"\n'
    editor = await start({"pyproject.toml": settings, "src/a.py": FLUENT, "known/README": ""})
    editor.open("src/a.py")
    await editor.until(lambda: editor.client.messages)
    workspace.write({"known/b.json": ""})
    await editor.shows("src/a.py", "missing-self")
    workspace.write({"pyproject.toml": '[tool.jaxscan]\nexclude = ["src"]\n'})
    await editor.shows("src/a.py")
    workspace.write({"pyproject.toml": ""})
    await editor.shows("src/a.py", "missing-self")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a name that is not UTF-8")
async def test_watching_reaches_folders_without_code_and_outlasts_odd_names(start, workspace):
    editor = await start({"helper.py": HELPER, "runs/one/README": "", "caf\udce9/README": ""})
    editor.open("helper.py")
    await editor.shows("helper.py")
    workspace.write({"caf\udce9.csv": "", "runs/one/train.py": CALLER})
    await editor.shows("helper.py", "concretized-tracer")
    workspace.write({"caf\udce9.csv": "1", "runs/one/train.py": ""})
    await editor.shows("helper.py")


async def test_text_that_does_not_fit_its_encoding_is_not_checked(start):
    editor = await start({})
    editor.open("a.py", f"# coding: latin-1\n{FLUENT}name = 'π'\n")
    (problem,) = await editor.shows("a.py", None)
    assert "encoding" in problem.message
    assert not await editor.actions("a.py", "same")
