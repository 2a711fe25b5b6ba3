"""Asks real JAX whether a class is a sound pytree, knowing nothing of the rules.

A class is built from its signature unless it has a static method `example`. Its optional methods
`change` and `use` stand for what a program does with an instance. `advance` gives the next state
of a loop, and the static method `twin` an equal instance that is made in another way.
"""

import inspect
import itertools
import sys
import types

import jax
import jax.numpy as jnp
import numpy as np

_numbers = itertools.count()


def load(source):
    module = types.ModuleType(f"witnessed_{next(_numbers)}")
    sys.modules[module.__name__] = module
    exec(compile(source, module.__name__, "exec"), vars(module))
    return module


def subjects(module):
    """Its own classes, but for those that only serve others."""
    return {
        name: cls
        for name, cls in vars(module).items()
        if isinstance(cls, type) and cls.__module__ == module.__name__
        if not name.startswith("_") and not name.endswith(("Base", "Mixin"))
    }


def build(cls):
    """Every argument differs from the others and from its default."""
    if hasattr(cls, "example"):
        return cls.example()
    arguments = {}
    for number, param in enumerate(inspect.signature(cls).parameters.values(), 2):
        default = param.default
        if param.kind in (param.VAR_POSITIONAL, param.VAR_KEYWORD):
            continue
        if default is param.empty or default is None:
            arguments[param.name] = jnp.array([1.0, 2.0]) * number
        elif isinstance(default, bool):
            arguments[param.name] = not default
        elif type(default) in (int, float, str):
            arguments[param.name] = default + type(default)(number)
    return cls(**arguments)


def _state(value):
    if isinstance(value, jax.Array | np.ndarray):
        return np.asarray(value).tolist()
    if isinstance(value, list | tuple):
        return type(value), [_state(at) for at in value]
    if isinstance(value, dict):
        return {key: _state(at) for key, at in value.items()}
    if type(value).__module__.startswith("witnessed") and hasattr(value, "__dict__"):
        kept = {key: at for key, at in vars(value).items() if not key.startswith("_")}
        return type(value), _state(kept)
    return "function" if callable(value) else value


def _check(cls):
    one = build(cls)
    leaves, structure = jax.tree.flatten(one)
    assert all(leaf is not one for leaf in leaves), "it is a leaf"
    assert structure == jax.tree.structure(build(cls)), "equal instances differ"
    if hasattr(cls, "twin"):
        assert structure == jax.tree.structure(cls.twin()), "the way to make it shows"
    if hasattr(cls, "advance"):
        jax.lax.scan(lambda state, _: (state.advance(), None), build(cls), length=2)
    for _ in range(2):
        assert _state(structure.unflatten(leaves)) == _state(one), "a round trip changes it"
    assert _state(jax.tree.map_with_path(lambda _, x: x, one)) == _state(one), "keys change it"
    stand_ins = [object() for _ in leaves]
    assert jax.tree.flatten(structure.unflatten(stand_ins)) == (stand_ins, structure)
    doubled = jax.tree.map(lambda x: x * 2, one) if not _is_equinox(cls) else None
    assert doubled is None or _state(jax.tree.leaves(doubled)) == _state([x * 2 for x in leaves])
    if not _is_equinox(cls):
        jax.jit(lambda x: x)(one)
    if hasattr(cls, "use"):
        _check_use(one, jax.jit(lambda x: x.use()))


def _check_use(one, compiled):
    structure = jax.tree.structure(one)
    expected = one.use()
    assert jax.tree.structure(one) == structure, "using it changes its structure"
    assert np.allclose(compiled(one), expected), "it computes something else under jit"
    if hasattr(one, "change"):
        changed = one.change()
        changed = one if changed is None else changed
        assert np.allclose(compiled(changed), changed.use()), "jit does not see the change"


def _is_equinox(cls):
    return any(base.__module__.startswith("equinox") for base in cls.__mro__)


def fault(cls):
    """What goes wrong, or None."""
    try:
        _check(cls)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None
