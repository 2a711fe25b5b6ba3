"""Checks that `jaxscan fix` breaks no test of the test suite in the working directory.

    python scripts/check_fixed_suite.py tests/test_mesh.py -k "not slow"

It applies the safe fixes to a copy, for the installed releases, and runs pytest with these
arguments on the original and on the copy. It exits 1 if a result differs in any way but that the
test now passes, or if nothing was fixed.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from corpus import JAXSCAN, parsed_output
from suite_runs import run


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(".", Path(scratch, "fixed")))
        command = [*JAXSCAN, "fix", "--jax-version", "installed", "--output-format", "json", "."]
        done = subprocess.run(command, cwd=copy, capture_output=True, text=True)
        fixes = parsed_output(done, copy)["summary"]["fixed"]
        before, after = run(sys.argv[1:]), run(sys.argv[1:], copy)
    differing = before.differing_from(after)
    print("| Fixes | Tests | Results that differ |\n|--:|---|--:|")
    print(f"| {fixes} | {before.tally} | {len(differing)} |")
    for name in differing:
        print(f"{name}: {before.results.get(name)}, then {after.results.get(name)}")
    return not fixes or any(after.results.get(name) != "passed" for name in differing)


if __name__ == "__main__":
    sys.exit(main())
