"""How a project uses a class: where it makes instances, and whether JAX is involved at all."""

from collections.abc import Iterator

from jaxscan.semantic.index import calls_of
from jaxscan.semantic.scopes import Class, Module, Scope
from jaxscan.source import terms
from jaxscan.syntax import nodes as n

_JAX_LIBRARIES = frozenset({"jax", "flax", "equinox", "chex", "optax"})


def constructions(cls: Class, module: Module) -> Iterator[tuple[Scope, n.Call]]:
    """The calls of the class under its own name in one module."""
    calls = calls_of(module, [cls.name])
    return ((scope, call) for scope, call in calls if scope.resolve(call.func).target is cls)


def is_instantiated(cls: Class) -> bool:
    modules = cls.project.modules_using([terms.calls(cls.name)])
    return any(
        call for module in modules if not module.is_stub for call in constructions(cls, module)
    )


def imports_jax(module: Module) -> bool:
    """Or a library that is built on it."""
    return not _JAX_LIBRARIES.isdisjoint(module.imported)
