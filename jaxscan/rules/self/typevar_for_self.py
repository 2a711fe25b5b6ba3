import re
from collections.abc import Iterator

from jaxscan.checks.selftype.verdicts import Verdicts
from jaxscan.findings import Edit, Finding, Fix
from jaxscan.rules.self._annotating import AnnotatingRule
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.scopes import Function, Module
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk

_ONE_TYPE_PARAMETER = re.compile(r"\s*\[[^\[\]#,]*\]")
# Self means another class in an inner one, and the fix does not rewrite type comments.
_OUT_OF_REACH = re.compile(r"^\s*class\s|#\s*type:(?!\s*ignore)", re.MULTILINE)


class TypevarForSelf(AnnotatingRule):
    """A method spells Self the older way, with a type variable on its receiver.

    ## Why it hurts

    It takes a module-level variable and an annotated receiver to say what `Self` says. Without a
    bound, the variable also hides the class's attributes from type checkers inside the method.

    ## Bad

    ```python
    from typing import TypeVar

    T = TypeVar("T", bound="Params")


    class Params:
        def frozen(self: T) -> T:
            return self
    ```

    ## Good

    ```python
    from typing_extensions import Self


    class Params:
        def frozen(self) -> Self:
            return self
    ```

    ## Limits

    A variable that is a parameter of the class, has constraints, or is bound to an unrelated type
    says more than Self, and is left alone. So is a method where `Self` would be invalid or would
    crash, or whose body plainly returns something else.

    ## Fix

    Unsafe: a type checker may read the body differently afterwards. It writes `Self` for each use
    of the variable in the method, and leaves the variable's definition in place.
    """

    name = "typevar-for-self"
    severity = "warning"

    def check(self, module: Module) -> Iterator[Finding]:
        for method in module.project.analysis(Verdicts).spelling_self_as_variable(module):
            assert method.returns is not None
            variable = method.source(unquoted(method.parent, method.returns))
            message = f"`{method.qualname}` spells Self with the type variable `{variable}`"
            advice = "Drop the receiver's annotation and write `-> Self`."
            fix = self._fix(method, variable)
            yield self.finding(method, method.header, message, help=advice, fix=fix)

    def _fix(self, method: Function, variable: str) -> Fix | None:
        node, receiver, text = method.node, method.receiver, method.module.text
        assert isinstance(node, n.FunctionDef) and receiver and receiver.annotation
        start, end = receiver.start + len(receiver.name), receiver.annotation.end
        if text.count("(", start, end) != text.count(")", start, end):
            return None
        if variable in method.bindings or _OUT_OF_REACH.search(method.source(node)):
            return None
        edits = [Edit(start, end, "")]
        if any(name.id == variable for name in node.type_params):
            declared = _ONE_TYPE_PARAMETER.match(text, node.name_start + len(node.name))
            if declared is None:
                return None
            edits.append(Edit(*declared.span(), ""))
        typed = (
            node for node in walk([node], nested=True) if isinstance(node, n.Param | n.AnnAssign)
        )
        annotations = [node.annotation for node in typed if node is not receiver] + [node.returns]
        quoted = (
            unquoted(method, part)
            for part in walk(filter(None, annotations))
            if isinstance(part, n.Constant)
        )
        edits += (
            Edit(node.start, node.end, "Self")
            for node in walk(
                [*node.params[1:], *filter(None, [node.returns]), *node.body, *quoted], nested=True
            )
            if isinstance(node, n.Name) and node.id == variable
        )
        return self.self_fix(method, f"Replace `{variable}` with `Self`", "unsafe", edits)
