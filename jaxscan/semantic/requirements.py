"""The declarations that speak for one module."""

import os
from collections import defaultdict
from collections.abc import Iterator

from packaging.version import Version

from jaxscan.metadata.inline import notebook_declarations, pins_in_code, script_declarations
from jaxscan.metadata.records import Declarations, Requirements, Role
from jaxscan.metadata.versions import declared, parse_version
from jaxscan.semantic.dependents import with_notebooks
from jaxscan.semantic.import_graph import ImportGraph
from jaxscan.semantic.reads import memo, memo_property
from jaxscan.semantic.scopes import Module, Project
from jaxscan.source import terms
from jaxscan.source.folders import is_within
from jaxscan.source.reading import is_notebook

Levels = tuple[Declarations, ...]  # nearest first


class ModuleRequirements:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.script = memo(self._script)
        self.levels = memo(self._levels)
        self.installations = memo(self._installations)
        self._python_floor = memo(_python_floor)

    @memo_property
    def _may_be_scripts(self) -> set[Module]:
        return set(self._project.modules_using([terms.SCRIPT_BLOCK]))

    def _script(self, module: Module) -> Declarations | None:
        return script_declarations(module.document) if module in self._may_be_scripts else None

    def _levels(self, module: Module) -> Levels:
        own = self.script(module)
        if own is None and is_notebook(module.path):
            own = notebook_declarations(module.document)
        return (*([own] if own and any(own) else []), *self._project.metadata.above(module.path))

    def _installed_by(self, module: Module) -> Levels:
        """A script with its own metadata gets nothing of the project's."""
        return self.levels(module)[: 1 if self.script(module) else None]

    @memo_property
    def _importers(self) -> dict[Module, list[Module]]:
        """For each module, one importer from each set of declarations that reaches it."""
        groups = defaultdict(list)
        for module in self._project.modules.values():
            groups[self._installed_by(module)].append(module)
        importers = defaultdict(list)
        for group in groups.values() if len(groups) > 1 else ():
            for module in self._project.analysis(ImportGraph).loaded_by(group):
                importers[module].append(group[0])
        return importers

    def _installations(self, module: Module) -> tuple[Levels, ...]:
        """What it may run under: its own declarations first, then those of code that imports it."""
        own = self._installed_by(module)
        # Whoever installs a package gets what it requires. A script imports it without that.
        is_package = any(
            listed.role is Role.PUBLISHED for level in own for listed in level.requirements
        )
        others = (
            self._installed_by(importer)
            for importer in self._importers.get(module, ())
            if self.script(importer) or not is_package
        )
        return own, *(levels for levels in others if levels and levels != own)

    @memo_property
    def _pins_in_code(self) -> list[Requirements]:
        found = (
            pins_in_code(module.document)
            for module in with_notebooks(self._project, terms.INSTALLS)
        )
        return [listed for listed in found if listed.lines]

    def pins_nearby(self, module: Module) -> Declarations:
        """What code in its folder or above installs, perhaps before it runs the module."""
        pins = () if self.script(module) else self._pins_in_code
        return Declarations(
            tuple(listed for listed in pins if is_within(module.path, os.path.dirname(listed.file)))
        )

    def oldest_python(self, module: Module) -> Version | None:
        floors = list(map(self._python_floor, self.installations(module)))
        return min(filter(None, floors)) if all(floors) else None


def _python_floor(levels: Levels) -> Version | None:
    ranges = []
    for level in levels:
        unlocked = level._replace(locks=())
        own = declared(unlocked, "python").ranges
        published = [found for found in own if found.role is Role.PUBLISHED]
        ranges += published or own
        # A folder that pins a JAX of its own is installed by itself, on a Python of that time.
        if published or declared(unlocked, "jax").pinned:
            break
    # A job that installs a new Python does not show that older ones are given up.
    if all(found.role is Role.TESTED for found in ranges):
        return None
    floors = [*(found.floor for found in ranges), *_own_pythons(levels)]
    return min(filter(None, floors)) if all(floors) else None


def _own_pythons(levels: Levels) -> Iterator[Version]:
    environments = (environment for level in levels for environment in level.environments)
    return filter(None, (parse_version(environment.python) for environment in environments))
