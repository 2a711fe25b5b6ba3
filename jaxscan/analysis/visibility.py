"""Whether a name is surely bound at a place when the code runs, or free to be imported there."""

from collections.abc import Sequence
from typing import Literal

from jaxscan.analysis.bindings import END, Binding, type_checking_branch
from jaxscan.analysis.project import Project
from jaxscan.analysis.scopes import Function, Module, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import blocks

Availability = Literal["bound", "free", "taken"]


def surely_binds(body: Sequence[n.Stmt], binders: set[n.Node], offset: int) -> bool:
    """Whether every path at run time that reaches `offset` has passed one of `binders`."""
    for statement in body:
        if statement.start > offset:
            break
        suites = [at for at in blocks(statement) if at is not type_checking_branch(statement)]
        if statement.end > offset:
            own = [at for at in blocks(statement) if at and at[0].start <= offset < at[-1].end]
            return any(surely_binds(suite, binders, offset) for suite in own)
        if isinstance(statement, n.Try):
            suites = [statement.body + statement.orelse, *(at.body for at in statement.handlers)]
        elif not isinstance(statement, n.If | n.With):
            suites = []
        if statement in binders or isinstance(statement, n.Raise):
            return True
        if suites and all(surely_binds(suite, binders, END) for suite in suites):
            return True
    return False


def is_bound(scope: Scope, offset: int, home: Scope, bindings: list[Binding]) -> bool:
    binders = {binding.node for binding in bindings}
    if isinstance(scope, Function) and home is not scope and home is scope.module:
        # A function runs later, but perhaps while its module is still being imported.
        offset = scope.start
    return scope.module.is_stub or surely_binds(home.body, binders, offset)


class StarImports:
    """A name that a module gains also lands in each module that imports `*` from it."""

    def __init__(self, project: Project) -> None:
        self._importers: dict[object, list[tuple[Module, int]]] = {}
        for module in project.modules.values():
            for star in module.bindings.get("*", ()) if module.facts.has_star_import else ():
                assert isinstance(star.node, n.ImportFrom)
                source = project.resolver.source_of(module, star.node).target
                self._importers.setdefault(source, []).append((module, star.at))

    def would_overwrite(self, module: Module, name: str) -> bool:
        return "__all__" not in module.bindings and any(
            binding.at < star and binding.kind != "import"
            for importer, star in self._importers.get(module, ())
            for binding in importer.bindings.get(name, ())
        )


def availability(scope: Scope, offset: int, module: str, name: str) -> Availability:
    """Of `name`, as `from module import name` binds it, for run-time use at `offset`."""
    resolver = scope.project.resolver
    wanted = {f"{module}.{name}", f"{module}.{name}".replace("typing_extensions.", "typing.")}

    def is_wanted(home: Scope, binding: Binding) -> bool:
        return not wanted.isdisjoint(resolver.binding(home, name, binding).names)

    if found := resolver.lookup(scope, name, offset):
        home, bindings = found
        # Later bindings of a compatibility block stand in for the first.
        if not is_wanted(home, bindings[0]):
            return "taken"
        if is_bound(scope, offset, home, bindings):
            return "bound"
        if home is not scope.module:
            return "taken"
    elif (starred := resolver.resolve_name(scope, name, offset)).target and not starred.external:
        return "taken"
    is_free = all(is_wanted(scope.module, at) for at in scope.module.bindings.get(name, ()))
    is_exposed = scope.project.analysis(StarImports).would_overwrite(scope.module, name)
    return "free" if is_free and not is_exposed else "taken"
