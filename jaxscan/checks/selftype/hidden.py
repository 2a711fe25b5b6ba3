"""Overrides that the class hierarchy may not show: in broken files, or below a computed base."""

import re

from jaxscan.checks.selftype.classes import is_known
from jaxscan.semantic.hierarchy import descendants
from jaxscan.semantic.index import spells
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, External, Member, Module, Project, UnknownBase
from jaxscan.source import terms
from jaxscan.source.reading import is_notebook
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word


class HiddenOverrides:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._adrift = memo(self._find_adrift)

    def in_broken_file(self, cls: Class, name: str) -> Module | None:
        # A broken cell may well run elsewhere, under a magic or a Python that jaxscan lacks.
        unread = cls.module.document.masked_lines() if cls.module.facts.broken_cells else []
        if any(f"def {name}" in line for line in unread):
            return cls.module
        # Such files have no index, so any search finds them. Their text is all there is to read.
        for module in self._project.modules_using(()):
            is_unreadable = module.facts.error and not is_notebook(module.path)
            if is_unreadable and f"def {name}".encode() in module.data:
                family = (relative.name for relative in (cls, *descendants(cls)))
                words = "|".join(self._project.spellings(*family))
                if re.search(rf"class\s+\w+[^:]*\([^:]*\b({words})\b".encode(), module.data):
                    return module
        return None

    def below_unknown_bases(self, cls: Class, name: str) -> list[Member]:
        """Definitions of `name` in classes that may turn out to have `cls` for a base."""
        found = []
        for member, words in self._adrift(name):
            spellings = self._project.spellings(cls.name)
            if (words is None or words & spellings) and spells(member.owner.module, spellings):
                found += [] if cls in member.owner.mro else [member]
        return found

    def _find_adrift(self, name: str) -> list[tuple[Member, set[str | None] | None]]:
        """With the words that spell their bases outside the project; None if one is computed."""
        found: list[tuple[Member, set[str | None] | None]] = []
        wanted = [terms.binds(name)]
        modules = self._project.modules_using(wanted)
        for cls in (inner for module in modules for inner in module.definitions_using(wanted)):
            if isinstance(cls, Class) and name in cls.bindings and (member := cls.find(name)):
                targets = ((base, cls.parent.resolve(base).target) for base in cls.node.bases)
                words = {
                    last_word(base_expr)
                    for base_expr, target in targets
                    if _may_be_misread(base_expr, target)
                }
                is_computed = any(isinstance(base, UnknownBase) for base in cls.bases)
                found += [(member, None if is_computed else words)] if is_computed or words else []
        return found


def _may_be_misread(base: n.Expr, target: object) -> bool:
    """As after `sys.path.insert`, or for a mixin's base that is `object` only at run time."""
    if not isinstance(target, External):
        return False
    return not is_known(target.name) or last_word(base) != target.name.rpartition(".")[2]
