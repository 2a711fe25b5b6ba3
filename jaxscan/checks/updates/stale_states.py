"""New states that are computed, while the code goes on with the old ones."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from jaxscan.checks.updates.new_states import is_statistics, namesake, trained_state
from jaxscan.checks.updates.successors import library_update, optimiser_state
from jaxscan.flow.definitions import Definition, bound_within, definitions
from jaxscan.infer.class_state import CONSTRUCTORS
from jaxscan.infer.events import Invoked, Optimised, Wrapping
from jaxscan.infer.names import imports_jax, is_part_of_jax
from jaxscan.infer.signatures import signature
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Wrapped
from jaxscan.models import linen, naming, optax
from jaxscan.semantic.bindings import END
from jaxscan.semantic.index import last_words
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.semantic.surroundings import Loop, surroundings
from jaxscan.semantic.visibility import enclosing
from jaxscan.semantic.writes import settings, writes
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, holds, last_word, structure, walk


class StaleState(NamedTuple):
    scope: Scope
    new: Definition
    old: n.Expr | None  # where the code goes on with the old one
    how: Literal["returned", "looped", "dropped", "reset", "unreturned", "statistics"]


def stale_states(module: Module) -> Iterator[StaleState]:
    if is_part_of_jax(module) or not imports_jax(module):
        return
    judge = _Judge(module)
    found = [judge(scope, new) for scope in judge.scopes() for new in definitions(scope).all]
    for event in module.project.analysis(Tracing).events(module, Wrapping):
        found += _carries(event.wrapped)
    unique = {stale.new: stale for stale in reversed(found) if stale}
    yield from (stale for stale in unique.values() if not naming.is_test(stale.scope))


class _Judge:
    def __init__(self, module: Module) -> None:
        self._module, tracing = module, module.project.analysis(Tracing)
        self._invoked: dict[n.Expr, Invoked] = {
            event.node: event for event in tracing.events(module, Invoked)
        }
        self._optimised: dict[n.Expr, list[Optimised]] = {}
        for update in tracing.events(module, Optimised):
            self._optimised.setdefault(update.node, []).append(update)

    def scopes(self) -> Iterable[Scope]:
        module = self._module
        appliers = module.project.spellings(*last_words(optax.APPLY_UPDATES))
        signs = (
            *map(terms.calls, appliers),
            *map(terms.names_with, naming.SUCCESSOR_PARTS),
            terms.passes(linen.MUTABLE),
        )
        events = (*self._invoked.values(), *(one[0] for one in self._optimised.values()))
        seen = (event.scope for event in events if event.scope.module is module)
        return dict.fromkeys((*[module] * module.uses(*signs), *module.functions(signs), *seen))

    def __call__(self, scope: Scope, new: Definition) -> StaleState | None:
        value, path, known = new.value, new.path, definitions(scope)
        if value is None or path is None:
            return None
        if _is_handed_on(scope, new):
            return self._of_epoch(scope, new, value)
        if (library_update(scope, value) and not path) or _has_rival(scope, new):
            return None  # an update that is bound to a dead name has a rule of its own
        invoked = self._invoked.get(value)
        is_unread = known.is_dead(new) and not new.name.startswith("_")
        old = optimiser_state(scope, value, path)
        if path == (1,) and value in self._optimised and isinstance(value, n.Call):
            old = value.argument(1, "state")
        if old:
            return self._of_optimiser(scope, new, value, old)
        if is_unread and is_statistics(scope, value, path, invoked):
            is_training = any(map(_trains, enclosing(scope)[:2]))
            return StaleState(scope, new, None, "statistics") if is_training else None
        if invoked and (old := trained_state(scope, invoked, new)):
            return _going_on(scope, new, old)
        old = namesake(scope, new) if is_unread else None
        stale = _going_on(scope, new, old) if old else None
        # A loop may well try several moves from one state.
        is_trial = stale and stale.how == "looped" and not naming.CARRIED.search(new.name)
        return None if is_trial else stale

    def _of_optimiser(
        self, scope: Scope, new: Definition, update: n.Expr, old: n.Expr
    ) -> StaleState | None:
        optimisers = {event.optimiser for event in self._optimised.get(update, ())}
        is_stateful = bool(optimisers) and all(one.has_state for one in optimisers)
        is_deliberate, known = new.name.startswith("_"), definitions(scope)
        if not is_stateful and (optimisers or is_deliberate):
            return None
        if is_stateful and _starts_anew(scope, update, old):
            return StaleState(scope, new, old, "reset")
        if stale := _going_on(scope, new, old):
            return stale
        others = (
            event for node, same in self._optimised.items() if node is not update for event in same
        )
        is_trial = is_deliberate and any(event.optimiser in optimisers for event in others)
        is_made_here = any(not isinstance(made.node, n.Param) for made in known.reaching(old))
        is_meant_to_last = isinstance(old, n.Attribute) or (is_stateful and isinstance(old, n.Name))
        is_lost = known.is_dead(new) and is_meant_to_last and not (is_made_here or is_trial)
        return StaleState(scope, new, None, "dropped") if is_lost and _trains(scope) else None

    def _of_epoch(self, scope: Scope, new: Definition, value: n.Expr) -> StaleState | None:
        """An epoch trains the state that it is given, and does not give it back."""
        invoked, known = self._invoked.get(value), definitions(scope)
        if not (invoked and naming.EPOCH.search(scope.name)) or known.may_escape(new.name):
            return None
        old = trained_state(scope, invoked, new)
        is_given = old and any(isinstance(made.node, n.Param) for made in known.reaching(old))
        is_unused = is_given and list(known.readers(new)) == [old]
        return StaleState(scope, new, old, "unreturned") if is_unused else None


def _starts_anew(scope: Scope, update: n.Expr, old: n.Expr) -> bool:
    """Whether each pass of a loop trains the same parameters from a new optimiser state."""
    around, known = surroundings(scope), definitions(scope)
    made, loop = known.origin(old), around.loop_around(update)
    if not (loop and isinstance(made, n.Call) and made.args and last_word(made.func) == "init"):
        return False
    sources = known.reaching(made.args[0])
    is_trained = any(one.value and library_update(scope, one.value) for one in sources)
    return is_trained and around.loop_around(made) is loop


def _is_handed_on(scope: Scope, new: Definition) -> bool:
    """Whether anything reads it, apart from code after the loop that makes it."""
    known, loop = definitions(scope), surroundings(scope).loop_around(new.node)
    if loop is None:
        return not known.is_dead(new)
    may_escape = isinstance(scope, Function) and known.may_escape(new.name)
    return may_escape or any(holds(loop, read) for read in known.readers(new))


def _trains(scope: Scope) -> bool:
    calls = (node for node in surroundings(scope).own if isinstance(node, n.Call))
    updates = filter(None, (library_update(scope, call) for call in calls))
    return any(update.how == "learned" for update in updates)


def _has_rival(scope: Scope, new: Definition) -> bool:
    """Whether the same function makes another successor that is kept, so that this is a trial."""
    known, call = definitions(scope), new.value
    return isinstance(call, n.Call) and any(
        isinstance(other := made.value, n.Call)
        and other is not call
        and made.path == new.path
        and known.readers(made)
        and known.are_same(other.func, call.func)
        and _may_share_state(scope, call, other)
        for made in known.all
    )


def _may_share_state(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """One optimiser may serve two networks, each with a state of its own."""
    states = [optimiser_state(scope, call, (1,)) or call.argument(1) for call in (first, second)]
    is_update = any(optimiser_state(scope, call, (1,)) for call in (first, second))
    return not is_update or len({state and dotted(state) for state in states}) == 1


def _going_on(scope: Scope, new: Definition, old: n.Expr) -> StaleState | None:
    known = definitions(scope)
    if any(isinstance(node, n.Call) for node in walk([old])):
        return None
    if loop := surroundings(scope).loop_around(new.node):
        retries = any(
            isinstance(node, n.Break | n.Return) for node in walk([loop])
        ) and known.readers(new)
        is_stuck = dotted(old) and not (retries or _may_advance(scope, loop, old))
        return StaleState(scope, new, old, "looped") if is_stuck else None
    steps = (made.value for result in scope.returned for made in known.ingredients(result))
    results = sorted({*scope.returned, *filter(None, steps)}, key=lambda result: result.start)
    for part in (part for result in results for part in _parts(scope, result)):
        is_later = part.start > (new.value or new.node).end
        if is_later and structure(part) == structure(old) and known.are_same(part, old):
            return StaleState(scope, new, part, "returned")
    return None


def _may_advance(scope: Scope, loop: Loop, old: n.Expr) -> bool:
    """Whether the loop, its object or a function that shares it may give it a new value."""
    root = (dotted(old) or "").partition(".")[0]
    changed = (write.place.value for write in writes(scope) if holds(loop, write.node))
    if root in {*bound_within(scope, loop), *map(dotted, changed)}:
        return True
    if isinstance(old, n.Attribute):
        writers = (write.scope for write, _ in settings(scope.module, old.attr, on_self=True))
        return any(writer.name not in CONSTRUCTORS for writer in writers)
    found = scope.project.resolver.lookup(scope, root, old.start)
    return found is None or any(binding.at == END for binding in found[1])


def _parts(scope: Scope, expr: n.Expr) -> Iterator[n.Expr]:
    """The expression, and what it puts into tuples, dicts and records as it is."""
    yield expr
    inside: Iterable[n.Expr] = ()
    match whole := definitions(scope).origin(expr):
        case n.Tuple(elts=inside) | n.List(elts=inside) | n.Dict(values=inside):
            pass
        case n.Call() if library_update(scope, whole) or isinstance(
            scope.resolve(whole.func).target, Class
        ):
            inside = (*whole.args, *(keyword.value for keyword in whole.keywords))
    for part in inside:
        yield from _parts(scope, part)


def _carries(wrapped: Wrapped) -> Iterator[StaleState]:
    """A loop's body computes `next_x` for its output, and hands `x` on."""
    flow, known = wrapped.transform.flow, signature(wrapped)
    if not (flow and flow.carry and known and len(known.function.returned) == 1):
        return
    body, inside = known.function, definitions(known.function)
    carry, rest = inside.part(body.returned[0], (0,) if flow.gives_pair else ())
    carried = inside.ingredients(carry)
    is_wanted = _is_final_carry_used(wrapped)
    for new in inside.all if not rest else ():
        old = namesake(body, new)
        if old and new not in carried and not inside.may_escape(new.name):
            for part in _parts(body, carry):
                # A body that carries nothing else may just try several moves from one point.
                is_next = naming.NEXT in new.name.split("_")
                is_meant = (
                    (is_wanted or naming.CARRIED.search(new.name)) if part is carry else is_next
                )
                if is_meant and dotted(part) == dotted(old) and _is_received(body, part):
                    yield StaleState(body, new, part, "returned")


def _is_final_carry_used(wrapped: Wrapped) -> bool:
    match surroundings(wrapped.scope).parent(wrapped.node):
        case n.Subscript(index=n.Constant(value=1)):
            return False
        case n.Assign(targets=[n.Tuple(elts=[n.Name(id=name), _])]):
            return not name.startswith("_")
    return True


def _is_received(body: Function, read: n.Expr) -> bool:
    """Whether it is a parameter, or a part that has been unpacked from one."""
    known = definitions(body)
    return all(
        isinstance(made.node, n.Param)
        or (made.path and isinstance(made.value, n.Name) and _is_received(body, made.value))
        for made in known.reaching(read)
    )
