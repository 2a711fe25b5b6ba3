"""Which modules of a project get loaded along with others, erring toward more."""

import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator

from jaxscan.semantic.reads import memo, memo_property
from jaxscan.semantic.scopes import Module, Project
from jaxscan.source.folders import ancestors


def _packages_of(module: Module) -> Iterator[str]:
    """Its own stem and those of the packages around it, as `ImportPaths` gives them."""
    return ancestors(os.path.splitext(module.path)[0])


class ImportGraph:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._imported_by = memo(self._find_imported)

    @memo_property
    def _members(self) -> dict[str, list[Module]]:
        members = defaultdict(list)
        for module in self._project.modules.values():
            for stem in _packages_of(module):
                members[stem].append(module)
        return members

    @memo_property
    def _stems_by_name(self) -> dict[str, list[str]]:
        stems = defaultdict(list)
        for stem in self._members:
            stems[os.path.basename(stem)].append(stem)
        return stems

    def _find_imported(self, module: Module) -> set[str]:
        """The stems of the project's top-level packages and modules that it imports."""
        imports, folder = self._project.imports, os.path.dirname(module.path)
        stems: set[str] = set()
        for name in self._stems_by_name.keys() & module.imported:
            if found := imports.find_top(folder, name):
                stems.add(found)
            elif name not in sys.stdlib_module_names and name != "jax":
                # It may come from any folder of scripts, through a link or `sys.path`.
                stems.update(filter(self._lies_at_the_top, self._stems_by_name[name]))
        return stems

    def _lies_at_the_top(self, stem: str) -> bool:
        imports, folder = self._project.imports, os.path.dirname(stem)
        return imports.find_top(folder, os.path.basename(stem)) == stem

    def loaded_by(self, modules: Iterable[Module]) -> set[Module]:
        """All that running them may import. A package counts as a whole."""
        queue = list(modules)
        stems: set[str] = set()
        for module in queue:
            new = self._imported_by(module) - stems
            stems |= new
            queue += (member for stem in new for member in self._members[stem])
        return {member for stem in stems for member in self._members[stem]}
