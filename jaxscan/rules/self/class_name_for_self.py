from collections.abc import Iterator

from jaxscan.checks.selftype.verdicts import Verdicts
from jaxscan.findings import Finding
from jaxscan.rules.self._annotating import AnnotatingRule
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.scopes import Module


class ClassNameForSelf(AnnotatingRule):
    """A method that returns Self is annotated with the name of its class.

    ## Why it hurts

    Called on a subclass, the method returns that subclass, but type checkers see only the base.
    The subclass's own methods then look like errors.

    ## Bad

    ```python
    class Schedule:
        def halved(self) -> "Schedule":
            self.rate /= 2
            return self
    ```

    ## Good

    ```python
    from typing_extensions import Self


    class Schedule:
        def halved(self) -> Self:
            self.rate /= 2
            return self
    ```

    ## Limits

    As for `missing-self`. The name of a final class is exact, and is left alone. So is `Box[U]` or
    `Box[Any]` in a generic class, since Self keeps the receiver's type arguments. An override that
    repeats its base's name is reported along with the base.

    ## Fix

    Safe or unsafe as for `missing-self`. Parameters that name the class stay as they are, since
    `Self` there would reject calls that are valid now.
    """

    name = "class-name-for-self"
    severity = "warning"

    def check(self, module: Module) -> Iterator[Finding]:
        verdicts = module.project.analysis(Verdicts)
        for method, verdict in verdicts.wanting_self(module, "own-name", "ancestor-name"):
            assert method.returns is not None
            written = method.quote(unquoted(method.parent, method.returns))
            message = (
                f"`{method.qualname}` returns Self, but says {written}, "
                "so subclasses lose their type"
            )
            yield self.wanting_self(method, verdict, message)
