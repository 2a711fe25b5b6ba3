"""Whether a name is surely bound at a place when the code runs, or free to be imported there."""

from collections.abc import Sequence
from typing import Literal

from jaxscan.semantic.bindings import END, Binding, type_checking_branch
from jaxscan.semantic.index import spells
from jaxscan.semantic.reads import memo
from jaxscan.semantic.resolver import BUILTINS
from jaxscan.semantic.scopes import Function, Module, Project, Reference, Scope
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import blocks

Availability = Literal["bound", "free", "taken"]
_TYPING = ("typing", "typing_extensions")


def surely_binds(body: Sequence[n.Stmt], binders: set[n.Node], offset: int) -> bool:
    """Whether every path at run time that reaches `offset` has passed one of `binders`."""
    for statement in body:
        if statement.start > offset:
            break
        suites = [
            suite for suite in blocks(statement) if suite is not type_checking_branch(statement)
        ]
        if statement.end > offset:
            own = [
                suite
                for suite in blocks(statement)
                if suite and suite[0].start <= offset < suite[-1].end
            ]
            return any(surely_binds(suite, binders, offset) for suite in own)
        if isinstance(statement, n.Try):
            suites = [
                statement.body + statement.orelse,
                *(handler.body for handler in statement.handlers),
            ]
        elif not isinstance(statement, n.If | n.With):
            suites = []
        if statement in binders or isinstance(statement, n.Raise):
            return True
        if suites and all(surely_binds(suite, binders, END) for suite in suites):
            return True
    return False


def enclosing(scope: Scope) -> list[Scope]:
    """The scope and those around it, without the module."""
    found = []
    while scope.parent is not None:
        found.append(scope)
        scope = scope.parent
    return found


def has_run(scope: Scope, statements: set[n.Node], offset: int) -> bool:
    """Whether one of the scope's `statements` surely ran before the code at `offset`."""
    document = scope.module.document
    kept = {statement for statement in statements if document.ships_with(statement.start, offset)}
    return surely_binds(scope.body, kept, offset)


def is_bound(scope: Scope, offset: int, home: Scope, bindings: list[Binding]) -> bool:
    if isinstance(scope, Function) and home is not scope and home is scope.module:
        # A function runs later, but perhaps while its module is still being imported.
        offset = scope.start
    return scope.module.is_stub or has_run(home, {binding.node for binding in bindings}, offset)


class StarImports:
    """Who imports `*` from whom. A name that a module gains lands in those that import it so."""

    def __init__(self, project: Project) -> None:
        self._resolver = project.resolver
        self._importers: dict[object, list[tuple[Module, int]]] = {}
        outside: dict[Module, set[str]] = {}
        for module in project.modules_using([terms.binds("*")]):
            for star in module.bindings_for("*").get("*", ()):
                assert isinstance(star.node, n.ImportFrom)
                source = project.resolver.source_of(module, star.node)
                self._importers.setdefault(source.target, []).append((module, star.at))
                if not isinstance(source.target, Module):
                    outside.setdefault(module, set()).add(source.external or star.node.module)
        self._from_outside: dict[Module, set[str]] = {}
        for library in {name for names in outside.values() for name in names}:
            for module in self._downstream(
                [importer for importer in outside if library in outside[importer]]
            ):
                self._from_outside.setdefault(module, set()).add(library)
        self._exposed = memo(self._find_exposed)

    def _downstream(self, modules: list[Module]) -> list[Module]:
        found, seen = list(modules), set(modules)
        for module in found:
            for importer, _ in self._importers.get(module, ()):
                found += [] if importer in seen else [importer]
                seen.add(importer)
        return found

    def from_outside(self, module: Module) -> set[str]:
        """The libraries whose star imports reach the module, with names that cannot be known."""
        return self._from_outside.get(module, set())

    def may_bring_another(self, module: Module, name: str, wanted: frozenset[str]) -> bool:
        """Whether the module has, without binding it, a `name` that is not one of `wanted`."""
        libraries = {
            source for source in self.from_outside(module) if f"{source}.{name}" not in wanted
        }
        if libraries and name != "jax" and spells(module, frozenset({name})):
            return True
        member = self._resolver.attribute(Reference(module), name)
        is_guess = member.external is not None and bool(self.from_outside(module))
        return member.target is not None and not is_guess and wanted.isdisjoint(member.names)

    def _find_exposed(self, name: str, wanted: frozenset[str]) -> set[object]:
        """The modules that cannot gain `name`, since a star import would carry it over another."""

        def has_another(importer: Module, star: int) -> bool:
            if name not in importer.bindings_for(name):
                return self.may_bring_another(importer, name, wanted)
            earlier = (
                binding for binding in importer.bindings_for(name)[name] if binding.at < star
            )
            meanings = (self._resolver.binding(importer, name, binding) for binding in earlier)
            return any(wanted.isdisjoint(meaning.names) for meaning in meanings)

        sources: dict[object, list[Module]] = {}
        exposed = []
        for source, importers in self._importers.items():
            if isinstance(source, Module) and not _lists_its_exports(source):
                exposed += [source] if any(has_another(*importer) for importer in importers) else []
                for importer, _ in importers:
                    sources.setdefault(importer, []).append(source)
        for module in exposed:
            exposed += sources.pop(module, ())
        return set(exposed)

    def would_overwrite(self, module: Module, name: str, wanted: frozenset[str]) -> bool:
        return module in self._importers and module in self._exposed(name, wanted)


def _lists_its_exports(module: Module) -> bool:
    """Not if `__all__` is computed, as from `dir()`."""
    values = [binding.value for binding in module.bindings_for("__all__").get("__all__", ())]
    return any(isinstance(value, n.List | n.Tuple) for value in values)


def can_import(module: Module, name: str, wanted: frozenset[str]) -> bool:
    """Whether binding `name` at the top level, to one of `wanted`, hides nothing from anyone."""
    resolver, stars = module.project.resolver, module.project.analysis(StarImports)
    if name in BUILTINS or stars.would_overwrite(module, name, wanted):
        return False
    if name not in module.bindings:
        return not stars.may_bring_another(module, name, wanted)
    meanings = (resolver.binding(module, name, binding) for binding in module.bindings[name])
    return not any(wanted.isdisjoint(meaning.names) for meaning in meanings)


def availability(scope: Scope, offset: int, module: str, name: str) -> Availability:
    """Of `name`, as `from module import name` binds it, for run-time use at `offset`."""
    resolver = scope.project.resolver
    homes = _TYPING if module in _TYPING else (module,)
    wanted = frozenset(f"{home}.{name}" for home in homes)
    if found := resolver.lookup(scope, name, offset):
        home, bindings = found
        # Later bindings of a compatibility block stand in for the first.
        if wanted.isdisjoint(resolver.binding(home, name, bindings[0]).names):
            return "taken"
        if is_bound(scope, offset, home, bindings):
            return "bound"
        if home is not scope.module:
            return "taken"
    return "free" if can_import(scope.module, name, wanted) else "taken"
