"""The commands and their options. Each imports its work late, so that `--help` is instant."""

import gc
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import click

from jaxscan import __version__
from jaxscan.cli.signals import Ended, die_of, unwind_on_signals
from jaxscan.settings import FAIL_LEVELS, OUTPUT_FORMATS

_Command = TypeVar("_Command", bound=Callable[..., Any])
_COLLECT_AFTER = 5_000_000
_complete_path = click.Path().shell_complete


def _split(context: click.Context, param: click.Parameter, values: tuple[str, ...]) -> Any:
    words = (word.strip() for value in values for word in value.split(","))
    return tuple(filter(None, words)) if values else None


def _complete_rules(context: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from jaxscan.rules.catalog import all_rules

    earlier, comma, last = typed.rpartition(",")
    names = sorted({name for rule in all_rules().values() for name in (rule.name, rule.family())})
    return [earlier + comma + name for name in names if name.startswith(last)]


def _list(name: str, metavar: str, help: str) -> Callable[[_Command], _Command]:
    complete = {"RULES": _complete_rules, "PATTERNS": _complete_path}.get(metavar)
    return click.option(
        name, metavar=metavar, multiple=True, callback=_split, shell_complete=complete, help=help
    )


def _file(name: str, help: str) -> Callable[[_Command], _Command]:
    return click.option(name, metavar="FILE", shell_complete=_complete_path, help=help)


def _flag(name: str, help: str) -> Callable[[_Command], _Command]:
    return click.option(name, is_flag=True, default=None, help=help)


def _shared_options(command: _Command) -> _Command:
    options: list[Callable[[_Command], _Command]] = [
        click.argument("paths", nargs=-1, metavar="[PATH]...", shell_complete=_complete_path),
        _list("--select", "RULES", "Run only these rules or families, separated by commas."),
        _list("--extend-select", "RULES", "Run these as well."),
        _list("--ignore", "RULES", "Do not run these."),
        _list("--exclude", "PATTERNS", "Skip paths that match, in .gitignore syntax."),
        _flag("--force-exclude", "Apply exclusions to paths given by name too."),
        click.option("--output-format", type=click.Choice(OUTPUT_FORMATS), help="[default: full]"),
        _file("--output-file", "Write here, not to standard output."),
        _file("--config", "Take the settings from this TOML file."),
        click.option(
            "--jax-version",
            metavar="VERSION",
            help="The JAX to check names against: a number, `installed` or `latest`.",
        ),
        _list(
            "--library-versions",
            "NAME=VERSION",
            "The same for flax, optax, chex, haiku or equinox, as in `flax=latest,optax=0.2.2`.",
        ),
        click.option(
            "--self-import",
            type=click.Choice(["typing", "typing_extensions"]),
            help="Where fixes import Self from.  [default: by requires-python]",
        ),
        _file("--stdin-filename", "The file that PATH `-` stands for."),
        click.option("--jobs", "-j", type=click.IntRange(1), metavar="N", help="Worker processes."),
        _flag("--no-cache", "Neither read nor write the cache."),
        _flag("--exit-zero", "Exit 0 even with findings."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def _finding_options(command: _Command) -> _Command:
    options: list[Callable[[_Command], _Command]] = [
        click.option(
            "--fail-on",
            type=click.Choice(FAIL_LEVELS),
            help="The lowest severity that exits 1.  [default: warning]",
        ),
        _file("--baseline", "Hide the findings listed in this file."),
        _flag("--statistics", "Count the findings by rule instead of listing them."),
        _flag("--show-all", "List every warning, even of a rule that has many with safe fixes."),
    ]
    for option in reversed(options):
        command = option(command)
    return command


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, "--version", "-V", message="jaxscan %(version)s")
def cli() -> None:
    """Static analysis for JAX codebases: Self, pytrees, tracing and removed names."""


@cli.command()
@_shared_options
@_finding_options
@_flag("--update-baseline", "Write the present findings to the baseline file.")
@_flag("--add-ignores", "Write a suppression comment for each finding.")
@click.option(
    "--changed-since", metavar="REF", help="Only files that differ from this git revision."
)
@_flag("--watch", "Report again whenever files change.")
@_flag("--show-settings", "Print the settings in force and the target JAX, and stop.")
@_flag("--show-files", "Print the files that would be checked, and stop.")
@_flag("--runtime", "Also import the code, and check its pytrees in real JAX.")
@click.option("--python", metavar="PATH", help="The interpreter for --runtime.")
def report(**options: Any) -> int:
    """Print findings and a summary."""
    from jaxscan.cli.report import run_report

    return run_report(options)


@cli.command()
@_shared_options
@_finding_options
@_flag("--diff", "Print the fixes as a patch and change nothing.")
@_flag("--unsafe-fixes", "Also apply fixes that are unproven or change behaviour.")
@_flag("--exit-non-zero-on-fix", "Exit 1 if a file was changed.")
def fix(**options: Any) -> int:
    """Apply safe fixes, then print what is left."""
    from jaxscan.cli.fix import run_fix

    return run_fix(options)


@cli.command()
@_shared_options
@click.option("--verbose", "-v", is_flag=True, help="Print each method's source.")
def census(**options: Any) -> int:
    """List self-returning methods, constructors, pytree classes and traced functions."""
    from jaxscan.cli.census import run_census

    return run_census(options)


@cli.command()
@click.argument("rule", required=False, shell_complete=_complete_rules)
def explain(rule: str | None) -> int:
    """Print a rule's page, or the list of rules."""
    from jaxscan.cli.explain import run_explain

    return run_explain(rule)


@cli.command()
def server() -> int:
    """Run a language server for editors, on standard input and output."""
    from jaxscan.cli.server import run_server

    return run_server()


def _run(program: Callable[[], int]) -> int:
    unwind_on_signals()
    try:
        status = program()
    except Ended as ending:
        die_of(ending.args[0])
    except click.ClickException as error:
        error.show()
        return 2
    except (click.Abort, KeyboardInterrupt):
        click.echo("Interrupted.", err=True)
        return 130
    except Exception as error:
        from jaxscan.cli.streams import tell
        from jaxscan.engine.workers import describe_crash
        from jaxscan.source.errors import UsageError

        tell(str(error) if isinstance(error, UsageError) else describe_crash(error), "error")
        return 2
    return status


def main() -> None:
    run_program(lambda: cli.main(prog_name="jaxscan", standalone_mode=False))


def run_program(program: Callable[[], int]) -> None:
    """Exit with its status, or with a message in place of a traceback."""
    # Syntax trees are many small objects that stay alive, which the collector would scan in vain.
    gc.set_threshold(_COLLECT_AFTER)
    status = _run(program)
    if status == 130:
        os._exit(status)  # an analysis thread may still be running
    gc.freeze()  # freeing a whole project's trees would only delay the exit
    sys.exit(status)
