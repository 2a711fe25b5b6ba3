"""The shipped table, against known releases and the installed JAX."""

import random
import sys

import pytest
from packaging.version import Version

from jaxscan.checks.api.table import ITSELF, load
from scripts.api_table.installed import ask


@pytest.mark.parametrize(
    ("name", "release"),
    [
        ("jax.core.pack", "0.1.42"),
        ("jax.unzip2", "0.1.67"),
        ("jax.ops.index_update", "0.3.2"),
        ("jax.core.unitvar", "0.3.10"),
        ("jax.experimental.maps.Mesh", "0.4.11"),
        ("jax.flatten_fun_nokwargs", "0.4.14"),
        ("jax.linear_util", "0.4.24"),
        ("jax.interpreters.xla.backend_specific_translations", "0.4.29"),
        ("jax.experimental.maps", "0.4.31"),
        ("jax.tree_flatten", "0.6.0"),
        ("jax.device_put_replicated", "0.10.0"),
    ],
)
def test_removals_have_their_release(name, release):
    stale = load().stale(name, load().releases[-1])
    assert (stale.removed, str(stale.change.release)) == (True, release)


def test_a_name_that_came_back_is_gone_only_in_between():
    name = "jax.interpreters.xla.backend_specific_translations"
    found = [load().stale(name, Version(at)) for at in ("0.4.23", "0.4.24", "0.4.25")]
    assert [stale.removed for stale in found] == [False, True, False]


def test_the_config_object_has_its_own_members_while_the_module_exists():
    assert load().stale("jax.config.FLAGS", Version("0.4.13")) is None
    assert load().stale("jax.config.FLAGS", Version("0.4.13"), imported=2).removed


def test_no_name_that_the_installed_jax_has_counts_as_removed():
    table = load()
    names = [
        (module if member == ITSELF else f"{module}.{member}", module.count(".") + 1)
        for module in table.modules
        for member in table.members(module)
        if "(" not in member and ".experimental." not in module
    ]
    version, answers = ask(sys.executable, random.Random(0).sample(names, 4000))
    claims = {
        question: table.stale(question[0], Version(version), question[1]) for question in answers
    }
    removed = [question for question, stale in claims.items() if stale and stale.removed]
    assert len(removed) > 1000
    assert [question for question in removed if answers[question].state in "+~"] == []
