"""The `api` family's model of a project. The table is loaded once a name of JAX comes up."""

from itertools import chain

from jaxscan.checks.api import table
from jaxscan.checks.api.finder import Finder
from jaxscan.checks.api.target import Target, TargetChooser
from jaxscan.checks.api.uses import Use
from jaxscan.semantic.reads import memo
from jaxscan.semantic.requirements import Levels, ModuleRequirements
from jaxscan.semantic.scopes import Module, Project
from jaxscan.semantic.writes import settings
from jaxscan.source import terms
from jaxscan.source.folders import work_tree


class ApiIndex:
    """`asked` is the `jax-version` setting."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._requirements = project.analysis(ModuleRequirements)
        self._target_under = memo(self._choose_target)
        self.target = memo(self._target)
        self.uses = memo(self._uses)
        self._is_patched = memo(self._find_patch)

    def _target(self, module: Module, asked: str | None) -> Target:
        levels = self._requirements.levels(module)
        _, *importers = self._requirements.installations(module)
        others = dict.fromkeys(chain(*importers, [self._requirements.pins_nearby(module)]))
        return self._target_under(
            levels, tuple(level for level in others if level not in levels), asked
        )

    def _choose_target(self, levels: Levels, others: Levels, asked: str | None) -> Target:
        project = self._project
        root = work_tree(project.root.folder) or project.root.folder
        return TargetChooser(table.load(), levels, project.metadata, root, others).choose(asked)

    def _uses(self, module: Module, asked: str | None) -> list[Use]:
        """The uses that nothing guards, and whose import nothing guards."""
        if module.imports_own_jax:
            return []
        return [
            use
            for use in Finder(module, lambda: self.target(module, asked)).uses()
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
