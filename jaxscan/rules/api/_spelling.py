"""How to write a replacement at a use, with the import that it needs."""

from jaxscan.analysis.api.names import is_jax, is_loaded_separately, links
from jaxscan.analysis.api.target import Target
from jaxscan.analysis.api.uses import Use
from jaxscan.analysis.scopes import Module
from jaxscan.fixes.importer import Spelling, spell
from jaxscan.syntax import nodes as n


def module_to_load(name: str, target: Target) -> str | None:
    if not is_loaded_separately(name):
        return None
    return name if target.table.module(name).changes else name.rpartition(".")[0]


def spell_at(use: Use, name: str, target: Target) -> Spelling | None:
    if name.startswith("jax.extend."):  # The package loads all of its modules.
        through_package = spell(use.scope, use.node.start, name, load="jax.extend")
        if through_package and not through_package.edits:
            return through_package
    return spell(use.scope, use.node.start, name, load=module_to_load(name, target))


def loads_jax_eagerly(module: Module) -> bool:
    """If not, JAX may be optional, and a new import of it at the top would break that."""
    return any(
        is_jax(statement.module if isinstance(statement, n.ImportFrom) else alias.name)
        for statement in module.body
        if isinstance(statement, n.Import | n.ImportFrom)
        for alias in statement.names
    )


def head_of(expr: n.Node) -> tuple[str, ...]:
    """The imported name that an expression starts with, for `Fix.releases`."""
    head = links(expr)[0] if isinstance(expr, n.Expr) else None
    return (head.id,) if isinstance(head, n.Name) else ()
