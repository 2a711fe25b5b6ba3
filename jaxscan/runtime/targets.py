"""Chooses the classes to ask JAX about, from what the static analysis knows."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jaxscan.analysis.project import Project
from jaxscan.analysis.scopes import Class, Function, Module, Scope
from jaxscan.findings import Finding, Location
from jaxscan.runtime.outcome import Registrar, Target
from jaxscan.runtime.registrars import deferred_call, registering_site
from jaxscan.runtime.standing import standing

_RELATIVE_IMPORT = re.compile(r"^\s*from\s+\.", re.MULTILINE)
_IMPLY_TRACING = ("non-array-leaf", "unregistered-pytree")


@dataclass(frozen=True)
class Place:
    """Where a finding about a class goes."""

    location: Location
    symbol: str
    is_reported: bool

    def is_subject_of(self, finding: Finding) -> bool:
        names_it = self.symbol in (finding.symbol, finding.symbol.rpartition(".")[0])
        return names_it and finding.location.path == self.location.path


@dataclass(frozen=True)
class Selection:
    folder: Path
    targets: list[Target]
    places: dict[tuple[Path, str], Place]
    """Every class of the project, by its import root and dotted name."""


def select(project: Project, modules: Sequence[Module], static: Sequence[Finding]) -> Selection:
    reported = set(modules)
    suspects = [finding for finding in static if finding.rule in _IMPLY_TRACING]
    targets, places = [], {}
    for module in project.modules.values():
        if not module.path.endswith(".py") or not module.classes:
            continue
        root, name = _importable(module)
        # Of two classes with one name, the module ends up with the later.
        for cls in {cls.qualname: cls for cls in module.classes}.values():
            place = Place(cls.location, cls.qualname, module in reported)
            places[root, f"{name}.{cls.qualname}"] = place
            if place.is_reported and (
                target := _target(cls, any(map(place.is_subject_of, suspects)))
            ):
                targets.append(target)
    return Selection(Path(project.root.folder), targets, places)


def _target(cls: Class, is_traced: bool) -> Target | None:
    known = standing(cls) or ("unknown" if is_traced else None)
    if known is None or (_is_local(cls) and known != "registered"):
        return None
    root, name = _importable(cls.module)
    registrar = None
    if site := registering_site(cls):
        home = site.scope.module
        registrar = Registrar(_importable(home)[1], Path(home.path), deferred_call(site))
    path = Path(cls.module.path)
    return Target(name, cls.qualname, path, root, known, registrar, is_traced, _is_local(cls))


def _importable(module: Module) -> tuple[Path, str]:
    """The import root and the dotted name. A relative import shows a package with no `__init__`."""
    folder = module.project.root.folder
    is_loose = module.import_root == os.path.dirname(module.path) != folder
    if is_loose and _RELATIVE_IMPORT.search(module.text):
        return Path(folder), ".".join(Path(module.path).relative_to(folder).with_suffix("").parts)
    return Path(module.import_root), module.name


def _is_local(scope: Scope) -> bool:
    return isinstance(scope, Function) or (scope.parent is not None and _is_local(scope.parent))
