"""The fixes that change how a call passes its arguments."""

import pytest

pytestmark = pytest.mark.quick

HEADER = "import jax\nimport jax.numpy as jnp\nimport optax\n\nx = jnp.ones(2)\n"


def after_fix(workspace, call, **settings):
    pins = "jax==0.10.2\noptax==0.2.9"
    workspace.write({"module.py": f"{HEADER}{call}\n", "requirements.txt": pins})
    assert workspace.findings(select="removed-api")
    workspace.fix(select="api", **settings)
    return workspace.read().removeprefix(HEADER).removesuffix("\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("optax.huber_loss(x, x, 2)", "optax.huber_loss(x, x, delta=2)"),
        ("optax.huber_loss(x, (x) ,\n (2))", "optax.huber_loss(x, (x) ,\n delta=(2))"),
        (
            "optax.sigmoid_focal_loss(x, x, a, g)",
            "optax.sigmoid_focal_loss(x, x, alpha=a, gamma=g)",
        ),
        ("jnp.clip(a=x, min=0)", "jnp.clip(x, min=0)"),
        ("jnp.where(condition=x, x = (1), y=2)", "jnp.where(x, (1), 2)"),
    ],
)
def test_a_safe_fix(workspace, before, after):
    assert after_fix(workspace, before) == after


@pytest.mark.parametrize(
    "call",
    [
        "jax.jit(f, (1,))",  # that place has been `static_argnums` and `in_shardings`
        "optax.huber_loss(x, x, d := 2)",
        "optax.huber_loss(x, x,  # wide\n 2)",
        "optax.huber_loss(x, x, 2, **options)",
        "jnp.clip(min=first(), a=second())",
        "jnp.where(x, y=2, x=1)",
        "import functools\nfunctools.partial(jnp.clip, a=x)",
    ],
)
def test_no_fix(workspace, call):
    assert after_fix(workspace, call, unsafe_fixes=True) == call


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("x.tile(2)", "jnp.tile(x, 2)"),
        ("(x + 1).split(2, axis=0)[0]", "jnp.split((x + 1), 2, axis=0)[0]"),
        ("x.tile(2).tile(3)", "jnp.tile(jnp.tile(x, 2), 3)"),
    ],
)
def test_a_method_becomes_a_function_only_on_request(workspace, before, after):
    assert after_fix(workspace, before) == before
    assert after_fix(workspace, before, unsafe_fixes=True) == after
