"""Finds the rules, and turns the user's selection into a set of them."""

import importlib
import pkgutil
from collections.abc import Iterable
from functools import cache

import jaxscan.rules
from jaxscan.rules.base import Rule
from jaxscan.settings import Settings
from jaxscan.source.errors import UsageError, suggestion


@cache
def all_rules() -> dict[str, type[Rule]]:
    rules = []
    for found in pkgutil.walk_packages(jaxscan.rules.__path__, "jaxscan.rules."):
        for value in vars(importlib.import_module(found.name)).values():
            is_rule = isinstance(value, type) and issubclass(value, Rule)
            if is_rule and value.__module__ == found.name and "name" in vars(value):
                rules.append(value)
    return {rule.name: rule for rule in sorted(rules, key=lambda rule: (rule.family(), rule.name))}


def expand(words: Iterable[str]) -> set[str]:
    """The rules that these rule and family names stand for."""
    wanted = set(words)
    return {name for name, rule in all_rules().items() if wanted & {name, rule.family()}}


def unknown_name(word: str) -> str | None:
    """Why `word` names no rule, if it does not."""
    known = [*all_rules(), *(rule.family() for rule in all_rules().values())]
    hint = suggestion(word, known) or " `jaxscan explain` lists them."
    return None if word in known else f"unknown rule or family `{word}`.{hint}"


def selected_rules(settings: Settings) -> frozenset[str]:
    """A rule that is selected by its own name outranks an ignored family."""
    asked = {*(settings.select or ()), *settings.extend_select}
    per_file = [word for _, words in settings.per_file_ignores for word in words]
    for word in sorted({*asked, *settings.ignore, *per_file}):
        if complaint := unknown_name(word):
            raise UsageError(complaint + (f" (Settings: {settings.file})" if settings.file else ""))
    defaults = [name for name, rule in all_rules().items() if rule.default]
    chosen = expand(asked).union(defaults if settings.select is None else ())
    kept = asked.intersection(all_rules()).difference(settings.ignore)
    return frozenset(chosen - expand(settings.ignore) | kept)
