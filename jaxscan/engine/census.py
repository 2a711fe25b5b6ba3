"""What one module holds, without judging: the census rows, and the summary's counts."""

from collections import Counter
from collections.abc import Collection

from jaxscan.analysis.scopes import Module
from jaxscan.analysis.selftype.census import method_counts, method_rows
from jaxscan.findings import Report
from jaxscan.settings import Settings


def survey(module: Module, settings: Settings) -> Report:
    return Report(methods=list(method_rows(module, settings.constructors)))


def tally(module: Module, settings: Settings, families: Collection[str]) -> Counter[str]:
    return method_counts(module, settings.constructors) if "self" in families else Counter()
