"""The functions that are analysed as traced, and why."""

from collections.abc import Iterable, Iterator

from jaxscan.findings import TracedRow
from jaxscan.infer.contracts import DECLARED
from jaxscan.infer.events import Entered
from jaxscan.infer.tracing import Tracing
from jaxscan.semantic.scopes import Module
from jaxscan.syntax import nodes as n

_EXPECTED = 1000  # ranks a contract behind any chain of calls from a transformation


def traced_rows(module: Module, declared: tuple[str, ...]) -> list[TracedRow]:
    """Those that the module's code leads to, wherever they lie."""
    return list(map(_row, _entered(module, declared)))


def traced_symbols(module: Module, declared: tuple[str, ...]) -> list[tuple[str, str]]:
    functions = (event.scope for event in _entered(module, declared))
    return sorted({(function.module.path, function.qualname) for function in functions})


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
    traces = [(at, step.wrapped) for at, step in enumerate(steps) if step.wrapped]
    if not traces:
        return TracedRow(location, symbol, "part of a recursion that is traced", _EXPECTED - 1)
    position, wrapped = traces[-1]
    transform, home = wrapped.transform, wrapped.scope
    if transform is DECLARED:
        reason = "listed in the `traced` setting"
    elif transform.expects:
        reason = f"expected to compile, as {transform.expects}"
    else:
        reason = f"traced by `{transform.label}` in `{home.qualname or home.module.name}`"
    if calls := steps[position + 1 :]:
        through = "which is" if len(calls) == 1 else "below code that is"
        reason = f"called by `{calls[-1].scope.qualname}`, {through} {reason}"
    return TracedRow(location, symbol, reason, len(calls) + _EXPECTED * bool(transform.expects))
