"""Each fix turns the faulty example of its rule's page into code that works in JAX."""

import pytest

from jaxscan.rules.catalog import all_rules
from tests.test_rule_pages import snippet
from tests.tracing.test_truth import PAGES, holds

FIXED = [
    "grad-output", "key-split-count", "list-argument", "optax-params", "stale-state",
    "unhashable-static",
]  # fmt: skip


@pytest.mark.parametrize("name", FIXED)
def test_unsafe_fix_mends_the_bad_example(name, workspace):
    workspace.write(snippet(all_rules()[name], "Bad"))
    assert not workspace.fix(select=name).changes
    assert not workspace.fix(select=name, unsafe_fixes=True).left.findings
    assert holds(PAGES[name], workspace.read())


@pytest.mark.parametrize(
    ("statement", "fixed"),
    [
        ("state.replace(step=1)", "state = state.replace(step=1)"),
        ("optax.apply_updates(state, 1)", "state = optax.apply_updates(state, 1)"),
        ("self.replace(step=1)", "self.replace(step=1)"),
        ("self.state._replace(step=1)", "self.state = self.state._replace(step=1)"),
    ],
)
def test_dropped_copy_is_assigned_unless_it_is_of_the_receiver(workspace, statement, fixed):
    template = "import optax\nclass Agent:\n def learn(self, state):\n  {}\n  return state\n"
    assert len(workspace.write(template.format(statement)).findings(select="tracing")) == 1
    workspace.fix(select="tracing", unsafe_fixes=True)
    assert workspace.read() == template.format(fixed)
