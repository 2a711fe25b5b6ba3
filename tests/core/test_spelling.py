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
DRAWN = """
import numpy as np
def {name}():
    print("ready")
@jax.jit
def jitter(x):
    {name}()
    return x + np.random.rand()
"""
PAID = """
def {name}(salaries):
    return salaries * 1.1
def plan(salaries):
    return jax.lax.map(lambda x: int(x), {name}(salaries) + jnp.ones(3))
"""


@pytest.mark.parametrize(
    ("source", "names", "rule"),
    [
        (HANDED_ON, ["key", "seed", "state"], "key-reuse"),
        (DECAYING, ["decay", "setup", "prepare_epoch"], "stale-self"),
        (DROPPED, ["bias", "kv_cache", "cached_bias"], "state-lost"),
        (COPIED, ["guess", "predict", "pallas"], "inplace-write"),
        (DRAWN, ["announce", "print_seed"], "impure-call"),
        (PAID, ["increases", "raises"], "concretized-tracer"),
        (ANNOTATED, ["jax.Array", "'jax.Array'", "Vector", "'Vector'"], "inplace-write"),
    ],
)
def test_each_spelling_gets_the_finding(workspace, source, names, rule):
    for name in names:
        findings = workspace.write(HEAD + source.format(name=name)).findings(
            select="pytree,tracing"
        )
        assert [finding.rule for finding in findings] == [rule], name


def test_a_helper_of_any_name_may_seed_the_generator(workspace):
    source = DRAWN.format(name="prepare").replace('print("ready")', "np.random.seed(0)")
    assert workspace.write(HEAD + source).findings() == []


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


@pytest.mark.parametrize(
    ("imported", "source"),
    [
        ("jax.ensure_compile_time_eval", "with {0}():\n        return int(jnp.ones(2).sum())"),
        ("jax.errors.ConcretizationTypeError", "try: return int(x)\n    except {0}: return x"),
        ("jax.random.split", "return {0}(x)[0], {0}(x)[1]"),
        ("jax.random.permutation", "return {0}(x, images), {0}(x, labels)"),
    ],
)
def test_alias_brings_no_finding(workspace, imported, source):
    module, _, name = imported.rpartition(".")
    header = (
        f"{HEAD}from {module} import {name} as other\n@jax.jit\ndef f(x, images, labels):\n    "
    )
    assert workspace.write(header + source.format("other")).findings() == []


@pytest.mark.parametrize("field", ["x:.3f", "x :.3f", "(x + 1):.3f"])
def test_layout_of_a_format_field_hides_nothing(workspace, field):
    source = f'{HEAD}@jax.jit\ndef f(x: jax.Array):\n    return f"{{{field}}}"\n'
    assert [finding.rule for finding in workspace.write(source).findings()] == [
        "concretized-tracer"
    ]


def test_transformation_under_another_modules_name(workspace):
    workspace.write(
        {
            "tools.py": f"{HEAD}compiled = functools.partial(jax.jit, static_argnums=1)\n",
            "train.py": "from tools import compiled\n@compiled\ndef f(x, n):\n    int(x)\n",
        }
    )
    assert [finding.rule for finding in workspace.findings()] == ["concretized-tracer"]
