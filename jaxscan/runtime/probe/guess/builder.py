"""Builds recipes for a class, and for the classes that its constructor asks for."""

import contextlib
import inspect
import itertools
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .. import objects, trees
from . import parameters, values
from .catalog import visible_classes
from .clues import words_in
from .parameters import Parameter
from .recipe import Recipe, Scope, Value
from .search import Choice, Clock, NotBuilt, Search, Slot

_BUDGET, _NESTED_BUDGET = 200, 60
_MAX_SUBCLASSES = 24
_MAX_FACTORIES = 4
_FACTORY = re.compile(r"from_?[a-z]|(create|make|build|init|new|zeros?|ones|identity|empty)(_|$)")
_DOES_INPUT = re.compile(r"file|path|dir|disk|url|hub|pretrained|checkpoint|ckpt|env|json|yaml|csv")


class Builder:
    """Builds one class. Nothing is shared between builders, so order never affects a result."""

    max_depth = 4
    factory_budget = 25
    needs_one_way = False

    def __init__(
        self, module: str, factories: dict[str, str], is_sound: Callable[[Any], bool], clock: Clock
    ) -> None:
        self.module = module
        self.clock = clock
        self.scope = Scope()
        self.factories = factories
        self.is_sound = is_sound
        self.local_names: dict[int, str] = {}
        """Source text for the classes that no module holds, by their `id`."""
        self.stack: list[type] = []
        self.unbuildable: set[type] = set()
        self.asked_for: dict[type | str, None] = {}
        """The classes that were needed, and the parameters of the calls that failed."""
        self._top: type = object
        self._searches: dict[str, Search] = {}

    def recipes(self, cls: type) -> list[Recipe]:
        """Ways to make the class: the fullest first, then the plainest, then the rest."""
        self._top = cls
        given = self._from_settings(cls)
        if given:
            return [given]
        found: list[Recipe] = []
        reasons = []
        with self._building(cls):
            for search, budget in self.ways(cls, serial=0):
                if found and (self.needs_one_way or self.clock.is_up):
                    break
                try:
                    base = self._minimal(search, budget)
                except NotBuilt as reason:
                    reasons.append(str(reason))
                    continue
                self._searches[search.callee] = search
                fullest, *singles = search.variations(base)
                is_constructor = search.callee == self.name(cls)
                choices = [fullest, base, *singles] if is_constructor else [fullest, base]
                found += (search.recipe(_settle(search, choice)) for choice in choices)
        self.clock.stop()  # A fault stands only if all second guesses have it too.
        if not found:
            raise NotBuilt(reasons[0] if reasons else "the class cannot be imported by its name")
        return list(dict.fromkeys(found))

    def second_guesses(self, recipe: Recipe) -> Iterator[Recipe]:
        """`recipe` with another kind of value for a blind guess, or a word for a made-up string."""
        for argument in recipe.arguments:
            slot = next(s for s in self._searches[recipe.callee].slots if s.name == argument.name)
            others: dict[str, Value] = {}
            if argument.blind:
                for value in slot:
                    others.setdefault(_kind(value), value)
                others.pop(_kind(argument.value), None)
            elif re.fullmatch(r"'\w+\d'", argument.value.source):
                others = {value.source: value for value in slot if value.form == "str"}
            yield from (recipe.with_value(slot.name, value) for value in others.values())

    def other_shapes(self, recipe: Recipe) -> Iterator[Recipe]:
        """`recipe` with other shapes and numbers, which a constructor may accept unchecked."""
        if not recipe.arguments:
            return
        search = self._searches[recipe.callee]
        choice = {argument.name: argument.value for argument in recipe.arguments}
        yield from map(search.recipe, search.themes(choice))
        for slot in search.slots:
            if slot.name in choice and choice[slot.name].form != "instance":
                yield from (recipe.with_value(slot.name, value) for value in slot)

    def instances(self, cls: type, serial: int) -> Iterator[Value]:
        """Instances of `cls` or its subclasses; those that are faulty pytrees come last."""
        faulty = []
        self.asked_for[cls] = None
        for candidate in self._concrete(cls):
            for recipe in self.nested(candidate, serial):
                value = Value(recipe.source, "instance")
                if self.is_sound(self.scope.evaluate(recipe.source)):
                    yield value
                else:
                    faulty.append(value)
        yield from faulty

    def named_like(self, parameter: Parameter) -> list[type]:
        wanted = parameter.name.replace("_", "").lower()
        visible = visible_classes(parameter.module)
        return [c for c in visible if len(wanted) > 3 and c.__name__.lower() == wanted]

    def name(self, value: Any) -> str | None:
        """Source text for a class, or None if no import reaches it."""
        if local := self.local_names.get(id(value)):
            return local
        module, qualname = getattr(value, "__module__", ""), getattr(value, "__qualname__", "")
        with contextlib.suppress(KeyError, AttributeError):
            if objects.lookup(sys.modules[module], qualname) is value:
                head = getattr(sys.modules[module], qualname.partition(".")[0])
                return self.scope.bind(module, qualname, head)
        for alias, member in getattr(sys.modules.get(module), "__dict__", {}).items():
            if member is value:
                return self.scope.bind(module, alias, value)
        return None

    def words(self) -> list[str]:
        """Short strings in the code of the class being built: the choices it may insist on."""
        owner = self.stack[-1] if self.stack else self._top
        named = {**vars(sys.modules[owner.__module__]), **vars(owner)}
        constants = (
            constant
            for _, code in objects.method_code(owner)
            for constant in (*code.co_consts, *map(named.get, code.co_names))
        )
        words = (word for constant in constants for word in words_in(constant))
        return list(dict.fromkeys(words))[:12]

    @contextlib.contextmanager
    def _building(self, cls: type) -> Iterator[None]:
        self.stack.append(cls)
        try:
            yield
        finally:
            self.stack.pop()

    def _from_settings(self, cls: type) -> Recipe | None:
        target = self.factories.get(objects.dotted_name(cls))
        if target is None:
            return None
        module, _, function = target.partition(":")
        try:
            __import__(module)
            head = getattr(sys.modules[module], function.partition(".")[0])
            recipe = Recipe(self.scope.bind(module, function, head))
            Search(cls, recipe.callee, [], self.scope, self.clock).make({})
        except objects.USER_ERRORS as error:
            raise NotBuilt(
                f"its factory {target} failed: {objects.describe_error(error)}"
            ) from error
        return recipe

    def ways(self, cls: type, serial: int) -> Iterator[tuple[Search, int]]:
        """A search for each callee, with the attempts it may use."""
        for callee, declared, attempts in self.callees(cls):
            slots = [
                Slot(parameter, values.candidates(parameter, serial + position, self))
                for position, parameter in enumerate(declared)
            ]
            yield Search(cls, callee, slots, self.scope, self.clock), attempts

    def callees(self, cls: type) -> list[tuple[str, list[Parameter], int]]:
        """The constructor and the factory methods."""
        name = self.name(cls)
        if name is None:
            return []
        budget = _BUDGET if cls is self._top else _NESTED_BUDGET
        ways = [(name, parameters.of_class(cls), budget)]
        for method in _factory_methods(cls):
            way = (f"{name}.{method}", parameters.of_function(getattr(cls, method), cls))
            # A sparse format's constructor takes buffers that must agree; `fromdense` is safer.
            ways.insert(0 if "dense" in method else len(ways), (*way, self.factory_budget))
        return ways

    def _minimal(self, search: Search, budget: int) -> Choice:
        try:
            return _settle(search, search.minimal(budget))
        except NotBuilt:
            needed = (slot.name for slot in search.slots if not slot.parameter.has_telling_default)
            self.asked_for |= dict.fromkeys([search.cls, *needed])
            raise

    def nested(self, cls: type, serial: int) -> Iterator[Recipe]:
        if cls in self.stack or cls in self.unbuildable or len(self.stack) >= self.max_depth:
            return
        if self.clock.is_up:
            return
        with contextlib.suppress(NotBuilt):
            if given := self._from_settings(cls):
                yield given
                return
        for search, budget in self.ways(cls, serial * 3 + 7):
            with self._building(cls):
                try:
                    base = self._minimal(search, budget)
                except NotBuilt:
                    continue
            # Settings with nothing set would equal the default that they are meant to differ from.
            is_bare = not base and not trees.is_registered(cls)
            if not is_bare:
                yield search.recipe(base)
            with self._building(cls):
                fullest = _settle(search, search.variations(base)[0])
            yield from map(search.recipe, (fullest, base))
            return
        self.unbuildable.add(cls)

    def _concrete(self, cls: type) -> list[type]:
        """`cls` and its subclasses, simplest first. Pytrees are preferred to bare bases."""
        if cls.__module__.partition(".")[0] in sys.stdlib_module_names:
            return []
        nearby = {*visible_classes(cls.__module__), *visible_classes(self.module)}
        family = [c for c in {cls, *objects.subclasses(cls)} if not objects.is_abstract(c)]

        def rank(c: type) -> tuple[Any, ...]:
            needs = [p for p in parameters.of_class(c) if p.required]
            is_base = c is cls and bool(family[1:]) and not needs
            return (not trees.is_registered(c), c not in nearby, is_base, c is not cls, len(needs))

        return sorted(family, key=lambda c: (rank(c), objects.dotted_name(c)))[:_MAX_SUBCLASSES]


def _settle(search: Search, choice: Choice) -> Choice:
    """Swap a guessed array for a plain value wherever the class treats the argument as static."""
    count = _static_arrays(search, choice)
    for slot in search.slots:
        if not count or slot.name not in choice or "array(" not in choice[slot.name].source:
            continue
        taken = {value.source for value in choice.values()}
        plain = sorted(
            (v for v in slot if "array(" not in v.source), key=lambda v: v.source in taken
        )
        for value in itertools.islice(plain, 12):
            other = {**choice, slot.name: value}
            if search.accepts(other) and (fewer := _static_arrays(search, other)) < count:
                choice, count = other, fewer
                break
    return choice


def _static_arrays(search: Search, choice: Choice) -> int:
    try:
        return sum(1 for _ in trees.static_arrays(search.make(choice)))
    except objects.USER_ERRORS:
        return 0


def _kind(value: Value) -> str:
    return "array" if re.match(r"j?np\.array", value.source) else value.form


def _factory_methods(cls: type) -> list[str]:
    names = [
        name
        for name in dir(cls)
        if _FACTORY.match(name)
        and not _DOES_INPUT.search(name)
        and isinstance(inspect.getattr_static(cls, name, None), classmethod | staticmethod)
    ]
    return sorted(names, key=lambda name: "dense" not in name)[:_MAX_FACTORIES]
