"""Which module of the project gives a name by way of star imports."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from jaxscan.semantic.bindings import Binding
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Module
from jaxscan.syntax import nodes as n

# With more star imports than this in one module, an index is cheaper than trying each in turn.
_FEW_SOURCES = 8


class StarSearch:
    """`sources` gives the project's modules that a module imports `*` from, the last one first."""

    def __init__(self, sources: Callable[[Module], Iterable[Module]]) -> None:
        self._sources = memo(lambda module: dict.fromkeys(sources(module)))
        self._binders = memo(self._find_binders)
        self._exports = memo(_export_test)

    def provider(self, module: Module, name: str) -> Module | None:
        """The module whose binding of `name` arrives in `module`."""
        return self._search(module, name, {module})

    def _search(self, module: Module, name: str, seen: set[Module]) -> Module | None:
        sources: Collection[Module] = self._sources(module)
        if len(sources) > _FEW_SOURCES:
            binders = self._binders(module).get(name, [])
            if len(binders) < 2 and all(binder in sources for binder in binders):
                sources = binders
        for source in sources:
            if source in seen:
                continue
            seen.add(source)
            if not self._exports(source)(name):
                continue
            if name in source.bindings_for(name):
                return source
            if found := self._search(source, name, seen):
                return found
        return None

    def _find_binders(self, hub: Module) -> dict[str, list[Module]]:
        """For each name, the modules that bind it among those whose star imports reach `hub`."""
        binders = defaultdict(list)
        queue, seen = [hub], {hub}
        for module in queue:
            for source in self._sources(module):
                if source not in seen:
                    seen.add(source)
                    queue.append(source)
                    for name in source.bindings:
                        binders[name].append(source)
        return binders


def _export_test(module: Module) -> Callable[[str], bool]:
    match module.bindings_for("__all__").get("__all__"):
        case [Binding(value=n.List(elts=listed) | n.Tuple(elts=listed))]:
            names = {item.value for item in listed if isinstance(item, n.Constant)}
            is_open = not all(isinstance(item, n.Constant) for item in listed)
            return lambda name: is_open or name in names
    return lambda name: not name.startswith("_")
