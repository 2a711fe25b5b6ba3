"""Compare every name in the tables with the packages that each PYTHON really has.

Exits 1 if a table would report a name that exists. A name that is gone or warns, but that
the table would let pass, counts as missed. Renames that are not one object are listed, to be
compared by their behaviour.
"""

import sys
from collections import Counter
from collections.abc import Iterator

import click
from api_table.installed import ask
from packaging.version import Version

from jaxscan.checks.api.replacements import Kind, entries
from jaxscan.checks.api.table import ITSELF, OBJECTS, Table, load
from jaxscan.packages import PACKAGES

_IDENTICAL = (Kind.SAME, Kind.SAME_TYPE)


@click.command(help=__doc__)
@click.argument("pythons", metavar="PYTHON...", nargs=-1, required=True)
@click.option(
    "--package", "names", multiple=True, type=click.Choice(list(PACKAGES)), help="[default: all]"
)
def main(pythons: tuple[str, ...], names: tuple[str, ...]) -> None:
    tables = [load(PACKAGES[name]) for name in names or PACKAGES]
    wrong = sum(_disagreements(table, python) for table in tables for python in pythons)
    sys.exit(wrong > 0)


def _questions(table: Table) -> Iterator[tuple[str, int]]:
    for module in table.modules:
        depth = module.count(".") + 1
        # No look-up shows what is stated by hand. The tests run those calls.
        for member in table.members(module).keys() - table.stated.get(module, {}).keys():
            yield (module if member == ITSELF else f"{module}.{member}"), depth
            if module in OBJECTS and member != ITSELF:
                yield f"{module}.{member}", 1


def _claim(table: Table, name: str, imported: int, release: Version) -> str | None:
    function, _, keyword = name.removesuffix("=)").partition("(")
    stale = table.stale(function, release, imported)
    if keyword and not (stale and stale.removed):
        stale = table.stale_keywords(function, release).get(f"{keyword}=")
    if stale:
        return "removed" if stale.removed else "deprecated"
    return "present" if table.works(name, release) else None


def _disagreements(table: Table, python: str) -> int:
    renames = {
        old: new.name for old, new in entries(table.package).items() if new.kind in _IDENTICAL
    }
    named = [(name, 1) for pair in renames.items() for name in pair]
    version, answers = ask(python, table.package.distribution, [*_questions(table), *named])
    release = f"{table.package.title} {version}"
    tally: Counter[str] = Counter()
    for (name, imported), (state, _) in answers.items():
        claim = _claim(table, name, imported, Version(version))
        if claim is None or state == "?":
            continue
        tally[claim] += 1
        if claim == "removed" and state != "-":
            tally["wrong"] += 1
            click.echo(f"  {name} exists in {release}")
        elif claim != "removed" and (state == "-" or (claim, state) == ("present", "~")):
            tally["missed"] += 1
    for old, new in renames.items():
        before, after = answers[old, 1].identity, answers[new, 1].identity
        if before and after:
            tally["identical renames"] += before == after
            if before != after:
                click.echo(f"  {old} is not the same object as {new} in {release}")
    keys = ("present", "deprecated", "removed", "missed", "wrong", "identical renames")
    click.echo(f"{release}: " + ", ".join(f"{tally[key]} {key}" for key in keys))
    return tally["wrong"]


if __name__ == "__main__":
    main()
