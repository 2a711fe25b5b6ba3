"""How to write a replacement at a use, with the import that it needs."""

from jaxscan.checks.api.names import EXTEND, is_extension, is_loaded_separately, links
from jaxscan.checks.api.target import Target
from jaxscan.checks.api.uses import Use
from jaxscan.fixes.importer import Spelling, spell
from jaxscan.packages import Package, package_of
from jaxscan.semantic.scopes import Module
from jaxscan.syntax import nodes as n


def module_to_load(name: str, target: Target) -> str | None:
    if not is_loaded_separately(name):
        return None
    return name if target.table.module(name).changes else name.rpartition(".")[0]


def spell_at(use: Use, name: str) -> Spelling | None:
    def loading(module_name: str | None) -> Spelling | None:
        return spell(use.scope, use.node.start, name, module_name, stays)

    def stays(imported: str) -> bool:
        return package_of(imported) != use.target.package or use.target.stale(imported) is None

    if is_extension(name) and (through_package := loading(EXTEND)) and not through_package.edits:
        return through_package
    return loading(module_to_load(name, use.target))


def loads_before(module: Module, package: Package, offset: int) -> bool:
    """If not, it may be optional or still to be configured, and a new import would break that."""
    return any(
        package_of(statement.module if isinstance(statement, n.ImportFrom) else alias.name)
        == package
        for statement in module.body
        if isinstance(statement, n.Import | n.ImportFrom) and statement.end <= offset
        for alias in statement.names
    )


def head_of(expr: n.Node) -> tuple[str, ...]:
    """The imported name that an expression starts with, for `Fix.releases`."""
    head = links(expr)[0] if isinstance(expr, n.Expr) else None
    return (head.id,) if isinstance(head, n.Name) else ()
