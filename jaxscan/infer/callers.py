"""The modules that may call another module's code, by the identifier index."""

from collections.abc import Iterable, Iterator

from jaxscan.infer.names import is_part_of_jax
from jaxscan.semantic.scopes import (
    Class,
    Module,
    Project,
)
from jaxscan.syntax import nodes as n

_FEW_MODULES = 50


def callers(project: Project, homes: Iterable[tuple[Module, Iterable[str]]]) -> list[Module]:
    """These modules, and those that use the given globals of theirs, however indirectly.

    Code gets at another module's function, or at an instance of its class, only by a name: its
    own, or that of a base class.
    """
    found: dict[Module, None] = {}
    latest: frozenset[str] = frozenset()
    for module, names in homes:
        found[module] = None
        latest = latest if is_part_of_jax(module) else latest.union(_with_bases(module, names))
    seen = set(latest)
    while latest:
        users = project.modules_using(latest)
        found.update(dict.fromkeys(users))
        if 2 * len(found) > len(project.modules) > _FEW_MODULES:  # searching on would save little
            return list(project.modules.values())
        exported = (_with_bases(user, user.exports(latest)) for user in users)
        latest = frozenset(name for names in exported for name in names) - seen
        seen |= latest
    return list(found)


def _with_bases(module: Module, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        yield name
        for binding in module.bindings_for(name).get(name, ()):
            if isinstance(binding.node, n.ClassDef):
                lineage = module.child(binding.node).mro
                yield from (base.name for base in lineage if isinstance(base, Class))
