"""The one way to declare a rule."""

import inspect
from collections.abc import Iterable, Sequence
from typing import ClassVar

from jaxscan.findings import Finding, Fix, Location, Note, Severity
from jaxscan.semantic.scopes import Module, Project, Scope
from jaxscan.settings import Settings
from jaxscan.source.document import Document
from jaxscan.syntax import nodes as n


class Rule:
    """A subclass's docstring is its page: a summary line, then Markdown under fixed headings."""

    name: ClassVar[str]
    severity: ClassVar[Severity]
    default: ClassVar[bool] = True  # if False, it runs only when it or its family is selected

    def __init__(self, settings: Settings, selected: frozenset[str]) -> None:
        self.settings = settings
        self.selected = selected  # the names of all rules in this run

    @classmethod
    def family(cls) -> str:
        return cls.__module__.split(".")[-2]

    @classmethod
    def page(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or "")

    @classmethod
    def summary(cls) -> str:
        return cls.page().partition("\n")[0] + ("" if cls.default else " (opt-in)")

    @classmethod
    def titled_page(cls) -> str:
        state = "on by default" if cls.default else "opt-in"
        return (
            f"# {cls.name}\n\nFamily `{cls.family()}`, {cls.severity}, {state}.\n\n{cls.page()}\n"
        )

    def check(self, module: Module) -> Iterable[Finding]:
        """The findings that come to light from `module`."""
        return ()

    def starting_points(self, project: Project, targets: Sequence[Module]) -> Iterable[Module]:
        """The modules to `check` for all findings in `targets`, if causes can lie elsewhere."""
        return targets

    def notices(self, project: Project, targets: Sequence[Module]) -> Iterable[str]:
        """What to tell the user once a run, such as an assumption that the rule made."""
        return ()

    def finding(
        self,
        scope: Scope,
        node: n.Node,
        message: str,
        *,
        help: str,
        fix: Fix | None = None,
        notes: Iterable[Note] = (),
        severity: Severity | None = None,
        symbol: str | None = None,
    ) -> Finding:
        """A finding at `node`, in the module of `scope` and by default under its name."""
        symbol = symbol or scope.qualname or "<module>"
        found = self.finding_at(
            scope.module.document, scope.locate(node), symbol, message, help=help, fix=fix
        )
        return found._replace(notes=tuple(notes), severity=severity or self.severity)

    def finding_at(
        self,
        document: Document,
        location: Location,
        symbol: str,
        message: str,
        *,
        help: str,
        fix: Fix | None = None,
    ) -> Finding:
        edits = sorted(fix.edits) if fix else ()
        replacements = tuple((document.locate(edit.start, edit.end), edit.text) for edit in edits)
        identity = self.name, self.family(), self.severity
        return Finding(*identity, location, symbol, message, help, fix, (), replacements)
