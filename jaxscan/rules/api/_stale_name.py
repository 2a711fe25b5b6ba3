"""What the two rules share: they differ only in how far gone the name is."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from jaxscan.checks.api.index import ApiIndex
from jaxscan.checks.api.names import is_jax_itself
from jaxscan.checks.api.replacements import Kind
from jaxscan.checks.api.safety import is_equivalent
from jaxscan.checks.api.target import asked_by
from jaxscan.checks.api.uses import Use
from jaxscan.findings import Finding, Note
from jaxscan.packages import JAX
from jaxscan.rules.api._fixes import remedy
from jaxscan.rules.api._import_fixes import can_redirect
from jaxscan.rules.api._notices import target_notices
from jaxscan.rules.api._wording import advice, message
from jaxscan.rules.base import Rule
from jaxscan.semantic.scopes import Module, Project


class StaleNameRule(Rule):
    removed: ClassVar[bool]

    def check(self, module: Module) -> Iterator[Finding]:
        found = module.project.analysis(ApiIndex).uses(module, asked_by(self.settings))
        uses = [use for use in found if use.stale.removed == self.removed]
        for use in uses:
            if use.source and not _needs_own_finding(use, use.source):
                continue
            offered = remedy(use, uses)
            source = use.source
            notes = [Note(source.scope.locate(source.node), "imported here")] if source else []
            yield self.finding(
                use.scope,
                use.node,
                message(use),
                help=advice(use, offered),
                fix=offered.fix,
                notes=notes,
            )

    def notices(self, project: Project, targets: Sequence[Module]) -> Iterator[str]:
        if is_jax_itself(project):
            yield "This project is JAX itself, so its names were not checked against a release."
            return
        index, asked = project.analysis(ApiIndex), asked_by(self.settings)
        if any(b"jax" in module.data for module in project.modules.values()):
            for module in [module for module in targets if b"jax" in module.data] or targets[:1]:
                yield from target_notices([index.target(module, JAX, asked)], asked)
        yield from target_notices(index.library_targets(targets, asked), asked)


def _needs_own_finding(use: Use, source: Use) -> bool:
    """Where a plain rename of the import repairs its uses, the import is the only finding."""
    kind = source.replacement.kind if source.replacement else None
    is_same = kind is Kind.SAME or (kind is Kind.SAME_TYPE and not use.call)
    if is_same and source.moves_with_dependents:
        return False
    if can_redirect(source) and all(map(is_equivalent, [source, *source.dependents])):
        return False
    # A deprecated name warns where it is imported, and its uses still work.
    return use.stale.removed or use.name != source.name or kind is Kind.INDEXED
