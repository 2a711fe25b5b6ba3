"""A run in which modules failed to import says so where nobody can miss it."""

import json
import sys

import pytest

from jaxscan.findings import Report, RuntimeRow
from jaxscan.output import concise, full, github, import_failures, markdown, statistics
from jaxscan.output.common import Style
from tests.runtime.support import SOUND

HEADLINE = "--runtime left 3 of 4 classes unchecked: 3 modules failed to import."
MISSING = "ModuleNotFoundError: No module named 'no_such_package'"


def report_with(*causes):
    failed = [RuntimeRow(f"m{n}.py", "C", "import-error", "", at) for n, at in enumerate(causes)]
    return Report(runtime=[*failed, RuntimeRow("sound.py", "C", "passed", "")])


@pytest.mark.quick
@pytest.mark.parametrize("output", [full, concise, statistics, markdown, github])
def test_each_format_for_people_gives_the_commonest_cause_first(output):
    text = output.render(report_with("rare", "common", "common"), Style())
    assert "left 3 of 4 classes unchecked" in text
    common = text.index("2 classes in m1.py and 1 more module: common")
    assert common < text.index("1 class in m0.py: rare")
    assert "unchecked" not in output.render(report_with(), Style())


@pytest.mark.quick
def test_rare_causes_share_a_line():
    lines = import_failures.causes(report_with(*"abcdefg"))
    assert lines[5:] == ["2 classes in m5.py and 1 more module: 2 other causes"]


def test_json_gets_the_cause_and_a_warning_beside_it(workspace):
    lacking = f"import no_such_package\n{SOUND}"
    workspace.write({"a.py": lacking, "b.py": lacking, "c.py": f"{SOUND}\n1 / 0", "d.py": SOUND})
    options = ("--runtime", "--python", sys.executable, "--select", "runtime")
    done = workspace.run("report", *options, "--output-format=json")
    assert done.returncode == 0
    assert f"warning: {HEADLINE}\n  2 classes in a.py and 1 more module: {MISSING}\n" in done.stderr
    causes = [row["cause"] for row in json.loads(done.stdout)["runtime"]]
    assert causes == [MISSING, MISSING, "ZeroDivisionError: division by zero", ""]
