"""The declarations that speak for one module."""

from functools import cache

from packaging.version import Version

from jaxscan.analysis.project import Project
from jaxscan.analysis.scopes import Module
from jaxscan.metadata.inline import notebook_declarations, script_declarations
from jaxscan.metadata.records import Declarations, Role
from jaxscan.metadata.versions import declared
from jaxscan.source.reading import is_notebook

Levels = tuple[Declarations, ...]  # nearest first


class ModuleRequirements:
    def __init__(self, project: Project) -> None:
        self._metadata = project.metadata
        self.script = cache(lambda module: script_declarations(module.document))
        self.levels = cache(self._levels)
        self.oldest_python = cache(self._oldest_python)

    def _levels(self, module: Module) -> Levels:
        own = self.script(module)
        if own is None and is_notebook(module.path):
            own = notebook_declarations(module.document)
        return (*([own] if own and any(own) else []), *self._metadata.above(module.path))

    def _oldest_python(self, module: Module) -> Version | None:
        """The lowest floor of all levels; for a script with its own metadata, only that counts."""
        levels = self.levels(module)[: 1 if self.script(module) else None]
        ranges = [
            found
            for level in levels
            for found in declared(level._replace(locks=()), "python").ranges
        ]
        # A job that installs a new Python does not show that older ones are given up.
        if all(found.role is Role.TESTED for found in ranges):
            return None
        floors = [found.floor for found in ranges]
        return min(filter(None, floors)) if all(floors) else None
