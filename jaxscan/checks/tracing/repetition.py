"""Which code surely runs outside any trace, and which of it runs again and again."""

from collections import Counter
from collections.abc import Iterator

from jaxscan.infer.tracing import Tracing
from jaxscan.models.naming import is_test
from jaxscan.semantic.attributes import callee_of
from jaxscan.semantic.index import calls_anywhere
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, Function, Module, Project, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.source import terms
from jaxscan.syntax import nodes as n


class Repetition:
    """It follows the calls within a module, from its body and from its entry points."""

    def __init__(self, project: Project) -> None:
        self._tracing = project.analysis(Tracing)
        self._eager = memo(self._find_eager)
        self.is_called_in_loop = memo(self._find_loop)

    def is_eager(self, scope: Scope) -> bool:
        return scope in self._eager(scope.module)

    def is_repeated(self, scope: Scope) -> bool:
        """Whether eager code calls it twice, or in a loop."""
        return self._eager(scope.module).get(scope, False)

    def _find_loop(self, scope: Scope) -> bool:
        """Whether a loop anywhere in the project calls the method."""
        return any(
            surroundings(caller).loop_around(call)
            and callee_of(caller, call.func) is scope
            and not is_test(caller)
            for caller, call in calls_anywhere(scope.project, scope.name)
        )

    def _find_eager(self, module: Module) -> dict[Scope, bool]:
        entries = (
            definition for definition in module.definitions if self._is_entry_point(definition)
        )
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
        if not isinstance(scope, Function):
            return False
        is_bare = not scope.decorators and scope.uses(terms.NO_PARAMETERS) and not scope.params
        return (
            (scope.name == "main" or is_bare)
            and not is_test(scope)
            and not self._tracing.is_staged_at_home(scope)
        )


def _calls(scope: Scope) -> Iterator[tuple[n.Call, Function]]:
    """Its calls of the module's own functions. A decorator may compile or memoise one."""
    for call in scope.nodes:
        if isinstance(call, n.Call) and (callee := callee_of(scope, call.func)):
            is_plain = len(callee.decorators) == (callee.kind in ("staticmethod", "classmethod"))
            if is_plain and callee.module is scope.module:
                yield call, callee
