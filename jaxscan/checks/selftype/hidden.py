"""Overrides that the class hierarchy may not show: in broken files, or below a computed base."""

import re
from functools import cache, cached_property

from jaxscan.checks.selftype.classes import is_known
from jaxscan.semantic.facts import last_word
from jaxscan.semantic.hierarchy import Member, UnknownBase, descendants
from jaxscan.semantic.project import Project
from jaxscan.semantic.resolver import External
from jaxscan.semantic.scopes import Class, Module
from jaxscan.syntax import nodes as n


class HiddenOverrides:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._unreadable = [
            module
            for module in project.modules.values()
            if module.facts.error and not module.path.endswith(".ipynb")
        ]
        self._subclasses = cache(_subclasses_by_member)
        self._adrift = cache(self._find_adrift)

    def in_broken_file(self, cls: Class, name: str) -> Module | None:
        # A broken cell may well run elsewhere, under a magic or a Python that jaxscan lacks.
        unread = cls.module.document.masked_lines() if cls.module.facts.broken_cells else []
        if any(f"def {name}" in line for line in unread):
            return cls.module
        for module in self._unreadable:
            if f"def {name}".encode() in module.data:
                family = (at.name for at in (cls, *descendants(cls)))
                words = "|".join(self._project.spellings(*family))
                if re.search(rf"class\s+\w+[^:]*\([^:]*\b({words})\b".encode(), module.data):
                    return module
        return None

    def below_unknown_bases(self, cls: Class, name: str) -> list[Member]:
        """Definitions of `name` in classes that may turn out to have `cls` for a base."""
        found = []
        for member, words in self._adrift(name):
            spellings = self._project.spellings(cls.name)
            is_named = re.search(rf"\b({'|'.join(spellings)})\b", member.owner.module.text)
            if is_named and (words is None or words.intersection(spellings)):
                found += [] if cls in member.owner.mro else [member]
        return found

    @cached_property
    def _definers(self) -> dict[str, list[Module]]:
        found: dict[str, list[Module]] = {}
        for module in self._project.modules.values():
            for name in module.facts.subclass_methods:
                found.setdefault(name, []).append(module)
        return found

    def _find_adrift(self, name: str) -> list[tuple[Member, set[str | None] | None]]:
        """With the words that spell their bases outside the project; None if one is computed."""
        found: list[tuple[Member, set[str | None] | None]] = []
        modules = self._definers.get(name, ())
        for cls in (cls for module in modules for cls in self._subclasses(module).get(name, ())):
            if member := cls.find(name):
                targets = ((at, cls.parent.resolve(at).target) for at in cls.node.bases)
                words = {last_word(at) for at, target in targets if _may_be_misread(at, target)}
                is_computed = any(isinstance(base, UnknownBase) for base in cls.bases)
                found += [(member, None if is_computed else words)] if is_computed or words else []
        return found


def _subclasses_by_member(module: Module) -> dict[str, list[Class]]:
    found: dict[str, list[Class]] = {}
    for cls in module.classes:
        for name in cls.bindings if cls.node.bases else ():
            found.setdefault(name, []).append(cls)
    return found


def _may_be_misread(base: n.Expr, target: object) -> bool:
    """As after `sys.path.insert`, or for a mixin's base that is `object` only at run time."""
    if not isinstance(target, External):
        return False
    return not is_known(target.name) or last_word(base) != target.name.rpartition(".")[2]
