"""Runs every static rule on the pinned libraries, and compares with the last accepted run.

scripts/corpus/findings.tsv holds that run, with a verdict on each finding that was read. Exits 1 if
the findings differ from it, a sampled finding has no verdict, or a default rule is under 95% true.
"""

import csv
import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import click
from corpus import LIBRARIES, jaxscan_json, source_of

from jaxscan.rules.catalog import all_rules

ACCEPTED = Path(__file__).parent / "corpus" / "findings.tsv"
SAMPLE_SIZE = 30
SEED = "jaxscan"
RULES = {name: rule for name, rule in all_rules().items() if rule.family() != "runtime"}


class Found(NamedTuple):
    """Several findings of a rule on one line count as one."""

    library: str
    rule: str
    path: str
    line: int
    symbol: str

    def __str__(self) -> str:
        return f"{self.library} {self.path}:{self.line} {self.rule} {self.symbol}"


class Label(NamedTuple):
    verdict: str = ""  # "true", "false", or empty if it was not read
    reason: str = ""


def current_findings() -> dict[Found, str]:
    """Each finding, with its message."""
    found = {}
    for library in LIBRARIES:
        report = jaxscan_json(source_of(library), "report", "--select", ",".join(RULES))
        for at in report["findings"]:
            found[Found(library, *(at[name] for name in Found._fields[1:]))] = at["message"]
    return found


def accepted_findings() -> dict[Found, Label]:
    with ACCEPTED.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file, "excel-tab")
    return {
        Found(library, rule, path, int(line), symbol): Label(*label)
        for library, rule, path, line, symbol, *label in rows
    }


def accept(labels: dict[Found, Label]) -> None:
    with ACCEPTED.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, "excel-tab", lineterminator="\n")
        writer.writerow([*Found._fields, *Label._fields])
        writer.writerows([*found, *labels[found]] for found in sorted(labels))


def sample(findings: Iterable[Found]) -> list[Found]:
    """Ranked by a seeded hash, so that a few new findings replace only a few of the sample."""
    ranked = sorted(findings, key=lambda at: hashlib.sha256(f"{SEED} {at}".encode()).digest())
    return ranked[:SAMPLE_SIZE]


def print_table(labels: dict[Found, Label], messages: dict[Found, str]) -> list[str]:
    """Returns the complaints."""
    by_rule = defaultdict(list)
    for found in labels:
        by_rule[found.rule].append(found)
    complaints = []
    click.echo("| Rule | Findings | Read | True | Precision |\n|---|--:|--:|--:|--:|")
    for name in (name for name in RULES if name in by_rule):
        chosen = sample(by_rule[name])
        complaints += [
            f"no verdict: {at}: {messages[at]}" for at in chosen if not labels[at].verdict
        ]
        read = sum(bool(labels[at].verdict) for at in chosen)
        true = sum(labels[at].verdict == "true" for at in chosen)
        title = f"`{name}`" + ("" if RULES[name].default else " (opt-in)")
        cells = title, len(by_rule[name]), read, true, f"{true / max(read, 1):.0%}"
        click.echo("| " + " | ".join(map(str, cells)) + " |")
        if RULES[name].default and true < 0.95 * read:
            complaints.append(f"under 95%: {name}")
    click.echo("\nNo findings: " + ", ".join(f"`{at}`" for at in RULES if at not in by_rule) + ".")
    return complaints


@click.command(help=__doc__)
@click.option("--accept", "accepting", is_flag=True, help="Store this run, keeping the verdicts.")
def main(accepting: bool) -> None:
    messages, accepted = current_findings(), accepted_findings()
    labels = {found: accepted.get(found, Label()) for found in messages}
    changes = [
        f"- {at} ({accepted[at].verdict or 'not read'})" for at in accepted if at not in labels
    ]
    changes += [f"+ {at}: {messages[at]}" for at in labels if at not in accepted]
    complaints = print_table(labels, messages)
    if accepting:
        accept(labels)
    sys.exit("\n".join(complaints if accepting else changes + complaints) or 0)


if __name__ == "__main__":
    main()
