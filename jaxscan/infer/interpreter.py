"""Runs functions on abstract values. Each is summarised once for each kind of call."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from jaxscan.flow.summaries import Summaries
from jaxscan.infer import declared
from jaxscan.infer.calls import call
from jaxscan.infer.events import Entered
from jaxscan.infer.expressions import evaluate
from jaxscan.infer.frames import Context, Events, Frame
from jaxscan.infer.names import PublicNames, is_sealed, public_name
from jaxscan.infer.statements import execute
from jaxscan.infer.values import (
    UNKNOWN,
    Arguments,
    Closure,
    Environment,
    Named,
    Partial,
    Pending,
    Value,
    Wrapped,
    collect,
    is_made_afresh,
    join,
)
from jaxscan.models.catalog import KNOWN
from jaxscan.models.naming import expects_error, is_test
from jaxscan.semantic.arguments import bind
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import (
    Class,
    External,
    Function,
    Module,
    Namespace,
    Project,
    Reference,
    Scope,
    Variable,
)
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk

# Recursion can make new callables without end, so they are handed on through this many calls only.
_MAX_CALLBACKS = 8
# Whether the code between two offsets is to be run.
Picker = Callable[[int, int], bool]


@dataclass(frozen=True)
class _Call:
    function: Function
    arguments: Arguments
    context: Context
    captured: tuple[Value | None, ...]
    home: object  # tells apart the calls that have defined it
    outer: Environment | None = field(compare=False)


class _Summary(NamedTuple):
    result: Value
    events: Events


def _share_events(cycle: list[_Summary]) -> list[_Summary]:
    """Functions that call each other all lead to whatever one of them does."""
    for summary in cycle[1:]:
        cycle[0].events.update(summary.events)
    return [summary._replace(events=cycle[0].events) for summary in cycle]


class Interpreter:
    """`frames.Evaluator` describes the methods that its parts call."""

    def __init__(self, project: Project) -> None:
        self._public = project.analysis(PublicNames)
        self._summaries = Summaries(self._summarise, _share_events)
        self._global = memo(self._evaluate_global)
        self._free_names = memo(_free_names)
        self._examine_outermost = memo(self._examine_function)

    def examine(self, scope: Module | Class, picks: Picker) -> Events:
        """What running the body of a module or class, and each function in it, brings to light."""
        frame = Frame(self, scope, Context())
        frame.is_entry_point = True
        for statement in scope.body:
            decorators = statement.decorators if isinstance(statement, n.Definition) else ()
            if picks((*decorators, statement)[0].start, statement.end):
                execute(frame, [statement])
        return self._with_nested(frame, picks)

    def _with_nested(self, frame: Frame, picks: Picker) -> Events:
        for inner in frame.nested:
            if isinstance(inner, Class):
                frame.events.update(self.examine(inner, picks))
            elif isinstance(frame.scope, Function):
                frame.settled_at = inner.start
                frame.events.update(self._examine_function(inner, frame))
            elif picks(inner.header.start, inner.end):
                frame.events.update(self._examine_outermost(inner, None))
        return frame.events

    def _examine_function(self, function: Function, outer: Frame | None) -> Events:
        """Runs it as an eager call that is not in sight would. A test may fail on purpose."""
        if any(_shows_failure(function, node) for node in walk(function.body)):
            return {}
        frame = Frame(self, function, Context(), outer)
        frame.is_entry_point = True
        for param in function.params:
            frame.set(param.name, declared.assumed(function, param))
        execute(frame, function.body)
        return self._with_nested(frame, lambda start, end: True)

    def at_rest(self, scope: Scope, expr: n.Expr) -> Value:
        """What an expression stands for, without running the code before it."""
        frame = Frame(self, scope, Context())
        frame.is_quiet = True
        if isinstance(scope, Function) and scope.receiver:
            frame.set(scope.receiver.name, declared.assumed(scope, scope.receiver))
        return evaluate(frame, expr)

    def named(self, frame: Frame, reference: Reference) -> Value:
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
            if public_name(frame.scope, callee) not in KNOWN.passes_arguments:
                applied = evaluate(frame, decorator)
                frame.decorating = function
                with frame.quietly(not isinstance(applied, Named | Partial)):
                    result = call(frame, decorator, applied, Arguments((value,)))
                frame.decorating = None
                value = result if isinstance(result, Wrapped) else UNKNOWN
        return value

    def enter(self, frame: Frame, closure: Closure, arguments: Arguments) -> Value:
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
        frame = Frame(self, outer.scope, context)
        frame.is_transforming = True
        result = call(frame, n.Unparsed(node.start, node.end), callee, arguments)
        frame.use(result)
        return result, frame.events

    def force(self, frame: Frame, pending: Pending) -> Value:
        return UNKNOWN if frame.is_quiet else self.result_of(pending, frame.context)

    def result_of(self, pending: Pending, context: Context) -> Value:
        return self._run(pending.callee, pending.arguments, context).result

    def _run(
        self, closure: Closure, arguments: Arguments, context: Context, is_transformed: bool = False
    ) -> _Summary:
        function, outer = closure.function, closure.frame
        if any(map(is_made_afresh, arguments)):
            if context.callbacks == _MAX_CALLBACKS:
                return _Summary(UNKNOWN, {})
            context = context._replace(callbacks=context.callbacks + 1)
        captured = tuple(map(outer.get, self._free_names(function))) if outer else ()
        # No function comes out of a transformation, so nothing can see the enclosing call later.
        # Calls that capture the same values then share one run, or nesting would double the work.
        home = outer.depths() if outer and is_transformed else outer
        summary = self._summaries.get(_Call(function, arguments, context, captured, home, outer))
        return summary or _Summary(UNKNOWN, {})

    def _summarise(self, key: _Call) -> _Summary:
        function = key.function
        frame = Frame(self, function, key.context, key.outer)
        frame.is_quiet = function.is_generator
        if key.context.staged:
            frame.emit(Entered(function, function.header))
        _bind(frame, function, key.arguments)
        execute(frame, function.body)
        is_known = frame.results and not function.is_generator
        return _Summary(reduce(join, frame.results) if is_known else UNKNOWN, frame.events)


def _shows_failure(function: Function, node: n.Node) -> bool:
    """Outside tests, a function of the project that is named like `raises` means something else."""
    if type(node) is not n.Call or not expects_error(node):
        return False
    return is_test(function) or not isinstance(function.resolve(node.func).target, Function)


def _bind(frame: Frame, function: Function, arguments: Arguments) -> None:
    bound, depth = (
        bind(function.params, arguments.positional, dict(arguments.keywords)),
        frame.depth,
    )
    for param in function.params:
        if param.name in bound.named:
            value = declared.parameter(function, param, bound.named[param.name])
        elif arguments.is_open:
            value = UNKNOWN
        elif param.kind == "*":
            value = collect("tuple", bound.extra_positional, depth)
        elif param.kind == "**":
            value = collect(
                "dict", bound.extra_keywords.values(), depth, tuple(bound.extra_keywords)
            )
        else:
            value = declared.default(param)
        frame.set(param.name, value)


def _free_names(function: Function) -> tuple[str, ...]:
    used = {node.id for node in walk(function.body, nested=True) if isinstance(node, n.Name)}
    return tuple(sorted(used.difference(function.bindings)))
