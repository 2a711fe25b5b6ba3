"""Finds the calls of a module that pass a stale keyword or option, or that no longer fit."""

from collections.abc import Iterator
from dataclasses import replace

from jaxscan.checks.api.misfits import find_misfit
from jaxscan.checks.api.names import has_several_meanings, tabled_name
from jaxscan.checks.api.receivers import class_of, is_data
from jaxscan.checks.api.replacements import entry_for
from jaxscan.checks.api.search import Search
from jaxscan.checks.api.table import CONFIGURATIONS, Change, History, Stale, State
from jaxscan.checks.api.uses import Use
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n

OPTION_TAKERS = {
    f"{configuration}.{method}": configuration
    for configuration in CONFIGURATIONS
    for method in ("update", "read", "_read")
}


def stale_calls(search: Search, methods: frozenset[str]) -> Iterator[Use]:
    """`methods` are the names of those that may have stopped taking a call."""
    for scope, call in search.sites.calls:
        keywords = list(_keywords(search, scope, call))
        yield from keywords
        function, is_bound = _callee(scope, call.func, methods)
        if function and not any(use.stale.removed for use in keywords):
            yield from _option(search, scope, call, function)
            yield from _misfit(search, scope, call, function, is_bound=is_bound)


def _callee(scope: Scope, func: n.Expr, methods: frozenset[str]) -> tuple[str | None, bool]:
    """Its name, and whether it is a method of an instance."""
    if name := tabled_name(scope.resolve(func)):
        return name, False
    if isinstance(func, n.Attribute) and func.attr in methods:
        cls = class_of(scope, func.value)
        return cls and f"{cls}.{func.attr}", True
    return None, False


def _keywords(search: Search, scope: Scope, call: n.Call) -> Iterator[Use]:
    if not call.keywords:
        return
    is_partial = call.args and scope.which(call.func, KNOWN.partials)
    callee = call.args[0] if is_partial else call.func
    function = tabled_name(scope.resolve(callee))
    if function is None:
        return
    target = search.target(function)
    stale = target.table.stale_keywords(function, target.release)
    if stale and target.has(function) and not has_several_meanings(scope, callee):
        for keyword in call.keywords:
            value = repr(keyword.value.value) if isinstance(keyword.value, n.Constant) else ""
            if found := stale.get(f"{keyword.name}=") or stale.get(f"{keyword.name}={value}"):
                yield search.use(scope, keyword, found.name, found)


def _option(search: Search, scope: Scope, call: n.Call, function: str) -> Iterator[Use]:
    given = call.argument(0, "name")
    if function in OPTION_TAKERS and isinstance(given, n.Constant):
        target = search.target(function)
        options = target.table.stale_options(OPTION_TAKERS[function], target.release)
        if stale := options.get(str(given.value)):
            yield search.use(scope, given, stale.name, stale)


def _misfit(
    search: Search, scope: Scope, call: n.Call, function: str, *, is_bound: bool
) -> Iterator[Use]:
    target = search.target(function)
    counts = target.table.endangered_counts(function, target.release)
    if not counts or not (is_bound or len(call.args) in counts):
        return
    is_method = not is_bound and function in target.table.signed_methods
    starts_with_data = bool(is_method and call.args and is_data(scope, call.args[0]))
    misfit = find_misfit(
        target, function, call, is_bound=is_bound, starts_with_data=starts_with_data
    )
    if misfit and not has_several_meanings(scope, call.func):
        stale = Stale(function, Change(misfit.since, State.ABSENT), History())
        advice = (entry_for(f"{function}({name})") for name in misfit.missing or ["self"])
        use = search.use(scope, call.func, function, stale)
        yield replace(use, misfit=misfit, replacement=next(filter(None, advice), None))
