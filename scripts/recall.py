"""Counts the real bugs that the default rules find, at the commit before each one's fix.

scripts/corpus/bugs.tsv lists the fixes. A bug counts as found if a finding or one of its notes lies
on the faulty lines, and its rule has fewer findings in that file after the fix.
"""

import os
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import click
from corpus.clones import Checkout, table

Bug = dict[str, str]


def points_at(finding: dict[str, Any], bug: Bug) -> bool:
    lines = range(int(bug["first_line"]), int(bug["last_line"]) + 1)
    places = (finding, *finding["related"])
    return any(place["path"] == bug["path"] and place["line"] in lines for place in places)


def is_found(checkout: Checkout, bug: Bug) -> bool:
    checkout.switch(f"{bug['fix']}^")
    before = checkout.findings(bug["path"])
    rules = {finding["rule"] for finding in before if points_at(finding, bug)}
    if not rules:
        return False
    checkout.switch(bug["fix"])
    gone = Counter(finding["rule"] for finding in before)
    gone.subtract(finding["rule"] for finding in checkout.findings(bug["path"]))
    return any(gone[rule] > 0 for rule in rules)


def found_in(bugs: list[Bug], clones: Path, repository: str) -> list[Bug]:
    own = (bug for bug in bugs if bug["repository"] == repository)
    with tempfile.TemporaryDirectory() as scratch:
        checkout = Checkout(clones, repository, Path(scratch))
        return [bug for bug in own if is_found(checkout, bug)]


@click.command(help=__doc__)
@click.option("--clones", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--only", default="", help="Repositories whose name contains this.")
def main(clones: Path, only: str) -> None:
    bugs = [bug for bug in table("bugs.tsv") if only in bug["repository"]]
    repositories = dict.fromkeys(bug["repository"] for bug in bugs)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        parts = pool.map(partial(found_in, bugs, clones), repositories)
        found = [bug for part in parts for bug in part]
    for bug in bugs:
        outcome = "found" if bug in found else "missed"
        place = f"{bug['repository']} {bug['fix'][:10]} {bug['path']}:{bug['first_line']}"
        click.echo(f"{outcome} {bug['kind']} {place}")
    found_by_kind = Counter(bug["kind"] for bug in found)
    click.echo("\n| Kind | Fixes | Found |\n|---|--:|--:|")
    for kind, count in Counter(bug["kind"] for bug in bugs).most_common():
        click.echo(f"| {kind} | {count} | {found_by_kind[kind]} |")
    click.echo(f"| All | {len(bugs)} | {len(found)} |")


if __name__ == "__main__":
    main()
