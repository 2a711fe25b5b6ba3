"""Write the tables in jaxscan/checks/api/tables from every release of each PACKAGE, or of all.

Run it on a Python that can parse the newest JAX. The archives are read as text and never run.
"""

import gc
import json
import sys
from itertools import groupby
from pathlib import Path

import click
from api_table.archives import Archive, download, jax_floor, sources
from api_table.histories import tabulate
from api_table.release import Namespace, Release
from api_table.signatures import tabulate_signatures
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from jaxscan.checks.api.replacements import entries
from jaxscan.checks.api.table import FOLDER
from jaxscan.packages import JAX, PACKAGES, Package


@click.command(help=__doc__)
@click.option("--index-url", envvar="PIP_INDEX_URL", default=PYPI_SIMPLE_ENDPOINT, show_envvar=True)
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path.home() / ".cache" / "jaxscan-archives",
    help="Where the archives (about 200 MB) are kept.",
)
@click.argument("names", metavar="[PACKAGE]...", nargs=-1, type=click.Choice(list(PACKAGES)))
def main(index_url: str, cache: Path, names: tuple[str, ...]) -> None:
    gc.disable()  # Few things here form cycles, and scanning the syntax trees for them is slow.
    for package in map(PACKAGES.__getitem__, names or PACKAGES):
        table = _table(package, download(package, index_url, cache))
        text = json.dumps(table, indent=0, separators=(",", ":")) + "\n"
        (FOLDER / f"{package.name}.json").write_text(text, encoding="utf-8")


def _table(package: Package, archives: list[Archive]) -> dict[str, object]:
    with click.progressbar(archives, label=f"Reading {package.title}", file=sys.stderr) as progress:
        releases = [_read(package, archive) for archive in progress]
    versions = [str(archive.version) for archive in archives]
    by_floor = groupby(archives * (package != JAX), lambda archive: jax_floor(archive.path))
    return {
        "releases": " ".join(versions),
        "yanked": " ".join(str(archive.version) for archive in archives if archive.yanked),
        "jax": {str(next(run).version): str(floor) for floor, run in by_floor},
        "modules": tabulate(versions, releases, {new.name for new in entries(package).values()}),
        "signatures": tabulate_signatures(versions, releases, entries(package)),
    }


def _read(package: Package, archive: Archive) -> dict[str, Namespace]:
    try:
        return Release(sources(package, archive.path)).namespaces()
    except SyntaxError as error:
        message = f"This Python cannot parse {archive.path.name} ({error}). Use a newer one."
        raise click.ClickException(message) from error


if __name__ == "__main__":
    main()
