"""Finds a module's uses of stale names, each where the code spells the name or imports it."""

from jaxscan.checks.api.names import has_several_meanings, links, tabled_name
from jaxscan.checks.api.replacements import Kind
from jaxscan.checks.api.search import Search
from jaxscan.checks.api.uses import Use
from jaxscan.packages import package_of
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n


class NameFinder:
    def __init__(self, search: Search) -> None:
        self._sites, self._target, self._use = search.sites, search.target, search.use

    def uses(self) -> list[Use]:
        imports = [use for site in self._sites.imports for use in self._imported(*site)]
        spelt = [use for site in self._sites.chains if (use := self._spelt(*site, imports))]
        return imports + spelt

    def _imported(self, scope: Scope, statement: n.Import | n.ImportFrom) -> list[Use]:
        if isinstance(statement, n.Import):
            named = [
                (alias, alias.name) for alias in statement.names if _is_tabled(scope, alias.name)
            ]
            return [use for link, name in named if (use := self._module_use(scope, link, name))]
        module = statement.module
        if statement.level or not _is_tabled(scope, module):
            return []
        members = [
            self._use(scope, alias, name, stale)
            for alias in statement.names
            if (name := f"{module}.{alias.name}")
            and (stale := self._target(name).stale(name, module.count(".") + 1))
        ]
        whole = self._module_use(scope, statement, module)
        return [whole] if whole and _moves_whole(whole, members) else members

    def _module_use(self, scope: Scope, node: n.Node, module: str) -> Use | None:
        stale = self._target(module).stale(module, module.count(".") + 1)
        return self._use(scope, node, module, stale) if stale else None

    def _spelt(self, scope: Scope, chain: n.Expr, imports: list[Use]) -> Use | None:
        if not tabled_name(scope.resolve(chain)):
            return None
        named = [
            (link, name) for link in links(chain) if (name := tabled_name(scope.resolve(link)))
        ]
        stale = [
            (link, name, part) for link, name in named if (part := self._target(name).stale(name))
        ]
        if not stale or has_several_meanings(scope, chain):
            return None
        # Report `jax.xla.DeviceArray` rather than `jax.xla`: the member decides the remedy.
        candidates = [self._use(scope, *found) for found in stale]
        use = next(
            (candidate for candidate in candidates if not self._is_module(candidate)),
            candidates[-1],
        )
        head = links(chain)[0]
        assert isinstance(head, n.Name)
        bound = scope.project.resolver.lookup(scope, head.id, head.start)
        aliases = {binding.alias for binding in bound[1]} if bound else set()
        use.source = next(
            (source for source in imports if _supplies(source, use, head, aliases)), None
        )
        if use.source:
            use.source.dependents.append(use)
        # A name that comes through an assignment or another module is reported there.
        is_spelt = stale[0][0] is not named[0][0] or (not bound and self._is_starred(named[0][1]))
        return use if use.source or is_spelt else None

    def _is_module(self, use: Use) -> bool:
        was_alias = use.replacement is not None and use.replacement.kind is Kind.SAME_MEMBERS
        return was_alias or bool(use.target.table.module(use.name).changes)

    def _is_starred(self, name: str) -> bool:
        """Whether a star import of a module that is still there once brought this name."""
        module = name.rpartition(".")[0]
        return not self._target(module).stale(module, module.count(".") + 1) and any(
            isinstance(source, n.ImportFrom)
            and source.module == module
            and source.names[0].name == "*"
            for _, source in self._sites.imports
        )


def _is_tabled(scope: Scope, module: str) -> bool:
    package = package_of(module)
    return package is not None and not scope.module.imports_own(package.name)


def _moves_whole(module: Use, members: list[Use]) -> bool:
    """Whether a `from` import has one fault, its module, rather than one for each name."""
    if any(member.name.endswith(".*") for member in members):
        return True
    return (
        module.replacement is not None
        and module.replacement.kind is Kind.SAME
        and all(
            member.new_name == member.name.replace(module.name, module.replacement.name)
            for member in members
        )
    )


def _supplies(source: Use, use: Use, head: n.Name, aliases: set[n.Alias | None]) -> bool:
    loads = source.is_plain_import and head.id == source.target.package.name
    return (loads or source.node in aliases) and f"{use.name}.".startswith(f"{source.name}.")
