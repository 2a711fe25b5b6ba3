"""Who else in the project defines a method's name: overrides, mixins and later patches."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.checks.selftype.classes import is_private
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.hierarchy import descendants
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, Member, Project
from jaxscan.semantic.writes import settings
from jaxscan.source import terms


class Family(NamedTuple):
    """A root class with all below it, and the mixins that those bring."""

    members: set[Class]
    definitions: Counter[str]  # how often each name is bound in its classes
    junctions: list[Class]  # those with several bases of the project
    has_outside_mixins: bool  # as `dict` is in `class Table(dict, Base)`


class Overrides:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._root = memo(self._find_root)
        self._family = memo(self._find_family)
        self._patched = memo(self._find_patched)

    def _find_root(self, cls: Class) -> Class:
        return next((self._root(base) for base in cls.bases if isinstance(base, Class)), cls)

    @staticmethod
    def _find_family(root: Class) -> Family:
        members = {root, *descendants(root)}
        junctions = [
            cls for cls in members if sum(isinstance(base, Class) for base in cls.bases) > 1
        ]
        members.update(
            ancestor for cls in junctions for ancestor in cls.mro if isinstance(ancestor, Class)
        )
        names = Counter(name for cls in members for name in {*cls.bindings, *cls.annotated})
        junctions.sort(key=lambda cls: (cls.module.path, cls.start))
        outside = (
            base for cls in members for base in cls.bases[:-1] if not isinstance(base, Class)
        )
        return Family(members, names, junctions, any(True for _ in outside))

    def subclasses_to_ask(self, cls: Class, name: str) -> list[Class]:
        """The direct subclasses, unless nothing below can redefine `name`."""
        if is_private(name):
            return []
        family = self._family(self._root(cls))
        others = family.definitions[name] - bool(cls.find(name))
        is_patched = any(patched in family.members for patched in self._patched(name))
        return cls.subclasses if others or is_patched or family.has_outside_mixins else []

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
                below += [subclass for subclass in subclass.subclasses if subclass not in seen]
                seen.update(subclass.subclasses)
        return list(found)

    def overridden(self, cls: Class, name: str) -> Iterator[tuple[Class, Member]]:
        """Each class in which the definition in `cls` hides another, and that other."""
        members = (base.find(name) for base in cls.bases if isinstance(base, Class))
        if self._family(self._root(cls)).definitions[name] > 1 and not is_private(name):
            yield from ((cls, member) for member in members if member)
            yield from self.next_in_line(cls, name)

    def next_in_line(self, cls: Class, name: str) -> Iterator[tuple[Class, Member]]:
        """Each subclass with several bases, and whom `super().name` in `cls` reaches for it."""
        for junction in self._family(self._root(cls)).junctions:
            if cls in junction.mro and (member := junction.find(name, after=cls)):
                yield junction, member

    def _find_patched(self, name: str) -> set[Class]:
        """The classes that get the attribute from outside, or whose methods set it on `self`."""
        modules = self._project.modules_using([terms.sets(name)])
        found = (setting for module in modules for setting in settings(module, name, on_self=True))
        owners = (
            receiver_class(write.scope, owner) or write.scope.resolve(owner).target
            for write, owner in found
        )
        return {owner for owner in owners if isinstance(owner, Class)}

    def is_replaced(self, cls: Class, name: str) -> bool:
        """Whether `name` is set on the class from outside, or may be set on its instances."""
        return cls in self._patched(name) or (name in cls.annotated and name not in cls.bindings)
