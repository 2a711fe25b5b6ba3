"""What the rules about contracts take for granted holds in the installed libraries."""

import inspect
import itertools
import pkgutil

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
import pytest

from jaxscan.models import equinox, haiku, linen, nnx
from jaxscan.models import jax as jax_model
from jaxscan.models import optax as optax_model
from jaxscan.models.catalog import KNOWN
from tests.tracing.oracle import KEY, X

resolve = pkgutil.resolve_name
VALUES = [
    "0", "0.5", "True", "None", "jnp.zeros((), int)", "jnp.zeros(())", "jnp.zeros((), bool)",
    "(0.5, 0.5)", "(0.5, 1)", "{'a': 0.5}", "{'b': 0.5}",
]  # fmt: skip
CALLS = {
    "loop-carry": "lax.fori_loop(0, 1, lambda i, c: {1}, {0})",
    "branch-mismatch": "lax.cond(True, lambda: {0}, lambda: {1})",
}
HEADER = "import jax.numpy as jnp\nfrom jax import lax\n"


def raises(function, *args):
    try:
        jax.eval_shape(lambda: function(*args))
    except (TypeError, ValueError):
        return True
    return False


@pytest.mark.parametrize("rule", CALLS)
def test_each_pair_of_values_is_judged_as_jax_does(rule, workspace):
    calls = [CALLS[rule].format(*pair) for pair in itertools.product(VALUES, repeat=2)]
    findings = workspace.write(HEADER + "\n".join(calls)).findings(select=rule)
    flagged = {calls[finding.location.line - 3] for finding in findings}
    assert flagged == {call for call in calls if raises(eval, call, {"jnp": jnp, "lax": jax.lax})}


@pytest.mark.parametrize(("name", "count"), sorted(jax_model.REJECTS_SEQUENCES.items()))
def test_function_rejects_sequences(name, count):
    function = resolve(name)
    params = inspect.signature(function).parameters.values()
    required = sum(one.default is one.empty and "VAR" not in one.kind.name for one in params)
    for position, sequence in itertools.product(range(count), ([1.0, 2.0], (1.0, 2.0))):
        arguments = [X[:2]] * count + [1] * (required - count)
        arguments[position] = sequence
        with pytest.raises(TypeError, match=r"list|tuple|ndarray"):
            function(*arguments)


@pytest.mark.parametrize("name", sorted(optax_model.STATEFUL | optax_model.STATELESS))
def test_optimiser_is_as_the_table_says(name):
    factory = resolve(name)
    first = next(iter(inspect.signature(factory).parameters.values()), None)
    setting = optax.constant_schedule(0.1) if name.endswith("schedule") else 0.1
    optimiser = factory(setting) if first else factory()
    state = optimiser.init(X)
    assert bool(jax.tree.leaves(state)) == (name in optax_model.STATEFUL)
    assert not raises(optimiser.update, X, state, X)
    assert raises(optimiser.update, X, state) == (name in optax_model.NEED_PARAMS)


@pytest.mark.parametrize(("name", "position"), sorted(jax_model.COLLECTIVES.items()))
def test_collective_takes_its_axis_where_the_table_says(name, position):
    assert list(inspect.signature(resolve(name)).parameters)[position] == "axis_name"


@pytest.mark.parametrize("name", sorted(KNOWN.updates.keys() - {"copy.replace"}))
def test_update_takes_its_original_where_the_table_says(name):
    position, keyword = KNOWN.updates[name]
    assert list(inspect.signature(resolve(name)).parameters)[position] == keyword


@pytest.mark.parametrize("name", sorted(jax_model.STEEP_AT_ZERO))
def test_steep_function_spoils_a_masked_gradient(name):
    def masked(x):
        return jnp.where(x > 0, resolve(name)(x), 0.0).sum()

    assert jnp.isnan(jax.grad(masked)(jnp.zeros(1))).all()


def test_listed_names_exist():
    tables = (
        nnx.ACCUMULATORS, nnx.CHANGED_BY_CALLS, linen.PARAMETER_MAKERS, haiku.PARAMETER_MAKERS,
        optax_model.PARTITIONS, optax_model.SCHEDULES, optax_model.WRAPPERS, jax_model.JOINERS,
    )  # fmt: skip
    assert all(resolve(name) for table in tables for name in table)


def test_equinox_layers_fail_under_plain_jit():
    layers = eqx.nn.MLP(3, 3, 3, 1, key=KEY), eqx.nn.Dropout(0.5)
    assert {f"equinox.nn.{type(layer).__name__}" for layer in layers} == {
        equinox.MLP,
        equinox.DROPOUT,
    }
    assert all(raises(jax.jit(lambda layer: layer(X, key=KEY)), layer) for layer in layers)
