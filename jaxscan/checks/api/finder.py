"""Finds all that is stale in a module, and parses only the code in which the index shows some."""

from collections.abc import Collection

from jaxscan.checks.api.names import tabled_name
from jaxscan.checks.api.receivers import ARRAY, VARIABLES
from jaxscan.checks.api.search import Search, Targets
from jaxscan.checks.api.sites import Sites
from jaxscan.checks.api.stale_calls import OPTION_TAKERS, stale_calls
from jaxscan.checks.api.stale_members import member_words, stale_members
from jaxscan.checks.api.stale_names import NameFinder
from jaxscan.checks.api.table import Stale
from jaxscan.checks.api.uses import Use
from jaxscan.packages import JAX, Package, package_of
from jaxscan.semantic.index import Chains, chain_end
from jaxscan.semantic.scopes import Module, Scope
from jaxscan.source import terms


class Finder:
    """`packages` are those that the module names itself."""

    def __init__(self, module: Module, target: Targets, packages: Collection[Package]) -> None:
        self._module, self._target = module, target
        owners = (ARRAY, VARIABLES) if packages else ()
        self._members = {
            owner: self._stale_members(owner)
            for owner in owners
            if package_of(owner) in (JAX, *packages)
        }
        self._methods = frozenset(
            word for package in packages for word in self._narrowed_methods(package)
        )
        self._member_terms = frozenset(map(terms.calls, self._methods)).union(
            *map(member_words, self._members.values())
        )

    def uses(self) -> list[Use]:
        search = Search(Sites(self._module, self._may_be_stale), self._target)
        return [
            *NameFinder(search).uses(),
            *stale_calls(search, self._methods),
            *stale_members(search, self._module, self._members),
        ]

    def _stale_members(self, owner: str) -> dict[str, Stale]:
        target = self._target(owner)
        return target.table.stale_members(owner, target.release)

    def _narrowed_methods(self, package: Package) -> list[str]:
        """Those of the classes that the module names."""
        table, release, *_ = self._target(package.name)
        return [
            chain_end(name)
            for cls, names in table.signed_methods_by_class.items()
            if self._module.uses(cls)
            for name in names
            if table.endangered_counts(name, release)
        ]

    def _may_be_stale(self, scope: Scope, start: int, end: int) -> bool:
        module = scope.module
        if module.sections_within(start, end, self._member_terms) != []:
            return True
        meanings = scope.project.analysis(Chains).meanings
        sections = module.sections_within(start, end) or ()
        for chain in (chain for section in sections for chain in section.chains):
            imported = chain.partition(":")[0].count(".") + 1 if ":" in chain else 1
            for name in filter(None, map(tabled_name, meanings(scope, chain))):
                signs = self._signs_of_stale_call(name, chain_end(chain))
                is_called = signs and module.sections_within(start, end, signs)
                if is_called or self._target(name).stale(name, imported):
                    return True
        return False

    def _signs_of_stale_call(self, function: str, word: str) -> frozenset[str]:
        table, release, *_ = self._target(function)
        configuration = OPTION_TAKERS.get(function)
        options = table.stale_options(configuration, release) if configuration else ()
        counts = table.endangered_counts(function, release)
        keywords = (each.partition("=")[0] for each in table.stale_keywords(function, release))
        return frozenset(map(terms.passes, keywords)).union(
            map(terms.quotes, options), (terms.calls_with(word, count) for count in counts)
        )
