"""Which section of its imports a project's import sorter puts a module in."""

import sys
from fnmatch import fnmatchcase

from jaxscan.metadata.import_order import FIRST_PARTY, FUTURE, LOCAL, STANDARD, ImportOrder
from jaxscan.semantic.scopes import Module


def _section(module: Module, order: ImportOrder, source: str) -> str:
    top = source.partition(".")[0]
    if not top:
        return LOCAL
    named = [
        (len(pattern), section)
        for pattern, section in order.members
        if section in order.sections
        and (fnmatchcase(source, pattern) or fnmatchcase(source, f"{pattern}.*"))
    ]
    if named:
        return max(named)[1]
    if top in sys.stdlib_module_names:
        return FUTURE if top == "__future__" else STANDARD
    return order.default if module.project.resolver.module(module, top).external else FIRST_PARTY


def section_rank(module: Module, order: ImportOrder, source: str) -> int:
    """Its section's place in the order. Whatever the settings say, `__future__` has to be first."""
    if source == "__future__":
        return -1
    section = _section(module, order, source)
    section = section if section in order.sections else order.default
    return order.sections.index(section) if order.has_sections and section in order.sections else 0


def blank_line_above(order: ImportOrder, rank: int) -> bool:
    return not order.has_sections or order.sections[rank] not in order.attached
