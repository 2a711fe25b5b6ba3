"""Searches the candidate values for arguments that a callable accepts."""

import heapq
import itertools
import math
import re
import time
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..objects import USER_ERRORS, describe_error
from . import arrays, values
from .clues import Clues
from .parameters import Parameter
from .recipe import Argument, Recipe, Scope, Value

Choice = dict[str, Value]
"""The value given to each parameter that is passed, by name."""

_THEMES = ("matrix", "scalar", "pair", "four", "tall", "indices")
_MAX_CANDIDATES = 60
_TRIES_PER_OPTION = 6


class NotBuilt(Exception):
    """No guess made an instance; the message says why."""


class Clock:
    """Ends a search in time for its result to be checked, or for another way to be tried."""

    def __init__(self, seconds: float) -> None:
        self._end = time.process_time() + seconds

    @property
    def is_up(self) -> bool:
        return time.process_time() > self._end

    def stop(self) -> None:
        self._end = math.inf


class Slot:
    """A parameter with its candidates, which are made on demand since some are costly."""

    def __init__(self, parameter: Parameter, source: Iterator[Value]) -> None:
        self.parameter = parameter
        self.name = parameter.name
        self._source = itertools.islice(source, _MAX_CANDIDATES)
        self._made: list[Value] = []

    def __iter__(self) -> Iterator[Value]:
        for position in itertools.count():
            if position == len(self._made):
                value = next((v for v in self._source if v not in self._made), None)
                if value is None:
                    return
                self._made.append(value)
            yield self._made[position]

    def distinct(self, taken: set[str]) -> Iterator[Value]:
        """The candidates, led by one of the likeliest form that no other argument has."""
        first = next(iter(self), None)
        if first is None:
            return
        alike = itertools.takewhile(lambda value: value.form == first.form, self)
        best = next((value for value in alike if value.source not in taken), first)
        yield best
        yield from (value for value in self if value != best)


@dataclass(frozen=True)
class Failure:
    choice: Choice
    message: str
    progress: tuple[int, ...]
    """Where each frame stopped, outermost first: a later stop means better arguments."""
    clues: Clues | None = None

    @property
    def likeness(self) -> tuple[object, ...]:
        """Equal for failures that teach the same."""
        wording = re.sub(r"\(.*\)|\[.*\]|\d+", "", self.message)
        return self.progress, wording, *(self.clues.suspects if self.clues else ())


class Search:
    patience = math.inf
    """How many changes of one failed call are tried before the other calls get their turn."""

    def __init__(
        self, cls: type, callee: str, slots: list[Slot], scope: Scope, clock: Clock
    ) -> None:
        self.cls = cls
        self.callee = callee
        self.slots = slots
        self.scope = scope
        self.clock = clock

    def recipe(self, choice: Choice) -> Recipe:
        given = [slot.parameter for slot in self.slots if slot.name in choice]
        blind = {p.name for p in given if values.is_blind(p) or choice[p.name].is_unsure}
        arguments = (
            Argument(p.name, choice[p.name], p.template, p.name in blind, p.default is None)
            for p in given
        )
        return Recipe(self.callee, tuple(arguments))

    def make(self, choice: Choice) -> Any:
        return self.require_instance(self.scope.evaluate(self.recipe(choice).source))

    def require_instance(self, made: Any) -> Any:
        if type(made) is not self.cls:
            raise TypeError(f"it returned a {type(made).__name__}")
        return made

    def accepts(self, choice: Choice) -> bool:
        return not self.clock.is_up and Search.diagnose(self, choice) is None

    def minimal(self, budget: int) -> Choice:
        """Arguments that work, with as few optional ones as the search needed."""
        start = self._first_choice()
        failures: list[Failure] = []
        for choice in itertools.islice(self._proposals(start, failures), budget):
            failure = self.diagnose(choice)
            if failure is None:
                return choice
            failures.append(failure)
            if self.clock.is_up:
                break
        best = max(failures, key=lambda failure: failure.progress)
        raise NotBuilt(f"no guess was accepted; the best ended in {best.message}")

    def variations(self, base: Choice) -> list[Choice]:
        """`base` with every optional argument that fits, then with each of them alone."""
        everything, singles = dict(base), []
        defaults = {repr(s.parameter.default) for s in self.slots if _is_number(s.parameter)}
        for slot in self.slots:
            if slot.name in base or self.clock.is_up:
                continue
            taken = defaults | {value.source for value in everything.values()}
            for value in itertools.islice(slot.distinct(taken), _TRIES_PER_OPTION):
                if slot.parameter.forwarded and not _is_setting(value):
                    break
                if self.accepts({**base, slot.name: value}):
                    singles.append({**base, slot.name: value})
                    if len(singles) == 1 or self.accepts({**everything, slot.name: value}):
                        everything[slot.name] = value
                    break
        return [everything, *singles]

    def _first_choice(self) -> Choice:
        choice: Choice = {}
        for slot in self.slots:
            if slot.parameter.required:
                value = next(slot.distinct({value.source for value in choice.values()}), None)
                if value is None:
                    raise NotBuilt(f"no value could be made for `{slot.name}`")
                choice[slot.name] = value
        return choice

    def diagnose(self, choice: Choice) -> Failure | None:
        try:
            self.make(choice)
        except USER_ERRORS as error:
            return self.failure(choice, error)
        return None

    def failure(self, choice: Choice, error: BaseException) -> Failure:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        package = self.cls.__module__.partition(".")[0]
        own = (f for f in frames if f.f_globals.get("__name__", "").split(".")[0] == package)
        return Failure(choice, describe_error(error), tuple(f.f_lasti for f in own))

    def opening(self, start: Choice, failures: list[Failure]) -> Iterator[Choice]:
        return itertools.chain([start], self._resized(failures), self.themes(start))

    def _proposals(self, start: Choice, failures: list[Failure]) -> Iterator[Choice]:
        """Best first: change one argument of the call that got furthest with a new error."""
        tried: set[frozenset[tuple[str, Value]]] = set()
        errors: set[tuple[object, ...]] = set()
        turns: Counter[int] = Counter()
        queue: list[tuple[int, Any, int, Iterator[Choice]]] = [
            (0, (-1 << 30,), 0, self.opening(start, failures))
        ]
        while queue:
            lap, rank, serial, changes = queue[0]
            choice = next(changes, None)
            turns[serial] += 1
            if turns[serial] % self.patience == 0:
                heapq.heapreplace(
                    queue,
                    (lap + 1, rank, serial, itertools.chain([choice] if choice else [], changes)),
                )
            elif choice is None:
                heapq.heappop(queue)
            elif frozenset(choice.items()) not in tried:
                tried.add(frozenset(choice.items()))
                yield choice
                failure = failures[-1]
                if failure.likeness not in errors:
                    errors.add(failure.likeness)
                    rank = (*(-offset for offset in failure.progress), 0)
                    heapq.heappush(queue, (0, rank, len(tried), self.changes(failure)))

    def themes(self, start: Choice) -> Iterator[Choice]:
        """The same arguments with all of the plain vectors in another form."""
        vectors = [s for s in self.slots if s.name in start and start[s.name].form == "vector"]
        for form in _THEMES:
            yield start | {s.name: value for s in vectors for value in s if value.form == form}

    def _resized(self, failures: list[Failure]) -> Iterator[Choice]:
        """Take a hint from the last error: the numbers in it are often the sizes it wants."""
        choice, message = failures[-1].choice, failures[-1].message
        sizes = dict.fromkeys(map(int, re.findall(r"(?<![\w.])\d{1,3}(?![\w.])", message)))
        for size in [size for size in sizes if 1 < size != arrays.SIZE][:2]:
            for form in ("vector", "int"):
                resized = {
                    name: arrays.resized(value, size, serial)
                    for serial, (name, value) in enumerate(choice.items())
                    if value.form == form
                }
                yield from (choice | {name: value} for name, value in resized.items())
                yield choice | resized

    def changes(self, failure: Failure) -> Iterator[Choice]:
        yield from self._resized([failure])

        def is_named(slot: Slot) -> bool:
            return bool(re.search(rf"\b{slot.name}\b", failure.message))

        useful = [
            slot
            for slot in self.slots
            if slot.name in failure.choice
            or is_named(slot)
            or not (slot.parameter.has_telling_default or slot.parameter.forwarded)
        ]
        columns = [
            self._alternatives(failure.choice, s) for s in sorted(useful, key=is_named)[::-1]
        ]
        for row in itertools.zip_longest(*columns):
            yield from (choice for choice in row if choice is not None)

    def _alternatives(self, choice: Choice, slot: Slot) -> Iterator[Choice]:
        limit = None if slot.name in choice else _TRIES_PER_OPTION
        return ({**choice, slot.name: value} for value in itertools.islice(slot, limit))


def _is_number(parameter: Parameter) -> bool:
    return type(parameter.default) in (int, float)


def _is_setting(value: Value) -> bool:
    """A subclass forwards its base's settings; it usually replaces the base's data."""
    return value.form in ("bool", "int", "float", "str", "enum", "dict of int")
