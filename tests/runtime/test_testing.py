import dataclasses
import runpy
import warnings

import jax
import jax.numpy as jnp
import pytest
from jax.experimental import sparse

from jaxscan.rules.catalog import expand
from jaxscan.runtime.probe.subject import RULES
from jaxscan.testing import PytreeWarning, assert_pytree
from tests.harness import FIXTURES

faults = runpy.run_path(str(FIXTURES / "runtime" / "faults.py"))
near_misses = runpy.run_path(str(FIXTURES / "runtime" / "near_misses.py"))
VALUES = jnp.arange(3.0)


@jax.tree_util.register_dataclass
@dataclasses.dataclass
class Hooked:
    values: jax.Array
    hook: object = dataclasses.field(metadata={"static": True})


@pytest.mark.parametrize(
    "obj",
    [
        faults["Geometry"](0.5),
        near_misses["Filtered"](VALUES),
        near_misses["Stamped"](VALUES),
        {"nested": [faults["Geometry"](), VALUES]},
        sparse.COO.fromdense(jnp.eye(2)),
    ],
    ids=lambda obj: type(obj).__name__,
)
def test_sound_instances_pass_without_a_warning(obj):
    with warnings.catch_warnings():
        warnings.simplefilter("error", PytreeWarning)
        assert assert_pytree(obj) is None


def test_the_failure_names_the_attribute_and_its_values():
    with pytest.raises(AssertionError) as failure:
        assert_pytree(faults["ForwardsKeywords"](VALUES, epsilon=0.5))
    assert str(failure.value).startswith(
        "`ForwardsKeywords` comes back from flatten and unflatten with `epsilon` changed from 0.5 "
        "to 0.1, so a transformed function silently gets the wrong value "
        "[round-trip-changes]\n  To reproduce:\n    leaves, treedef = jax.tree.flatten(obj)"
    )


def test_state_that_the_test_set_is_checked():
    fitted = faults["Fitted"](2.0)
    assert_pytree(fitted)
    with pytest.raises(AssertionError, match=r"without `offset`, which was 1\."):
        assert_pytree(fitted.fit(VALUES))


@pytest.mark.parametrize("wrap", [lambda x: {"model": [x]}, lambda x: Hooked(x, None)])
@pytest.mark.parametrize(
    "inner", [faults["Unflattenable"](1.0, 2.0), faults["ForwardsKeywords"](VALUES, epsilon=0.5)]
)
def test_the_innermost_class_is_named(wrap, inner):
    with pytest.raises(AssertionError, match=f"`{type(inner).__name__}`, inside "):
        assert_pytree(wrap(inner))


def test_a_leaf_is_not_a_pytree():
    with pytest.raises(AssertionError, match="not-a-pytree"):
        assert_pytree(near_misses["Options"]())


def test_a_warning_fails_only_when_strict_and_can_be_ignored():
    fragile = faults["Unbatchable"](jnp.eye(2))
    with pytest.warns(PytreeWarning, match="vmap"):
        assert_pytree(fragile)
    with pytest.raises(AssertionError, match="vmap"):
        assert_pytree(fragile, strict=True)
    assert_pytree(fragile, strict=True, ignore=["transform-fails"])


def test_a_twin_must_have_an_equal_treedef():
    def make():
        return Hooked(VALUES, lambda x: x)

    assert_pytree(make(), strict=True)
    with pytest.raises(AssertionError, match=r"`hook`, a new lambda that equals only itself"):
        assert_pytree(make(), twin=make(), strict=True)


def test_a_twin_with_other_settings_hides_nothing():
    first, second = (faults["ForwardsKeywords"](VALUES, epsilon=e) for e in (0.5, 0.25))
    with pytest.raises(AssertionError, match="epsilon"):
        assert_pytree(first, twin=second)


def test_misuse_is_explained():
    obj = faults["Geometry"]()
    with pytest.raises(TypeError, match="takes an instance"):
        assert_pytree(type(obj))
    with pytest.raises(TypeError, match="another instance"):
        assert_pytree(obj, twin=obj)
    with pytest.raises(ValueError, match="unknown rule 'typo'"):
        assert_pytree(obj, ignore=["typo"])


def test_every_rule_but_the_hash_seed_can_be_ignored():
    assert {*RULES, "leaf-order-varies"} == expand(["runtime"])
