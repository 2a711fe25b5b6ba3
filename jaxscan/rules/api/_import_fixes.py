"""The fixes for an import of a stale name."""

from jaxscan.checks.api.names import links
from jaxscan.checks.api.safety import doubt
from jaxscan.checks.api.uses import Use
from jaxscan.findings import Edit
from jaxscan.fixes.importer import import_name, remove_alias
from jaxscan.fixes.placement import is_marimo_notebook
from jaxscan.fixes.redirect import redirect
from jaxscan.rules.api._remedy import Remedy, offer
from jaxscan.semantic.dependents import Dependents
from jaxscan.semantic.scopes import Function
from jaxscan.semantic.visibility import StarImports
from jaxscan.syntax import nodes as n


def can_redirect(use: Use) -> bool:
    """`from jax import api` cannot become an import of `jax` from anywhere."""
    new = use.new_name or ""
    return use.moves_with_dependents and "." in new and use.target.has(new)


def redirected(use: Use, others: list[Use]) -> Remedy:
    """Import the replacement instead. `others` are the rule's other findings in the module."""
    new, reason = use.new_name or "", doubt(use)
    edits: list[Edit] | None
    if isinstance(use.node, n.ImportFrom):
        moves = {alias: f"{new}.{alias.name}" for alias in use.node.names}
        edits = redirect(use.scope.module, use.node, moves)
    elif not isinstance(use.parent, n.ImportFrom):
        edits = _module_edits(use, new)
    elif edits := _respelt(use):
        return offer(f"Use `{new}`", edits, reason, releases=(use.name.rpartition(".")[2],))
    else:
        # The names of one statement move together, so that they share their new statement.
        moves = {
            other.node: other.new_name
            for other in others
            if other.parent is use.parent and isinstance(other.node, n.Alias) and other.new_name
            if can_redirect(other) and not _respelt(other)
            if bool(doubt(other)) == bool(reason)
        }
        edits = redirect(use.scope.module, use.parent, moves)
    return offer(f"Use `{new}`", edits, reason) if edits else Remedy()


def _module_edits(use: Use, new: str) -> list[Edit]:
    """For `import jax.x`, which its dependents spell out, and for `import jax.x as y`."""
    edits = [Edit(use.node.start, use.node.start + len(use.name), new)]
    for dependent in use.dependents if use.is_plain_import else ():
        assert isinstance(dependent.node, n.Expr)
        prefix = links(dependent.node)[use.name.count(".")]
        edits.append(Edit(prefix.start, prefix.end, new))
    return edits


def _respelt(use: Use) -> list[Edit]:
    """Write the new word at each use. Where that cannot be done, the import keeps the old one."""
    home, _, word = (use.new_name or "").rpartition(".")
    alias = use.node
    assert isinstance(alias, n.Alias)
    if alias.asname or alias.name == word or use.parent not in use.scope.module.body:
        return []
    module = use.scope.module
    # What a library's star import brings is not known, and it may bring either word.
    if module.project.analysis(StarImports).from_outside(module):
        return []
    dependents = module.project.analysis(Dependents)
    if dependents.may_be_imported(module) or dependents.is_used_unseen(module, alias.name):
        return []
    edits: list[Edit] = []
    for dependent in use.dependents:
        node = dependent.node
        spelling = import_name(dependent.scope, node.start, home, word)
        if spelling is None or not isinstance(node, n.Name):
            return []
        edits += Edit(node.start, node.end, word), *spelling.edits
    return sorted(set(edits))


def dropped(use: Use, fixes: list[Remedy]) -> Remedy:
    """Remove an import along with the `fixes` of its dependents.

    A name that is bound at the top level is left to `Fix.releases`, as other modules may use it.
    """
    if any(dependent.guarded for dependent in use.dependents) or not all(fix.fix for fix in fixes):
        return Remedy()
    if use.is_plain_import:
        edit: Edit | None = _plain_removal(use)
    else:
        edit = _local_removal(use) if fixes and use.stale.removed else None
    doubts = [fix.doubt for fix in fixes] or ["importing it may have had side effects"]
    needs = tuple(dependent.scope.locate(dependent.node) for dependent in use.dependents)
    reason = next(filter(None, doubts), None)
    return offer("Remove the import", [edit], reason, needs=needs) if edit else Remedy()


def _plain_removal(use: Use) -> Edit:
    """`import jax.x` also binds `jax`, which must stay bound."""
    assert isinstance(use.parent, n.Import) and isinstance(use.node, n.Alias)
    package = use.target.package.name
    is_bound = any(
        binding.alias
        and binding.alias.name == package
        and binding.node in use.scope.body
        and binding.at < use.node.start
        for binding in use.scope.bindings.get(package, ())
    )
    edit = remove_alias(use.scope.module, use.parent, use.node) if is_bound else None
    return edit or Edit(use.node.start, use.node.end, package)


def _local_removal(use: Use) -> Edit | None:
    statement, body = use.parent, use.scope.body
    if not (isinstance(use.scope, Function) and statement in body[:-1]):
        return None
    if is_marimo_notebook(use.scope.module):  # whose other cells see the name too
        return None
    assert isinstance(statement, n.Import | n.ImportFrom) and isinstance(use.node, n.Alias)
    if len(statement.names) > 1:
        return remove_alias(use.scope.module, statement, use.node)
    document = use.scope.module.document
    start, end = document.line_start(statement.start), document.line_end(statement.end)
    is_alone = document.text[start:end].strip() == use.scope.source(statement)
    return Edit(start, end + 1, "") if is_alone else None
