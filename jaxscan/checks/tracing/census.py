"""The functions that are analysed as traced, and why."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxscan.findings import TracedRow
from jaxscan.infer.contracts import DECLARED
from jaxscan.infer.events import Entered, Wrapping
from jaxscan.infer.signatures import literals, role, signature
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Wrapped
from jaxscan.semantic.scopes import Function, Module
from jaxscan.syntax import nodes as n

_EXPECTED = 1000  # ranks a contract behind any chain of calls from a transformation


class Treatment(NamedTuple):
    reason: str
    untraced: tuple[tuple[str, str], ...]  # parameters, each with what it is instead
    is_filtered: bool = False  # whatever is no array is static too


def traced_rows(module: Module, declared: tuple[str, ...]) -> list[TracedRow]:
    """Those that the module's code leads to, wherever they lie."""
    return list(map(_row, _entered(module, declared)))


def traced_symbols(module: Module, declared: tuple[str, ...]) -> list[tuple[str, str]]:
    functions = (event.scope for event in _entered(module, declared))
    return sorted({(function.module.path, function.qualname) for function in functions})


def treatments(function: Function, start: Module, declared: tuple[str, ...]) -> Iterator[Treatment]:
    """Each way in which the code of `start` has the function traced."""
    for event in _entered(start, declared):
        if event.scope is function:
            last = event.trail.steps()[-1].wrapped if event.trail else None
            yield _treatment(_row(event).reason, last, function)
    # One event stands for all entries, so further transformations show only where they are made.
    for made in start.project.analysis(Tracing).events(start, Wrapping):
        known = signature(made.wrapped)
        if known and known.function is function:
            yield _treatment(_reason(made.wrapped), made.wrapped, function)


def _treatment(reason: str, wrapped: Wrapped | None, function: Function) -> Treatment:
    known = signature(wrapped) if wrapped else None
    if not (wrapped and known) or known.function is not function or wrapped.transform.expects:
        return Treatment(reason, ())
    transform, options = wrapped.transform, wrapped.options
    is_gradient = transform.kind == "grad"
    labels = {"static": "static", "unknown": "unknown"}
    labels["untouched"] = "not differentiated" if is_gradient else "not mapped"
    if is_gradient and literals(options.get(None, "argnums")) is None:
        labels["untouched"] = "unknown"
    slots: list[tuple[str, int | None, str | None]] = [
        *((param.name, position, None) for position, param in enumerate(known.positional)),
        *((param.name, None, param.name) for param in known.keyword_only),
    ]
    for number in literals(options.get(None, transform.static_numbers)) or ():
        if isinstance(number, int) and number >= len(known.positional):
            slots.append((f"argument {number}", number, None))
    for word in literals(options.get(None, transform.static_names)) or ():
        if all(word != shown for shown, _, _ in slots):
            slots.append((str(word), None, str(word)))
    found = [(name, "bound by a partial") for name in sorted(known.bound)]
    for shown, position, name in slots:
        treatment = role(wrapped, known, position, name)
        if treatment in labels and shown not in known.bound:
            found.append((shown, labels[treatment]))
    return Treatment(reason, tuple(found), transform.is_filtered)


def best_rows(rows: Iterable[TracedRow], paths: Iterable[str]) -> list[TracedRow]:
    """One for each function in these files."""
    worst_first = sorted(rows, key=lambda row: (row.rank, row.reason), reverse=True)
    best, wanted = {(row.location.path, row.symbol): row for row in worst_first}, set(paths)
    return [row for row in best.values() if row.location.path in wanted]


def _entered(module: Module, declared: tuple[str, ...]) -> Iterator[Entered]:
    """Lambdas are left out."""
    events = module.project.analysis(Tracing).events(module, Entered, declared)
    return (event for event in events if isinstance(event.node, n.Definition))


def _row(event: Entered) -> TracedRow:
    location, symbol = event.scope.locate(event.node), event.scope.qualname
    steps = event.trail.steps() if event.trail else []
    traces = [(position, step.wrapped) for position, step in enumerate(steps) if step.wrapped]
    if not traces:
        return TracedRow(location, symbol, "part of a recursion that is traced", _EXPECTED - 1)
    position, wrapped = traces[-1]
    reason = _reason(wrapped)
    if calls := steps[position + 1 :]:
        through = "which is" if len(calls) == 1 else "below code that is"
        reason = f"called by `{calls[-1].scope.qualname}`, {through} {reason}"
    return TracedRow(
        location, symbol, reason, len(calls) + _EXPECTED * bool(wrapped.transform.expects)
    )


def _reason(wrapped: Wrapped) -> str:
    transform, home = wrapped.transform, wrapped.scope
    if transform is DECLARED:
        return "listed in the `traced` setting"
    if transform.expects:
        return f"expected to compile, as {transform.expects}"
    return f"traced by `{transform.label}` in `{home.qualname or home.module.name}`"
