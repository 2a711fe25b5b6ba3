"""Measures how many classes `--runtime` builds, in packages that are installed beside jaxscan.

    python scripts/measure_runtime.py numpyro ott jax_cosmo jaxopt jax.experimental.sparse

It prints a table row for each package, runs the reproducer of every finding in a fresh
interpreter, and exits 1 if one of them does not fail.
"""

import argparse
import importlib.util
import os
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

from jaxscan.config import Configuration
from jaxscan.engine.analysing import Analysis
from jaxscan.engine.folding import folded
from jaxscan.engine.planning import plan
from jaxscan.engine.snapshot import Session, Snapshot
from jaxscan.engine.workers import deep
from jaxscan.findings import Finding
from jaxscan.runtime.check import probe
from jaxscan.runtime.merging import merge
from jaxscan.runtime.outcome import Outcome
from jaxscan.runtime.targets import select

_SETUP_ERRORS = ("ImportError", "ModuleNotFoundError", "NameError", "SyntaxError")


def survey_package(package: str) -> tuple[list[Outcome], list[Finding]]:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        sys.exit(f"{package} is not installed")
    folder = str(Path(spec.origin).parent)
    (batch,) = plan([folder], Configuration(folder, None, {"select": ("runtime",)})).batches
    analysis = Analysis(Snapshot(batch, Session()))
    selection = deep(lambda: select(analysis.project, analysis.targets, analysis.settings, deep))
    outcomes = probe(selection, analysis.settings, sys.executable, os.cpu_count() or 1)
    return outcomes, folded(merge([], outcomes, selection, analysis.rules))


def reproduces(finding: Finding) -> bool:
    command = [sys.executable, "-c", finding.reproducer]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode == 1 and not any(f"\n{name}" in done.stderr for name in _SETUP_ERRORS)


def table_row(package: str, outcomes: list[Outcome], findings: list[Finding]) -> str:
    built = sum(outcome.is_built for outcome in outcomes)
    severities = Counter(finding.severity for finding in findings)
    median = statistics.median(outcome.seconds for outcome in outcomes)
    stand_ins = sum(outcome.is_built and outcome.has_stand_ins for outcome in outcomes)
    share = f"{built} ({built / len(outcomes):.0%})"
    cells = (package, len(outcomes), share, stand_ins, f"{median:.2f} s")
    return "| " + " | ".join(map(str, (*cells, severities["error"], severities["warning"]))) + " |"


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packages", nargs="+")
    parser.add_argument(
        "--verbose", action="store_true", help="list findings and unchecked classes"
    )
    arguments = parser.parse_args()
    print("| Package | Classes | Built | With stand-ins | Median | Errors | Warnings |")
    print("|---" * 7 + "|")
    is_wrong = False
    for package in arguments.packages:
        outcomes, findings = survey_package(package)
        print(table_row(package, outcomes, findings), flush=True)
        for finding in findings:
            is_real = reproduces(finding)
            is_wrong |= not is_real
            if arguments.verbose or not is_real:
                where = f"{finding.location.path}:{finding.location.line}"
                verdict = "reproduced" if is_real else "NOT REPRODUCED"
                print(verdict, where, finding.rule, finding.message, sep="\t", file=sys.stderr)
        for outcome in outcomes:
            if arguments.verbose and outcome.reason:
                print(
                    outcome.status, outcome.target.name, outcome.reason, sep="\t", file=sys.stderr
                )
    return is_wrong


if __name__ == "__main__":
    sys.exit(main())
