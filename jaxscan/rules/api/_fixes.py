"""The fix for a use of a stale name."""

from jaxscan.checks.api.replacements import Kind
from jaxscan.checks.api.safety import doubt
from jaxscan.checks.api.uses import Use
from jaxscan.findings import Edit
from jaxscan.packages import package_of
from jaxscan.rules.api._call_fixes import as_function, by_keyword, by_position
from jaxscan.rules.api._import_fixes import can_redirect, dropped, redirected
from jaxscan.rules.api._indexed import indexed
from jaxscan.rules.api._remedy import Remedy, offer
from jaxscan.rules.api._spelling import head_of, loads_before, spell_at
from jaxscan.syntax import nodes as n


def remedy(use: Use, others: list[Use]) -> Remedy:
    if use.misfit:
        return by_keyword(use, use.misfit)
    if isinstance(use.node, n.Keyword) and not use.new_name:
        return by_position(use)
    if use.replacement and use.replacement.kind is Kind.FUNCTION:
        return as_function(use, use.replacement.name)
    if (source := use.source or use).is_import and can_redirect(source):
        return redirected(source, [source, *others])
    if isinstance(use.node, n.Alias):
        return dropped(use, [remedy(dependent, others) for dependent in use.dependents])
    if use.replacement and use.replacement.kind is Kind.INDEXED:
        return indexed(use, use.replacement.name.rpartition(".")[2])
    is_name = not (use.is_import or isinstance(use.node, n.Constant))
    if not (is_name and use.new_name and use.target.has(use.new_name)):
        return Remedy()
    if isinstance(use.node, n.Keyword):
        return _renamed_keyword(use, use.node, use.new_name)
    return _renamed(use, use.new_name)


def _renamed(use: Use, new: str) -> Remedy:
    home, _, word = new.rpartition(".")
    if isinstance(use.node, n.Attribute) and home == use.name.rpartition(".")[0]:
        edit = Edit(use.node.end - len(use.node.attr), use.node.end, word)
        return offer(f"Use `{new}`", [edit], doubt(use))
    spelling = spell_at(use, new)
    if spelling is None or "#" in use.scope.source(use.node):
        return Remedy()
    reason = doubt(use)
    package = package_of(new)
    if spelling.edits and package and not loads_before(use.scope.module, package, use.node.start):
        reason = reason or f"it imports {package.title} earlier than the module did"
    edits = [Edit(use.node.start, use.node.end, spelling.text), *spelling.edits]
    return offer(f"Use `{new}`", edits, reason, releases=head_of(use.node))


def _renamed_keyword(use: Use, keyword: n.Keyword, new: str) -> Remedy:
    assert isinstance(use.parent, n.Call) and keyword.name is not None
    word = new.removesuffix("=)").rpartition("(")[2]
    if any(other.name == word for other in use.parent.keywords):
        return Remedy()
    edit = Edit(keyword.start, keyword.start + len(keyword.name), word)
    return offer(f"Use `{word}=`", [edit], doubt(use))
