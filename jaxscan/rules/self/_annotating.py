"""What the rules that write `Self` share: the fix, and the finding that carries it."""

from collections.abc import Iterable

from jaxscan.analysis.requirements import needs_python, requirements_on
from jaxscan.analysis.scopes import Function
from jaxscan.analysis.selftype.verdicts import Verdict, Verdicts
from jaxscan.findings import Edit, Finding, Fix, Safety
from jaxscan.fixes.importer import import_name
from jaxscan.rules.base import Rule
from jaxscan.syntax import nodes as n

_BACKPORT = "typing_extensions"
_ADD_DEPENDENCY = (
    "The fixes import typing_extensions, which the project does not always depend on. Add it."
)


class AnnotatingRule(Rule):
    def self_fix(
        self, method: Function, title: str, safety: Safety, edits: Iterable[Edit]
    ) -> Fix | None:
        """The edits, which spell `Self`, with the import that they need."""
        metadata = method.project.metadata
        is_modern = needs_python(metadata, "3.11")
        source = self.settings.self_import or ("typing" if is_modern else _BACKPORT)
        spelling = import_name(method.parent, method.start, source, "Self")
        if spelling is None:
            return None
        # A stub is never imported, and type checkers bring the backport along.
        is_new = spelling.edits and source == _BACKPORT and not method.module.is_stub
        is_listed = any(at.marker is None for at in requirements_on(metadata, _BACKPORT))
        is_unlisted = metadata.dependencies is not None and not is_listed
        notice = _ADD_DEPENDENCY if is_new and is_unlisted else ""
        if is_new and method.module.name == "setup":  # it runs before anything is installed
            safety = "unsafe"
        return Fix(title, safety, (*edits, *spelling.edits), notice=notice)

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
        fix = fix and fix._replace(needs=tuple(at.location for at in companions))
        advice = "Write `-> Self`." if is_proven else "Write `-> Self`, if it holds."
        message += "" if is_proven else f" (unproven: {verdict.reason})"
        return self.finding(method, method.header, message, help=advice, fix=fix)
