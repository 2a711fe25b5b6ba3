"""Measures `pytest --jaxscan` on the test suite in the working directory.

    python scripts/measure_plugin.py tests/test_mesh.py -k "not slow"

It runs pytest with these arguments, without and with the flag, prints the plugin's report and a
table row, and exits 1 if a test's result differs.
"""

import sys

from suite_runs import run


def main() -> bool:
    plain, checked = run(sys.argv[1:]), run(["--jaxscan", *sys.argv[1:]])
    print(checked.output.partition("= jaxscan =")[2].partition("\n")[2])
    differing = plain.differing_from(checked)
    added = checked.test_seconds / plain.test_seconds - 1
    checks = (checked.seconds - checked.test_seconds) - (plain.seconds - plain.test_seconds)
    print("| Tests | Results that differ | Without | With | Checks |\n" + "|---" * 5 + "|")
    times = f"{plain.test_seconds:.0f} s | {checked.test_seconds:.0f} s ({added:+.0%})"
    print(f"| {plain.tally} | {len(differing)} | {times} | {checks:.0f} s |")
    print(*differing, sep="\n")
    return bool(differing)


if __name__ == "__main__":
    sys.exit(main())
