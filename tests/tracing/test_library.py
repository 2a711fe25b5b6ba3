"""The tables of library functions agree with the installed JAX and NumPy."""

import inspect
import pkgutil

import jax
import jax.numpy as jnp
import pytest

from jaxscan.infer import library
from jaxscan.infer.transforms import FLOWS


def parameters(name):
    return list(inspect.signature(pkgutil.resolve_name(name)).parameters)


def error_on_tracers(function, shape, count):
    try:
        jax.eval_shape(lambda x: (function(*[x] * count), None)[1], jnp.ones(shape, int))
    except Exception as error:
        return error
    return None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", sorted(library.NUMPY_CONVERTERS | library.MATH_CONVERTERS))
def test_converter_rejects_tracers(name):
    function = pkgutil.resolve_name(name)
    errors = [error_on_tracers(function, shape, n) for shape in ((), (2,)) for n in (1, 2, 3)]
    assert all(errors)
    assert any("trace" in f"{error} {error.__cause__}".lower() for error in errors)


def test_shape_arguments_are_where_the_table_says():
    for name, places in library.SHAPE_ARGUMENTS.items():
        assert [(parameters(name).index(word), word) for _, word in places] == list(places), name


def test_size_keywords_exist():
    assert all(word in parameters(name) for name, word in library.DATA_DEPENDENT.items())


def test_control_flow_parameters_are_in_order():
    for name, flow in FLOWS.items():
        assert tuple(parameters(name)[: len(flow.parameters)]) == flow.parameters, name


def test_every_sampler_is_a_consumer():
    functions = (f"jax.random.{name}" for name in dir(jax.random) if name.islower())
    keyed = {at for at in functions if inspect.isfunction(pkgutil.resolve_name(at))}
    keyed = {name for name in keyed if parameters(name)[:1] == ["key"]}
    assert keyed - library.KEY_CONSUMERS == {"jax.random.clone", "jax.random.fold_in"}
