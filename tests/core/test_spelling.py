"""Names and aliases that users are free to choose change no finding."""

import pytest

pytestmark = pytest.mark.quick

HEAD = "import functools, jax\nimport jax.numpy as jnp\nfrom jaxtyping import Array, Float\n"
HANDED_ON = """
def noise(source, scale):
    return scale * jax.random.normal(source)
def both({name}):
    return noise({name}, True) + noise({name}, True)
"""
DECAYING = """
class Model:
    def __init__(self):
        self.rate = 1.0
    @functools.partial(jax.jit, static_argnums=0)
    def step(self, x):
        return self.rate * x
    def {name}(self):
        self.rate = 0.5
"""
DROPPED = """
@jax.tree_util.register_pytree_node_class
class Layer:
    def __init__(self, x, {name}=None):
        self.x, self.{name} = x, {name}
    def total(self):
        return self.x + self.{name}
    def tree_flatten(self):
        return (self.x,), None
    @classmethod
    def tree_unflatten(cls, aux, children):
        return cls(*children)
"""
COPIED = """
def make(size):
    {name} = jnp.zeros(size)
    return {name}
def fill():
    {name} = make(3)
    alias = {name}
    alias[0] = 1
"""
ANNOTATED = """
Vector = Float[Array, "n"]
def run_state(x: {name}):
    x[0] = 1
"""


@pytest.mark.parametrize(
    ("source", "names", "rule"),
    [
        (HANDED_ON, ["key", "seed", "state"], "key-reuse"),
        (DECAYING, ["decay", "setup", "prepare_epoch"], "stale-self"),
        (DROPPED, ["bias", "kv_cache", "cached_bias"], "state-lost"),
        (COPIED, ["guess", "predict", "pallas"], "inplace-write"),
        (ANNOTATED, ["jax.Array", "'jax.Array'", "Vector", "'Vector'"], "inplace-write"),
    ],
)
def test_each_spelling_gets_the_finding(workspace, source, names, rule):
    for name in names:
        findings = workspace.write(HEAD + source.format(name=name)).findings(
            select="pytree,tracing"
        )
        assert [finding.rule for finding in findings] == [rule], name


def test_a_flag_that_skips_the_draw_spends_no_key(workspace):
    source = """
        import jax
        def drop(x, key, train):
            if not train:
                return x
            return x * jax.random.bernoulli(key)
        def outer(x, key, train):
            return drop(x, key, train)
        def evaluate(x, key):
            return outer(outer(x, key, False), key, False)
    """
    assert workspace.write(source).findings(select="key-reuse") == []
    assert len(workspace.write(source.replace("False", "x.size")).findings(select="key-reuse")) == 1
