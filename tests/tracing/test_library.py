"""The tables of library functions agree with the installed JAX and NumPy."""

import inspect
import pkgutil

import jax
import jax.numpy as jnp
import pytest

from jaxscan.models import python
from jaxscan.models.catalog import KNOWN
from jaxscan.models.jax import DATA_DEPENDENT, SHAPE_ARGUMENTS
from jaxscan.models.numpy import CONVERTERS


def parameters(name):
    return list(inspect.signature(pkgutil.resolve_name(name)).parameters)


def error_on_tracers(function, shape, count):
    try:
        jax.eval_shape(lambda x: (function(*[x] * count), None)[1], jnp.ones(shape, int))
    except Exception as error:
        return error
    return None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(CONVERTERS | python.MATH_CONVERTERS))
def test_converter_rejects_tracers(name):
    function = pkgutil.resolve_name(name)
    errors = [error_on_tracers(function, shape, n) for shape in ((), (2,)) for n in (1, 2, 3)]
    assert all(errors)
    assert any("trace" in f"{error} {error.__cause__}".lower() for error in errors)


def test_shape_arguments_are_where_the_table_says():
    for name, places in SHAPE_ARGUMENTS.items():
        assert [(parameters(name).index(word), word) for _, word in places] == list(places), name


def test_size_keywords_exist():
    assert all(word in parameters(name) for name, word in DATA_DEPENDENT.items())


def test_control_flow_parameters_are_in_order():
    flows = {known.name: known.flow for known in KNOWN.transformations if known.flow}
    assert flows
    for name, flow in flows.items():
        assert tuple(parameters(name)[: len(flow.parameters)]) == flow.parameters, name


def test_every_sampler_is_a_consumer():
    functions = (f"jax.random.{name}" for name in dir(jax.random) if name.islower())
    keyed = {at for at in functions if inspect.isfunction(pkgutil.resolve_name(at))}
    keyed = {name for name in keyed if parameters(name)[:1] == ["key"]}
    assert keyed - KNOWN.key_consumers == {"jax.random.clone", "jax.random.fold_in"}
