"""The fixtures and the rules' pages, each class tried in real JAX."""

import os
import subprocess
import sys

import pytest

from jaxscan.rules.catalog import all_rules
from tests.harness import FIXTURES
from tests.pytree import witness
from tests.test_rule_pages import snippet

FILES = sorted((FIXTURES / "pytree").glob("*.py"))
RULES = [rule for rule in all_rules().values() if rule.family() == "pytree"]
pytestmark = pytest.mark.filterwarnings("ignore:A JAX array is being set as static")


def faulty(source):
    classes = witness.subjects(witness.load(source))
    assert classes
    return {name for name, cls in classes.items() if witness.fault(cls)}


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_class_has_one_finding_exactly_if_it_fails_in_jax(path, workspace):
    symbols = [at.symbol for at in workspace.copy(path).findings(select="pytree")]
    assert sorted(symbols) == sorted(faulty(path.read_text()))


@pytest.mark.parametrize(
    "name",
    [
        "unflatten_touches_leaves",
        "pytree_signature",
        "unregistered_pytree",
        "unflatten_hardcodes_class",
    ],
)
def test_each_fix_repairs_its_class_and_breaks_no_other(name, workspace):
    workspace.copy(FIXTURES / "pytree" / f"{name}.py")
    before = faulty(workspace.read())
    fixed = {at.symbol for at in workspace.fix(select="pytree", unsafe_fixes=True).fixed}
    assert fixed
    assert fixed <= before
    assert faulty(workspace.read()) == before - fixed


# What a program does with the class on a page, where building one shows nothing.
USES = {
    "stale-aux": """
Pipeline.use = lambda self: self.gain * len(self.stages)
Pipeline.change = lambda self: self.add("blur")
Pipeline.example = lambda: Pipeline(1.0, [])
""",
    "dataclass-fields": "Batch.use = lambda self: self.data[None, None, None].sum(self.axis)",
    "unstable-structure": "Gaussian.use = lambda self: self.precision",
}


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_bad_example_fails_in_jax_and_good_one_works(rule):
    use = USES.get(rule.name, "")
    assert faulty(snippet(rule, "Bad") + use)
    assert not faulty(snippet(rule, "Good") + use)


SET_ORDER = """
import jax


@jax.tree_util.register_pytree_node_class
class Normal:
    def __init__(self, loc, scale):
        self.loc, self.scale = loc, scale

    def tree_flatten(self):
        names = list(set(vars(self)))
        return [getattr(self, name) for name in names], names

    @classmethod
    def tree_unflatten(cls, names, children):
        return cls(**dict(zip(names, children)))


print(jax.tree.leaves(Normal(1, 2)))
"""


def test_order_from_a_set_differs_between_processes(workspace):
    (finding,) = workspace.write(SET_ORDER).findings(select="pytree")
    assert finding.rule == "unstable-structure"
    seen = set()
    for seed in range(8):
        environment = {**os.environ, "PYTHONHASHSEED": str(seed)}
        seen.add(subprocess.check_output([sys.executable, "-c", SET_ORDER], env=environment))
        if len(seen) > 1:
            break
    assert len(seen) == 2
