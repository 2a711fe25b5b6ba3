"""Each row of the tables about frameworks agrees with the installed library."""

import inspect
import pkgutil

import flax.linen as nn
import haiku as hk
import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
import optax
import pytest
from flax.training.train_state import TrainState

from jaxscan.models import linen
from jaxscan.models.catalog import KNOWN
from jaxscan.models.jax import MASKS, REARRANGING
from tests.tracing.oracle import KEY, X
from tests.tracing.test_library import parameters

CALLBACKS = [(name, row) for name, rows in sorted(KNOWN.callbacks.items()) for row in rows]


def is_traced(value):
    return isinstance(value, jax.core.Tracer)


@pytest.mark.parametrize(("name", "row"), CALLBACKS, ids=[name for name, _ in CALLBACKS])
def test_callback_is_where_the_table_says(name, row):
    listed = parameters(name)
    listed = listed if row.keyword in listed else pkgutil.resolve_name(name)._fields
    assert listed.index(row.keyword) == row.position


@pytest.mark.parametrize(
    "name", [name for name, row in CALLBACKS if row.transform.name == "optax.Schedule"]
)
def test_schedule_gets_a_traced_count(name):
    counts = []
    optimiser = pkgutil.resolve_name(name)(lambda count: counts.append(count) or 0.1)
    jax.eval_shape(optimiser.update, X, optimiser.init(X), X)
    assert counts
    assert all(map(is_traced, counts))


@pytest.mark.parametrize("name", sorted({name for name, _ in CALLBACKS if "numpyro" in name}))
def test_numpyro_traces_samples_and_not_arguments(name):
    seen = []

    def model(data):
        seen.append((is_traced(numpyro.sample("x", dist.Normal())), is_traced(data)))

    made = pkgutil.resolve_name(name)
    if name.endswith("Predictive"):
        made(model, num_samples=2)(KEY, X)
    elif name.endswith("SVI"):
        made(model, model, optax.sgd(0.1), numpyro.infer.Trace_ELBO()).run(
            KEY, 1, X, progress_bar=False
        )
    else:
        chain = numpyro.infer.MCMC(made(model), num_warmup=0, num_samples=1, progress_bar=False)
        jax.eval_shape(lambda key: chain.run(key, X), KEY)
    assert (True, False) in seen
    assert not any(is_data_traced for _, is_data_traced in seen)


class Echo(nn.Module):
    def __call__(self, x):
        return x


@pytest.mark.parametrize(("name", "entry"), KNOWN.networks["flax.linen.Module"].entries.items())
def test_linen_entry_keeps_its_own_arguments(name, entry):
    listed = list(inspect.signature(getattr(Echo(), name)).parameters)
    assert tuple(listed[: listed.index("args")]) == entry.leading
    assert set(listed) - {"args", "kwargs"} == {*entry.leading, *entry.options}
    result = getattr(Echo(), name)({} if name == "apply" else KEY, "input")
    assert result == {"output": "input", "variables": {}, "both": ("input", {})}[entry.gives]


@pytest.mark.parametrize(("name", "entries"), KNOWN.purifiers.items())
def test_haiku_entry_keeps_its_own_arguments(name, entries):
    pair = pkgutil.resolve_name(name)(lambda x: x)
    assert pair._fields == tuple(entries)
    for function, entry in zip(pair, entries.values(), strict=True):
        assert tuple(inspect.signature(function).parameters) == (*entry.leading, "x")
    without = inspect.signature(hk.without_apply_rng(pair).apply).parameters
    assert tuple(without) == (*entries["apply"].leading[:-1], "x")


def test_records_have_their_fields_in_order():
    pairs = {name: fields for name, fields in KNOWN.records.items() if fields}
    assert pairs
    assert all(pkgutil.resolve_name(name)._fields == fields for name, fields in pairs.items())


def test_train_state_has_these_leaves_and_static_fields():
    fields = TrainState.__dataclass_fields__.values()
    leaves = [field.name for field in fields if field.metadata.get("pytree_node", True)]
    assert tuple(leaves) == linen.TRAIN_STATE_LEAVES
    assert {field.name for field in fields} == {*leaves, *linen.TRAIN_STATE_STATICS}


@pytest.mark.parametrize("name", sorted(MASKS - {"jax.random.bernoulli"}))
def test_mask_is_boolean(name):
    function = pkgutil.resolve_name(name)
    takes_one = name.endswith(("not", "all", "any", "finite", "inf", "nan", "signbit"))
    assert function(*[X] * (1 if takes_one else 2)).dtype == bool


@pytest.mark.parametrize("word", sorted(REARRANGING))
def test_rearranging_keeps_a_mask(word):
    mask = jnp.ones((2, 2), bool)
    more = {"broadcast_to": [(2, 2)], "reshape": [-1], "swapaxes": [0, 1]}.get(word, [])
    more = [1] if word in ("expand_dims", "repeat", "roll", "take", "tile") else more
    result = mask.flatten() if word == "flatten" else getattr(jnp, word)(mask, *more)
    assert result.dtype == bool


@pytest.mark.parametrize(("method", "keywords"), KNOWN.sampling_methods.items())
def test_sampling_method_takes_the_key_under_these_names(method, keywords):
    classes = map(pkgutil.resolve_name, ["distrax.Normal", "numpyro.distributions.Normal"])
    owners = [getattr(cls, method) for cls in classes if hasattr(cls, method)]
    assert {list(inspect.signature(owner).parameters)[1] for owner in owners} == keywords
