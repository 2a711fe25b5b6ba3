"""Each fix turns the faulty example of its rule's page into code that works in JAX."""

import pytest

from jaxscan.rules.catalog import all_rules
from tests.test_rule_pages import snippet
from tests.tracing.test_truth import PAGES, holds

FIXED = [
    "grad-output", "key-split-count", "list-argument", "optax-params", "stale-state",
    "unhashable-static",
]  # fmt: skip


@pytest.mark.parametrize("name", FIXED)
def test_unsafe_fix_mends_the_bad_example(name, workspace):
    workspace.write(snippet(all_rules()[name], "Bad"))
    assert not workspace.fix(select=name).changes
    assert not workspace.fix(select=name, unsafe_fixes=True).left.findings
    assert holds(PAGES[name], workspace.read())


@pytest.mark.parametrize(
    ("statement", "fixed"),
    [
        ("state.replace(step=1)", "state = state.replace(step=1)"),
        ("optax.apply_updates(state, 1)", "state = optax.apply_updates(state, 1)"),
        ("self.replace(step=1)", "self.replace(step=1)"),
        ("self.state._replace(step=1)", "self.state = self.state._replace(step=1)"),
    ],
)
def test_dropped_copy_is_assigned_unless_it_is_of_the_receiver(workspace, statement, fixed):
    template = "import optax\nclass Agent:\n def learn(self, state):\n  {}\n  return state\n"
    assert len(workspace.write(template.format(statement)).findings(select="tracing")) == 1
    workspace.fix(select="tracing", unsafe_fixes=True)
    assert workspace.read() == template.format(fixed)


IMPORTS = """\
import jax, optax
import jax.numpy as jnp
from flax import struct
from jax.numpy import mean
"""
UNFIXABLE = {
    "field of a frozen record": (
        "discarded-update",
        """
@struct.dataclass
class State:
    params: jax.Array
def step(state, updates):
    optax.apply_updates(state.params, updates)
    return state
""",
    ),
    "aux would not be unpacked": (
        "grad-output",
        """
def loss(weight):
    return weight**2, {"weight": weight}
def step(weight):
    slope = jax.grad(loss)(weight)
    return weight - 0.1 * slope
""",
    ),
    "slice bound would be traced": (
        "list-argument",
        """
@jax.jit
def head(x):
    return x[: jnp.min([x.shape[0], 2])]
""",
    ),
    "size would be traced": (
        "list-argument",
        """
@jax.jit
def flatten(x):
    sizes = (2, 2)
    return x.reshape(jnp.prod(sizes))
""",
    ),
    "function imported by name": (
        "list-argument",
        """
def middle(low, high):
    return mean((low, high))
""",
    ),
    "inner lists would stay unhashable": (
        "unhashable-static",
        """
run = jax.jit(lambda x, sizes: x, static_argnums=1)
run(1.0, [[1, 2], [3, 4]])
""",
    ),
}


@pytest.mark.parametrize(("name", "source"), UNFIXABLE.values(), ids=UNFIXABLE)
def test_no_fix_is_offered_where_it_would_be_wrong(workspace, name, source):
    (finding,) = workspace.write(IMPORTS + source).findings(select=name)
    assert not finding.fix


def test_dropped_product_is_not_assigned_to_the_wrong_operand(workspace):
    workspace.write("""
        import jax
        def damped(rate, x):
            return rate * x
        def run(rate, x):
            damped(rate, x)
            return x
    """)
    workspace.fix(select="tracing", unsafe_fixes=True)
    assert "rate = " not in workspace.read()
