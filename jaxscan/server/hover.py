"""What is known about the function or the class under the cursor, as Markdown."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from jaxscan.checks.pytree.census import pytree_row
from jaxscan.checks.tracing.census import Treatment, treatments
from jaxscan.engine.analysing import Analysis
from jaxscan.engine.answering import tracers_of
from jaxscan.engine.snapshot import Snapshot
from jaxscan.engine.workers import deep
from jaxscan.findings import Location
from jaxscan.semantic.attributes import callee_of
from jaxscan.semantic.index import mentions
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.server.answers import Hover

_WORD = re.compile(r"\w+")
_MAX_STARTS = 4  # modules that are run to learn how they trace a function
_MAX_TREATMENTS = 6


def describe(snapshot: Snapshot, cell: int | None, line: int, column: int) -> Hover | None:
    """`line` and `column` count as in a `Location`."""
    analysis = Analysis(snapshot)
    found = deep(lambda: [_subject(module, cell, line, column) for module in analysis.targets])
    if not (found and found[0]):
        return None
    subject, location = found[0]
    if isinstance(subject, Class):
        lines = deep(lambda: list(_about_class(subject)))
    else:
        home = Snapshot(snapshot.batch._replace(targets=[subject.module.path]), snapshot.session)
        starts = tracers_of(home, Analysis(home), subject)
        starts.sort(key=lambda path: path != subject.module.path)
        lines = deep(partial(_about_function, subject, starts, analysis.settings.traced))
    return Hover("\n".join(lines), location) if lines else None


def _subject(
    module: Module, cell: int | None, line: int, column: int
) -> tuple[Function | Class, Location] | None:
    """Where it is defined, or wherever its name is used."""
    document = module.document
    for word in _WORD.finditer(document.text, *document.line_span(cell, line)):
        location = document.locate(*word.span())
        if location.column <= column <= location.end_column:
            target = next(_named_at(module, word[0], word.end()), None)
            return (target, location) if target else None
    return None


def _named_at(module: Module, word: str, end: int) -> Iterator[Function | Class]:
    around: list[Scope] = [module]
    for outer in around:
        for definition in (one for one in outer.definitions if one.start < end <= one.end):
            around.append(definition)
            if definition.heading.expr.end == end:
                yield definition
    for scope, expr in mentions(module, [word]):
        target = (callee_of(scope, expr) or scope.resolve(expr).target) if expr.end == end else None
        if isinstance(target, Function | Class) and not target.is_installed:
            yield target


def _about_class(cls: Class) -> Iterator[str]:
    if row := pytree_row(cls):
        yield f"`{row.symbol}` is a pytree, by `{row.mechanism}`."
        yield ""
        yield f"- Children: {_listed(row.children)}"
        yield f"- Aux data: {_listed(row.aux)}"
        if row.undecided:
            yield f"- Either, by value: {_listed(row.undecided)}"
        yield f"- Dropped by flatten: {_listed(row.dropped)}"


def _listed(names: Sequence[str] | None) -> str:
    return "unknown" if names is None else ", ".join(f"`{name}`" for name in names) or "none"


def _about_function(function: Function, starts: list[str], declared: tuple[str, ...]) -> list[str]:
    modules = (function.project.modules[path] for path in starts[:_MAX_STARTS])
    found = (one for module in modules for one in treatments(function, module, declared))
    lines = list(dict.fromkeys(map(_treatment_line, found)))
    if not lines:
        return [f"`{function.qualname}` is not seen to be traced."]
    has_more = len(lines) > _MAX_TREATMENTS or len(starts) > _MAX_STARTS
    listed = [*lines[:_MAX_TREATMENTS], *["- and in further places"] * has_more]
    return [f"`{function.qualname}` is analysed as traced:", "", *listed]


def _treatment_line(treatment: Treatment) -> str:
    by_label = defaultdict(list)
    for name, label in treatment.untraced:
        by_label[label].append(name)
    parts = [f"{label}: {_listed(names)}" for label, names in by_label.items()]
    parts += ["whatever is no array is static"] * treatment.is_filtered
    return "- " + "; ".join([treatment.reason, *parts])
