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
