"""The public name of a library's function, also where that library is the project."""

from jaxscan.models.catalog import FRAMEWORKS, KNOWN
from jaxscan.semantic.reads import memo, memoised
from jaxscan.semantic.scopes import (
    Class,
    External,
    Function,
    Module,
    Project,
    Reference,
    Scope,
    Variable,
)
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk

_NAMESPACES = {
    package: frozenset(name for name in KNOWN.namespaces if name.partition(".")[0] == package)
    for package in FRAMEWORKS
}


class PublicNames:
    def __init__(self, project: Project) -> None:
        self._resolver = project.resolver
        self._namespaces = memo(self._find_namespaces)
        self._exported = memo(self._find_export)

    def of(self, reference: Reference) -> str:
        """Empty for the project's own code."""
        target = reference.target
        if isinstance(target, External):
            return target.name
        if not isinstance(target, (Function, Class, Variable)):
            return ""
        for name in reference.names:
            if name.rpartition(".")[0] in _NAMESPACES.get(name.partition(".")[0], ()):
                return name
        return self._exported(target)

    def _find_export(self, target: Function | Class | Variable) -> str:
        home = target.scope if isinstance(target, Variable) else target.parent
        if home.parent is not None:
            return ""
        for namespace, module in self._namespaces(home.module):
            if target.name in module.bindings_for(target.name):
                found = self._resolver.attribute(Reference(module), target.name)
                if found.target == target:
                    return f"{namespace}.{target.name}"
        return ""

    def _find_namespaces(self, home: Module) -> list[tuple[str, Module]]:
        names = sorted(_NAMESPACES.get(home.name.partition(".")[0], ()))
        found = ((name, self._resolver.module(home, name).target) for name in names)
        return [(name, module) for name, module in found if isinstance(module, Module)]


@memoised
def public_name(scope: Scope, expr: n.Expr) -> str:
    return scope.project.analysis(PublicNames).of(scope.resolve(expr))


def original_word(scope: Scope, expr: n.Expr) -> str | None:
    """Its last word, or the library's own if it has been imported under another."""
    return public_name(scope, expr).rpartition(".")[2] or last_word(expr)


def imports_jax(module: Module) -> bool:
    """Whether it imports JAX, or a library that is built on it."""
    return not FRAMEWORKS.isdisjoint(module.imported)


@memoised
def is_part_of_jax(module: Module) -> bool:
    return module.name.partition(".")[0] == "jax" and module.imports_own_jax


def is_sealed(module: Module, user: Module) -> bool:
    """JAX's own modules handle tracers by design, so calls into them are not followed."""
    return module is not user and is_part_of_jax(module)


def is_jax_api(function: Function) -> bool:
    """JAX's public functions are known by name and never read, also where JAX is the project."""
    public = function.project.analysis(PublicNames)
    return is_part_of_jax(function.module) and bool(public.of(Reference(function)))


def is_redefined(user: Scope, target: Function | Variable) -> bool:
    """Whether the global meant something else when `user` was defined, as in many a notebook."""
    home = target.parent if isinstance(target, Function) else target.scope
    if home is not user.module or not isinstance(user, Function):
        return False
    bindings = home.bindings_for(target.name).get(target.name, [])
    if len(bindings) < 2 or bindings[-1].node.start < user.end:
        return False
    *earlier, last = bindings
    names = (node for node in walk(filter(None, [last.value])) if isinstance(node, n.Name))
    is_wrapped = any(name.id == target.name for name in names)
    return not is_wrapped and any(
        one.at <= user.start and getattr(one.value, "value", 0) is not None for one in earlier
    )
