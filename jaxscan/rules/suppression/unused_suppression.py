from collections.abc import Collection, Iterator

from jaxscan.findings import Edit, Finding, Fix
from jaxscan.rules.base import Rule
from jaxscan.rules.catalog import all_rules, expand, unknown_name
from jaxscan.source.comments import Suppression
from jaxscan.source.document import Document


class UnusedSuppression(Rule):
    """A `# jaxscan: ignore` comment that hides nothing.

    ## Why it hurts

    It suggests a fault that is gone, and it will hide the next real one on that line. A misspelled
    rule name suppresses nothing at all.

    ## Bad

    ```python
    class Mesh:
        def size(self):  # jaxscan: ignore[missing-self]
            return 4
    ```

    ## Good

    ```python
    class Mesh:
        def size(self):
            return 4
    ```

    ## Limits

    A name is judged only if all of its rules ran, so `runtime` rules only under `--runtime`.

    ## Fix

    Unsafe, since it drops a comment. Offered when the whole comment is unused.
    """

    name = "unused-suppression"
    severity = "warning"

    def audit(
        self, document: Document, comment: Suppression, hidden: set[str], ran: Collection[str]
    ) -> Iterator[Finding]:
        """`hidden` names the rules whose findings the comment suppressed."""

        def is_idle(rules: set[str]) -> bool:
            return not rules & hidden and rules.issubset(ran) and self.name not in rules

        if comment.names is None:
            usual = {name for name, rule in all_rules().items() if rule.default}
            if not hidden and is_idle(usual - expand(["runtime", self.name])):
                yield self._finding(document, comment, "This comment suppresses nothing", True)
            return
        idle = [
            name for name in comment.names if not unknown_name(name) and is_idle(expand([name]))
        ]
        if idle or not comment.names:
            listed = ", ".join(f"`{name}`" for name in idle) or "any rule"
            message = f"This comment suppresses no finding of {listed}"
            yield self._finding(document, comment, message, len(idle) == len(comment.names))
        for complaint in filter(None, map(unknown_name, comment.names)):
            yield self._finding(document, comment, f"This comment names an {complaint}", False)

    def _finding(
        self, document: Document, comment: Suppression, message: str, is_removable: bool
    ) -> Finding:
        line_start, start, end = document.line_start(comment.start), comment.start, comment.end
        if end == document.line_end(end):
            start = line_start + len(document.text[line_start:start].rstrip())
            end = min(end + (start == line_start), document.region(start)[1])
        fix = Fix("Remove the comment", "unsafe", (Edit(start, end, ""),)) if is_removable else None
        advice = "Remove the comment." if is_removable else "Correct the name, or remove it."
        location = document.locate(comment.start, comment.end)
        return self.finding_at(document, location, "<module>", message, help=advice, fix=fix)
