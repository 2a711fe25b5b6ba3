"""The JAX name that a resolved expression stands for, where that is certain."""

from jaxscan.semantic.bindings import END, Binding, reaching
from jaxscan.semantic.scopes import Module, Project, Reference, Scope
from jaxscan.syntax import nodes as n

# The parts of JAX that `import jax` does not load.
_SEPARATE = ("jax.example_libraries.", "jax.experimental.", "jax.extend.")
EXTEND = "jax.extend"


def is_loaded_separately(name: str) -> bool:
    return name.startswith(_SEPARATE)


def is_extension(name: str) -> bool:
    """An import of any such name loads all of the others."""
    return f"{name}.".startswith(f"{EXTEND}.")


def is_jax(name: str) -> bool:
    return name.partition(".")[0] == "jax"


def jax_name(reference: Reference) -> str | None:
    """None where JAX is the project."""
    return reference.external if is_jax(reference.external or "") else None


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
    for owner, _, name in (name.rpartition(".") for name in passed if not is_jax(name)):
        home = resolver.module(scope.module, owner).target if owner else None
        if isinstance(home, Module) and _differ(
            home, reaching(home.bindings_for(name).get(name, []), END)
        ):
            return True
    return False


def _differ(home: Scope, bindings: list[Binding]) -> bool:
    resolver = home.project.resolver
    return len({resolver.binding(home, "", binding).external for binding in bindings} - {None}) > 1
