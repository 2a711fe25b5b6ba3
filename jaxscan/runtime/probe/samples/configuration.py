"""JAX's configuration, as far as it bears on what an instance is and on whether a check works."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax

Configuration = tuple[tuple[str, Any], ...]

_SHAPES_VALUES = ("jax_enable_x64", "jax_default_prng_impl", "jax_threefry_partitionable")
_PERMISSIVE = {
    "jax_check_tracer_leaks": False,
    "jax_debug_infs": False,
    "jax_debug_key_reuse": False,
    "jax_debug_nans": False,
    "jax_disable_jit": False,
    "jax_no_tracing": False,
    "jax_numpy_dtype_promotion": "standard",
    "jax_numpy_rank_promotion": "allow",
}
"""A suite's debugging aids would object to what the checks themselves do."""


def current() -> Configuration:
    return tuple((name, getattr(jax.config, name)) for name in _SHAPES_VALUES)


@contextlib.contextmanager
def applied(configuration: Configuration) -> Iterator[None]:
    before = dict(jax.config.values)
    wanted = {**_PERMISSIVE, **dict(configuration)}.items()
    changes = {name: value for name, value in wanted if before.get(name, value) != value}
    update: Any = jax.config.update
    try:
        for name, value in changes.items():
            update(name, value)
        with jax.transfer_guard("allow"):
            yield
    finally:
        for name in changes:
            update(name, before[name])
