"""`jaxscan report --watch`."""

import gc
import time
from collections.abc import Callable

import click

from jaxscan.cli.invocation import Invocation
from jaxscan.cli.streams import tell
from jaxscan.engine.watching import Watcher, places_of
from jaxscan.findings import Report
from jaxscan.source.errors import UsageError


def watch(
    first: Invocation,
    examine: Callable[[Invocation], Report],
    publish: Callable[[Invocation, Report], int],
) -> int:
    """Runs until it is interrupted. Only at the start are bad settings fatal."""
    watcher = Watcher(_places(first))
    shown: Report | str | None = None
    for _ in watcher.changes():
        try:
            run = Invocation(first.options)
            watcher.places = _places(run)
            outcome: Report | str = examine(run)
        except UsageError as error:
            if shown is None:
                raise
            outcome = str(error)
        if outcome != shown:  # a report holds its sources, so any edit of those shows
            shown = outcome
            click.clear()
            if isinstance(outcome, str):
                tell(outcome, "error")
            else:
                publish(run, outcome)
            tell(f"[{time.strftime('%X')}] Watching for changes. Ctrl-C stops.")
        gc.collect()  # the command has put off all collection
    return 0


def _places(run: Invocation) -> frozenset[str]:
    return places_of(run.whole_plan, run.paths, run.settings)
