"""What each function's own body returns."""

from jaxscan.checks.selftype.candidates import Candidates
from jaxscan.checks.selftype.decorators import is_harmless, rebuilds_result
from jaxscan.checks.selftype.flow import Exits, exits_of
from jaxscan.checks.selftype.signatures import (
    ABSTRACT,
    class_body_helpers,
    is_placeholder,
    spelling,
)
from jaxscan.checks.selftype.values import NOTHING
from jaxscan.flow.summaries import Reachability
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, Function, Project
from jaxscan.syntax import nodes as n

_MAX_HELPER_DEPTH = 6


class Bodies:
    def __init__(self, project: Project) -> None:
        self._candidates = project.analysis(Candidates)
        self.exits = memo(self._exits)
        self.spelling = memo(spelling)
        self._helpers = memo(class_body_helpers)
        # Whether some chain of delegations ends in a Self form, and not in a cycle or a stub.
        self.is_grounded = Reachability(self._delegates)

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
        may_promise = self._candidates.may_promise_self(function)
        return may_promise and self.spelling(function) in ("self", "typevar")

    def may_decline(self, function: Function) -> bool:
        return any(origin.kind == "not-implemented" for origin in self.exits(function).origins)

    def _delegates(self, function: Function) -> list[Function] | None:
        if not self._candidates.may_return_self(function):
            return []
        if self.promises_self(function) or None in (roots := self.exits(function).value.roots):
            return None
        return list(filter(None, roots))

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
                    allocator = target.method("__new__")
                    if allocator is None:
                        return None if target.find("__new__") else target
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
            is_harmless(callee.parent, decorator) or rebuilds_result(callee.parent, decorator)
            for decorator in callee.decorators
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
