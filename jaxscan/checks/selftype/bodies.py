"""What each function's own body returns."""

from functools import cache

from jaxscan.checks.selftype.decorators import is_harmless, rebuilds_result
from jaxscan.checks.selftype.flow import Exits, exits_of
from jaxscan.checks.selftype.prefilter import Prefilter
from jaxscan.checks.selftype.signatures import (
    ABSTRACT,
    class_body_helpers,
    is_placeholder,
    spelling,
)
from jaxscan.checks.selftype.values import NOTHING
from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Class, Function
from jaxscan.syntax import nodes as n

_MAX_HELPER_DEPTH = 6


class Bodies:
    def __init__(self, project: Project) -> None:
        self._prefilter = project.analysis(Prefilter)
        self.exits = cache(self._exits)
        self.spelling = cache(spelling)
        self._helpers = cache(class_body_helpers)
        self._grounded: dict[Function, bool] = {}

    def _exits(self, function: Function) -> Exits:
        is_declaration = is_placeholder(function) and (
            function.module.is_stub
            or function.has_decorator(ABSTRACT)
            or self.promises_self(function)
        )
        return Exits(NOTHING, []) if is_declaration else exits_of(function)

    def is_method(self, function: Function) -> bool:
        owner = function.owner
        return bool(owner and function.receiver and function not in self._helpers(owner))

    def promises_self(self, function: Function) -> bool:
        may_promise = self._prefilter.may_promise_self(function)
        return may_promise and self.spelling(function) in ("self", "typevar")

    def may_decline(self, function: Function) -> bool:
        return any(origin.kind == "not-implemented" for origin in self.exits(function).origins)

    def is_grounded(self, function: Function) -> bool:
        """Whether some chain of delegations ends in a Self form, and not in a cycle or a stub."""
        came_from: dict[Function, Function | None] = {function: None}
        queue = [function]
        for current in queue:
            known = self._grounded.get(current)
            if known is False or not self._prefilter.may_return_self(current):
                continue
            if known or self.promises_self(current) or None in self.exits(current).value.roots:
                step: Function | None = current
                while step is not None:
                    self._grounded[step], step = True, came_from[step]
                return True
            for callee in self.exits(current).value.roots:
                if callee and callee not in came_from:
                    came_from[callee] = current
                    queue.append(callee)
        self._grounded.update(dict.fromkeys(queue, False))
        return False

    def fixed_class(
        self, function: Function, node: n.Node, depth: int = _MAX_HELPER_DEPTH
    ) -> Class | None:
        """The one project class that an expression gives, whatever the receiver's class."""
        match node:
            case n.Call(func=n.Attribute(attr="__new__"), args=[named, *_]):
                target = function.resolve(named).target
                return target if isinstance(target, Class) else None
            case n.Call(func=callee):
                named = callee.value if isinstance(callee, n.Subscript) else callee
                target = function.resolve(named).target
                if isinstance(target, Class):
                    allocator = (member := target.find("__new__")) and member.function
                    if allocator is None:
                        return None if member else target
                    return self._result_class(allocator, target, depth)
                if isinstance(target, Function) and target.owner is None:
                    return self._result_class(target, None, depth)
                if isinstance(callee, n.Attribute):
                    return self._member_class(function, callee, depth, is_called=True)
            case n.Attribute():
                return self._member_class(function, node, depth, is_called=False)
        return None

    def _member_class(
        self, function: Function, access: n.Attribute, depth: int, *, is_called: bool
    ) -> Class | None:
        named = function.resolve(access.value).target
        cls = named if isinstance(named, Class) else self.fixed_class(function, access.value, depth)
        callee = cls.method(access.attr) if cls else None
        if callee is None or (callee.kind == "property") == is_called:
            return None
        return self._result_class(callee, cls, depth)

    def _result_class(self, callee: Function, receiver: Class | None, depth: int) -> Class | None:
        if not depth or callee.is_generator or callee.is_async:
            return None
        if not all(
            is_harmless(callee.parent, at) or rebuilds_result(callee.parent, at)
            for at in callee.decorators
        ):
            return None
        results = set()
        for origin in self.exits(callee).origins:
            if origin.kind == "instance" and origin.callee:
                override = (
                    receiver.method(origin.callee.name) if receiver else None
                ) or origin.callee
                results.add(self._result_class(override, receiver, depth - 1))
            elif origin.kind == "instance":
                results.add(receiver)
            else:
                results.add(self.fixed_class(callee, origin.node, depth - 1))
        return results.pop() if len(results) == 1 else None
