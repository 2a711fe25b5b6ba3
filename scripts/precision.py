"""Runs the static rules on real code, and compares with the last accepted run.

Without `--clones` the code is the pinned libraries, and scripts/corpus/findings.tsv holds that run,
with a verdict on each finding that was read. With it, the code is the projects in projects.tsv, and
the run is in project_findings.tsv. Exits 1 if the findings differ from the accepted ones, a sampled
finding has no verdict, or a default rule is under 95% true.
"""

import csv
import hashlib
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click
from corpus import LIBRARIES, jaxscan_json, source_of
from corpus.clones import Checkout, table

from jaxscan.rules.catalog import all_rules

CORPUS = Path(__file__).parent / "corpus"
SAMPLE_SIZE = 30
SEED = "jaxscan"
RULES = {name: rule for name, rule in all_rules().items() if rule.family() != "runtime"}


class Found(NamedTuple):
    """Several findings of a rule on one line count as one."""

    source: str  # the library or the repository
    rule: str
    path: str
    line: int
    symbol: str

    def __str__(self) -> str:
        return f"{self.source} {self.path}:{self.line} {self.rule} {self.symbol}"


class Label(NamedTuple):
    # "true"; "harmless" if true, but deliberate or without effect; "false"; or empty if not read.
    verdict: str = ""
    reason: str = ""


Findings = Iterator[tuple[str, dict[str, Any]]]  # each with its library or repository


def in_libraries() -> Findings:
    for library in LIBRARIES:
        report = jaxscan_json(source_of(library), "report", "--select", ",".join(RULES))
        yield from ((library, finding) for finding in report["findings"])


def in_projects(clones: Path) -> Findings:
    for project in table("projects.tsv"):
        with tempfile.TemporaryDirectory() as scratch:
            checkout = Checkout(clones, project["repository"], Path(scratch))
            checkout.switch(project["commit"])
            yield from ((project["repository"], finding) for finding in checkout.findings())


def messages_of(findings: Findings) -> dict[Found, str]:
    return {
        Found(source, *(finding[name] for name in Found._fields[1:])): finding["message"]
        for source, finding in findings
    }


def accepted_findings(path: Path) -> dict[Found, Label]:
    with path.open(encoding="utf-8", newline="") as file:
        _, *rows = csv.reader(file, "excel-tab")
    return {
        Found(source, rule, file_name, int(line), symbol): Label(*label)
        for source, rule, file_name, line, symbol, *label in rows
    }


def accept(path: Path, labels: dict[Found, Label]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, "excel-tab", lineterminator="\n")
        writer.writerow([*Found._fields, *Label._fields])
        writer.writerows([*found, *labels[found]] for found in sorted(labels))


def sample(findings: Iterable[Found]) -> list[Found]:
    """Ranked by a seeded hash, so that a few new findings replace only a few of the sample."""
    ranked = sorted(findings, key=lambda found: hashlib.sha256(f"{SEED} {found}".encode()).digest())
    return ranked[:SAMPLE_SIZE]


def print_table(labels: dict[Found, Label], messages: dict[Found, str]) -> list[str]:
    """Returns the complaints."""
    by_rule = defaultdict(list)
    for found in labels:
        by_rule[found.rule].append(found)
    complaints = []
    click.echo("| Rule | Findings | Read | True | Of those, harmless |\n|---|--:|--:|--:|--:|")
    for name in (name for name in RULES if name in by_rule):
        unread = (found for found in sample(by_rule[name]) if not labels[found].verdict)
        complaints += [f"no verdict: {found}: {messages[found]}" for found in unread]
        is_whole = all(labels[found].verdict for found in by_rule[name])
        chosen = by_rule[name] if is_whole else sample(by_rule[name])
        verdicts = Counter(labels[found].verdict for found in chosen)
        read, true = len(chosen) - verdicts[""], verdicts["true"] + verdicts["harmless"]
        title = f"`{name}`" + ("" if RULES[name].default else " (opt-in)")
        cells = title, len(by_rule[name]), read, true, verdicts["harmless"]
        click.echo("| " + " | ".join(map(str, cells)) + " |")
        if RULES[name].default and true < 0.95 * read:
            complaints.append(f"under 95%: {name}")
    return complaints


@click.command(help=__doc__)
@click.option("--accept", "accepting", is_flag=True, help="Store this run, keeping the verdicts.")
@click.option("--clones", type=click.Path(exists=True, path_type=Path), help="Holds OWNER+NAME.")
def main(accepting: bool, clones: Path | None) -> None:
    stored = CORPUS / ("project_findings.tsv" if clones else "findings.tsv")
    messages = messages_of(in_projects(clones) if clones else in_libraries())
    accepted = accepted_findings(stored)
    labels = {found: accepted.get(found, Label()) for found in messages}
    gone = (found for found in accepted if found not in labels)
    changes = [f"- {found} ({accepted[found].verdict or 'not read'})" for found in gone]
    changes += [f"+ {found}: {messages[found]}" for found in labels if found not in accepted]
    complaints = print_table(labels, messages)
    if accepting:
        accept(stored, labels)
    sys.exit("\n".join(complaints if accepting else changes + complaints) or 0)


if __name__ == "__main__":
    main()
