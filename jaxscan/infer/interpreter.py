"""Runs functions on abstract values.

Everything that a memoised answer depends on, the remaining fuel included, is part of its key. So
answers do not depend on the order of the questions, and recursion ends when the fuel does.
"""

from functools import cache, reduce

from jaxscan.infer import declared
from jaxscan.infer.calls import call
from jaxscan.infer.entry_points import Hosts
from jaxscan.infer.events import Entered, Event
from jaxscan.infer.expressions import evaluate
from jaxscan.infer.frames import CALL_COST, Context, Frame
from jaxscan.infer.library import TRANSPARENT
from jaxscan.infer.names import PublicNames, is_sealed, public_name
from jaxscan.infer.statements import execute
from jaxscan.infer.values import (
    UNKNOWN,
    Arguments,
    Closure,
    Const,
    Named,
    Partial,
    Pending,
    Value,
    Wrapped,
    join,
)
from jaxscan.models.common import expects_error
from jaxscan.semantic.project import Project
from jaxscan.semantic.resolver import External, Namespace, Reference
from jaxscan.semantic.scopes import Class, Function, Module, Scope, Variable
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk

Events = dict[Event, None]


class Interpreter:
    def __init__(self, project: Project) -> None:
        self._public = project.analysis(PublicNames)
        self._hosts = project.analysis(Hosts)
        self._outcomes: dict[object, tuple[Value, Events]] = {}
        self._global = cache(self._evaluate_global)
        self._free_names = cache(_free_names)

    def examine(self, scope: Module | Class) -> Events:
        """What running the body of a module or class, and each function in it, brings to light."""
        frame = Frame(self, scope, Context())
        frame.is_host = True
        for statement in scope.body:
            if self._hosts.matters(scope.module, statement):
                execute(frame, [statement])
        return self._with_nested(frame)

    def _with_nested(self, frame: Frame) -> Events:
        for function in frame.nested:
            if self._hosts.body_matters(function) and not _expects_errors(function):
                frame.settled_at = function.start
                inner = Frame(self, function, Context(), frame)
                inner.is_host = True
                for param in function.params:
                    inner.set(param.name, declared.assumed(function, param))
                execute(inner, function.body)
                frame.events.update(self._with_nested(inner))
        return frame.events

    def at_rest(self, scope: Scope, expr: n.Expr) -> Value:
        """What an expression stands for, without running the code before it."""
        frame = Frame(self, scope, Context())
        frame.is_quiet = True
        if isinstance(scope, Function) and scope.receiver:
            frame.set(scope.receiver.name, declared.assumed(scope, scope.receiver))
        return evaluate(frame, expr)

    def named(self, frame: Frame, reference: Reference) -> Value:
        """The value of a name that is no local variable."""
        target = reference.target
        name = self._public.of(reference)
        if name or isinstance(target, Module | Class | Namespace | External):
            return Named(reference, name)
        if isinstance(target, Function):
            return self.defined(frame, target)
        if isinstance(target, Variable) and not isinstance(target.scope, Function):
            is_hidden = is_sealed(target.scope.module, frame.scope.module)
            return UNKNOWN if is_hidden else self._global(target, frame.context.lookups)
        return UNKNOWN

    def defined(self, frame: Frame, function: Function) -> Value:
        if is_sealed(function.module, frame.scope.module):
            return UNKNOWN
        if not function.decorators:
            return Closure(function)
        return self._global(function, frame.context.lookups)

    def _evaluate_global(self, target: Function | Variable, lookups: int) -> Value:
        home = target.parent if isinstance(target, Function) else target.scope
        frame = Frame(self, home, Context(lookups=lookups - 1))
        frame.is_quiet = True
        if not lookups:
            return UNKNOWN
        if isinstance(target, Function):
            return self.decorate(frame, target)
        return evaluate(frame, target.binding.value) if target.binding.value else UNKNOWN

    def decorate(self, frame: Frame, function: Function) -> Value:
        """A function under a decorator that is not known may receive anything, so it is unknown."""
        value: Value = Closure(function, frame if isinstance(frame.scope, Function) else None)
        for decorator in reversed(function.decorators):
            callee = decorator.func if isinstance(decorator, n.Call) else decorator
            if public_name(frame.scope, callee) not in TRANSPARENT:
                applied = evaluate(frame, decorator)
                frame.decorating = function
                with frame.quietly(not isinstance(applied, Named | Partial)):
                    result = call(frame, decorator, applied, Arguments((value,)))
                frame.decorating = None
                value = result if isinstance(result, Wrapped) else UNKNOWN
        return value

    def enter(self, frame: Frame, closure: Closure, arguments: Arguments) -> Value:
        """Calls a function of the project from traced code."""
        if frame.is_quiet:
            return UNKNOWN
        is_local = closure.frame is not None
        is_dedicated = frame.context.is_dedicated and (is_local or frame.is_transforming)
        context = frame.context._replace(is_dedicated=is_dedicated)
        result, events = self._run(closure, arguments, context, frame.is_transforming)
        frame.events.update(events)
        return result

    def transformed(
        self, outer: Frame, node: n.Expr, context: Context, callee: Value, arguments: Arguments
    ) -> tuple[Value, Events]:
        """Calls `callee` as a transformation does."""
        frame = Frame(self, outer.scope, context)
        frame.is_transforming = True
        result = call(frame, n.Unparsed(node.start, node.end), callee, arguments)
        frame.use(result)
        return result, frame.events

    def force(self, frame: Frame, pending: Pending) -> Value:
        """The function that a factory returns."""
        if frame.is_quiet:
            return UNKNOWN
        return self._run(pending.callee, pending.arguments, frame.context)[0]

    def _run(
        self, closure: Closure, arguments: Arguments, context: Context, is_transformed: bool = False
    ) -> tuple[Value, Events]:
        function, outer = closure.function, closure.frame
        fuel = context.fuel - (1 if outer else CALL_COST)
        if fuel < 0:
            return UNKNOWN, {}
        captured = tuple(map(outer.get, self._free_names(function))) if outer else ()
        # No function comes out of a transformation, so nothing can see the enclosing call later.
        # Calls that capture the same values then share one run, or nesting would double the work.
        home = outer.depths() if outer and is_transformed else outer
        key = function, home, arguments, context, captured
        if key not in self._outcomes:
            frame = Frame(self, function, context._replace(fuel=fuel), outer)
            frame.is_quiet = function.is_generator
            if context.staged:
                frame.emit(Entered(function, function.header))
            _bind(frame, function, arguments)
            if not execute(frame, function.body):
                frame.results.append(Const(None))
            is_known = frame.results and not function.is_generator
            self._outcomes[key] = reduce(join, frame.results) if is_known else UNKNOWN, frame.events
        return self._outcomes[key]


def _bind(frame: Frame, function: Function, arguments: Arguments) -> None:
    for position, param in enumerate(function.params):
        value = arguments.get(None if param.kind == "keyword-only" else position, param.name)
        if value is None or param.kind in ("*", "**"):
            value = UNKNOWN if arguments.is_open else declared.default(param)
        frame.set(param.name, declared.parameter(function, param, value))


def _free_names(function: Function) -> tuple[str, ...]:
    used = {at.id for at in walk(function.body, nested=True) if isinstance(at, n.Name)}
    return tuple(sorted(used.difference(function.bindings)))


def _expects_errors(function: Scope) -> bool:
    """As a test does with `pytest.raises` or `assertRaises`."""
    calls = (at for at in walk(function.body) if isinstance(at, n.Call))
    return function.mentions(["aises"]) and any(map(expects_error, calls))
