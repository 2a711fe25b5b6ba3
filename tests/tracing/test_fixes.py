"""The fixed code does in JAX what the original does in NumPy."""

import numpy as np
import pytest

TEMPLATE = """\
import {library} as xp


def run():
    x = xp.arange(1.0, 5.0).reshape(2, 2)
    {statement}
    return x
"""


def result(source):
    namespace = {}
    exec(source, namespace)
    return np.asarray(namespace["run"]()).tolist()


@pytest.mark.parametrize(
    "statement",
    [
        "x[0] = 7",
        "x[0, 1:]=7  # kept",
        "x[:, 0] += 1 + 1",
        "x[0] -= 3 - 1",
        "x[x > 2] *= 2",
        "x[1] /= 2",
        "x[1] **= 2",
        "x[0][1] = 9",
        "x[0] = (\n        x[1]  # the other row\n    )",
        "x[0] = \\\n        5",
        "if x.ndim: x[0] = 1; x[1] = 2",
    ],
)
def test_item_assignment_becomes_an_update(workspace, statement):
    workspace.write(TEMPLATE.format(library="jax.numpy", statement=statement))
    assert not workspace.fix(select="tracing").changes
    assert not workspace.fix(select="tracing", unsafe_fixes=True).left.findings
    assert result(workspace.read()) == result(TEMPLATE.format(library="numpy", statement=statement))
    assert workspace.read().count("#") == statement.count("#")


@pytest.mark.parametrize("statement", ["x.at[0].set(7)", "(x.at[0]\n  .set(3).at[0].add(4))"])
def test_dropped_update_is_assigned(workspace, statement):
    workspace.write(TEMPLATE.format(library="jax.numpy", statement=statement))
    workspace.fix(select="tracing", unsafe_fixes=True)
    assert result(workspace.read()) == [[7, 7], [3, 4]]


@pytest.mark.parametrize(
    "statement",
    [
        "x[0] //= 2",
        "y = x[0] = 1",
        "x[0], y = 1, 2",
        "x[0] = 1, 2",
        "x.T[0] = 1",
        "def inner(): x[0] = 1",
        "def inner(): x.at[0].set(1)",
        "x.reshape(4).at[0].set(1)",
    ],
)
def test_no_fix_where_the_rewrite_would_break(workspace, statement):
    workspace.write(TEMPLATE.format(library="jax.numpy", statement=statement))
    assert [finding.fix for finding in workspace.findings(select="tracing")] == [None]
