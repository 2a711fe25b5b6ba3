"""Whether a module can rely on `typing_extensions` for `Self`."""

import os
from typing import NamedTuple

from packaging.version import Version

from jaxscan.metadata.records import Declarations, Role
from jaxscan.metadata.versions import (
    declared,
    installed,
    is_always_required,
    is_required,
    locked_lists,
)
from jaxscan.semantic.import_graph import ImportGraph
from jaxscan.semantic.reads import memo, memo_property
from jaxscan.semantic.requirements import Levels, ModuleRequirements
from jaxscan.semantic.scopes import Module, Project

_PACKAGE = "typing-extensions"
# JAX needs it and projects do not ask for it, so a list that pins it is frozen or compiled.
_INDIRECT = "opt-einsum"
_FIRST_WITH_SELF = Version("4")


class Backport(NamedTuple):
    is_declared: bool
    lack: str | None = None  # where an import of it is known to fail


class Backports:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._under = memo(self._find_under)

    def of(self, module: Module) -> Backport:
        if module in self._run_by_builds:
            return Backport(True, "a build script runs before typing_extensions is installed")
        installations = self._project.analysis(ModuleRequirements).installations(module)
        found = list(map(self._under, installations))
        lacks = [self._own_copy, *(each.lack for each in found)]
        return Backport(all(each.is_declared for each in found), next(filter(None, lacks), None))

    @memo_property
    def _run_by_builds(self) -> set[Module]:
        scripts = {module for module in self._project.modules.values() if module.name == "setup"}
        return scripts | self._project.analysis(ImportGraph).loaded_by(scripts)

    @memo_property
    def _own_copy(self) -> str | None:
        """It may be old, or be found only after the code has changed `sys.path`."""
        has_copy = "typing_extensions.py" in map(os.path.basename, self._project.modules)
        return "the project has its own typing_extensions" if has_copy else None

    def _find_under(self, levels: Levels) -> Backport:
        if any(declared(level, _PACKAGE).is_held_below(_FIRST_WITH_SELF) for level in levels):
            return Backport(True, "the project has a typing_extensions from before `Self`")
        # One without JAX is rather a tool's, such as the one that pre-commit makes.
        active = [each for each in self._project.metadata.active if installed([each], "jax")]
        for level in (*levels, Declarations(environments=tuple(active))):
            if is_always_required(level, _PACKAGE):
                return Backport(True)
            if place := _lacking_in(level):
                return Backport(False, f"{place} may lack typing_extensions")
        return Backport(False)


def _lacking_in(level: Declarations) -> str | None:
    """For a level that does not require the backport: what shows that nothing else brings it."""
    if level.is_script:
        return "the script that runs it"
    locks = locked_lists(level)
    if not all(is_required(listed, _PACKAGE, always=True) for listed in locks):
        return "an install from the lock file"
    for listed in () if locks else level.requirements:
        is_telling = is_required(listed, _INDIRECT) or is_required(listed, _PACKAGE)
        is_used = listed.role is not Role.TESTED
        if is_used and is_telling and not is_required(listed, _PACKAGE, always=True):
            return f"an install from {os.path.basename(listed.file)}"
    for environment in level.environments:
        if environment.is_isolated and not installed([environment], _PACKAGE):
            return environment.name
    return None
