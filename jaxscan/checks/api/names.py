"""The name of JAX or of a library that a resolved expression stands for, where that is certain."""

from jaxscan.packages import package_of
from jaxscan.semantic.bindings import END, Binding, reaching
from jaxscan.semantic.scopes import Module, Project, Reference, Scope
from jaxscan.syntax import nodes as n

EXTEND = "jax.extend"


def is_loaded_separately(name: str) -> bool:
    package = package_of(name)
    return package is not None and name.startswith(package.separate)


def is_extension(name: str) -> bool:
    """An import of any such name loads all of the others."""
    return f"{name}.".startswith(f"{EXTEND}.")


def tabled_name(reference: Reference) -> str | None:
    """None for a package without a table, and for one that is the project."""
    return reference.external if package_of(reference.external or "") else None


def is_jax_itself(project: Project) -> bool:
    return project.imports.find_top(project.root.folder, "jax") is not None


def links(chain: n.Expr) -> list[n.Expr]:
    """`a`, `a.b` and `a.b.c` for `a.b.c`."""
    found = [chain]
    while isinstance(found[-1], n.Attribute):
        found.append(found[-1].value)
    return found[::-1]


def has_several_meanings(scope: Scope, chain: n.Expr) -> bool:
    """Whether a compatibility block, here or where it is re-exported, chooses what a name is."""
    resolver = scope.project.resolver
    head, *attributes = links(chain)
    found = resolver.lookup(scope, head.id, head.start) if isinstance(head, n.Name) else None
    if found and _differ(*found):
        return True
    passed = (name for link in (head, *attributes) for name in scope.resolve(link).names)
    for owner, _, name in (name.rpartition(".") for name in passed if not package_of(name)):
        home = resolver.module(scope.module, owner).target if owner else None
        if isinstance(home, Module) and _differ(
            home, reaching(home.bindings_for(name).get(name, []), END)
        ):
            return True
    return False


def _differ(home: Scope, bindings: list[Binding]) -> bool:
    resolver = home.project.resolver
    return len({resolver.binding(home, "", binding).external for binding in bindings} - {None}) > 1
