from collections.abc import Iterator

from jaxscan.checks.pytree.pytrees import Pytrees
from jaxscan.checks.selftype.misuse import Built, constructors, fixed_results
from jaxscan.findings import Edit, Finding, Fix, Note
from jaxscan.rules.base import Rule
from jaxscan.semantic.scopes import Function, Module
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


class IgnoredCls(Rule):
    """A `tree_unflatten` or `fromdense` classmethod builds a fixed class instead of `cls`.

    ## Why it hurts

    A subclass inherits the classmethod and silently gets the base class from it. For
    `tree_unflatten`, that happens whenever an instance crosses `jit`.

    ## Bad

    ```python
    class Diagonal:
        def __init__(self, entries):
            self.entries = entries

        @classmethod
        def fromdense(cls, matrix):
            return Diagonal(matrix.diagonal())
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

    The `constructors` setting lists the names. Every exit must give a class of the project,
    directly or through its helper functions. A `@final` class is left alone, and so is a method
    that tests `cls`. Where a registered subclass already suffers, `unflatten-hardcodes-class`
    reports that instead.

    ## Fix

    Unsafe: a subclass's constructor may take other arguments. Offered when the method itself names
    its own class.
    """

    name = "ignored-cls"
    severity = "warning"

    def check(self, module: Module) -> Iterator[Finding]:
        for method in constructors(module, self.settings.constructors):
            if (results := fixed_results(method)) and not self._is_a_pytree_fault(method):
                assert method.receiver is not None
                cls = method.receiver.name
                yield self.finding(
                    method,
                    method.header,
                    f"`{method.qualname}` builds `{results[0].cls.name}` whatever `{cls}` is, "
                    "so a subclass does not get its own type",
                    help=f"Build `{cls}(...)`, or mark the class `@final`.",
                    fix=_fix(method, cls, results),
                    notes=[Note(method.locate(results[0].node), f"this ignores `{cls}`")],
                )

    def _is_a_pytree_fault(self, method: Function) -> bool:
        is_checked = "unflatten-hardcodes-class" in self.selected
        return is_checked and method.project.analysis(Pytrees).rebuilds_another_class(method)


def _fix(method: Function, cls: str, results: list[Built]) -> Fix | None:
    edits = []
    for built in results:
        match built.node:
            case n.Call(func=n.Attribute(attr="__new__") as func, args=[named, *_]):
                names: list[n.Node] = [*walk([func.value]), named]
            case n.Call(func=n.Attribute(value=named) | named):
                names = [named]
            case _:
                return None
        own = [
            node
            for node in names
            if isinstance(node, n.Name) and method.resolve(node).target is method.owner
        ]
        if not own or built.cls is not method.owner:
            return None
        edits += [Edit(other.start, other.end, cls) for other in own]
    is_rebound = len(method.bindings[cls]) > 1
    return None if is_rebound else Fix(f"Build `{cls}`", "unsafe", tuple(edits))
