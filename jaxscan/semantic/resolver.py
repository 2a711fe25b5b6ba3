"""The one name resolver: through scopes, imports, aliases, re-exports and star imports."""

from __future__ import annotations

import builtins
import functools
import os
import sys

from jaxscan.semantic.bindings import END, Binding, comprehension_binding, reaching
from jaxscan.semantic.installed import InstalledPackages
from jaxscan.semantic.reads import Answers, Recording, memo
from jaxscan.semantic.scopes import (
    Class,
    External,
    Function,
    Module,
    Namespace,
    Origin,
    Project,
    Reference,
    Scope,
    Target,
    Variable,
)
from jaxscan.semantic.star_imports import StarSearch
from jaxscan.syntax import nodes as n

UNKNOWN = Reference(None)
BUILTINS = frozenset(dir(builtins))


@functools.cache
def _external(name: str) -> Reference:
    if name.startswith("typing_extensions."):
        name = name.replace("typing_extensions", "typing", 1)
    return Reference(External(name), (name,))


def _reads_finished_global(scope: Scope, name: str) -> bool:
    """Whether it is a `def`, and no scope around it but the module can give the name a meaning."""
    if type(scope) is not Function or type(scope.header) is n.Lambda:
        return False
    around: Scope = scope
    while around.parent is not None:
        if name in (table := around.bindings) or name in table.outer_names:
            return False
        around = around.parent
    return True


class Resolver:
    def __init__(self, project: Project, installed: InstalledPackages) -> None:
        self._project, self._installed = project, installed
        self._installed_member = memo(self._find_installed_member)
        self._modelled_name = memo(self._find_modelled_name)
        self._members: Answers[tuple[Module, str], Reference | None] = Answers()
        self._open: set[object] = set()
        self._cycles = 0
        self._finished_global = memo(self._find_finished_global)
        self._imported = memo(self._find_imported)
        self._definitions = memo(self._find_definitions)
        self._star_sources = memo(self._find_star_sources)
        self._stars = StarSearch(
            lambda module: (
                source.target
                for source in self._star_sources(module)
                if isinstance(source.target, Module)
            )
        )

    def resolve(self, scope: Scope, expr: n.Expr) -> Reference:
        """What a name or a chain of attributes stands for."""
        if isinstance(expr, n.Name):
            return self.resolve_name(scope, expr.id, expr.start)
        if isinstance(expr, n.Attribute):
            return self.attribute(self.resolve(scope, expr.value), expr.attr)
        return UNKNOWN

    def possibilities(self, scope: Scope, expr: n.Expr) -> list[Reference]:
        """Like `resolve`, but for a name that may be one of several things, each of them."""
        if isinstance(expr, n.Name) and (found := self.lookup(scope, expr.id, expr.start)):
            return [self.binding(found[0], expr.id, binding) for binding in found[1]]
        return [self.resolve(scope, expr)]

    def resolve_name(self, scope: Scope, name: str, offset: int) -> Reference:
        if not self._open and _reads_finished_global(scope, name):
            return self._finished_global(scope.module, name)
        if found := self.lookup(scope, name, offset):
            return self.agreed(found[0], name, found[1])
        return self._unbound(scope.module, name)

    def _find_finished_global(self, module: Module, name: str) -> Reference:
        """What a function sees, which runs after its module and so anywhere alike."""
        bindings = reaching(module.bindings_for(name).get(name, []), END)
        return self.agreed(module, name, bindings) if bindings else self._unbound(module, name)

    def _unbound(self, module: Module, name: str) -> Reference:
        starred = self._starred(module, name)
        return starred or (_external(f"builtins.{name}") if name in BUILTINS else UNKNOWN)

    def lookup(self, scope: Scope, name: str, offset: int) -> tuple[Scope, list[Binding]] | None:
        """The scope that holds a name used at `offset`, and the bindings the use may see."""
        runs_later = False  # than the body of `current`
        current: Scope | None = scope
        while current is not None:
            table = current.bindings_for(name)
            comprehended = table.in_comprehensions.get(name)
            if comprehended and (inner := comprehension_binding(comprehended, offset)):
                return current, inner
            if isinstance(table.outer_names.get(name), n.Global) and current.parent:
                current, runs_later = current.module, True
                continue
            if name in table and name not in table.outer_names:
                found = self._visible(current, name, offset, runs_later, current is scope)
                if found:
                    return current, found
            runs_later = runs_later or isinstance(current, Function)
            current = current.parent
        return None

    @staticmethod
    def _visible(
        scope: Scope, name: str, offset: int, runs_later: bool, is_own: bool
    ) -> list[Binding]:
        table = scope.bindings_for(name)
        bindings = table[name]
        if isinstance(scope, Class):
            return reaching(bindings, offset) if is_own else []
        if not runs_later and (found := reaching(table.until(name, offset), offset)):
            return found
        if isinstance(scope, Function):
            return [binding for binding in bindings if binding.kind != "comprehension"]
        # At the module's own level, a name that is not bound yet is a builtin.
        return reaching(bindings, END) if runs_later or not is_own else []

    def agreed(self, scope: Scope, name: str, bindings: list[Binding]) -> Reference:
        """What all of the bindings stand for at run time, if that is one thing."""
        if len(bindings) == 1:
            return self.binding(scope, name, bindings[0])
        bindings = [
            binding for binding in bindings if not binding.context.type_checking
        ] or bindings
        bindings = [binding for binding in bindings if not _is_placeholder(binding)] or bindings
        first, *others = (self.binding(scope, name, binding) for binding in bindings)
        if all(other.target == first.target for other in others):
            return first
        # `try` and version checks often import one thing from its old and its new home.
        if first.external and all(_leaf(other) == _leaf(first) for other in others):
            return first
        return UNKNOWN

    def binding(self, scope: Scope, name: str, binding: Binding) -> Reference:
        """What one binding of the scope makes the name stand for."""
        node = binding.node
        if isinstance(node, n.Definition):
            return Reference(scope.child(node))
        if binding.alias is not None:
            return self._imported(scope.module, node, binding.alias)
        if isinstance(binding.value, (n.Name, n.Attribute)):
            if (binding.value, scope) in self._open:
                self._cycles += 1
                return UNKNOWN
            self._open.add((binding.value, scope))
            try:
                aliased = self.resolve(scope, binding.value)
            finally:
                self._open.remove((binding.value, scope))
            if aliased != UNKNOWN:
                return aliased
        return Reference(Variable(scope, name, binding))

    def _find_imported(self, module: Module, statement: n.Node, alias: n.Alias) -> Reference:
        if isinstance(statement, n.ImportFrom):
            return self.attribute(self.source_of(module, statement), alias.name)
        return self.module(module, alias.name if alias.asname else alias.name.partition(".")[0])

    def source_of(self, module: Module, statement: n.ImportFrom) -> Reference:
        """The module that a `from` import takes its names from."""
        if not statement.level:
            return self.module(module, statement.module)
        folder = module.path
        for _ in range(statement.level):
            folder = os.path.dirname(folder)
        stem = os.path.join(folder, *filter(None, statement.module.split(".")))
        found = self._module_at(stem, module.origin)
        return Reference(found, (found.name,) if isinstance(found, Module) else ())

    def _module_at(self, stem: str, origin: Origin | None = None) -> Module | Namespace | None:
        if origin:
            return self._installed.module_at(origin, stem)
        path = self._project.imports.file(stem)
        if path is not None:
            return self._project.modules[path]
        return Namespace(stem) if self._project.imports.exists(stem) else None

    def module(self, importer: Module, name: str) -> Reference:
        """What `import name` loads in `importer`."""
        top, *rest = name.split(".")
        if origin := importer.origin:
            is_own = top == _package_of(importer)
            found = (
                self._module_at(os.path.join(origin.root, top, *rest), origin) if is_own else None
            )
            return Reference(found, (name,)) if found else _external(name)
        stem = self._project.imports.find_top(os.path.dirname(importer.path), top)
        if stem is None:
            return _external(name)
        found = self._module_at(os.path.join(stem, *rest))
        if found is None and isinstance(self._module_at(stem), Namespace):
            return _external(name)
        return Reference(found, () if top in sys.stdlib_module_names else (name,))

    def attribute(self, owner: Reference, name: str) -> Reference:
        target = owner.target
        is_plain = type(target) is External and owner.names == (target.name,)
        if is_plain and owner.names[0] != "typing_extensions":  # by far the commonest case
            return _external(f"{owner.names[0]}.{name}")
        return self._member_of(owner, name) if target or owner.names else UNKNOWN

    def _member_of(self, owner: Reference, name: str) -> Reference:
        target = owner.target
        names = tuple(f"{prefix}.{name}" for prefix in owner.names)
        found: Reference | None = None
        if isinstance(target, External):
            found = _external(f"{target.name}.{name}")
        elif isinstance(target, Module):
            found = self._member(target, name)
        elif isinstance(target, Namespace):
            inner = self._module_at(os.path.join(target.stem, name), target.origin)
            found = Reference(inner) if inner or not names else _external(names[0])
        elif isinstance(target, Class) and (member := target.find(name)):
            found = Reference(member.function) if member.function else member.resolve()
        found = found or UNKNOWN
        return Reference(
            found.target, names + tuple(name for name in found.names if name not in names)
        )

    def _member(self, module: Module, name: str) -> Reference | None:
        key = module, name
        if key in self._members:
            return self._members[key]
        if key in self._open:  # as in a package's `from . import name`
            self._cycles += 1
            return self._submodule(module, name)
        self._open.add(key)
        cycles = self._cycles
        try:
            with Recording() as recording:
                bindings = reaching(module.bindings_for(name).get(name, []), END)
                found = self.agreed(module, name, bindings) if bindings else None
                found = found or self._submodule(module, name) or self._starred(module, name)
        finally:
            self._open.remove(key)
        # An answer found inside a cycle depends on where the cycle was entered.
        if cycles == self._cycles or not self._open:
            self._members.keep(key, found, recording.reads)
        return found

    def _submodule(self, package: Module, name: str) -> Reference | None:
        folder, file = os.path.split(package.path)
        stem = os.path.join(folder, name)
        found = self._module_at(stem, package.origin) if file.startswith("__init__.") else None
        return Reference(found) if found else None

    def _find_star_sources(self, module: Module) -> list[Reference]:
        """What the module imports `*` from. The last import wins, so it comes first."""
        statements = (binding.node for binding in reversed(module.bindings_for("*").get("*", [])))
        sources = (
            self.source_of(module, statement)
            for statement in statements
            if isinstance(statement, n.ImportFrom)
        )
        return [source for source in sources if isinstance(source.target, Module | External)]

    def _starred(self, module: Module, name: str) -> Reference | None:
        """`name` by way of a star import. What another package's star brings is only a guess."""
        match self._star_sources(module):
            case []:
                return None
            # Without a second candidate, and if it is no builtin, nothing else could define it.
            case [Reference(External(library))]:
                return None if name in BUILTINS else _external(f"{library}.{name}")
        provider = self._stars.provider(module, name)
        return self.attribute(Reference(provider, (provider.name,)), name) if provider else None

    def which(self, reference: Reference, names: frozenset[str]) -> str | None:
        """The one of these dotted names that the reference stands for."""
        for name in reference.names:
            if name in names:
                return name
        target = reference.target
        if not isinstance(target, (Class, Function, Variable)):
            return None
        home = target.scope if isinstance(target, Variable) else target
        if home.is_installed:
            return self._modelled_name(target, names)
        return self._definitions(names).get(target)

    def opened(self, importer: Module, reference: Reference) -> Reference:
        """The definition of an `External` in an installed package, where that can be read.

        What has a model keeps its public name, also in the code of its own package.
        """
        seen = set()
        found = reference
        while (name := found.external) and not (name in seen or name in self._installed.modelled):
            seen.add(name)
            package, _, rest = name.partition(".")
            top = self._installed.package(importer, package)
            inner = self._installed_member(top, rest) if top else UNKNOWN
            if not isinstance(inner.target, Class | Function | Variable | External):
                break
            found = inner
        target = found.target
        is_installed = isinstance(target, Class | Function) and target.is_installed
        if is_installed and (public := self.which(found, self._installed.modelled)):
            return _external(public)
        return found

    def _find_installed_member(self, top: Module | Namespace, path: str) -> Reference:
        found = Reference(top)
        parts = path.split(".") if path else []
        for position, part in enumerate(parts, 1):
            # In `package.a.b`, `a` is a module even if the package rebinds that name.
            owner = found.target if position < len(parts) else None
            module = self._submodule(owner, part) if isinstance(owner, Module) else None
            found = module or self.attribute(found, part)
        return found

    def _find_modelled_name(
        self, target: Class | Function | Variable, names: frozenset[str]
    ) -> str | None:
        module = (target.scope if isinstance(target, Variable) else target).module
        package = _package_of(module)
        for name in sorted(one for one in names if one.startswith(f"{package}.")):
            if name.endswith(f".{target.name}"):
                top = self.module(module, package).target
                path = name.partition(".")[2]
                if (
                    isinstance(top, Module | Namespace)
                    and self._installed_member(top, path).target == target
                ):
                    return name
        return None

    def _find_definitions(self, names: frozenset[str]) -> dict[Target, str]:
        """Where a framework is the project, its code uses the private homes of public names."""
        found = ((self._public(name), name) for name in sorted(names, reverse=True))
        return {target: name for target, name in found if target}

    def _public(self, name: str) -> Target | None:
        top, *rest = name.split(".")
        stem = self._project.imports.find_top(self._project.root.folder, top)
        if stem is None or top in sys.stdlib_module_names:
            return None
        reference = Reference(self._module_at(stem))
        for part in rest:
            reference = self.attribute(reference, part)
        return reference.target


def _package_of(module: Module) -> str:
    return module.name.partition(".")[0]


def _leaf(reference: Reference) -> tuple[str, str] | None:
    name = reference.external
    return (name.partition(".")[0], name.rpartition(".")[2]) if name else None


def _is_placeholder(binding: Binding) -> bool:
    """`except ImportError: name = None`."""
    return binding.context.fallback and isinstance(binding.value, n.Constant)
