"""A search that reads each error, and changes the arguments that it is about."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from .. import objects
from . import clues, mutations
from .clues import Clues
from .evidence import Arguments
from .mutations import round_robin
from .recipe import Value
from .search import Choice, Failure, Search, Slot

Learner = Callable[[Slot, Value | None, Clues], Iterator[Value]]
"""Gives values of another kind for a slot, whose present value led to the clues."""

_MAX_SUSPECTS = 5
_VALUES_PER_PAIR = 8


class RepairingSearch(Search):
    patience = 120

    def __init__(self, *basics: Any, examples: list[Arguments], learn: Learner) -> None:
        """`basics` are the arguments of a `Search`."""
        super().__init__(*basics)
        self._examples = examples
        self._learn = learn
        self._objects: dict[Value, Any] = {}

    def opening(self, start: Choice, failures: list[Failure]) -> Iterator[Choice]:
        for example in self._examples:
            known = {name: value for name, value in example.items() if value}
            unknown = (slot for slot in self.slots if slot.name in example.keys() - known.keys())
            guessed = {slot.name: value for slot in unknown for value in itertools.islice(slot, 1)}
            yield guessed | start | known
        yield from super().opening(start, failures)

    def diagnose(self, choice: Choice) -> Failure | None:
        """Arguments are evaluated apart, to see which one an error is about, and only once."""
        arguments: dict[str, Any] = {}
        try:
            for name, value in choice.items():
                if value not in self._objects or value.source[0] in "[{":
                    self._objects[value] = self.scope.evaluate(value.source)
                arguments[name] = self._objects[value]
        except objects.USER_ERRORS as error:
            return Failure(choice, objects.describe_error(error), (-1,))
        held = self.recipe({name: Value(f"arguments[{name!r}]") for name in choice})
        try:
            self.require_instance(self.scope.evaluate(held.source, arguments=arguments))
        except objects.USER_ERRORS as error:
            found = clues.read(error, arguments, [slot.name for slot in self.slots])
            return replace(self.failure(choice, error), clues=found)
        return super().diagnose(choice)

    def changes(self, failure: Failure) -> Iterator[Choice]:
        choice, found = failure.choice, failure.clues
        if found is None:
            return super().changes(failure)
        by_name = {slot.name: slot for slot in self.slots}
        suspects = [by_name[name] for name in found.suspects or choice][:_MAX_SUSPECTS]
        given = [slot for slot in suspects if slot.name in choice]

        def singly(options: Callable[[Slot], Iterator[Value]]) -> Iterator[Choice]:
            return round_robin(_each(choice, slot.name, options(slot)) for slot in suspects)

        def mutants(slot: Slot) -> Iterator[Value]:
            return _mutants(choice.get(slot.name), found)

        def all_options(slot: Slot) -> Iterator[Value]:
            return round_robin([slot, mutants(slot)])

        def mutants_of_others(slot: Slot) -> Iterator[Value]:
            others = (value for value in itertools.islice(slot, 4) if value.form == "instance")
            return round_robin(_mutants(value, found) for value in others)

        omissions = (
            {name: value for name, value in choice.items() if name != slot.name}
            for slot in given
            if not slot.parameter.required
        )
        return round_robin(
            [
                singly(lambda slot: self._learn(slot, choice.get(slot.name), found)),
                singly(mutants),
                singly(iter),
                itertools.chain(
                    omissions, _related(choice, given), _paired(choice, suspects, all_options)
                ),
                round_robin([_in_step(choice, given, mutants), _in_step(choice, given, iter)]),
                round_robin([super().changes(failure), singly(mutants_of_others)]),
            ]
        )


def _each(choice: Choice, name: str, options: Iterator[Value]) -> Iterator[Choice]:
    return ({**choice, name: value} for value in options)


def _mutants(value: Value | None, found: Clues) -> Iterator[Value]:
    if value:
        yield from (
            replace(value, source=mutant) for mutant in mutations.mutants(value.source, found)
        )


def _related(choice: Choice, slots: list[Slot]) -> Iterator[Choice]:
    """For arguments that must be in order, equal, or shares of a whole."""
    for first, second in itertools.permutations((slot.name for slot in slots), 2):
        if choice[first].form == choice[second].form:
            yield {**choice, first: choice[second], second: choice[first]}
            yield {**choice, first: choice[second]}
    shares = [slot.name for slot in slots if choice[slot.name].form == "float"]
    powers = [*range(1, len(shares)), len(shares) - 1]
    yield choice | {
        share: Value(str(0.5**n), "float") for share, n in zip(shares, powers, strict=False)
    }


def _in_step(
    choice: Choice, slots: list[Slot], options: Callable[[Slot], Iterator[Value]]
) -> Iterator[Choice]:
    """The same change to all arguments of one form, for those that must agree."""
    for form in dict.fromkeys(choice[slot.name].form for slot in slots):
        alike = [slot for slot in slots if choice[slot.name].form == form]
        for row in zip(*map(options, alike), strict=False) if len(alike) > 1 else ():
            yield choice | {slot.name: value for slot, value in zip(alike, row, strict=True)}


def _paired(
    choice: Choice, slots: list[Slot], options: Callable[[Slot], Iterator[Value]]
) -> Iterator[Choice]:
    """Two changes at once, for a test that gives no sign when only one of them is right."""

    def both(first: Slot, second: Slot) -> Iterator[Choice]:
        columns = (itertools.islice(options(slot), _VALUES_PER_PAIR) for slot in (first, second))
        for one, other in itertools.product(*columns):
            yield {**choice, first.name: one, second.name: other}

    return round_robin(itertools.starmap(both, itertools.combinations(slots[:3], 2)))
