"""Who else in the project defines a method's name: overrides, mixins and later patches."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from jaxscan.checks.selftype.classes import is_private
from jaxscan.semantic.facts import patches
from jaxscan.semantic.hierarchy import Member, descendants
from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Class, Module
from jaxscan.syntax.walk import statements

_SET_ATTRIBUTE = re.compile(r"""(?:\.(?=\w+ ?=[^=])|setattr_*\(\w+, ?["'])(\w+)""")


class Family(NamedTuple):
    """A root class with all below it, and the mixins that those bring."""

    definitions: Counter[str]  # how often each name is bound in its classes, or may be
    junctions: list[Class]  # those with several bases of the project
    has_outside_mixins: bool  # as `dict` is in `class Table(dict, Base)`


def _settings_of(name: str) -> list[str]:
    """How code that sets the attribute may spell it."""
    return [f".{name} =", f".{name}=", f'"{name}",', f"'{name}',"]


class Overrides:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._root = cache(self._find_root)
        self._family = cache(self._find_family)
        self._patched = cache(self._find_patched)
        self._patchers: dict[str, list[Module]] = {}
        for module in project.modules.values():
            for name in module.facts.patched_names:
                self._patchers.setdefault(name, []).append(module)

    def _find_root(self, cls: Class) -> Class:
        return next((self._root(base) for base in cls.bases if isinstance(base, Class)), cls)

    @staticmethod
    def _find_family(root: Class) -> Family:
        members = {root, *descendants(root)}
        junctions = [cls for cls in members if sum(isinstance(at, Class) for at in cls.bases) > 1]
        members.update(at for cls in junctions for at in cls.mro if isinstance(at, Class))
        names = Counter(name for cls in members for name in {*cls.bindings, *cls.annotated})
        for cls in members:
            names.update(_SET_ATTRIBUTE.findall(cls.module.text, cls.start, cls.end))
        junctions.sort(key=lambda cls: (cls.module.path, cls.start))
        outside = (at for cls in members for at in cls.bases[:-1] if not isinstance(at, Class))
        return Family(names, junctions, any(True for _ in outside))

    def subclasses_to_ask(self, cls: Class, name: str) -> list[Class]:
        """The direct subclasses, unless nothing below can redefine `name`."""
        if is_private(name):
            return []
        family = self._family(self._root(cls))
        others = family.definitions[name] - bool(cls.find(name))
        return cls.subclasses if others or self._patched(name) or family.has_outside_mixins else []

    def nearest(self, cls: Class, name: str) -> list[Member]:
        """The first redefinition of `name` on each path down from `cls`."""
        own = cls.find(name)
        found: dict[Member, None] = {}
        below = list(self.subclasses_to_ask(cls, name))
        seen = set(below)
        for subclass in below:
            member = subclass.find(name)
            if member and member != own:
                found[member] = None
            else:
                below += [at for at in subclass.subclasses if at not in seen]
                seen.update(subclass.subclasses)
        return list(found)

    def overridden(self, cls: Class, name: str) -> Iterator[tuple[Class, Member]]:
        """Each class in which the definition in `cls` hides another, and that other."""
        members = (at.find(name) for at in cls.bases if isinstance(at, Class))
        if self._family(self._root(cls)).definitions[name] > 1 and not is_private(name):
            yield from ((cls, member) for member in members if member)
            yield from self.next_in_line(cls, name)

    def next_in_line(self, cls: Class, name: str) -> Iterator[tuple[Class, Member]]:
        """Each subclass with several bases, and whom `super().name` in `cls` reaches for it."""
        for junction in self._family(self._root(cls)).junctions:
            if cls in junction.mro and (member := junction.find(name, after=cls)):
                yield junction, member

    def _find_patched(self, name: str) -> set[Class]:
        return {
            target
            for module in self._patchers.get(name, ())
            for scope in (module, *module.functions(_settings_of(name)))
            for statement in statements(scope.body)
            for owner, attribute in patches(statement)
            if attribute == name and isinstance(target := scope.resolve(owner).target, Class)
        }

    def is_replaced(self, cls: Class, name: str) -> bool:
        """Whether `name` is set on the class from outside, or may be set on its instances."""
        if cls in self._patched(name) or (name in cls.annotated and name not in cls.bindings):
            return True
        spellings = _settings_of(name)
        for method in cls.methods if cls.mentions(spellings) else ():
            if method.mentions(spellings) and method.receiver:
                for statement in statements(method.body):
                    for owner, attribute in patches(statement):
                        if attribute == name and method.source(owner) == method.receiver.name:
                            return True
        return False
