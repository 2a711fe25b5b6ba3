"""What one module holds, without judging: the census rows, and the summary's counts."""

from collections import Counter
from collections.abc import Collection

from jaxscan.checks.pytree.census import pytree_counts, pytree_rows
from jaxscan.checks.selftype.census import method_counts, method_rows
from jaxscan.findings import Report
from jaxscan.semantic.scopes import Module
from jaxscan.settings import Settings


def survey(module: Module, settings: Settings) -> Report:
    methods = list(method_rows(module, settings.constructors))
    return Report(methods=methods, pytrees=list(pytree_rows(module)))


def tally(module: Module, settings: Settings, families: Collection[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    if "self" in families:
        counts.update(method_counts(module, settings.constructors))
    if "pytree" in families:
        counts.update(pytree_counts(module))
    return counts
