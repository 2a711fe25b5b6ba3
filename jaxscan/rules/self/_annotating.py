"""What the rules that write `Self` share: the fix, and the finding that carries it."""

from collections.abc import Iterable

from jaxscan.checks.selftype.backport import Backports
from jaxscan.checks.selftype.verdicts import Verdict, Verdicts
from jaxscan.findings import Edit, Finding, Fix, Safety
from jaxscan.fixes.importer import import_name
from jaxscan.rules.base import Rule
from jaxscan.semantic.requirements import ModuleRequirements
from jaxscan.semantic.scopes import Function
from jaxscan.syntax import nodes as n

_BACKPORT = "typing_extensions"
_ADD_DEPENDENCY = (
    "The fixes import typing_extensions, which the project does not always depend on. Add it, or "
    "on Python 3.11 and later set `requires-python` or `self-import`."
)


class AnnotatingRule(Rule):
    def self_fix(
        self, method: Function, title: str, safety: Safety, edits: Iterable[Edit]
    ) -> Fix | None:
        """The edits, which spell `Self`, with the import that they need."""
        module = method.module
        oldest = method.project.analysis(ModuleRequirements).oldest_python(module)
        is_modern = oldest is not None and oldest.release >= (3, 11)
        source = self.settings.self_import or ("typing" if is_modern else _BACKPORT)
        spelling = import_name(method.parent, method.start, source, "Self")
        if spelling is None:
            return None
        fix = Fix(title, safety, (*edits, *spelling.edits))
        # A stub is never imported, and type checkers bring the backport along.
        if not spelling.edits or source != _BACKPORT or module.is_stub:
            return fix
        backport = method.project.analysis(Backports).of(module)
        if backport.lack:
            fix = fix._replace(title=f"{title} ({backport.lack})", safety="unsafe")
        return fix if backport.is_declared else fix._replace(notice=_ADD_DEPENDENCY)

    def wanting_self(self, method: Function, verdict: Verdict, message: str) -> Finding:
        node = method.node
        assert isinstance(node, n.FunctionDef)
        if node.returns is None:
            edit = Edit(node.params_end, node.params_end, " -> Self")
        else:
            edit = Edit(node.returns.start, node.returns.end, "Self")
        is_proven = verdict.outcome == "fixable"
        keeps_comments = "#" not in method.module.text[edit.start : edit.end]
        safety: Safety = "safe" if is_proven and keeps_comments else "unsafe"
        fix = self.self_fix(method, "Annotate the result as `Self`", safety, [edit])
        companions = method.project.analysis(Verdicts).changing_with(method)
        fix = fix and fix._replace(needs=tuple(companion.location for companion in companions))
        advice = "Write `-> Self`." if is_proven else "Write `-> Self`, if it holds."
        message += "" if is_proven else f" (unproven: {verdict.reason})"
        return self.finding(method, method.header, message, help=advice, fix=fix)
