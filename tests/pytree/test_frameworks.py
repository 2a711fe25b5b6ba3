"""What the models say about the frameworks' classes, against the installed frameworks."""

import pkgutil

import jax
import pytest
from flax import nnx

from jaxscan.models import nnx as model
from jaxscan.models.catalog import KNOWN
from tests.pytree import witness

BASES = sorted(
    {*model.BASES, *(name for name, how in KNOWN.pytree_bases.items() if how != "tuple")}
)


@pytest.mark.parametrize("name", BASES)
def test_a_base_is_listed_exactly_if_its_subclasses_are_pytrees(name):
    base = pkgutil.resolve_name(name)
    subclass = type(base)("Subclass", (base,), {"__module__": __name__})
    assert jax.tree_util.is_tree_node(subclass) == (name in KNOWN.pytree_bases)


BLOCK = """
import jax
import jax.numpy as jnp
from flax import nnx


class Inner(nnx.Module, pytree=True):
    def __init__(self):
        self.count = nnx.BatchStat(jnp.zeros(()))


class Block(nnx.Module):
    tags: tuple = nnx.data()

    def __init__(self, width: int, extra, head: nnx.Linear, *, rngs, rate: float = 0.1):
        self.linear = nnx.Linear(width, width, rngs=rngs)
        self.width, self.double, self.rate, self.name = width, 2 * width, rate, "block"
        self.scale = nnx.Param(jnp.ones(width))
        self.table = jnp.arange(width)
        self.inner = Inner()
        self.layers = nnx.List([Inner(), Inner()])
        self.marked = nnx.data(3)
        self.sizes = nnx.static([1, 2])
        self.activation = jax.nn.relu
        self.tags = (1, 2)
        self.head = head
        self.extra = extra
"""


def test_census_sorts_the_attributes_of_an_nnx_module_as_flax_does(workspace):
    rngs = nnx.Rngs(0)
    block = witness.load(BLOCK).Block(2, "any", nnx.Linear(1, 1, rngs=rngs), rngs=rngs)
    children = {path[0].name for path, _ in jax.tree.leaves_with_path(block)}
    public = {name for name in vars(block) if not name.startswith("_")}
    inner, row = workspace.write(BLOCK).census().pytrees
    assert inner.children == ("count",)
    assert set(row.children) == children
    assert row.undecided == ("extra",)
    assert set(row.aux) == public - children - {"extra"}
    assert "either, by value: extra" in workspace.run("census").stdout


MARKED = """
from collections.abc import Callable
from flax import nnx

class Off(nnx.Module, pytree=False): ...

class Marked(Off):
    listed: nnx.Data[list]

    def __init__(self, layer: Callable):
        self.listed = [1, 2]
        self.cache = nnx.data(None)
        self.cache = 3
        self.layer = layer

class Dense(nnx.Linear): ...
"""


@pytest.mark.filterwarnings("ignore:'Data' is deprecated")
def test_a_mark_outlasts_its_value_and_an_opt_out_is_not_inherited(workspace):
    paths = jax.tree.leaves_with_path(witness.load(MARKED).Marked(print))
    marked, dense = workspace.write(MARKED).census().pytrees
    assert set(marked.children) == {path[0].name for path, _ in paths} == {"listed", "cache"}
    assert marked.undecided == ("layer",)
    assert dense.children is None


MODULE = """
from collections.abc import Callable
import equinox as eqx, jax

class Base(eqx.Module):
    weight: jax.Array

class Layer(Base):
    {field}

{use}
"""
MODE, PLAIN = 'mode: str = "same"', "@jax.jit\ndef run(layer: Layer): return layer.weight\n"
OPTIONAL, ACTIVATION = "mode: str | None = None", "activation: Callable = jax.nn.relu"
BY_BASE = PLAIN.replace("Layer", "Base")
USES = {
    "own method": (MODE + "\n    @jax.jit\n    def run(self): return self.weight", "", True),
    "static receiver": (
        MODE + "\n    @jax.jit(static_argnums=0)\n    def run(self): return 1",
        "",
        False,
    ),
    "partitioned": (MODE, PLAIN + "run(eqx.partition(Layer(1.0), eqx.is_array)[0])", False),
    "never given": (OPTIONAL, PLAIN + "run(Layer(1.0))", False),
    "given": (OPTIONAL, PLAIN + "run(Layer(1.0, 'same'))", True),
    "default": (ACTIVATION, PLAIN + "run(Layer(1.0))", True),
    "replaced": (ACTIVATION, PLAIN + "run(Layer(1.0, jax.tree_util.Partial(abs)))", False),
    "as its base": (MODE, BY_BASE, True),
    "filtered sibling": (MODE, BY_BASE + "eqx.filter_jit(print)(Layer(1.0))", False),
}


@pytest.mark.parametrize(("field", "use", "is_faulty"), USES.values(), ids=USES)
def test_an_equinox_leaf_is_reported_only_if_it_gets_traced(field, use, is_faulty, workspace):
    findings = workspace.write(MODULE.format(field=field, use=use)).findings(select="pytree")
    assert [finding.rule for finding in findings] == ["non-array-leaf"] * is_faulty
