"""The `api` family's model of a project. A package's table is loaded once its name comes up."""

from collections.abc import Sequence
from itertools import chain

from jaxscan.checks.api import table
from jaxscan.checks.api.finder import Finder
from jaxscan.checks.api.target import Asked, Target, TargetChooser
from jaxscan.checks.api.uses import Use
from jaxscan.packages import JAX, LIBRARIES, PACKAGES, Package
from jaxscan.semantic.index import refers_to
from jaxscan.semantic.reads import memo
from jaxscan.semantic.requirements import Levels, ModuleRequirements
from jaxscan.semantic.scopes import Module, Project
from jaxscan.semantic.writes import settings
from jaxscan.source import terms
from jaxscan.source.folders import work_tree


class ApiIndex:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._requirements = project.analysis(ModuleRequirements)
        self._target_under = memo(self._choose_target)
        self.target = memo(self._target)
        self.uses = memo(self._uses)
        self._is_patched = memo(self._find_patch)

    @staticmethod
    def comes_up(module: Module, package: Package) -> bool:
        names = frozenset({package.name})
        is_spelt = module.uses(package.name)
        return is_spelt and not module.imports_own(package.name) and refers_to(module, names)

    def library_targets(self, modules: Sequence[Module], asked: Asked) -> list[Target]:
        """One for each library that comes up, and each set of declarations that speaks of it."""
        found: dict[tuple[Package, Levels], Target] = {}
        for library in LIBRARIES:
            spelling = set(self._project.modules_using([library.name]))
            for module in filter(spelling.__contains__, modules):
                key = library, self._requirements.levels(module)
                if key not in found and self.comes_up(module, library):
                    found[key] = self.target(module, library, asked)
        return list(found.values())

    def _target(self, module: Module, package: Package, asked: Asked) -> Target:
        levels = self._requirements.levels(module)
        _, *importers = self._requirements.installations(module)
        others = dict.fromkeys(chain(*importers, [self._requirements.pins_nearby(module)]))
        return self._target_under(
            package, levels, tuple(level for level in others if level not in levels), asked
        )

    def _choose_target(
        self, package: Package, levels: Levels, others: Levels, asked: Asked
    ) -> Target:
        project = self._project
        root = work_tree(project.root.folder) or project.root.folder
        chooser = TargetChooser(table.load(package), levels, project.metadata, root, others)
        jax = None if package == JAX else self._target_under(JAX, levels, others, asked).release
        return chooser.choose(dict(asked).get(package), jax)

    def _uses(self, module: Module, asked: Asked) -> list[Use]:
        """The uses that nothing guards, and whose import nothing guards."""
        if module.imports_own_jax:
            return []
        finder = Finder(
            module,
            lambda name: self.target(module, PACKAGES[name.partition(".")[0]], asked),
            [package for package in PACKAGES.values() if self.comes_up(module, package)],
        )
        return [
            use
            for use in finder.uses()
            if not (use.guarded or (use.source and use.source.guarded))
            and not self._is_patched(use.stale.name)
        ]

    def _find_patch(self, name: str) -> bool:
        """Whether a module puts the name back on import, as in `jax.tree_map = jax.tree.map`."""
        owner_name, _, word = name.rpartition(".")
        return any(
            write.scope is module and module.resolve(owner).external == owner_name
            for module in self._project.modules_using([terms.patches(word)])
            for write, owner in settings(module, word, on_self=False)
        )
