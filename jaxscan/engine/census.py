"""What one module holds, without judging: the census rows, and the summary's counts."""

from collections import Counter
from collections.abc import Collection

from jaxscan.analysis.scopes import Module
from jaxscan.findings import Report
from jaxscan.settings import Settings


def survey(module: Module, settings: Settings) -> Report:
    return Report()


def tally(module: Module, settings: Settings, families: Collection[str]) -> Counter[str]:
    return Counter()
