"""The ways in which a key comes to be consumed again."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from jaxscan.checks.keys.consumers import Consumers
from jaxscan.checks.keys.flow import KeyFlow, is_parameter
from jaxscan.checks.keys.intent import (
    is_deliberate,
    passes_to_successor,
    picks_by_variable,
    shuffles_one_of,
)
from jaxscan.checks.keys.places import Place, Use
from jaxscan.checks.tracing.repetition import Repetition
from jaxscan.infer.class_state import State
from jaxscan.infer.names import is_jax_api, public_name
from jaxscan.models import naming
from jaxscan.models.catalog import KNOWN, TRANSFORMATIONS
from jaxscan.models.naming import is_test
from jaxscan.semantic.arguments import Slot, bind_call
from jaxscan.semantic.attributes import class_of
from jaxscan.semantic.index import imported_by
from jaxscan.semantic.scopes import Class, Function, Module, Scope, Variable
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


class KeyReuse(NamedTuple):
    scope: Scope
    use: Use
    kind: Literal["twice", "loop", "body", "stored"]
    cause: n.Node | None  # the first use, or the call that runs a body


def key_reuses(module: Module) -> Iterator[KeyReuse]:
    """One for each call that consumes a spent key."""
    found: dict[n.Call, KeyReuse] = {}
    for scope in _scopes(module):
        flow = module.project.analysis(Consumers).flow(scope)
        for reuse in (*_on_paths(flow), *_in_bodies(scope), *_stored(flow)):
            if not (_may_be_property(reuse) or picks_by_variable(reuse.scope, reuse.use.call)):
                found.setdefault(reuse.use.call, reuse)
    return iter(found.values())


def _scopes(module: Module) -> Iterator[Scope]:
    """Those that may consume a key. JAX's own samplers are known by name, and are not read."""
    may_consume = module.project.analysis(Consumers).may_consume
    pending: list[Scope] = [] if module.is_stub or is_test(module) else [module]
    for scope in pending:
        if not isinstance(scope, Class):
            yield scope
        for inner in scope.definitions:
            is_wanted = isinstance(inner, Class) or (not is_jax_api(inner) and may_consume(inner))
            pending += [inner] if is_wanted and not is_test(inner) else []
        if isinstance(scope, Function) and scope.uses(terms.LAMBDA):
            pending += (
                scope.child(node) for node in walk(scope.body) if isinstance(node, n.Lambda)
            )


def _on_paths(flow: KeyFlow) -> Iterator[KeyReuse]:
    for reuse in flow.reuses:
        if not is_deliberate(flow.scope, reuse):
            cause = None if reuse.first.call is reuse.second.call else reuse.first.call
            yield KeyReuse(flow.scope, reuse.second, "twice" if cause else "loop", cause)


def _in_bodies(scope: Scope) -> Iterator[KeyReuse]:
    """Functions that a `lax` loop or a tree map calls many times."""
    for call in walk(scope.body):
        if not isinstance(call, n.Call) or not (body := _repeated_function(scope, call)):
            continue
        flow = scope.project.analysis(Consumers).flow(body)
        for place, use in flow.certain_uses():
            if shuffles_one_of(body, use.call, [param.name for param in body.params]):
                continue
            if _is_captured(body, place) or _is_carried_on(flow, place):
                yield KeyReuse(body, use, "body", call)


def _repeated_function(scope: Scope, call: n.Call) -> Function | None:
    name = public_name(scope, call.func)
    flow = TRANSFORMATIONS[name].flow if name in TRANSFORMATIONS else None
    if flow and flow.is_loop:
        *_, parameter = flow.bodies
        expr = bind_call(map(Slot, flow.parameters), call).get(parameter)
    else:
        expr = call.argument(0, "f") if name in KNOWN.tree_maps else None
    target = expr and scope.resolve(expr).target
    if isinstance(target, Variable):
        scope, expr = target.scope, target.binding.value
    if isinstance(expr, n.Lambda):
        target = scope.child(expr)
    return target if isinstance(target, Function) and target.module is scope.module else None


def _is_captured(body: Function, place: Place) -> bool:
    """Whether the key comes from outside, and is not picked or derived by an argument."""
    return not any(name in body.bindings for name in _names(place)) and _is_invariant(place)


def _names(place: Place) -> Iterator[object]:
    """The variables that a place is made from."""
    if isinstance(place[0], str):
        yield place[0]
    for part in place:
        if type(part) is tuple and part:
            yield from _names(part)


def _is_invariant(part: object) -> bool:
    return all(map(_is_invariant, part)) if type(part) is tuple else type(part) is not object


def _is_carried_on(flow: KeyFlow, place: Place) -> bool:
    """Whether each exit hands the consumed key on to the next pass."""
    if not (isinstance(flow.scope, Function) and is_parameter(flow.scope, place) and flow.returns):
        return False
    return all(
        any(places[part] == place for part in _carry(value, len(place)))
        for value, places in flow.returns
    )


def _carry(value: n.Expr, levels: int) -> list[n.Expr]:
    """The parts of a result that may go to the next pass. `scan` also returns an output."""
    if not isinstance(value, n.Tuple) or not value.elts:
        return [value]
    first = value.elts[0]
    return (
        [*first.elts] if isinstance(first, n.Tuple) else [*value.elts[: None if levels > 1 else 1]]
    )


def _stored(flow: KeyFlow) -> Iterator[KeyReuse]:
    """A key in an attribute or a global that nothing ever replaces."""
    function = flow.scope
    if not isinstance(function, Function) or naming.STARTS_OVER.search(function.name):
        return
    for place, use in flow.uses:
        is_fixed = _is_fixed_attribute(function, place) or _is_fixed_global(function, place)
        if is_fixed and not passes_to_successor(function, use.call):
            yield KeyReuse(function, use, "stored", None)


def _is_fixed_attribute(method: Function, place: Place) -> bool:
    cls, state = method.owner, method.project.analysis(State)
    if not (cls and method.receiver and method.kind == "method" and len(place) == 2):
        return False
    receiver, name = place
    if receiver != method.receiver.name or not isinstance(name, str) or state.has_pytree_below(cls):
        return False
    family = state.family(cls)
    is_fixed = bool(family.writes(name)) and not family.later_writes(name)
    is_private = not state.may_be_set_from_outside(cls, name)
    return is_fixed and is_private and method not in family.constructors


def _is_fixed_global(function: Function, place: Place) -> bool:
    name, module = place[0], function.module
    if len(place) > 1 or not isinstance(name, str) or function.parent is not module:
        return False
    is_global = name not in function.bindings and len(module.bindings.get(name, ())) == 1
    is_fixed = is_global and not module.bindings[name][0].context.loop
    return is_fixed and function.project.analysis(Repetition).is_repeated(function)


def _may_be_property(reuse: KeyReuse) -> bool:
    """A property may hand out a new key on each read."""
    key = reuse.use.key
    if not isinstance(key, n.Attribute):
        return False
    if cls := class_of(reuse.scope, key.value):
        names = cls.project.analysis(State).family(cls).methods_by_name
        return key.attr in names or "__getattr__" in names
    module = reuse.scope.module
    homes = {
        module,
        *(target.module for target in imported_by(module) if isinstance(target, Scope)),
    }
    namesakes = (function for home in homes for function in home.functions([terms.binds(key.attr)]))
    return any(function.owner and function.name == key.attr for function in namesakes)
