"""Which attributes of an NNX module are children. Flax decides by the value that each is given."""

from contextlib import suppress
from typing import Literal

from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.simulation import GIVING_UP, Choices, Simulation, constructor_slots
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Run, is_function
from jaxscan.infer.names import PublicNames, public_name
from jaxscan.infer.pytrees.traits import traits
from jaxscan.models import nnx
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.scopes import Class
from jaxscan.semantic.writes import settings
from jaxscan.syntax import nodes as n

Role = Literal["child", "static"]
_STATIC_KINDS = ("int", "bool", "str", "dtype", "enum")
_MARKS: dict[str, Role] = dict.fromkeys(nnx.DATA_MARKS, "child")
_MARKS |= dict.fromkeys(nnx.STATIC_MARKS, "static")


def roles(pytree: Pytree) -> dict[str, Role | None] | None:
    """For each attribute that the constructor sets. None where the source does not show it."""
    cls = pytree.cls
    with suppress(*GIVING_UP):
        # A variable or a layer of Flax's own has attributes that the project does not show.
        if not cls.inherits(nnx.PYTREES - nnx.EMPTY):
            simulation = Simulation(pytree.registration, Choices())
            state = simulation.construct().state
            return {
                name: _declared(cls, name) or _role(simulation.run, state[name]) for name in state
            }
    return None


def _declared(cls: Class, name: str) -> Role | None:
    """By an annotation, a default or any assignment. A mark outlasts the value that it was on."""
    for base in (base for base in cls.mro if isinstance(base, Class)):
        field = base.annotated.get(name)
        marks = [(write.scope, write.value) for write, _ in settings(base, name, on_self=True)]
        marks += [(base, part) for part in (field.annotation, field.value) if part] if field else []
        for scope, mark in marks:
            head = mark.func if isinstance(mark, n.Call) else getattr(mark, "value", None)
            if isinstance(head, n.Expr) and (role := _MARKS.get(public_name(scope, head))):
                return role
    return None


def _made_by(name: str) -> Role | None:
    return "child" if name in nnx.PYTREES else _MARKS.get(name)


def _role(run: Run, value: v.Value) -> Role | None:
    hint = run.hint(value)
    match value := run.known(value):
        case v.Term(op="call", operands=[v.Named(reference=reference), *_]):
            return _made_by(run.cls.project.analysis(PublicNames).of(reference))
        case v.Argument() if hint.kind in (None, "number"):
            return _annotated(run.cls, value.name)
        case v.Const():
            return "static"
        case v.Seq() | v.Map():  # Flax refuses one that holds data, unless it is marked
            return (
                "static" if all(_role(run, part) == "static" for part in v.parts(value)) else None
            )
    if is_function(value):
        return "static"
    if hint.kind == "array" or (hint.cls and traits(hint.cls).style == "nnx"):
        return "child"
    is_plain = hint.kind == "number" and all(
        _role(run, one) == "static" for one in v.sources(value)
    )
    is_listed = hint.item is not None and hint.item.kind in _STATIC_KINDS
    return "static" if hint.kind in _STATIC_KINDS or is_plain or is_listed else None


def _annotated(cls: Class, parameter: str) -> Role | None:
    for slot in constructor_slots(cls):
        if slot.name == parameter and slot.annotation:
            name = public_name(slot.where.scope, unquoted(slot.where.scope, slot.annotation))
            return "static" if name == "builtins.float" else _made_by(name)
        if slot.name == parameter and slot.default:
            return (
                "static" if isinstance(getattr(slot.default.expr, "value", None), float) else None
            )
    return None
