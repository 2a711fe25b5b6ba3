from collections.abc import Iterator

from jaxscan.checks.selftype.misuse import fixed_results, self_in, untruth, why_invalid
from jaxscan.checks.selftype.signatures import spelling
from jaxscan.findings import Finding, Note
from jaxscan.rules.base import Rule
from jaxscan.rules.self.ignored_cls import IgnoredCls
from jaxscan.semantic.scopes import Function, Module


class WrongSelf(Rule):
    """`Self` stands where it is invalid, or on a method that returns something else.

    ## Why it hurts

    Callers are promised their own class and get a base class, or None. Checkers that run with the
    code, such as beartype and typeguard, raise on it. In a staticmethod, a metaclass or a plain
    function, or beside an annotated receiver, `Self` has no meaning and type checkers reject it.

    ## Bad

    ```python
    from typing_extensions import Self


    class Interval:
        def __init__(self, width):
            self.width = width

        def widened(self) -> Self:
            return Interval(2 * self.width)
    ```

    ## Good

    ```python
    from typing_extensions import Self


    class Interval:
        def __init__(self, width):
            self.width = width

        def widened(self) -> Self:
            return type(self)(2 * self.width)
    ```

    ## Limits

    Only a sure exit counts: None, a literal, or a class of the project that is named outright.
    Methods that test their own class, have an unknown decorator, or only declare a signature are
    left alone. A constructor that builds a fixed class is reported as `ignored-cls`.

    ## Fix

    None: either the annotation or the body may be the mistake.
    """

    name = "wrong-self"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for function in module.functions(module.project.spellings("Self")):
            annotations = [function.returns, *(param.annotation for param in function.params)]
            uses = (self_in(function.parent, annotation) for annotation in annotations)
            if not (use := next(filter(None, uses), None)):
                continue
            if place := why_invalid(function):
                message = f"`Self` is not allowed in `{function.qualname}`, which is {place}"
                advice = "Name the class, or use a type variable."
                note = Note(function.locate(use), "type checkers reject this")
                yield self.finding(function, function.header, message, help=advice, notes=[note])
            elif function.owner and spelling(function) == "self":
                yield from self._untrue(function)

    def _untrue(self, method: Function) -> Iterator[Finding]:
        is_constructor = method.name in self.settings.constructors and method.kind == "classmethod"
        if is_constructor and IgnoredCls.name in self.selected and fixed_results(method):
            return
        if fault := untruth(method):
            message = f"`{method.qualname}` is annotated `Self`, but it {fault.reason}"
            own = "`cls(...)`" if method.kind == "classmethod" else "`self` or `type(self)(...)`"
            advice = f"Return {own}, or annotate what it does return."
            note = Note(method.locate(fault.node), "this is not Self")
            yield self.finding(method, method.header, message, help=advice, notes=[note])
