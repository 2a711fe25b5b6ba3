"""Port a copy of each old PACKAGE with `fix --unsafe-fixes`, then import every module of it.

This runs the package's code, against the releases that are installed beside jaxscan. Each line at
which an import fails is listed with its error. Exits 1 if one of them has no finding.
"""

import json
import multiprocessing
import shutil
import subprocess
import sys
import tempfile
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import click

Failure = tuple[str, int, str]  # the package's last file and line in the traceback, and the error
_FIX = "fix --select api --unsafe-fixes --jax-version installed --exit-zero --output-format json"


@click.command(help=__doc__)
@click.argument("packages", metavar="PACKAGE...", nargs=-1, type=click.Path(True, path_type=Path))
def main(packages: tuple[Path, ...]) -> None:
    unexplained = 0
    for package in packages:
        with tempfile.TemporaryDirectory() as scratch:
            unexplained += _check(shutil.copytree(package, Path(scratch, package.name).resolve()))
    sys.exit(unexplained > 0)


def _check(package: Path) -> int:
    command = [sys.executable, "-P", "-m", "jaxscan", *_FIX.split()]
    run = subprocess.run(command, cwd=package.parent, capture_output=True, check=True)
    report = json.loads(run.stdout)
    flagged = {(finding["path"], finding["line"]) for finding in report["findings"]}
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        outcomes = pool.submit(_import_all, package).result()
    failures = Counter(filter(None, outcomes))
    for (path, line, error), count in sorted(failures.items()):
        verdict = "flagged" if (path, line) in flagged else "NOT FLAGGED"
        click.echo(f"  {verdict} {path}:{line}, {count} modules: {error}")
    explained = sum(failure[:2] in flagged for failure in failures)
    click.echo(
        f"{package.name}: {report['summary']['fixed']} fixed, {len(report['findings'])} left, "
        f"{outcomes.count(None)} of {len(outcomes)} modules import, "
        f"{explained} of {len(failures)} failing lines flagged"
    )
    return len(failures) - explained


def _import_all(package: Path) -> list[Failure | None]:
    sys.path.insert(0, str(package.parent))
    paths = sorted(path.relative_to(package.parent) for path in package.rglob("*.py"))
    names = (".".join(path.with_suffix("").parts).removesuffix(".__init__") for path in paths)
    return [_failure(package, name) for name in names]


def _failure(package: Path, name: str) -> Failure | None:
    loaded = set(sys.modules)
    try:
        import_module(name)
    except Exception as error:
        # Half a package that is left loaded would hide the error from the next import.
        if package.name not in sys.modules:
            for other in [
                each for each in set(sys.modules) - loaded if each.startswith(package.name)
            ]:
                del sys.modules[other]
        frames = traceback.extract_tb(error.__traceback__)
        *_, last = (frame for frame in frames if Path(frame.filename).is_relative_to(package))
        path = Path(last.filename).relative_to(package.parent).as_posix()
        return path, last.lineno or 0, f"{type(error).__name__}: {error}".splitlines()[0][:120]
    return None


if __name__ == "__main__":
    main()
