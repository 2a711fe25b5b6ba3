"""Which code surely runs outside any trace, and which of it runs again and again."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache

from jaxscan.infer.tracing import Tracing
from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Class, Function, Module, Scope, Variable
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.text import is_test
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk

_NO_PARAMETERS = re.compile(r"\w+\s*\(\s*\)")


class Repetition:
    """It follows the calls within a module, from its body and from its entry points."""

    def __init__(self, project: Project) -> None:
        self._tracing = project.analysis(Tracing)
        self._eager = cache(self._find_eager)

    def is_eager(self, scope: Scope) -> bool:
        return scope in self._eager(scope.module)

    def is_repeated(self, scope: Scope) -> bool:
        """Whether eager code calls it twice, or in a loop."""
        return self._eager(scope.module).get(scope, False)

    def _find_eager(self, module: Module) -> dict[Scope, bool]:
        entries = (at for at in module.definitions if self._is_entry_point(at))
        found: dict[Scope, bool] = dict.fromkeys((module, *entries), False)
        pending = list(found)
        while pending:
            scope = pending.pop()
            calls: Counter[Function] = Counter()
            for call, callee in _calls(scope):
                calls[callee] += 2 if found[scope] or surroundings(scope).loop_around(call) else 1
            for callee, count in calls.items():
                if callee not in found or (count > 1 and not found[callee]):
                    found[callee] = count > 1
                    pending.append(callee)
        return found

    def _is_entry_point(self, scope: Function | Class) -> bool:
        if not isinstance(scope, Function) or not isinstance(scope.header, n.Definition):
            return False
        is_bare = _NO_PARAMETERS.match(scope.module.text, scope.header.name_start)
        return (
            (scope.name == "main" or bool(is_bare and not scope.decorators))
            and not is_test(scope)
            and not self._tracing.is_staged_at_home(scope)
        )


def _calls(scope: Scope) -> Iterator[tuple[n.Call, Function]]:
    """Its calls of the module's own functions. A decorator may compile or memoise one."""
    for call in walk(scope.body):
        if isinstance(call, n.Call) and (callee := callee_of(scope, call.func)):
            is_plain = len(callee.decorators) == (callee.kind in ("staticmethod", "classmethod"))
            if is_plain and callee.module is scope.module:
                yield call, callee


def callee_of(scope: Scope, func: n.Expr) -> Function | None:
    if isinstance(target := scope.resolve(func).target, Function):
        return target
    cls, name = class_of(scope, func), "__call__"
    if cls is None and isinstance(func, n.Attribute):
        cls, name = class_of(scope, func.value), func.attr
    return cls.method(name) if cls else None


def class_of(scope: Scope, expr: n.Expr) -> Class | None:
    """The class of `self`, or of a variable that was given a new instance."""
    match scope.resolve(expr).target:
        case Variable(scope=Function() as method, binding=at) if at.node is method.receiver:
            return method.owner if method.kind == "method" else None
        case Variable(scope=home, binding=at) if isinstance(at.value, n.Call):
            made = home.resolve(at.value.func).target
            return made if isinstance(made, Class) else None
    return None
