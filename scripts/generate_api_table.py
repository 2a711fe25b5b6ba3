"""Write table.json and signatures.json in jaxscan/checks/api from every release of JAX.

Run it on a Python that can parse the newest JAX. The archives are read as text and never run.
"""

import gc
import json
import sys
from pathlib import Path

import click
from api_table.archives import Archive, download, sources
from api_table.histories import tabulate
from api_table.release import Namespace, Release
from api_table.signatures import tabulate_signatures
from pypi_simple import PYPI_SIMPLE_ENDPOINT

from jaxscan.checks.api import signatures
from jaxscan.checks.api.table import DATA


@click.command(help=__doc__)
@click.option("--index-url", envvar="PIP_INDEX_URL", default=PYPI_SIMPLE_ENDPOINT, show_envvar=True)
@click.option(
    "--cache",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path.home() / ".cache" / "jaxscan-archives",
    help="Where the archives (about 200 MB) are kept.",
)
def main(index_url: str, cache: Path) -> None:
    gc.disable()  # Nothing here forms cycles, and scanning the syntax trees for them is slow.
    archives = download(index_url, cache)
    with click.progressbar(archives, label="Reading releases", file=sys.stderr) as progress:
        releases = [_read(archive) for archive in progress]
    versions = [str(archive.version) for archive in archives]
    table = {
        "releases": " ".join(versions),
        "yanked": " ".join(str(archive.version) for archive in archives if archive.yanked),
        "modules": tabulate(versions, releases),
    }
    for path, data in (DATA, table), (signatures.DATA, tabulate_signatures(versions, releases)):
        path.write_text(json.dumps(data, indent=0, separators=(",", ":")) + "\n", encoding="utf-8")


def _read(archive: Archive) -> dict[str, Namespace]:
    try:
        return Release(sources(archive.path)).namespaces()
    except SyntaxError as error:
        message = f"This Python cannot parse JAX {archive.version} ({error}). Use a newer one."
        raise click.ClickException(message) from error


if __name__ == "__main__":
    main()
