"""Runs functions on abstract values. Each is summarised once for each kind of call."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

from jaxscan.flow.summaries import Summaries
from jaxscan.infer import declared
from jaxscan.infer.calls import call
from jaxscan.infer.depths import OUTERMOST, depths_of, is_tied
from jaxscan.infer.dispatch import is_placeholder
from jaxscan.infer.entry_points import EntryPoints, shows_failure
from jaxscan.infer.events import Entered, Overridable, Trail
from jaxscan.infer.expressions import evaluate
from jaxscan.infer.frames import LOOKUPS, Context, Events, Frame
from jaxscan.infer.frameworks import framework_method
from jaxscan.infer.held import child_names, held_value
from jaxscan.infer.joins import either, join
from jaxscan.infer.names import PublicNames, is_redefined, is_sealed, public_name
from jaxscan.infer.objects import as_function, resolved
from jaxscan.infer.statements import execute
from jaxscan.infer.values import (
    UNKNOWN,
    Arguments,
    Closure,
    Const,
    Container,
    Environment,
    Held,
    Instance,
    Named,
    Pending,
    Value,
    collect,
    generation,
    is_code,
)
from jaxscan.models import jax
from jaxscan.models.catalog import KNOWN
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
from jaxscan.semantic.surroundings import free_names
from jaxscan.semantic.writes import is_changed_in_place
from jaxscan.syntax import nodes as n

# Recursion can make new callables without end, so only this many may wrap each other.
_MAX_GENERATION = 8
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
    attributes: dict[str, Value]  # those that it leaves set on its receiver


_NOTHING = _Summary(UNKNOWN, {}, {})


def _share_events(cycle: list[_Summary]) -> list[_Summary]:
    """Functions that call each other all lead to whatever one of them does."""
    if len(cycle) == 1:
        return cycle
    # The way to an event would depend on which of them happened to be called first.
    shared: Events = {event: None for summary in cycle for event in summary.events}
    return [summary._replace(events=shared) for summary in cycle]


class Interpreter:
    """`frames.Evaluator` describes the methods that its parts call."""

    def __init__(self, project: Project) -> None:
        self._public = project.analysis(PublicNames)
        self._summaries = Summaries(self._summarise, _share_events)
        self._entry_points = project.analysis(EntryPoints)
        self._held = memo(self._find_held)
        self._children = memo(self._find_children)
        self._global = memo(self._evaluate_global)
        self._is_redefined = memo(is_redefined)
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
        if shows_failure(function):
            return {}
        frame = Frame(self, function, Context(), outer)
        frame.is_entry_point = True
        for param in function.params:
            frame.set(param.name, self.assumed(frame, function, param))
        frame.receiver = frame.get(function.receiver.name) if function.receiver else None
        execute(frame, function.body)
        return self._with_nested(frame, lambda start, end: True)

    def callee(self, scope: Scope, expr: n.Expr) -> Value:
        """What calling an expression runs, without running the code before it."""
        frame = self._resting(scope, LOOKUPS)
        return as_function(frame, expr, evaluate(frame, expr))

    def _resting(self, scope: Scope, lookups: int) -> Frame:
        """A frame that knows only its parameters, and leaves its variables to the resolver."""
        around = scope.parent
        outer = self._resting(around, lookups) if isinstance(around, Function) else None
        frame = Frame(self, scope, Context(is_dry=True, lookups=lookups), outer)
        for param in scope.params if isinstance(scope, Function) else ():
            if isinstance(scope, Function) and len(scope.bindings[param.name]) == 1:
                frame.set(param.name, declared.assumed(scope, param))
        return frame

    def assumed(self, frame: Frame, function: Function, param: n.Param) -> Value:
        value = declared.assumed(function, param)
        return (
            either([self._default(frame, function, param), UNKNOWN]) if value is UNKNOWN else value
        )

    def _default(self, frame: Frame, function: Function, param: n.Param) -> Value:
        if isinstance(param.default, n.Name | n.Attribute):
            target = function.parent.resolve(param.default).target
            return self.defined(frame, target) if isinstance(target, Function) else UNKNOWN
        return declared.default(param)

    def named(self, frame: Frame, reference: Reference) -> Value:
        target = reference.target
        name = self._public.of(reference)
        if name in jax.CONSTANTS:
            return Const(jax.CONSTANTS[name])
        if name or isinstance(target, (Module, Class, Namespace, External)):
            return Named(reference, name)
        if isinstance(target, (Function, Variable)) and self._is_redefined(frame.scope, target):
            return UNKNOWN
        if isinstance(target, Function):
            return self.defined(frame, target)
        is_dry = frame.context.is_dry
        if isinstance(target, Variable) and (is_dry or not isinstance(target.scope, Function)):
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
        frame = self._resting(home, lookups - 1)
        if not lookups:
            return UNKNOWN
        if isinstance(target, Function):
            return self.decorate(frame, target)
        value = evaluate(frame, target.binding.value) if target.binding.value else UNKNOWN
        if isinstance(value, Container) and is_changed_in_place(home, target.name):
            return replace(value, builtin="") if is_code(value) else value.emptied()
        return value

    def decorate(self, frame: Frame, function: Function) -> Value:
        """A function under a decorator that is not known may receive anything, so it is unknown."""
        value: Value = Closure(function, frame if isinstance(frame.scope, Function) else None)
        for decorator in reversed(function.decorators):
            callee = decorator.func if isinstance(decorator, n.Call) else decorator
            if public_name(frame.scope, callee) not in KNOWN.passes_arguments:
                if isinstance(decorator, n.Attribute) and decorator.attr == "defjvp":
                    custom = evaluate(frame, decorator.value)
                    framework_method(frame, decorator, custom, "defjvp", Arguments((value,)))
                applied = evaluate(frame, decorator)
                frame.decorating = function
                result = resolved(frame, call(frame, decorator, applied, Arguments((value,))))
                frame.decorating = None
                if isinstance(result, Closure) and result != value:
                    result = replace(result, like=function)
                value = result if is_code(result) and not isinstance(result, Instance) else UNKNOWN
        return value

    def enter(self, frame: Frame, node: n.Node, closure: Closure, arguments: Arguments) -> Value:
        return self._enter(frame, node, closure, arguments).result

    def construct(
        self, frame: Frame, node: n.Node, closure: Closure, arguments: Arguments
    ) -> dict[str, Value]:
        return self._enter(frame, node, closure, arguments).attributes

    def _enter(
        self, frame: Frame, node: n.Node, closure: Closure, arguments: Arguments
    ) -> _Summary:
        if frame.is_quiet:
            return _NOTHING
        is_local = closure.frame is not None or frame.context.is_dry
        is_dedicated = frame.context.is_dedicated and (is_local or frame.is_transforming)
        context = frame.context._replace(is_dedicated=is_dedicated)
        summary = self._run_as_outermost(closure, arguments, context) or self._run(
            closure, arguments, context, frame.is_transforming
        )
        for event, rest in summary.events.items():
            if event not in frame.events:
                is_step = not frame.is_transforming
                frame.events[event] = Trail(frame.scope, node, None, rest) if is_step else rest
        if summary.attributes and frame.receiver == arguments.get(0):
            for name, value in summary.attributes.items():
                frame.variables.assign(f".{name}", value)
        return summary

    def held(self, frame: Frame, held: Held) -> Value:
        return self._held(held, frame.context.lookups)

    def _find_held(self, held: Held, lookups: int) -> Value:
        frame = Frame(self, held.owner.cls, Context(is_dry=True, lookups=lookups - 2))
        return held_value(frame, held) if lookups > 1 else UNKNOWN

    def children(self, cls: Class) -> frozenset[str]:
        return self._children(cls)

    def _find_children(self, cls: Class) -> frozenset[str]:
        return child_names(Frame(self, cls, Context(is_dry=True)), cls)

    def wrapper(self, frame: Frame, callee: Named) -> Value | None:
        found = self._entry_points.wrapper(frame.scope.module, callee.reference)
        return self.named(frame, found) if found else None

    def may_transform(self, function: Function) -> bool:
        return self._entry_points.may_transform(function)

    def transformed(
        self, outer: Frame, node: n.Expr, context: Context, callee: Value, arguments: Arguments
    ) -> tuple[Value, Events]:
        frame = Frame(self, outer.scope, context)
        frame.is_transforming = True
        result = call(frame, n.Unparsed(node.start, node.end), callee, arguments)
        frame.use(result)
        return result, frame.events

    def force(self, frame: Frame, pending: Pending) -> Value:
        return self.result_of(pending, frame.context.lookups)

    def result_of(self, pending: Pending, lookups: int = LOOKUPS) -> Value:
        context = Context(is_dry=True, lookups=lookups)
        return self._run(pending.callee, pending.arguments, context).result

    def _run_as_outermost(
        self, closure: Closure, arguments: Arguments, context: Context
    ) -> _Summary | None:
        back = context.depth > 1 and not is_tied([closure]) and depths_of(arguments, context)
        if not back:
            return None
        context = context._replace(depth=1, staged=min(context.staged, 1))
        result, events, attributes = self._run(closure, OUTERMOST.arguments(arguments), context)
        if is_tied([result, *attributes.values()]):
            return None
        return _Summary(
            back.value(result),
            {back.event(event): trail for event, trail in events.items()},
            {name: back.value(value) for name, value in attributes.items()},
        )

    def _run(
        self, closure: Closure, arguments: Arguments, context: Context, is_transformed: bool = False
    ) -> _Summary:
        function, outer = closure.function, closure.frame
        if any(generation(value) > _MAX_GENERATION for value in arguments):
            return _NOTHING
        captured = tuple(map(outer.get, free_names(function))) if outer else ()
        # No function comes out of a transformation, so nothing can see the enclosing call later.
        # Calls that capture the same values then share one run, or nesting would double the work.
        home = outer.depths() if outer and is_transformed else outer
        summary = self._summaries.get(_Call(function, arguments, context, captured, home, outer))
        return summary or _NOTHING

    def _summarise(self, key: _Call) -> _Summary:
        function = key.function
        frame = Frame(self, function, key.context, key.outer)
        frame.is_quiet = function.is_generator
        inherited = key.outer.generation if key.outer else 0
        frame.generation = max((inherited, *map(generation, key.arguments)))
        if key.context.depth:
            frame.emit(Entered(function, function.header, key.context.staged > 0))
        self._bind(frame, function, key.arguments)
        frame.receiver = frame.get(function.receiver.name) if function.receiver else None
        if isinstance(owner := frame.receiver, Instance) and key.context.staged:
            is_declared = not owner.is_exact and owner.ruled_out is None
            if is_declared and owner.cls.subclasses:
                frame.events[Overridable(function, function.header, owner.cls)] = None
        execute(frame, function.body)
        is_known = frame.results and not (function.is_generator or is_placeholder(function))
        result = reduce(join, frame.results) if is_known else UNKNOWN
        attributes = {name[1:]: value for name, value in frame.variables.items() if name[0] == "."}
        return _Summary(declared.returned(function, result, key.context), frame.events, attributes)

    def _bind(self, frame: Frame, function: Function, arguments: Arguments) -> None:
        bound = bind(function.params, arguments.positional, dict(arguments.keywords))
        for param in function.params:
            if param.name in bound.named:
                value = bound.named[param.name]
            elif arguments.is_open:
                known = bound.extra_positional if param.kind == "*" else ()
                value = collect("prefix", known, frame.depth) if known else UNKNOWN
            elif param.kind == "*":
                value = collect("tuple", bound.extra_positional, frame.depth)
            elif param.kind == "**":
                keywords = bound.extra_keywords
                value = collect("dict", keywords.values(), frame.depth, tuple(keywords))
            else:
                value = self._default(frame, function, param)
            frame.set(param.name, declared.parameter(function, param, value, frame.context))
