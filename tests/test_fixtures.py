"""Each file or folder in fixtures/<family>/ is a project whose `# expect:` marks must come true."""

import pytest

from jaxscan.rules.catalog import all_rules
from tests.harness import FIXTURES

pytestmark = pytest.mark.quick

STATIC_FAMILIES = sorted({rule.family() for rule in all_rules().values()} - {"runtime"})
CASES = [
    case
    for family in STATIC_FAMILIES
    for case in sorted((FIXTURES / family).glob("[!_.]*"))
    if case.is_dir() or case.suffix == ".py"
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.parent.name}/{case.name}")
def test_findings_are_as_marked_and_fixes_settle(case, workspace):
    family = case.parent.name
    findings = workspace.copy(case).assert_as_marked(select=family)

    safe = workspace.fix(select=family)
    assert all(finding.fix.safety == "safe" for finding in safe.fixed)
    assert len(safe.fixed) >= any(at.fix and at.fix.safety == "safe" for at in findings)
    left = workspace.fix(select=family, unsafe_fixes=True).left.findings
    assert [finding for finding in left if finding.fix] == []
