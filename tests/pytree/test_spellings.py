"""A verdict follows what the code does, and not its comments or its choice of names."""

import pytest

pytestmark = pytest.mark.quick

HELPED_FIELD = """
    import equinox as eqx
    import jax
    from equinox import field as declare

    def pending():
        \"""Not written yet.\"""

    def frozen(**options):
        return declare(**options)

    class Layer(eqx.Module):
        size: int = pending()

    class Filter(eqx.Module):
        taps: jax.Array = frozen(static=True)  # expect: array-in-aux
"""
CARRY_BY_KEYWORD = """
    import dataclasses
    from jax import Array, lax

    @dataclasses.dataclass
    class State:  # expect: unregistered-pytree
        x: Array

    def run(step, x):
        return lax.scan(step, init=State(x), length=3)
"""
COMMENT_ABOUT_FILTERS = """
    import jax
    from flax import struct

    # We never use eqx.filter_jit.
    @struct.dataclass
    class Layer:
        weights: jax.Array
        name: str  # expect: non-array-leaf
"""
ALIASED_TYPING = """
    from typing import Annotated as Noted, Optional as Maybe
    import jax
    from flax import struct

    @struct.dataclass
    class Layer:
        weights: jax.Array
        name: Noted[str, "shown"]  # expect: non-array-leaf
        mode: Maybe[str]  # expect: non-array-leaf
"""
STATIC_BOXES = """
    import jax

    @jax.tree_util.register_static
    class Carried:
        def __init__(self, value):
            self.value = value

    @jax.tree_util.register_static
    class Passed:  # expect: unstable-aux
        def __init__(self, value):
            self.value = value

    def describe(step, x):
        def traced(x):
            names = Carried(sorted(x))
            options = Passed(len(x))
            return step(x, options), names, options
        return jax.eval_shape(traced, x)
"""


@pytest.mark.parametrize(
    "source",
    [HELPED_FIELD, CARRY_BY_KEYWORD, COMMENT_ABOUT_FILTERS, ALIASED_TYPING, STATIC_BOXES],
)
def test_finding(workspace, source):
    workspace.write(source).assert_as_marked(select="pytree")
