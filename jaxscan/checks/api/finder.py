"""Finds a module's uses of stale names, each where the code spells the name or imports it."""

from collections.abc import Callable, Iterator

from jaxscan.checks.api.guards import is_guarded
from jaxscan.checks.api.names import has_several_meanings, is_jax, jax_name, links
from jaxscan.checks.api.replacements import Kind, replacement_for
from jaxscan.checks.api.sites import Sites
from jaxscan.checks.api.table import Stale
from jaxscan.checks.api.target import Target
from jaxscan.checks.api.uses import Use
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.index import Chains
from jaxscan.semantic.reads import memo_property
from jaxscan.semantic.scopes import Module, Scope
from jaxscan.source import terms
from jaxscan.syntax import nodes as n


class Finder:
    def __init__(self, module: Module, target: Callable[[], Target]) -> None:
        self._target = target
        self._sites = Sites(module, self._may_be_stale)

    def _may_be_stale(self, scope: Scope, start: int, end: int) -> bool:
        """Whether the index shows a name that is worth parsing the code between two offsets for."""
        sections = scope.module.sections_within(start, end)
        meanings = scope.project.analysis(Chains).meanings
        for chain in (chain for section in sections or () for chain in section.chains):
            for name in filter(None, map(jax_name, meanings(scope, chain))):
                target = self._target()
                keywords = frozenset(
                    map(terms.passes, target.table.stale_keywords(name, target.release))
                )
                is_passed = keywords and scope.module.sections_within(start, end, keywords)
                imported = chain.partition(":")[0].count(".") + 1 if ":" in chain else 1
                if is_passed or target.stale(name, imported):
                    return True
        return sections is None

    def uses(self) -> list[Use]:
        imports = [use for site in self._sites.imports for use in self._imported(*site)]
        spelt = [use for site in self._sites.chains if (use := self._spelt(*site, imports))]
        keywords = [use for site in self._sites.calls for use in self._keywords(*site)]
        return imports + spelt + keywords

    def _use(self, scope: Scope, node: n.Node, name: str, stale: Stale) -> Use:
        target, sites = self._target(), self._sites
        return Use(
            scope,
            node,
            sites.parents,
            name,
            stale,
            replacement_for(name, target.table, target.release),
            in_annotation=node in sites.in_annotations,
            guarded=stale.name in self._assigned or is_guarded(scope, node, sites.parents),
        )

    @memo_property
    def _assigned(self) -> set[str | None]:
        """The attributes that this module sets or deletes itself, in functions too."""
        return {
            scope.resolve(chain).external
            for scope, chain in self._sites.chains
            if isinstance(parent := self._sites.parents.get(chain), n.Assign | n.Delete)
            and isinstance(chain, n.Attribute)
            and chain in parent.targets
        }

    def _imported(self, scope: Scope, statement: n.Import | n.ImportFrom) -> list[Use]:
        if isinstance(statement, n.Import):
            named = [(alias, alias.name) for alias in statement.names if is_jax(alias.name)]
            return [use for link, name in named if (use := self._module_use(scope, link, name))]
        module = statement.module
        if statement.level or not is_jax(module):
            return []
        members = [
            self._use(scope, alias, name, stale)
            for alias in statement.names
            if (name := f"{module}.{alias.name}")
            and (stale := self._target().stale(name, module.count(".") + 1))
        ]
        whole = self._module_use(scope, statement, module)
        return [whole] if whole and _moves_whole(whole, members) else members

    def _module_use(self, scope: Scope, node: n.Node, module: str) -> Use | None:
        stale = self._target().stale(module, module.count(".") + 1)
        return self._use(scope, node, module, stale) if stale else None

    def _spelt(self, scope: Scope, chain: n.Expr, imports: list[Use]) -> Use | None:
        if not jax_name(scope.resolve(chain)):
            return None
        named = [(link, name) for link in links(chain) if (name := jax_name(scope.resolve(link)))]
        stale = [(link, name, part) for link, name in named if (part := self._target().stale(name))]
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
        return was_alias or bool(self._target().table.module(use.name).changes)

    def _is_starred(self, name: str) -> bool:
        """Whether a star import of a module that is still there once brought this name."""
        module = name.rpartition(".")[0]
        return not self._target().stale(module, module.count(".") + 1) and any(
            isinstance(source, n.ImportFrom)
            and source.module == module
            and source.names[0].name == "*"
            for _, source in self._sites.imports
        )

    def _keywords(self, scope: Scope, call: n.Call) -> Iterator[Use]:
        is_partial = call.args and scope.which(call.func, KNOWN.partials)
        callee = call.args[0] if is_partial else call.func
        function = jax_name(scope.resolve(callee))
        if function is None:
            return
        target = self._target()
        stale = target.table.stale_keywords(function, target.release)
        if stale and target.has(function) and not has_several_meanings(scope, callee):
            for keyword in call.keywords:
                if keyword.name in stale:
                    yield self._use(scope, keyword, stale[keyword.name].name, stale[keyword.name])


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
    loads = source.is_plain_import and head.id == "jax"
    return (loads or source.node in aliases) and f"{use.name}.".startswith(f"{source.name}.")
