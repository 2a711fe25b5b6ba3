"""Chooses the classes to ask JAX about, from what the static analysis knows."""

import operator
import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jaxscan.findings import Location
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.tracing import Tracing
from jaxscan.rules.pytree.non_array_leaf import NonArrayLeaf
from jaxscan.rules.pytree.unregistered_pytree import UnregisteredPytree
from jaxscan.runtime.attempts import Gather
from jaxscan.runtime.candidates import certainty
from jaxscan.runtime.evidence.gathering import Evidence, Gatherer
from jaxscan.runtime.outcome import Registrar, Target
from jaxscan.runtime.registrars import deferred_call, registering_site
from jaxscan.semantic.scopes import Class, Function, Module, Project, Scope
from jaxscan.settings import Settings
from jaxscan.source import terms
from jaxscan.syntax import nodes as n


@dataclass(frozen=True)
class Place:
    """Where a finding about a class goes."""

    location: Location
    symbol: str
    is_reported: bool


@dataclass(frozen=True)
class Selection:
    folder: Path
    targets: list[Target]
    places: dict[tuple[Path, str], Place]
    """Every class of the project, by its import root and dotted name."""
    gather: Gather = lambda *_: Evidence()


def select(
    project: Project,
    modules: Sequence[Module],
    settings: Settings,
    deep: Callable[[Callable[[], Evidence]], Evidence] = operator.call,
) -> Selection:
    """Evidence is read only when a class needs it, and `deep` gives that a large stack."""
    reported = set(modules)
    # Asked whether selected or not, so that the choice of rules changes no verdict.
    rules = [rule(settings, frozenset()) for rule in (NonArrayLeaf, UnregisteredPytree)]
    tracing = project.analysis(Tracing)
    targets, places, classes = [], {}, {}
    for module in project.modules.values():
        if not module.path.endswith(".py") or not module.classes:
            continue
        root, name = _importable(module)
        asked = rules if module in reported else ()
        suspects = {finding.symbol for rule in asked for finding in rule.check(module)}
        # Of two classes with one name, the module ends up with the later.
        for cls in {cls.qualname: cls for cls in module.classes}.values():
            place = Place(cls.location, cls.qualname, module in reported)
            places[root, f"{name}.{cls.qualname}"] = place
            classes[root, f"{name}.{cls.qualname}"] = cls
            is_traced = cls.qualname in suspects and tracing.crossing(cls) is not None
            if place.is_reported and (target := _target(cls, is_traced)):
                targets.append(target)
    gatherer, lock = Gatherer(project, classes), threading.Lock()

    def gather(target: Target, wanted: Sequence[str], parameters: Sequence[str]) -> Evidence:
        with lock:  # Each worker has a thread, and the project's memos are not made for that.
            return deep(lambda: gatherer.gather(target.root, target.name, wanted, parameters))

    return Selection(Path(project.root.folder), targets, places, gather)


def _target(cls: Class, is_traced: bool) -> Target | None:
    known = certainty(cls) or ("unknown" if is_traced else None)
    if known is None or (_is_local(cls) and known != "registered"):
        return None
    root, name = _importable(cls.module)
    registrar = None
    if site := registering_site(cls):
        home = site.scope.module
        registrar = Registrar(_importable(home)[1], Path(home.path), deferred_call(site))
    path = Path(cls.module.path)
    registration = cls.project.analysis(Registry).registration(cls)
    unflatten = registration and registration.unflatten
    traits = is_traced, _is_local(cls), unflatten.location if unflatten else None
    return Target(name, cls.qualname, path, root, known, registrar, *traits)


def _importable(module: Module) -> tuple[Path, str]:
    """The import root and the dotted name. A relative import shows a package with no `__init__`."""
    folder = module.project.root.folder
    is_loose = module.import_root == os.path.dirname(module.path) != folder
    imports = (statement for _, statement in module.statements_using([terms.IMPORT]))
    if is_loose and any(isinstance(node, n.ImportFrom) and node.level for node in imports):
        return Path(folder), ".".join(Path(module.path).relative_to(folder).with_suffix("").parts)
    return Path(module.import_root), module.name


def _is_local(scope: Scope) -> bool:
    return isinstance(scope, Function) or (scope.parent is not None and _is_local(scope.parent))
