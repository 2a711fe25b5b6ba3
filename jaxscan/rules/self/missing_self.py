from collections.abc import Iterator

from jaxscan.checks.selftype.verdicts import Verdicts
from jaxscan.findings import Finding
from jaxscan.rules.self._annotating import AnnotatingRule
from jaxscan.semantic.scopes import Module


class MissingSelf(AnnotatingRule):
    """A method returns an instance of its own class, and has no return annotation.

    ## Why it hurts

    mypy takes the result for `Any`, so every mistake after the call goes unchecked. `Self` gives
    each subclass its own type back.

    ## Bad

    ```python
    class Diagonal:
        def __init__(self, entries):
            self.entries = entries

        @classmethod
        def fromdense(cls, matrix):
            return cls(matrix.diagonal())
    ```

    ## Good

    ```python
    from typing_extensions import Self


    class Diagonal:
        def __init__(self, entries):
            self.entries = entries

        @classmethod
        def fromdense(cls, matrix) -> Self:
            return cls(matrix.diagonal())
    ```

    ## Limits

    The body decides, never the name. There is no finding where an exit or an override may return
    something else, or where `Self` would be invalid or would crash; `jaxscan census` gives the
    reason. Subclasses outside the project cannot be seen.

    ## Fix

    Safe when every exit is Self or raises, every override in the project agrees, and no library
    reads the annotation and fails on it. A method and its overrides change together or not at all.
    Unsafe where Self is likely but unproven: under an unknown decorator or base class, in a
    protocol, or for a new instance of a generic class.
    """

    name = "missing-self"
    severity = "warning"

    def check(self, module: Module) -> Iterator[Finding]:
        for method, verdict in module.project.analysis(Verdicts).wanting_self(module, "none"):
            message = f"`{method.qualname}` returns Self, but has no return annotation"
            yield self.wanting_self(method, verdict, message)
