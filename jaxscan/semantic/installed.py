"""The source of installed packages. A file is read, and never run, when a name leads to it."""

import os
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from jaxscan.metadata.distributions import distribution_of, editable_folders
from jaxscan.metadata.records import Environment
from jaxscan.metadata.versions import declared, parse_version
from jaxscan.semantic import reads
from jaxscan.semantic.facts import Facts
from jaxscan.semantic.scopes import Module, Namespace, Origin, Project


class Outside(NamedTuple):
    """What the engine tells a project about the code outside it."""

    read: Callable[[str], tuple[bytes, Facts] | None]  # None if there is no such file
    modelled: frozenset[str]  # dotted names and whole packages that are known by name, and not read
    frameworks: frozenset[str]  # a package that requires one of these is built on JAX
    trusts_own_environment: bool  # jaxscan is installed beside the project's dependencies


class InstalledPackages:
    def __init__(self, project: Project, outside: Outside) -> None:
        self._project, self._outside = project, outside
        self.modelled = outside.modelled
        self._modules: dict[str, Module | None] = {}
        # These rest on the metadata alone, and a change of that outdates every result.
        self._environments = cache(self._find_environments)
        self._folders = cache(_import_folders)
        self._is_wanted = cache(self._check_distribution)

    def package(self, importer: Module, name: str) -> Module | Namespace | None:
        """A top-level package or module, if it is installed and may have to do with JAX."""
        if name in self.modelled:
            return None
        folder = os.path.dirname(importer.path)
        origin = importer.origin
        for environment in (origin.environment,) if origin else self._environments(folder):
            for root in self._folders(environment):
                stem = os.path.join(root, name)
                if os.path.isdir(stem) or os.path.isfile(f"{stem}.py"):
                    is_wanted = self._is_wanted(environment, name, "" if origin else folder)
                    return self.module_at(Origin(environment, root), stem) if is_wanted else None
                self.module_at(Origin(environment, root), stem)  # notes the look, as it may appear
        return None

    def module_at(self, origin: Origin, stem: str) -> Module | Namespace | None:
        for path in (os.path.join(stem, "__init__.py"), f"{stem}.py"):
            reads.note(("file", path, ""))  # also if it is missing, since it may appear
            if path not in self._modules:
                self._modules[path] = self._project.modules.get(path) or self._read(origin, path)
            if module := self._modules[path]:
                return module
        return Namespace(stem, origin) if os.path.isdir(stem) else None

    def _read(self, origin: Origin, path: str) -> Module | None:
        found = self._outside.read(path)
        return Module(self._project, path, *found, origin) if found else None

    def _find_environments(self, folder: str) -> tuple[Environment, ...]:
        """The nearest of the project's own, else the active one, as for the target JAX."""
        metadata = self._project.metadata
        for level in metadata.above(folder):
            if level.environments:
                first = level.environments[0].name
                return tuple(one for one in level.environments if one.name == first)
        is_trusted = self._outside.trusts_own_environment
        return metadata.active or (metadata.running if is_trusted else ())

    def _check_distribution(self, environment: Environment, package: str, folder: str) -> bool:
        """False for a release that the requirements in `folder` rule out, or that ignores JAX."""
        distribution = distribution_of(environment, package)
        if distribution is None:
            return True
        names = {distribution.name, *distribution.requires}
        is_on_jax = any("jax" in name or name in self._outside.frameworks for name in names)
        version = parse_version(distribution.version)
        levels = self._project.metadata.above(folder) if folder else ()
        stated = (declared(level._replace(locks=()), distribution.name).ranges for level in levels)
        is_ruled_out = version is not None and any(
            ranges and not any(found.allows(version) for found in ranges) for ranges in stated
        )
        return (is_on_jax or not distribution.requires) and not is_ruled_out


def _import_folders(environment: Environment) -> list[str]:
    return [environment.packages, *editable_folders(environment)]
