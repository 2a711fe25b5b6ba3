"""Lets calls at different depths of transformations share one summary.

Most functions cannot tell how many traces are open around them, only whether any is. So they are
run as if under one, and what they give is moved back to the depth of the call.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from jaxscan.infer.declared import is_copied
from jaxscan.infer.events import Event
from jaxscan.infer.frames import Context
from jaxscan.infer.values import (
    Applied,
    Arguments,
    Choice,
    Closure,
    Container,
    Data,
    Generator,
    Held,
    Instance,
    Lifted,
    Partial,
    Pending,
    Stateful,
    Value,
    Wrapped,
    parts,
)


class Depths(NamedTuple):
    """Where depths other than 0 are moved to."""

    made: int  # of objects
    trace: int
    hidden: int

    def value(self, value: Value) -> Value:
        match value:
            case Data():
                return self._data(value)
            case Container():
                items = tuple(map(self.value, value.items))
                depth = value.depth and self.made
                return Container(value.kind, items, depth, value.keys, value.builtin)
            case Instance():
                return self._instance(value)
            case Held():
                return Held(self._instance(value.owner), value.name)
            case Choice():
                return Choice(tuple(map(self.value, value.options)))
            case Generator():
                return Generator(value.depth and self.made)
            case Stateful():
                return replace(value, depth=value.depth and self.made)
            case Partial():
                return Partial(self.value(value.callee), self.arguments(value.arguments))
            case Applied():
                module = value.module and self._instance(value.module)
                return Applied(self.value(value.callee), value.entry, module)
        return value

    def arguments(self, given: Arguments) -> Arguments:
        return given.converted(self.value)

    def event(self, event: Event) -> Event:
        return replace(event, depth=self.hidden or self.trace) if event.depth else event

    def _data(self, data: Data) -> Data:
        return Data(data.form, data.trace and self.trace, data.hidden and self.hidden, data.dtype)

    def _instance(self, instance: Instance) -> Instance:
        return Instance(
            instance.cls,
            instance.depth and self.made,
            instance.leaves and self._data(instance.leaves),
            tuple((name, self.value(field)) for name, field in instance.fields),
            instance.is_exact,
            instance.ruled_out,
            instance.made_with and self.arguments(instance.made_with),
        )


OUTERMOST = Depths(1, 1, 1)


def depths_of(arguments: Arguments, context: Context) -> Depths | None:
    """The way back from `OUTERMOST`. None if the call may tell the open traces apart."""
    trace = hidden = context.staged
    for part in _all_parts(arguments):
        if isinstance(part, Data):
            trace, hidden = max(trace, part.trace), max(hidden, part.hidden)
        elif _sees_traced_call(part) or _may_get_leak(part, context.depth):
            return None
    return Depths(context.depth, trace, hidden)


def is_tied(values: Iterable[Value]) -> bool:
    """Whether one of them holds depths that cannot be moved."""
    return any(map(_sees_traced_call, _all_parts(values)))


def _sees_traced_call(value: Value) -> bool:
    return isinstance(value, Closure) and value.frame is not None and value.frame.depth > 0


def _may_get_leak(value: Value, depth: int) -> bool:
    """Whether it is mutable, and was made in a trace around the innermost one."""
    if isinstance(value, Container):
        return 0 < value.depth < depth and value.kind in ("list", "dict")
    return isinstance(value, Instance) and 0 < value.depth < depth and not is_copied(value.cls)


def _all_parts(values: Iterable[Value]) -> Iterator[Value]:
    pending = list(values)
    for value in pending:
        yield value
        match value:
            case Container():
                pending += value.items
            case Instance():
                pending += (*parts(value), *filter(None, [value.leaves]), *(value.made_with or ()))
            case Held():
                pending.append(value.owner)
            case Choice():
                pending += value.options
            case Partial() | Pending():
                pending += (value.callee, *value.arguments)
            case Wrapped(inner=inner) | Applied(callee=inner):
                pending.append(inner)
            case Lifted():
                pending += dict(value.methods).values()
