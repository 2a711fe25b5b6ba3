"""Questions put to real JAX, for the checks in fixtures and for the rule pages."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

X = jnp.array([1.0, 2.0, 3.0])
KEY = jax.random.key(0)
_events = []
jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: _events.append(name))


def runs(*_results):
    return True


def compilations(function, *args):
    _events.clear()
    function(*args)
    return sum("backend_compile" in name for name in _events)


def compiles_once(function, *args):
    """Whether a later call finds everything compiled."""
    function(*args)
    return compilations(function, *args) == 0


def distinct(*draws):
    """Whether no two of the leaves begin with the same number."""
    firsts = [np.ravel(leaf)[0] for leaf in jax.tree.leaves(draws)]
    assert len(firsts) > 1
    return all(one != other for one, other in itertools.combinations(firsts, 2))


def finite(tree):
    return all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree))


def varies(function, *args):
    return distinct(function(*args), function(*args))


def holds_no_tracer(_result, store):
    return not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(store))


def follows(instance, method, change):
    """Whether the method gives another result after the change."""
    before = getattr(instance, method)(X)
    getattr(instance, change)()
    return distinct(before, getattr(instance, method)(X))


def uses_keys_once(function, *args):
    """By JAX's own check."""
    with jax.debug_key_reuse(True):
        function(jax.random.key(0), *args)
    return True
