"""Times jaxscan on real code beside a bare `ast.parse`, and on inputs ten times as large.

Prints the tables of docs/measurements.md, and exits 1 if a target is missed.
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
from corpus import JAXSCAN, pinned, source_of
from editor_benchmark import editing
from growth_inputs import INPUTS, Input

BARE_PARSE = (
    "import ast, pathlib\nfor at in pathlib.Path().rglob('*.py'): ast.parse(at.read_bytes())"
)
EDITED = "jax/experimental/sparse/bcoo.py"  # 2,800 lines, with work for every family
# As one project, these stand for code that uses JAX. Far more of it has to be parsed than of JAX.
LIBRARIES = ("flax", "numpyro", "optax", "blackjax")
# A file of each, and a very long one that is full of pytree classes.
EDITED_IN_LIBRARIES = (
    "flax/linen/attention.py",
    "numpyro/infer/hmc.py",
    "optax/_src/transform.py",
    "blackjax/mcmc/nuts.py",
    "numpyro/distributions/continuous.py",
)
RIVALS = {
    "autotyping==24.9.0": ["autotyping", "--safe", "jax"],
    "pyrefly==1.5.3": ["pyrefly", "infer", "jax"],
}
MAX_MEGABYTES = 500
MAX_STARTUP_SECONDS = 0.15
# Ten times the input may cost ten times as much, and a fifth more for noise.
MAX_GROWTH = 12

_FAILURE = re.compile(rb"^error:|^Traceback|No module named", re.MULTILINE)


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # of the largest process


class Run(NamedTuple):
    title: str
    command: list[str]
    target: float | None = None  # as a multiple of the bare parse
    prepare: Callable[[], object] = object


def measure(command: list[str], folder: Path) -> Cost:
    start = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        log.seek(0)
        # Exit status 1 may only mean findings, so a failure shows in what was said.
        if os.waitstatus_to_exitcode(status) not in (0, 1) or _FAILURE.search(log.read()):
            sys.exit(f"failed in {folder}: {' '.join(command)}")
    unit = 1 << (20 if sys.platform == "darwin" else 10)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / unit)


def median(costs: list[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs)
    )


def copy_of_jax(folder: Path) -> Path:
    shutil.copytree(source_of(pinned("jax")) / "jax", folder / "jax")
    return folder


def copy_of_libraries(folder: Path) -> Path:
    for name in LIBRARIES:
        shutil.copytree(source_of(pinned(name)) / name, folder / name)
    return folder


def project(folder: Path) -> Path:
    folder.mkdir(exist_ok=True)
    (folder / "pyproject.toml").write_text('[project]\nrequires-python = ">=3.11"\n')
    return folder


def edit(path: Path) -> None:
    with path.open("a") as file:
        file.write(f"edited_at = {time.time_ns()}\n")


def runs_on_jax(folder: Path) -> list[Run]:
    report = [*JAXSCAN, "report"]
    return [
        Run("bare `ast.parse`, one process", [sys.executable, "-c", BARE_PARSE]),
        Run(
            "`ruff check`",
            [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "-s"],
        ),
        Run("no cache, `--select self,pytree`", [*report, "--no-cache", "--select=self,pytree"], 3),
        Run("no cache, all default rules", [*report, "--no-cache"], 5),
        Run("warm cache", report, 0.3, lambda: measure(report, folder)),
        Run(
            "one file edited, as the hook",
            [*report, "--force-exclude", EDITED],
            0.6,
            partial(edit, folder / EDITED),
        ),
        Run("`--help`", [*JAXSCAN, "--help"]),
        Run("`--version`", [*JAXSCAN, "--version"]),
    ]


def runs_on_libraries(folder: Path) -> list[Run]:
    report = [*JAXSCAN, "report"]
    runs = [
        Run("bare `ast.parse`, one process", [sys.executable, "-c", BARE_PARSE]),
        Run("no cache", [*report, "--no-cache"], 8),
        Run("nothing changed", report, 0.3, lambda: measure(report, folder)),
    ]
    for name in EDITED_IN_LIBRARIES:
        change = partial(edit, folder / name)
        runs.append(Run(f"`{name}` edited, and as the argument", [*report, name], 1, change))
        runs.append(Run("the same file edited, and the whole project", report, 1.5, change))
    return runs


def rival_costs(scratch: Path) -> Iterator[tuple[str, Cost]]:
    """Once each, and on copies: both are slow, and rewrite the files."""
    tools = scratch / "tools"
    subprocess.run([sys.executable, "-m", "venv", tools], check=True)
    subprocess.run([tools / "bin" / "pip", "install", "--quiet", *RIVALS], check=True)
    for requirement, (program, *arguments) in RIVALS.items():
        folder = project(copy_of_jax(scratch / program))
        yield f"`{requirement}`", measure([str(tools / "bin" / program), *arguments], folder)


def speed(
    heading: str,
    folder: Path,
    runs: list[Run],
    repeats: int,
    others: Iterable[tuple[str, Cost]] = (),
) -> Iterator[str]:
    """Prints a table, and yields the targets missed. The first run is the bare parse."""
    costs: list[list[Cost]] = [[] for _ in runs]
    for _ in range(repeats):  # in turns, so that a busy moment slows all alike
        for run, own in zip(runs, costs, strict=True):
            run.prepare()
            own.append(measure(run.command, folder))
    rows = [(run.title, median(own), run.target) for run, own in zip(runs, costs, strict=True)]
    rows += [(title, cost, None) for title, cost in others]
    click.echo(f"\n| {heading} | Seconds | Times the bare parse | Target | Peak MB |")
    click.echo("|---|--:|--:|--:|--:|")
    for title, cost, target in rows:
        ratio = cost.seconds / rows[0][1].seconds
        cells = f"{cost.seconds:.2f} | {ratio:.2f} | {target or ''} | {cost.megabytes:.0f}"
        click.echo(f"| {title} | {cells} |")
        if target and (ratio > target or cost.megabytes > MAX_MEGABYTES):
            yield f"{heading}: {title}"
        if title.startswith("`--") and cost.seconds > MAX_STARTUP_SECONDS:
            yield title


def in_editor(scratch: Path, repeats: int, *, with_memory: bool) -> Iterator[str]:
    folder = project(scratch / "editor")
    shutil.copytree(source_of(pinned("flax")) / "flax", folder / "flax")
    bare = median([measure([sys.executable, "-c", BARE_PARSE], folder) for _ in range(repeats)])
    return editing(folder, bare.seconds, with_memory=with_memory)


def _cost_of_copies(folder: Path, count: int) -> Cost:
    for index in range(count):
        copy_of_jax(folder / f"copy{index}")
    return measure([*JAXSCAN, "report", "--no-cache"], folder)


def _cost_of_written(written: Input, folder: Path, count: int) -> Cost:
    for name, text in written.files(count).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    return measure([*JAXSCAN, written.command, "--no-cache", "--jax-version=0.10"], folder)


def growth(scratch: Path) -> Iterator[str]:
    inputs: list[tuple[str, int, Callable[[Path, int], Cost]]] = [
        ("copies of JAX's source", 1, _cost_of_copies),
        *((each.title, each.size, partial(_cost_of_written, each)) for each in INPUTS),
    ]
    click.echo("\n| Input | Seconds | Peak MB |\n|---|--:|--:|")
    for index, (title, size, cost_of) in enumerate(inputs):
        costs = [
            cost_of(project(scratch / f"{index}-{scale}"), scale) for scale in (size, 10 * size)
        ]
        small, large = costs
        seconds = f"{small.seconds:.1f} → {large.seconds:.1f}"
        megabytes = f"{small.megabytes:.0f} → {large.megabytes:.0f}"
        click.echo(f"| {size:,} → {10 * size:,} {title} | {seconds} | {megabytes} |")
        if any(after > MAX_GROWTH * before for before, after in zip(small, large, strict=True)):
            yield title


@click.command(help=__doc__)
@click.option("--repeats", default=5, show_default=True)
@click.option("--rivals/--no-rivals", default=True, help="Also time autotyping and pyrefly infer.")
@click.option("--growth/--no-growth", "with_growth", default=True)
@click.option(
    "--commands/--no-commands", default=True, help="Without them, only the editor is timed."
)
def main(repeats: int, rivals: bool, with_growth: bool, commands: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["JAXSCAN_CACHE_DIR"] = os.path.join(scratch, "cache")
        # An installed package has its bytecode, which an editable one must be allowed to write.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        missed = [*in_editor(Path(scratch), repeats, with_memory=with_growth)]
        if commands:
            jax = project(copy_of_jax(Path(scratch, "jax")))
            others = rival_costs(Path(scratch)) if rivals else ()
            missed += speed("On JAX", jax, runs_on_jax(jax), repeats, others)
            libraries = project(copy_of_libraries(Path(scratch, "libraries")))
            missed += speed("On four libraries", libraries, runs_on_libraries(libraries), repeats)
            missed += growth(Path(scratch)) if with_growth else ()
    sys.exit("Missed: " + "; ".join(missed) if missed else 0)


if __name__ == "__main__":
    main()
