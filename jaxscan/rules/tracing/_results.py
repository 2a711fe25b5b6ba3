"""Pointing at what a function returns, in the user's own words."""

from collections.abc import Hashable, Sequence

from jaxscan.findings import Note
from jaxscan.flow.definitions import definitions
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.syntax import nodes as n


def part_of(scope: Scope, expr: n.Expr, path: Sequence[Hashable]) -> n.Expr:
    """The item that these steps lead to, as far as the code spells its tuples out."""
    for step in path:
        part, rest = (
            definitions(scope).part(expr, (step,)) if isinstance(step, int) else (expr, (0,))
        )
        if rest:
            break
        expr = part
    return expr


def result_note(function: Function, label: str, path: Sequence[Hashable] = ()) -> Note:
    if not function.returned:
        return Note(function.location, "this has no `return`")
    return Note(function.locate(part_of(function, function.returned[-1], path)), label)
