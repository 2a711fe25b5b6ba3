"""Quick fixes, fix all, ignore, and hover."""

import asyncio

import pytest
from pygls.exceptions import JsonRpcException

from tests.server.editor import PATIENCE

pytestmark = pytest.mark.asyncio

SOURCE = """import jax
from jax import tree_map

def double(tree):  # 🙂
    return "🙂", tree_map(abs, tree)

def reset(x):
    return jax.ops.index_update(x, 0, 1)

class Mesh:
    def same(self):  # why
        return self
"""
PINNED = {"requirements.txt": "jax==0.6.2\n"}
BASE = "class Mesh:\n    def same(self):\n        return self\n"
HEIR = "from base import Mesh\n\nclass Flat(Mesh):\n    def same(self):\n        return self\n"


@pytest.mark.parametrize("client", ["visual-studio-code", "neovim", None])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
async def test_fix_all_gives_what_the_command_gives(start, workspace, client, newline):
    editor = await start(PINNED, client=client)
    source = SOURCE.replace("\n", newline)
    editor.open("a.py", source)
    (action,) = await editor.actions("a.py", "import", only=["source.fixAll"])
    fixed = await editor.results_of(action)
    assert not (workspace.folder / "a.py").exists()
    workspace.write({"a.py": source.encode()}).fix()
    assert fixed == {"a.py": workspace.read("a.py")}
    assert "-> Self" in fixed["a.py"] and "index_update" in fixed["a.py"]


async def test_a_quick_fix_changes_its_own_finding_alone(start):
    editor = await start(PINNED)
    editor.open("a.py", SOURCE)
    safe, _ = await editor.actions("a.py", "same", only=["quickfix"])
    assert safe.is_preferred and "unsafe" not in safe.title
    fixed = (await editor.results_of(safe))["a.py"]
    assert fixed.replace(" -> Self", "").replace("from typing import Self\n", "").strip() == (
        SOURCE.strip()
    )
    assert "same(self) -> Self:" in fixed
    unsafe, _ = await editor.actions("a.py", "index_update", only=["quickfix"])
    assert not unsafe.is_preferred and "(unsafe)" in unsafe.title
    assert ".at[0].set(1)" in (await editor.results_of(unsafe))["a.py"]
    assert not await editor.actions("a.py", "def reset", only=["quickfix"])


async def test_ignore_hides_the_finding(start):
    editor = await start({})
    editor.open("a.py", BASE)
    _, ignore = await editor.actions("a.py", "same", only=["quickfix"])
    ignored = (await editor.results_of(ignore))["a.py"]
    assert ignored == BASE.replace("(self):", "(self):  # jaxscan: ignore[missing-self]")
    editor.type("a.py", BASE, ignored)
    await editor.shows("a.py")


@pytest.mark.parametrize("kind", ["quickfix", "source.fixAll"])
async def test_a_fix_that_spans_files_is_one_edit(start, kind):
    editor = await start({"base.py": BASE, "heir.py": HEIR, "other.py": BASE})
    editor.open("base.py")
    action, *_ = await editor.actions("base.py", "same", only=[kind])
    fixed = await editor.results_of(action)
    assert fixed.keys() == {"base.py", "heir.py"}
    assert all("same(self) -> Self:" in text for text in fixed.values())


async def test_an_action_that_cannot_be_made_says_why(start):
    ignored = HEIR.replace("(self):", "(self):  # jaxscan: ignore")
    editor = await start({"base.py": BASE, "heir.py": ignored})
    editor.open("base.py")
    fix, ignore = await editor.actions("base.py", "same", only=["quickfix"])
    with pytest.raises(JsonRpcException, match="must change together"):
        await editor.results_of(fix)
    editor.type("base.py", "class", "\nclass")
    with pytest.raises(JsonRpcException, match="text has changed"):
        await editor.results_of(ignore)


MODEL = """import functools

import jax

def scaled(x):
    return 2 * x

@functools.partial(jax.jit, static_argnames="size")
def step(state, size):
    return scaled(state)

def loss(params, batch):
    return params

def idle(x):
    return x

@jax.tree_util.register_pytree_node_class
class Grid:
    def __init__(self, values, spacing, label=""):
        self.values, self.spacing, self.label = values, spacing, label

    def tree_flatten(self):
        return (self.values,), self.spacing

    @classmethod
    def tree_unflatten(cls, aux, children):
        return cls(*children, aux)
"""
TRAIN = """import jax
from model import Grid, loss, step

gradient = jax.grad(loss)
each = jax.vmap(loss, in_axes=(None, 0))
"🙂", step(Grid(1, 2), 3)
"""


async def test_hover(start):
    editor = await start({"model.py": MODEL, "train.py": TRAIN})
    editor.open("model.py")
    editor.open("train.py")
    step = await editor.hover("model.py", "step")
    assert step.splitlines()[2:] == ["- traced by `jax.jit` in `model`; static: `size`"]
    assert await editor.hover("train.py", "p(Grid") == step
    assert "called by `step`, which is traced by" in await editor.hover("model.py", "scaled")
    assert set((await editor.hover("model.py", "loss")).splitlines()[2:]) == {
        "- traced by `jax.grad` in `train`; not differentiated: `batch`",
        "- traced by `jax.vmap` in `train`; not mapped: `params`",
    }
    assert await editor.hover("model.py", "idle") == "`idle` is not seen to be traced."
    grid = await editor.hover("train.py", "Grid(")
    assert grid.splitlines()[2:] == [
        "- Children: `values`",
        "- Aux data: `spacing`",
        "- Dropped by flatten: `label`",
    ]
    assert await editor.hover("model.py", "return 2") is None
    editor.type("model.py", "def idle(x):", "def idle(x")
    assert await editor.hover("model.py", "step") is None


OPTIONS = """import jax
from elsewhere import NUMBERS

def unsure(a, b): ...
jax.grad(unsure, argnums=NUMBERS), jax.jit(unsure, static_argnums=NUMBERS)

@jax.jit(static_argnums=1, static_argnames="mode")
def gathering(a, *rest, **options): ...
"""


async def test_hover_admits_what_it_cannot_read(start):
    editor = await start({})
    editor.open("a.py", OPTIONS)
    lines = (await editor.hover("a.py", "unsure")).splitlines()[2:]
    assert [line.partition("; ")[2] for line in lines] == ["unknown: `a`, `b`"] * 2
    assert "static: `argument 1`, `mode`" in await editor.hover("a.py", "gathering")


async def test_a_request_is_answered_though_its_file_is_closed(start):
    editor = await start({})
    editor.open("a.py", BASE)
    request = asyncio.ensure_future(editor.actions("a.py", "same"))
    await asyncio.sleep(0)
    editor.close("a.py")
    assert not await asyncio.wait_for(request, PATIENCE)


async def test_a_workspace_behind_a_link_keeps_its_name(start, workspace):
    workspace.write({"real/base.py": BASE, "real/heir.py": HEIR})
    (workspace.folder / "link").symlink_to("real")
    editor = await start({}, folders=["link"])
    editor.open("link/base.py")
    fix, _ = await editor.actions("link/base.py", "same", only=["quickfix"])
    assert (await editor.results_of(fix)).keys() == {"link/base.py", "link/heir.py"}
