"""Builds recipes for a class, and for the classes that its constructor asks for."""

import contextlib
import enum
import inspect
import itertools
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .. import objects, trees
from . import parameters, values
from .parameters import Parameter
from .recipe import Recipe, Scope, Value
from .search import Choice, NotBuilt, Search, Slot

_BUDGET, _NESTED_BUDGET, _FACTORY_BUDGET = 200, 60, 25
_MAX_DEPTH = 4
_MAX_SUBCLASSES = 24
_MAX_FACTORIES = 4
_FACTORY = re.compile(r"from_?[a-z]|(create|make|build|init|new|zeros?|ones|identity|empty)(_|$)")
_DOES_INPUT = re.compile(r"file|path|dir|disk|url|hub|pretrained|checkpoint|ckpt|env|json|yaml|csv")


class Builder:
    """Builds one class. Nothing is shared between builders, so order never affects a result."""

    def __init__(
        self, cls: type, factories: dict[str, str], is_sound: Callable[[Any], bool]
    ) -> None:
        self.cls = cls
        self.scope = Scope()
        self._factories = factories
        self._is_sound = is_sound
        self._stack: list[type] = []
        self._unbuildable: set[type] = set()
        self._searches: dict[str, Search] = {}

    def recipes(self) -> list[Recipe]:
        """Ways to make the class: the fullest first, then the plainest, then the rest."""
        given = self._from_settings(self.cls)
        if given:
            return [given]
        found: list[Recipe] = []
        reasons = []
        with self._building(self.cls):
            for search, budget in self._ways(self.cls, serial=0):
                try:
                    base = _settle(search, search.minimal(budget))
                except NotBuilt as reason:
                    reasons.append(str(reason))
                    continue
                self._searches[search.callee] = search
                fullest, *singles = search.variations(base)
                choices = [fullest, base, *singles] if budget == _BUDGET else [fullest, base]
                found += (search.recipe(_settle(search, choice)) for choice in choices)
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
        for candidate in self._concrete(cls):
            for recipe in self._nested(candidate, serial):
                value = Value(recipe.source, "instance")
                if self._is_sound(self.scope.evaluate(recipe.source)):
                    yield value
                else:
                    faulty.append(value)
        yield from faulty

    def named_like(self, parameter: Parameter) -> list[type]:
        wanted = parameter.name.replace("_", "").lower()
        visible = _visible_classes(parameter.module)
        return [c for c in visible if len(wanted) > 3 and c.__name__.lower() == wanted]

    def name(self, value: Any) -> str | None:
        """Source text for a class, or None if no import reaches it."""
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
        owner = self._stack[-1] if self._stack else self.cls
        named = {**vars(sys.modules[owner.__module__]), **vars(owner)}
        constants = (
            constant
            for _, code in objects.method_code(owner)
            for constant in (*code.co_consts, *map(named.get, code.co_names))
        )
        flat = (word for constant in constants for word in _members(constant))
        words = (w for w in flat if isinstance(w, str) and re.fullmatch(r"[\w-]{1,16}", w))
        return list(dict.fromkeys(words))[:12]

    @contextlib.contextmanager
    def _building(self, cls: type) -> Iterator[None]:
        self._stack.append(cls)
        try:
            yield
        finally:
            self._stack.pop()

    def _from_settings(self, cls: type) -> Recipe | None:
        target = self._factories.get(objects.dotted_name(cls))
        if target is None:
            return None
        module, _, function = target.partition(":")
        try:
            __import__(module)
            head = getattr(sys.modules[module], function.partition(".")[0])
            recipe = Recipe(self.scope.bind(module, function, head))
            Search(cls, recipe.callee, [], self.scope).make({})
        except objects.USER_ERRORS as error:
            raise NotBuilt(
                f"its factory {target} failed: {objects.describe_error(error)}"
            ) from error
        return recipe

    def _ways(self, cls: type, serial: int) -> Iterator[tuple[Search, int]]:
        """The constructor and the factory methods, each with the attempts it may use."""
        name = self.name(cls)
        if name is None:
            return
        budget = _BUDGET if cls is self.cls else _NESTED_BUDGET
        ways = [(name, parameters.of_class(cls), budget)]
        for method in _factory_methods(cls):
            way = (f"{name}.{method}", parameters.of_function(getattr(cls, method), cls))
            # A sparse format's constructor takes buffers that must agree; `fromdense` is safer.
            ways.insert(0 if "dense" in method else len(ways), (*way, _FACTORY_BUDGET))
        for callee, declared, attempts in ways:
            slots = [
                Slot(parameter, values.candidates(parameter, serial + position, self))
                for position, parameter in enumerate(declared)
            ]
            yield Search(cls, callee, slots, self.scope), attempts

    def _nested(self, cls: type, serial: int) -> Iterator[Recipe]:
        if cls in self._stack or cls in self._unbuildable or len(self._stack) >= _MAX_DEPTH:
            return
        with contextlib.suppress(NotBuilt):
            if given := self._from_settings(cls):
                yield given
                return
        for search, budget in self._ways(cls, serial * 3 + 7):
            with self._building(cls):
                try:
                    base = _settle(search, search.minimal(budget))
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
        self._unbuildable.add(cls)

    def _concrete(self, cls: type) -> list[type]:
        """`cls` and its subclasses, simplest first. Pytrees are preferred to bare bases."""
        if cls.__module__.partition(".")[0] in sys.stdlib_module_names:
            return []
        nearby = {*_visible_classes(cls.__module__), *_visible_classes(self.cls.__module__)}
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


def _members(constant: Any) -> list[Any]:
    if isinstance(constant, enum.EnumMeta):
        members: Any = constant.__members__
        return [word for name, member in members.items() for word in (member.value, name)]
    is_group = isinstance(constant, tuple | list | set | frozenset | dict)
    return sorted(w for w in constant if isinstance(w, str)) if is_group else [constant]


def _factory_methods(cls: type) -> list[str]:
    names = [
        name
        for name in dir(cls)
        if _FACTORY.match(name)
        and not _DOES_INPUT.search(name)
        and isinstance(inspect.getattr_static(cls, name, None), classmethod | staticmethod)
    ]
    return sorted(names, key=lambda name: "dense" not in name)[:_MAX_FACTORIES]


def _visible_classes(module: str) -> list[type]:
    """The classes that a module and the packages above it define or import."""
    parts = module.split(".")
    homes = (sys.modules.get(".".join(parts[:end])) for end in range(len(parts), 0, -1))
    members = (member for home in homes if home for member in list(vars(home).values()))
    return list(dict.fromkeys(member for member in members if issubclass(type(member), type)))
