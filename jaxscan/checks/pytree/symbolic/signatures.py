"""Binding arguments to parameters, for functions and generated constructors alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from jaxscan.checks.pytree.symbolic import containers, names
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Unfollowable
from jaxscan.infer.pytrees.fields import Field
from jaxscan.infer.types import NOTHING, annotation_hint, constant_hint
from jaxscan.semantic.annotations import is_any
from jaxscan.semantic.arguments import bind
from jaxscan.semantic.reads import memoised
from jaxscan.semantic.scopes import Code, Function
from jaxscan.syntax import nodes as n


class Slot(NamedTuple):
    name: str
    kind: n.ParamKind
    where: Code  # its name
    annotation: n.Expr | None = None
    default: Code | None = None
    factory: Code | None = None


@memoised
def function_slots(function: Function) -> list[Slot]:
    scope = function.parent
    return [
        Slot(
            param.name,
            param.kind,
            Code(scope, n.Name(param.start, param.start + len(param.name), param.name)),
            param.annotation,
            Code(scope, param.default) if param.default else None,
        )
        for param in function.params
    ]


def field_slot(field: Field) -> Slot:
    kind: n.ParamKind = "keyword-only" if field.kw_only else "positional"
    where = Code(field.owner, field.name_node)
    return Slot(field.name, kind, where, field.annotation, field.default, field.factory)


def argument_for(slot: Slot) -> v.Argument:
    """A symbol for whatever the user may pass."""
    hint = annotation_hint(slot.where.scope, slot.annotation)
    if slot.default and isinstance(slot.default.expr, n.Constant):
        implied = constant_hint(slot.default.expr.value)
        if implied.is_optional:
            hint = hint._replace(is_optional=True)
        elif slot.annotation is None and hint == NOTHING:
            hint = implied
    is_annotated = slot.annotation is not None and not is_any(slot.where.scope, slot.annotation)
    return v.Argument(slot.name, slot.default, is_annotated, hint=hint, origin=slot.where)


def default(frame: Frame, slot: Slot) -> v.Value | None:
    if slot.factory:
        maker = names.shared(frame.run, slot.factory)
        return Frame(frame.run, slot.factory.scope).call(slot.factory.expr, maker, [])
    return slot.default and names.shared(frame.run, slot.default)


def pass_arguments(
    frame: Frame,
    node: n.Expr,
    callee: str,
    slots: Sequence[Slot],
    args: list[v.Value],
    keywords: v.Map,
    *,
    is_constructor: bool = False,
    defaults: dict[str, v.Value] | None = None,
) -> dict[str, v.Value]:
    """Each parameter's value, or the error that Python would raise."""
    bound, surplus, unexpected, repeated = bind(slots, args, keywords.entries)
    gatherers = {slot.kind: slot.name for slot in slots if slot.kind in ("*", "**")}
    if "*" in gatherers:
        bound[gatherers["*"]] = v.Seq("tuple", surplus)
    elif count := len(surplus):
        detail = f"`{callee}` gets {count} positional argument{'s' * (count > 1)} too many"
        raise frame.fail(node, "count", detail)
    for name in repeated:
        raise frame.fail(node, "count", f"`{callee}` gets `{name}` twice", name)
    for key in () if "**" in gatherers else unexpected:
        if not isinstance(key, str):
            raise Unfollowable
        raise frame.fail(node, "keyword", f"`{callee}` has no parameter `{key}`", key)
    by_name = (slot.name for slot in slots if slot.kind in ("positional", "keyword-only"))
    rest = v.Map(unexpected, taken=keywords.taken.union(by_name, map(str, keywords.entries)))
    rest.copies = (*keywords.copies, rest) if keywords.copies else ()
    if "**" in gatherers:
        bound[gatherers["**"]] = rest
    for slot in slots:
        if slot.name in bound:
            continue
        if any(isinstance(key, v.Value) for key in keywords.entries) and not rest.entries:
            raise Unfollowable
        if is_constructor and containers.may_be_given(frame, keywords, slot.name):
            bound[slot.name] = containers.give(keywords, argument_for(slot))
        elif fallback := (defaults or {}).get(slot.name) or default(frame, slot):
            bound[slot.name] = fallback
        else:
            raise frame.fail(node, "count", f"`{callee}` does not get `{slot.name}`", slot.name)
    return bound
