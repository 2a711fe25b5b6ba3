"""The builder for a class that plain guesses missed. It has evidence, and learns from errors."""

import contextlib
import inspect
import itertools
import types
import typing
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from . import hints, parameters, stand_ins, values
from .builder import Builder
from .catalog import Catalog
from .clues import Clues
from .evidence import Arguments, Call, Evidence, imported
from .mutations import round_robin
from .parameters import Parameter
from .recipe import Recipe, Value
from .repairs import RepairingSearch
from .search import Search, Slot

_EXTRA_EFFORT = 5
_VALUES_PER_TYPE = 6
_MAX_CONSTANTS = 3


class ThoroughBuilder(Builder):
    max_depth = 6
    needs_one_way = True

    def __init__(self, *basics: Any, evidence: dict[str, Any], may_stand_in: bool) -> None:
        """`basics` are the arguments of a `Builder`."""
        super().__init__(*basics)
        self.evidence = Evidence(self.scope, evidence["calls"], evidence["values"])
        self._may_stand_in = may_stand_in
        self._catalog = Catalog(self.module)
        self._built: dict[tuple[type, int], list[Recipe]] = {}

    def instances(self, cls: type, serial: int) -> Iterator[Value]:
        yield from super().instances(cls, serial)
        for module, name, value in itertools.islice(self._catalog.constants(cls), _MAX_CONSTANTS):
            yield Value(self.scope.bind(module, name, value), "instance")
        for other in self._catalog.implementing(cls):
            yield from super().instances(other, serial)

    def search(
        self,
        cls: type,
        callee: str,
        declared: list[Parameter],
        serial: int,
        examples: list[Arguments],
    ) -> Search:
        """One that starts from the examples."""
        slots = []
        for position, parameter in enumerate(declared):
            shown = filter(None, (example.get(parameter.name) for example in examples))
            guesses = self._guesses(parameter, cls, serial + position)
            slots.append(Slot(parameter, itertools.chain(shown, guesses)))
        basics = cls, callee, slots, self.scope, self.clock
        return RepairingSearch(*basics, examples=examples, learn=self._learn)

    def ways(self, cls: type, serial: int) -> Iterator[tuple[Search, int]]:
        """Calls that the project shows in full come first, then the plain ways, then the rest."""
        name = self.name(cls)
        ways = {callee: (declared, budget) for callee, declared, budget in self.callees(cls)}
        examples: dict[str, list[Arguments]] = {callee: [] for callee in ways}
        for call in self.evidence.calls(cls):
            with contextlib.suppress(KeyError, AttributeError):
                callee = self._callee(call, name)
                if callee not in ways:
                    declared = parameters.of_function(self.scope.evaluate(callee), cls)
                    ways[callee], examples[callee] = (declared, self.factory_budget), []
                examples[callee].append(self.evidence.arguments(call, ways[callee][0]))

        def is_shown(callee: str) -> bool:
            needed = [parameter.name for parameter in ways[callee][0] if parameter.required]
            return any(all(map(example.get, needed)) for example in examples[callee])

        for callee in sorted(ways, key=lambda callee: not is_shown(callee)):
            declared, budget = ways[callee]
            yield (
                self.search(cls, callee, declared, serial, examples[callee]),
                budget * _EXTRA_EFFORT,
            )
        if name and inspect.isfunction(cls.__new__):
            # `__new__` and `__init__` get the same arguments, perhaps under different names.
            needed = [way for way in ways[name][0] if way.required]
            unnamed = [
                replace(parameter, kind=inspect.Parameter.POSITIONAL_ONLY) for parameter in needed
            ]
            yield self.search(cls, name, unnamed, serial, []), ways[name][1]

    def nested(self, cls: type, serial: int) -> Iterator[Recipe]:
        """Two sets of instances for a class are enough, now that each may cost a long search."""
        known = self._built.setdefault((cls, serial % 2), [])
        if known:
            yield from list(known)
            return
        for recipe in super().nested(cls, serial):
            known.append(recipe)
            yield recipe

    def _callee(self, call: Call, own_name: str | None) -> str:
        callee = imported(self.scope, *call.callee) if call.callee else own_name
        if callee is None:
            raise KeyError
        return callee

    def _guesses(self, parameter: Parameter, owner: type, serial: int) -> Iterator[Value]:
        is_untyped = values.is_blind(parameter) or any(
            isinstance(option, hints.Unresolved) for option in parameter.options()
        )
        suggested = self._catalog.suggested(parameter, owner) if is_untyped else ()
        namesakes = self.evidence.values(parameter.name)
        return values.in_turns(
            [
                values.candidates(parameter, serial, self),
                (
                    namesake
                    for namesake in namesakes
                    if self._may_stand_in or self._fits(namesake, parameter)
                ),
                self._of_types(
                    parameter,
                    (suggestion for suggestion in suggested if not hints.is_open(suggestion)),
                    serial,
                ),
                stand_ins.candidates(parameter, serial, self) if self._may_stand_in else iter(()),
            ]
        )

    def _fits(self, value: Value, parameter: Parameter) -> bool:
        kinds = (typing.get_origin(option) or option for option in parameter.options())
        mro = type(self.scope.evaluate(value.source)).__mro__
        return values.is_blind(parameter) or any(kind in mro for kind in kinds)

    def _of_types(self, parameter: Parameter, kinds: Iterable[Any], serial: int) -> Iterator[Value]:
        for kind in kinds:
            typed = replace(parameter, hint=kind, default=inspect.Parameter.empty)
            made = values.candidates(typed, serial, self)
            yield from (
                replace(instance, is_unsure=True)
                for instance in itertools.islice(made, _VALUES_PER_TYPE)
            )

    def _learn(self, slot: Slot, old: Value | None, clues: Clues) -> Iterator[Value]:
        """Values that have the type, attribute or key which an error asks for."""
        parameter, serial = slot.parameter, len(slot.name)
        is_free = self._may_stand_in or values.is_blind(parameter)
        named = [*clues.classes, *self._catalog.named_in(clues.text)]
        bounds = [option for option in parameter.options() if isinstance(option, type)]
        kinds: list[Any] = [
            cls
            for cls in dict.fromkeys([*named, *self._catalog.having(clues.attributes)])
            if cls not in self.stack and (is_free or any(bound in cls.__mro__ for bound in bounds))
        ]
        if is_free and old and old.form.startswith(("sequence", "dict")):
            container, keys = (dict, (str,)) if old.form.startswith("dict") else (list, ())
            kinds[:0] = [types.GenericAlias(container, (*keys, cls)) for cls in kinds]
        streams = [self._of_types(parameter, [kind], serial) for kind in kinds]
        if (is_free or str in bounds) and not values.names_a_file(parameter):
            streams.append(Value(repr(word), "str") for word in clues.words)
        if old and clues.key and old.source.startswith("{"):
            opening = old.source[:-1] + ", " * (old.source != "{}") + repr(clues.key)
            members = stand_ins.members(parameter, clues.key, self)
            streams.append(
                Value(f"{opening}: {member.source}}}", old.form, True) for member in members
            )
        if old and self._may_stand_in:
            streams.append(stand_ins.with_attribute(parameter, old, clues, self.scope, self))
        return round_robin(streams)
