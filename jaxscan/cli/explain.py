"""`jaxscan explain`."""

import sys

from jaxscan.cli.streams import emit, wants_colour
from jaxscan.output.terminal import aligned, to_text
from jaxscan.rules.catalog import all_rules, expand, unknown_name
from jaxscan.source.errors import UsageError


def run_explain(name: str | None) -> int:
    rules = all_rules()
    colour = wants_colour(sys.stdout)
    if name is not None and (complaint := unknown_name(name)):
        raise UsageError(complaint)
    if name is None or name not in rules:
        shown = expand([name]) if name else set(rules)
        rows = [
            (rule.name, rule.family(), rule.severity, rule.summary())
            for rule in rules.values()
            if rule.name in shown
        ]
        emit(to_text(aligned(rows, ["bold", "cyan"]), colour=colour))
    elif colour:
        from rich.console import Console
        from rich.markdown import Markdown

        Console(force_terminal=True).print(Markdown(rules[name].titled_page()))
    else:
        emit(rules[name].titled_page())
    return 0
