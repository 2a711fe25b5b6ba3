"""What the attributes of an object hold, found by running the code that sets them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

from jaxscan.infer.class_state import State
from jaxscan.infer.declared import annotated, declaration, traced_instance
from jaxscan.infer.dispatch import Dispatch
from jaxscan.infer.expressions import evaluate
from jaxscan.infer.frames import Frame
from jaxscan.infer.frameworks import layer_of
from jaxscan.infer.joins import either, join
from jaxscan.infer.library_calls import makes_arrays
from jaxscan.infer.names import public_name
from jaxscan.infer.objects import resolved
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.values import (
    NUMPY,
    UNKNOWN,
    Arguments,
    Choice,
    Closure,
    Const,
    Container,
    Data,
    Held,
    Instance,
    Named,
    Stateful,
    Value,
    contents,
)
from jaxscan.semantic.scopes import Class, Function
from jaxscan.syntax import nodes as n

_PLAIN = (n.Constant, n.Compare, n.FormattedString)  # not worth running a method for


def held_value(frame: Frame, held: Held) -> Value:
    """`frame` is a dry one."""
    owner, name = held.owner, held.name
    content = owner.cls.project.analysis(State).content(owner.cls, name)
    if isinstance(content, Data) or content is NUMPY:
        return content
    original = replace(owner, depth=0, leaves=None, fields=())
    assigned = (resolved(frame, value) for value in _assigned(frame, original, name))
    found = [value for value in assigned if value not in (UNKNOWN, Const(None))]
    value = reduce(join, found) if found else _declared(frame, owner.cls, name)
    return _as_part_of(owner, value)


def _assigned(frame: Frame, owner: Instance, name: str) -> Iterator[Value]:
    project = owner.cls.project
    lineage = set(owner.cls.mro)
    below = () if owner.ruled_out is None else project.analysis(Dispatch).below(owner.cls)
    homes = lineage.union(cls for cls in below if cls not in (owner.ruled_out or ()))
    writers = dict.fromkeys(
        write.scope
        for write in project.analysis(State).family(owner.cls).writes(name)
        if write.scope.parent in homes
        and not (write.is_in_place or write.how == "augment" or isinstance(write.value, _PLAIN))
    )

    def run(method: Function, receiver: Instance, given: Arguments | None = None) -> Value:
        if given is None:
            named = (param for param in method.params[1:] if param.kind not in ("*", "**"))
            keywords = (
                (param.name, frame.interpreter.assumed(frame, method, param)) for param in named
            )
            given = Arguments((), tuple(keywords), is_open=True)
        arguments = Arguments((receiver,)).followed_by(given)
        attributes = frame.interpreter.construct(frame, method.header, Closure(method), arguments)
        return attributes.get(name, UNKNOWN)

    # The class's own constructor runs those of its bases, and knows more of what they are given.
    if writers and (constructor := owner.cls.method("__init__")):
        yield run(constructor, owner, owner.made_with)
    for method in writers:
        assert isinstance(method, Function) and method.owner
        if method.owner not in lineage:
            yield run(method, Instance(method.owner, 0))
        elif method.name != "__init__":
            yield run(method, owner)


def _declared(frame: Frame, cls: Class, name: str) -> Value:
    """What a field's annotation or default says."""
    if (declared := declaration(cls, name)) is None:
        return UNKNOWN
    home, field = declared
    value = layer_of(public_name(home, field.annotation)) or annotated(home, field.annotation)
    if value is UNKNOWN and isinstance(field.value, n.Name | n.Attribute | n.Lambda):
        default = evaluate(Frame(frame.interpreter, home, frame.context), field.value)
        is_function = isinstance(default, Named) and makes_arrays(default.name)
        return Choice((default,)) if is_function else either([default, UNKNOWN])
    return value


def _as_part_of(owner: Instance, value: Value) -> Value:
    """What a copy holds is copied too. A constant may have been replaced by code out of sight."""
    match value:
        case Instance():
            leaves = owner.leaves and traced_instance(value.cls, owner.leaves).leaves
            return replace(value, depth=owner.depth, leaves=leaves)
        case Stateful():
            return Stateful(value.name, owner.depth, is_copy=owner.leaves is not None)
        case Choice(options=options):
            return Choice(tuple(_as_part_of(owner, option) for option in options))
        case Container(items=items):
            parts = tuple(_as_part_of(owner, item) for item in items)
            return replace(value, items=parts, depth=owner.depth)
    return UNKNOWN if isinstance(value, Const) else value


def child_names(frame: Frame, cls: Class) -> frozenset[str]:
    registration = cls.project.analysis(Registry).registration(cls)
    flatten = registration.flatten if registration and registration.is_hand_written else None
    if flatten is None:
        return frozenset()
    original = Instance(cls, 0, is_exact=True)
    match frame.interpreter.enter(frame, flatten.header, Closure(flatten), Arguments((original,))):
        case Container(items=[children, _]):
            return frozenset(
                child.name
                for child in contents([children])
                if isinstance(child, Held) and child.owner == original
            )
    return frozenset()
