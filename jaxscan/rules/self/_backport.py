"""Whether a module can rely on `typing_extensions` for `Self`."""

from functools import cache
from typing import NamedTuple

from packaging.version import Version

from jaxscan.analysis.project import Project
from jaxscan.analysis.requirements import Levels, ModuleRequirements
from jaxscan.analysis.scopes import Module
from jaxscan.metadata.versions import always_required, declared, installed

_PACKAGE = "typing-extensions"
_FIRST_WITH_SELF = Version("4")
_FAR_FUTURE = Version("4.999")


class Backport(NamedTuple):
    is_declared: bool
    lack: str | None = None  # where an import of it is known to fail


class Backports:
    def __init__(self, project: Project) -> None:
        self._requirements = project.analysis(ModuleRequirements)
        self._under = cache(_under)

    def of(self, module: Module) -> Backport:
        if module.name == "setup":
            return Backport(True, "a build script runs before typing_extensions is installed")
        script = self._requirements.script(module)
        if script and not always_required(script, _PACKAGE):
            return Backport(False, "the script's own dependencies lack typing_extensions")
        return self._under((script,) if script else self._requirements.levels(module))


def _under(levels: Levels) -> Backport:
    is_declared = any(always_required(level, _PACKAGE) for level in levels)
    return Backport(is_declared, _lack(levels, is_declared))


def _lack(levels: Levels, is_declared: bool) -> str | None:
    for level in levels:
        known = declared(level, _PACKAGE)
        versions = [pin.version for pin in (*known.locked, *known.installed)]
        versions += [
            found.floor or Version("0")
            for found in known.ranges
            if not (found.allows(_FIRST_WITH_SELF) or found.allows(_FAR_FUTURE))
        ]
        if any(version < _FIRST_WITH_SELF for version in versions):
            return "the project has a typing_extensions from before `Self`"
        if is_declared:
            continue
        if level.locks and not known.locked:
            return "the project's lock file lacks typing_extensions"
        for environment in level.environments:
            if environment.is_isolated and not installed([environment], _PACKAGE):
                return f"the environment {environment.name} lacks typing_extensions"
    return None
