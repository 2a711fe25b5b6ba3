"""`jaxscan census`."""

from collections.abc import Mapping
from typing import Any

from jaxscan.cli.invocation import Invocation
from jaxscan.engine.checking import census
from jaxscan.output.census import render
from jaxscan.output.json import render_census


def run_census(options: Mapping[str, Any]) -> int:
    run = Invocation(options)
    run.require_format("census", "full", "concise", "json")
    report = run.as_named(census(run.plan, run.session))
    if run.settings.output_format == "json":
        run.publish(render_census(report), report)
    else:
        run.publish(render(report, run.style, verbose=options["verbose"]), report)
    return run.exit_status(report)
