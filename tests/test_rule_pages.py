import re

import pytest

from jaxscan.rules.catalog import all_rules

RULES = list(all_rules().values())
STATIC_RULES = [rule for rule in RULES if rule.family() != "runtime"]


def snippet(rule, heading):
    return re.search(rf"^## {heading}\n.*?```python\n(.*?)```", rule.page(), re.M | re.S)[1]


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_page_has_the_fixed_headings(rule):
    headings = re.findall(r"^## (.+)", rule.page(), re.MULTILINE)
    assert headings == ["Why it hurts", "Bad", "Good", "Limits", "Fix"]
    assert re.fullmatch(r".{10,100}\.", rule.page().partition("\n")[0])
    assert rule.__module__.endswith(rule.name.replace("-", "_"))


@pytest.mark.parametrize("rule", STATIC_RULES, ids=lambda rule: rule.name)
def test_bad_snippet_fires_and_good_one_is_clean(rule, workspace):
    selection = f"self,{rule.name}" if rule.family() == "suppression" else rule.name
    bad = workspace.write(snippet(rule, "Bad")).findings(select=selection)
    assert {finding.rule for finding in bad} == {rule.name}
    assert workspace.write(snippet(rule, "Good")).findings(select=rule.family()) == []
