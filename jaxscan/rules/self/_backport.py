"""Whether a module can rely on `typing_extensions` for `Self`."""

import os
from functools import cache, cached_property
from typing import NamedTuple

from packaging.version import Version

from jaxscan.analysis.project import Project
from jaxscan.analysis.requirements import Levels, ModuleRequirements
from jaxscan.analysis.scopes import Module
from jaxscan.metadata.records import Declarations
from jaxscan.metadata.versions import Declared, always_required, declared, installed

_PACKAGE = "typing-extensions"
# JAX needs it and projects do not ask for it, so a list that pins it is frozen or compiled.
_INDIRECT = "opt-einsum"
_FIRST_WITH_SELF = Version("4")
_FAR_FUTURE = Version("4.999")


class Backport(NamedTuple):
    is_declared: bool
    lack: str | None = None  # where an import of it is known to fail


class Backports:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._under = cache(self._find_under)

    def of(self, module: Module) -> Backport:
        if module.name == "setup":
            return Backport(True, "a build script runs before typing_extensions is installed")
        installations = self._project.analysis(ModuleRequirements).installations(module)
        found = list(map(self._under, installations))
        lacks = [self._own_copy, *(each.lack for each in found)]
        return Backport(all(each.is_declared for each in found), next(filter(None, lacks), None))

    @cached_property
    def _own_copy(self) -> str | None:
        """It may be old, or be found only after the code has changed `sys.path`."""
        has_copy = "typing_extensions.py" in map(os.path.basename, self._project.modules)
        return "the project has its own typing_extensions" if has_copy else None

    def _find_under(self, levels: Levels) -> Backport:
        is_declared = any(always_required(level, _PACKAGE) for level in levels)
        if any(_is_too_old(declared(level, _PACKAGE)) for level in levels):
            return Backport(is_declared, "the project has a typing_extensions from before `Self`")
        if is_declared:
            return Backport(True)
        # One without JAX is rather a tool's, such as the one that pre-commit makes.
        active = [each for each in self._project.metadata.active if installed([each], "jax")]
        for level in (*levels, Declarations(environments=tuple(active))):
            if place := _lacking_in(level):
                return Backport(False, f"{place} lacks typing_extensions")
        return Backport(False)


def _is_too_old(known: Declared) -> bool:
    versions = [pin.version for pin in (*known.locked, *known.installed)]
    versions += [
        found.floor or Version("0")
        for found in known.ranges
        if not (found.allows(_FIRST_WITH_SELF) or found.allows(_FAR_FUTURE))
    ]
    return any(version < _FIRST_WITH_SELF for version in versions)


def _lacking_in(level: Declarations) -> str | None:
    """For a level that does not require the backport: what shows that nothing else brings it."""
    if level.is_script:
        return "the metadata of the script that runs it"
    if level.locks and not declared(level, _PACKAGE).locked:
        return "the project's lock file"
    if declared(level, _INDIRECT).pinned and not declared(level, _PACKAGE).ranges:
        return "the project's full list of requirements"
    for environment in level.environments:
        if environment.is_isolated and not installed([environment], _PACKAGE):
            return environment.name
    return None
