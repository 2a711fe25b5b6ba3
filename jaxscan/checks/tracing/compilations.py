"""Places that compile something new each time that they run, and keep nothing."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxscan.checks.tracing.freshness import Fresh, fresh, maker
from jaxscan.checks.tracing.lifetimes import (
    calls_among,
    is_lazy,
    is_only_returned,
    is_read_on_host,
    results_of,
    takers_among,
    uses_of,
)
from jaxscan.checks.tracing.repetition import Repetition
from jaxscan.infer.events import StaticArgument, Wrapping
from jaxscan.infer.signatures import signature
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Applied, Partial, Wrapped
from jaxscan.models import jax, naming
from jaxscan.models.naming import is_test
from jaxscan.semantic.arguments import bind_call
from jaxscan.semantic.attributes import callee_of
from jaxscan.semantic.scopes import Function, Module, Scope
from jaxscan.semantic.surroundings import Loop, loop_variables, surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, statements, target_names, walk

_MAX_STATEMENTS = 10


class Recompilation(NamedTuple):
    scope: Scope
    node: n.Node
    wrapped: Wrapped
    made: Fresh
    loop: Loop | None  # None if it happens on each call of the scope
    is_argument: bool = False


def recompilations(module: Module) -> Iterator[Recompilation]:
    tracing = module.project.analysis(Tracing)
    found = [
        *(
            recompilation
            for event in tracing.events(module, Wrapping)
            for recompilation in _of_wrapping(event.wrapped)
        ),
        *(
            recompilation
            for event in tracing.events(module, StaticArgument)
            for recompilation in _of_argument(event)
        ),
    ]
    places = {
        recompilation.node: recompilation
        for recompilation in reversed(found)
        if not is_test(recompilation.scope)
    }
    return filter(_recurs, places.values())


def _of_argument(event: StaticArgument) -> Iterator[Recompilation]:
    scope, wrapped = event.scope, event.wrapped
    made = fresh(scope, event.argument, is_filtered=wrapped.transform.is_filtered)
    if made is None or not _is_one_call_each(scope, made.node, [event.node]):
        return
    loop = _loop(scope, made)
    # Making an object and working with it is what many a function is for.
    is_named = made.is_instance and made.node is not event.argument
    is_usual = is_named and not scope.project.analysis(Repetition).is_repeated(scope)
    if loop or not (is_usual or wrapped.scope is scope):
        yield Recompilation(scope, event.argument, wrapped, made, loop, is_argument=True)


def _of_wrapping(wrapped: Wrapped) -> Iterator[Recompilation]:
    scope, node = wrapped.scope, wrapped.node
    if wrapped.transform.kind not in ("jit", "flow") or not (made := _compiled(wrapped)):
        return
    if isinstance(scope, Module) and not _loop(scope, made):
        return
    if wrapped.transform.kind == "flow":
        yield from _dropped(scope, node, wrapped, made, [node])
        return
    uses = uses_of(scope, node, wrapped.decorated)
    yield from _dropped(scope, node, wrapped, made, calls_among(scope, uses))
    if _is_always_the_same(scope, made) and (takers := takers_among(scope, uses)):
        is_repeated = scope.project.analysis(Repetition).is_called_in_loop(scope)
        yield from _dropped(scope, node, wrapped, made, takers if is_repeated else [])
    if isinstance(scope, Function) and is_only_returned(scope, uses) and not is_lazy(scope, node):
        for caller, result in results_of(scope):
            product = Fresh(result, f"function from `{scope.name}`")
            calls = calls_among(caller, uses_of(caller, result))
            yield from _dropped(caller, result, wrapped, product, calls)


def _dropped(
    scope: Scope, node: n.Expr, wrapped: Wrapped, made: Fresh, calls: Sequence[n.Node]
) -> Iterator[Recompilation]:
    if calls and _is_one_call_each(scope, made.node, calls):
        loop = _loop(scope, made)
        if not (loop and _differs_by_pass(scope, made.node, loop)):
            yield Recompilation(scope, node, wrapped, made, loop)


def _is_always_the_same(scope: Scope, made: Fresh) -> bool:
    """Whether a method builds it from nothing but its instance and globals."""
    if not (isinstance(scope, Function) and scope.receiver and isinstance(made.node, n.Expr)):
        return False
    return _names_in([made.node]) & scope.bindings.keys() == {scope.receiver.name}


def _loop(scope: Scope, made: Fresh) -> Loop | None:
    return surroundings(scope).loop_around(made.node)


def _compiled(wrapped: Wrapped) -> Fresh | None:
    scope, node, transform = wrapped.scope, wrapped.node, wrapped.transform
    if wrapped.decorated:
        is_outermost = wrapped.decorated.decorators[0] is node
        return Fresh(node, f"function `{wrapped.decorated.name}`") if is_outermost else None
    if not isinstance(node, n.Call):
        return None
    if flow := transform.flow:
        given = map(bind_call(flow.slots, node).get, flow.bodies)
        bodies = (
            expr.elts if isinstance(expr, n.List | n.Tuple) else (expr,) for expr in given if expr
        )
        made = (fresh(scope, expr, is_filtered=False) for group in bodies for expr in group)
        return next(filter(None, made), None)
    function = node.argument(0, transform.function_keywords[0])
    if function is None:
        return None
    if transform.caches_by_wrapper:
        return Fresh(node, "wrapper")
    access = maker(scope, function)
    if isinstance(access, n.Attribute) and _is_bound_method(wrapped, access):
        return None if transform.is_filtered else Fresh(access, "bound method")
    return fresh(scope, function, is_filtered=transform.is_filtered)


def _is_bound_method(wrapped: Wrapped, access: n.Attribute) -> bool:
    if isinstance(wrapped.inner, Applied):
        return wrapped.inner.module is not None
    method = known.function if (known := signature(wrapped)) else None
    is_method = method is not None and method.name == access.attr and method.owner is not None
    return is_method and isinstance(wrapped.inner, Partial)


def _is_one_call_each(scope: Scope, made: n.Node, calls: Sequence[n.Node]) -> bool:
    """A loop that calls it without making it anew gets the use out of one compilation."""
    around = surroundings(scope)
    is_shared = any(around.loop_around(call) is not around.loop_around(made) for call in calls)
    return not (is_shared or is_lazy(scope, made) or _is_made_on_some_passes(scope, made, calls))


def _is_made_on_some_passes(scope: Scope, made: n.Node, calls: Sequence[n.Node]) -> bool:
    """Whether a branch in a loop makes it, and calls outside the branch go on using it."""
    around = surroundings(scope)
    for node, _ in around.ancestors(made):
        if isinstance(node, Loop):
            break
        if isinstance(node, n.If) and around.loop_around(node):
            return any(not node.start <= call.start < node.end for call in calls)
    return False


def _differs_by_pass(scope: Scope, made: n.Node, loop: Loop) -> bool:
    """A loop over functions or models has another one to compile on each pass."""
    names = loop_variables(loop)
    is_counted = (
        isinstance(loop, n.For) and last_word(getattr(loop.iter, "func", loop.iter)) == "range"
    )
    for node in () if is_counted else walk([loop]):
        if isinstance(node, n.Assign) and not names.isdisjoint(_names_in([node.value])):
            names.update(name.id for target in node.targets for name in target_names(target))
    handed = made.args[:1] if isinstance(made, n.Call) else [made]
    called = _called_names(made) | {node.id for node in handed if isinstance(node, n.Name)}
    factory = callee_of(scope, made.func) if isinstance(made, n.Call) else None
    if factory and isinstance(made, n.Call):
        given, inside = bind_call(factory.params, made), _called_names(factory.node)
        called |= _names_in(given[name] for name in inside & given.keys())
    return not names.isdisjoint(called)


def _names_in(nodes: Iterable[n.Node]) -> set[str]:
    return {node.id for node in walk(nodes, nested=True) if isinstance(node, n.Name)}


def _called_names(code: n.Node) -> set[str]:
    """The variables that it calls, or of which it calls or hands on a method that no array has."""
    calls = [node for node in walk([code], nested=True) if isinstance(node, n.Call)]
    handed = (arg for call in calls if call is code for arg in call.args[:1])
    methods = (node for node in (*handed, code) if isinstance(node, n.Attribute))
    chains = (dotted(node) or "" for node in (*(call.func for call in calls), *methods))
    return {
        chain.partition(".")[0]
        for chain in chains
        if chain.rpartition(".")[2] not in jax.ARRAY_METHODS
    }


def _recurs(found: Recompilation) -> bool:
    """Whether it runs more than once, and outside any trace, where it would be harmless."""
    scope = found.scope
    repetition = scope.project.analysis(Repetition)
    if repetition.is_eager(scope):
        return bool(found.loop) or repetition.is_repeated(scope)
    if found.loop and is_read_on_host(scope, found.node):
        return True
    # Control flow is usually written to be compiled by a caller, and so is a nested function.
    if found.wrapped.transform.kind == "flow" or not isinstance(scope, Function):
        return False
    is_often = (
        found.loop
        or _looks_like_a_step(scope, found)
        or (
            _is_always_the_same(scope, found.made)
            and (naming.RUNS_OFTEN.search(scope.name) or repetition.is_called_in_loop(scope))
        )
    )
    return bool(is_often) and not scope.project.analysis(Tracing).is_staged(scope)


def _looks_like_a_step(function: Function, found: Recompilation) -> bool:
    """Whether a function whose callers are out of sight is of the kind that they call often."""
    return (
        len(function.decorators) <= (function.kind in ("staticmethod", "classmethod"))
        and not isinstance(function.parent, Function)
        and not naming.RUNS_ONCE.search(function.name)
        and len(list(statements(function.body))) <= _MAX_STATEMENTS
        and not found.wrapped.transform.is_parallel
        and not _is_built_around_caller(function, found.made)
    )


def _is_built_around_caller(function: Function, made: Fresh) -> bool:
    """Whether it calls a parameter, so that the function's author has nothing fixed to compile."""
    header = made.node
    for inner in function.definitions:
        header = inner.header if made.node in inner.decorators else header
    called = (node.func for node in walk([header], nested=True) if isinstance(node, n.Call))
    names = {callee.id for callee in called if isinstance(callee, n.Name)}
    return any(param.name in names for param in function.params)
