"""What the searches of one module share: its targets, its sites, and how a use is recorded."""

from collections.abc import Callable

from jaxscan.checks.api.guards import is_guarded
from jaxscan.checks.api.replacements import replacement_for
from jaxscan.checks.api.sites import Sites
from jaxscan.checks.api.table import Stale
from jaxscan.checks.api.target import Target
from jaxscan.checks.api.uses import Use
from jaxscan.semantic.reads import memo_property
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n

Targets = Callable[[str], Target]  # gives that of the package which has a dotted name


class Search:
    def __init__(self, sites: Sites, target: Targets) -> None:
        self.sites, self.target = sites, target

    def use(self, scope: Scope, node: n.Node, name: str, stale: Stale) -> Use:
        target, sites = self.target(name), self.sites
        is_covered = is_guarded(scope, node, sites.parents, target if stale.removed else None)
        return Use(
            scope,
            node,
            sites.parents,
            name,
            stale,
            target,
            replacement_for(name, target.table, target.release),
            in_annotation=node in sites.in_annotations,
            guarded=stale.name in self._assigned or is_covered,
        )

    @memo_property
    def _assigned(self) -> set[str | None]:
        """The attributes that this module sets or deletes itself, in functions too."""
        return {
            scope.resolve(chain).external
            for scope, chain in self.sites.chains
            if isinstance(chain, n.Attribute) and self.sites.is_set_or_deleted(chain)
        }
