"""The ways in which a key comes to be consumed again."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from jaxscan.checks.keys.consumers import Consumers
from jaxscan.checks.keys.escapes import carried_keys, is_harmful, returned_keys, stored_keys
from jaxscan.checks.keys.flow import KeyFlow
from jaxscan.checks.keys.intent import (
    is_deliberate,
    is_shared_on_purpose,
    is_step,
    maps_nothing_else,
    may_want_same_key,
    runs_only_once,
    shuffles_one_of,
    wants_equal_rows,
)
from jaxscan.checks.keys.origins import makes_keys
from jaxscan.checks.keys.places import Place, Use, has_literal_seed, is_seeded
from jaxscan.checks.keys.sharing import is_for_evaluation
from jaxscan.checks.keys.splits import leaves_subkey_unused, passes_to_successor, picks_by_variable
from jaxscan.checks.tracing.repetition import Repetition
from jaxscan.infer.class_state import State
from jaxscan.infer.names import is_jax_api, public_name
from jaxscan.infer.signatures import signature
from jaxscan.infer.values import Wrapped
from jaxscan.models import jax, linen, naming
from jaxscan.models.catalog import KNOWN, TRANSFORMATIONS
from jaxscan.models.naming import is_test
from jaxscan.semantic.arguments import bind_call
from jaxscan.semantic.attributes import class_of
from jaxscan.semantic.index import calls_anywhere, imported_by
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk

Kind = Literal["twice", "loop", "body", "stored", "escapes", "copied", "constant"]


class KeyReuse(NamedTuple):
    scope: Scope
    use: Use
    kind: Kind
    cause: n.Node | None  # the first use, the call that runs a body, or what hands the key on
    is_presumed: bool = False  # that code which may not draw from the key does so
    is_doubtful: bool = False  # and nothing else points to a mistake

    @property
    def is_drawn_and_split(self) -> bool:
        """Later draws from the new keys are then not equal to this one."""
        calls = (call for call in (self.cause, self.use.call) if isinstance(call, n.Call))
        names = [public_name(self.scope, call.func) for call in calls]
        are_direct = all(name.startswith(jax.RANDOM) for name in names)
        return self.kind == "twice" and are_direct and names.count(jax.SPLIT) == 1


def key_reuses(module: Module) -> list[KeyReuse]:
    """One for each call that consumes a spent key, or spends one that is still needed."""
    found: dict[n.Call, KeyReuse] = {}
    consumers = module.project.analysis(Consumers)
    for scope in _scopes(module):
        for reuse in _in_scope(consumers.flow(scope)):
            is_kept = not reuse.use.field or consumers.is_drawn_from(reuse.use.field)
            is_moot = _may_be_property(reuse) or picks_by_variable(reuse.scope, reuse.use.call)
            earlier = found.get(reuse.use.call)
            if (
                is_kept
                and not is_moot
                and (earlier is None or earlier.is_doubtful > reuse.is_doubtful)
            ):
                found[reuse.use.call] = reuse
    return list(found.values())


def _in_scope(flow: KeyFlow) -> Iterator[KeyReuse]:
    twice = list(_on_paths(flow))
    yield from (*twice, *_in_bodies(flow.scope), *_stored(flow), *_copied(flow), *_constant(flow))
    # Once the first use has a key of its own, the key is no longer spent when it leaves.
    reported = {reuse.cause for reuse in twice if not reuse.is_doubtful}
    for use, node, _ in (*stored_keys(flow), *carried_keys(flow), *returned_keys(flow)):
        if use.call not in reported:
            yield KeyReuse(flow.scope, use, "escapes", node)


def _is_doubtful(scope: Scope, first: Use, second: Use) -> bool:
    """Code is often handed a key that it ignores, unless it is of a kind that draws."""
    if first.call is second.call or leaves_subkey_unused(scope, first):
        return False
    if _are_two_losses(scope, first.call, second.call):
        return True
    words = [last_word(use.call.func) or "" for use in (first, second)]
    are_initializers = all(map(naming.INITIALIZER.search, words))
    return not are_initializers and any(
        use.how == "presumed" and not (use.field or naming.DRAWING.search(word))
        for use, word in zip((first, second), words, strict=True)
    )


def _are_two_losses(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """Two gradients are each right by themselves, even if their noise is the same."""
    one, other = (
        scope.project.analysis(Consumers).callee(scope, call.func) for call in (first, second)
    )
    if not (isinstance(one, Wrapped) and isinstance(other, Wrapped)):
        return False
    return one.transform.kind == other.transform.kind == "grad" and one.inner != other.inner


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
            pending += (scope.child(node) for node in scope.nodes if isinstance(node, n.Lambda))


def _on_paths(flow: KeyFlow) -> Iterator[KeyReuse]:
    for reuse in flow.reuses:
        first, second = reuse.first, reuse.second
        is_mixed = (first.how == "derived") != (second.how == "derived")
        if is_mixed and not (is_harmful(flow, first) and is_harmful(flow, second)):
            continue
        if first.field and not flow.scope.project.analysis(Consumers).is_drawn_from(first.field):
            continue
        if not is_deliberate(flow.scope, reuse):
            cause = None if reuse.first.call is reuse.second.call else reuse.first.call
            kind: Kind = "twice" if cause else "loop"
            doubts = first.how == "presumed", _is_doubtful(flow.scope, first, second)
            yield KeyReuse(flow.scope, second, kind, cause, *doubts)


def _in_bodies(scope: Scope) -> Iterator[KeyReuse]:
    """Functions that a `lax` loop or a tree map calls many times."""
    for call in scope.nodes:
        if not isinstance(call, n.Call) or not (repeated := _repeated_function(scope, call)):
            continue
        body, carry = repeated
        flow = scope.project.analysis(Consumers).flow(body)
        for place, use in flow.certain_uses():
            is_in_step = shuffles_one_of(body, use.call, [param.name for param in body.params])
            is_fixed = is_seeded(place) and is_for_evaluation(body, use.call)
            if _is_drawn(use) and _is_captured(body, place) and not (is_in_step or is_fixed):
                yield KeyReuse(body, use, "body", call)
        for use, result, is_unchanged in carried_keys(flow, carry) if carry else ():
            yield (
                KeyReuse(body, use, "body", call)
                if is_unchanged
                else KeyReuse(body, use, "escapes", result)
            )


def _is_drawn(use: Use) -> bool:
    """Whether it surely draws noise, and not the first weights of a network."""
    is_applied = use.how == "derived" and use.call.argument(None, linen.RNGS) is not None
    is_noise = use.how in ("library", "project") or (is_applied and not may_want_same_key(use))
    return is_noise and not is_shared_on_purpose(use)


def _repeated_function(scope: Scope, call: n.Call) -> tuple[Function, str] | None:
    """With the name of its parameter that gets the loop's state, if it has one."""
    name = public_name(scope, call.func)
    flow = TRANSFORMATIONS[name].flow if name in TRANSFORMATIONS else None
    receives: tuple[str, ...] = ()
    if flow and flow.is_loop:
        *_, (parameter, receives) = flow.bodies.items()
        expr = bind_call(flow.slots, call).get(parameter)
    else:
        expr = call.argument(0, "f") if name in KNOWN.tree_maps else None
    known = signature(scope.project.analysis(Consumers).callee(scope, expr)) if expr else None
    if known is None or known.function.module is not scope.module:
        return None
    names = dict(zip(receives, (param.name for param in known.positional), strict=False))
    return known.function, names.get((flow and flow.carry) or "", "")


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


def _stored(flow: KeyFlow) -> Iterator[KeyReuse]:
    """A key in an attribute or a global that nothing ever replaces."""
    function = flow.scope
    if not isinstance(function, Function) or naming.STARTS_OVER.search(function.name):
        return
    for place, use in flow.uses:
        if not _is_drawn(use):
            continue
        is_fixed = _is_fixed_attribute(function, place) or _is_fixed_global(function, place)
        if is_fixed and not (passes_to_successor(function, use.call) or runs_only_once(function)):
            yield KeyReuse(function, use, "stored", None)


def _copied(flow: KeyFlow) -> Iterator[KeyReuse]:
    """Copies of one key are all that tells the rows of a mapped call apart."""
    for copier, key, copies in flow.copies:
        calls = (node for node in walk([key]) if isinstance(node, n.Call))
        if any(makes_keys(flow.scope, call) for call in calls):
            continue  # a seed that is written out there is meant to be shared
        for place, use in flow.uses:
            is_alone = place == copies and maps_nothing_else(flow.scope, use)
            if is_alone and not wants_equal_rows(flow.scope, copier, use):
                yield KeyReuse(flow.scope, use._replace(call=copier, key=key), "copied", use.call)


def _constant(flow: KeyFlow) -> Iterator[KeyReuse]:
    """A step that runs many times makes its key from a literal seed."""
    function = flow.scope
    if not isinstance(function, Function) or not naming.TRAINING_STEP.search(function.name):
        return
    if naming.RUNS_ONCE.search(function.name) or naming.EVALUATION.search(function.name):
        return
    for place, use in flow.certain_uses():
        is_initial = naming.INITIALIZER.search(last_word(use.call.func) or "")
        if (
            _is_drawn(use)
            and has_literal_seed(place)
            and not is_initial
            and _is_called_in_loop(function)
        ):
            yield KeyReuse(function, use, "constant", None)


def _is_called_in_loop(function: Function) -> bool:
    """With its own result among its arguments, so that each call is a further step."""
    return any(
        surroundings(scope).loop_around(call) and is_step(scope, call)
        for scope, call in calls_anywhere(function.project, function.name)
    )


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
