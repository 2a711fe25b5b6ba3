"""New states that are computed, while the code goes on with the old ones."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from jaxscan.checks.pytree.usage import imports_jax
from jaxscan.checks.updates.successors import Successors, library_update, optimiser_state
from jaxscan.flow.definitions import Definition, Path, bound_within, definitions
from jaxscan.infer.class_state import CONSTRUCTORS
from jaxscan.infer.events import Invoked, Optimised, Wrapping
from jaxscan.infer.names import is_part_of_jax, public_name
from jaxscan.infer.signatures import layers, signature
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Wrapped
from jaxscan.models import linen, naming, optax
from jaxscan.semantic.bindings import END
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.semantic.writes import settings, writes
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, statements, walk

_SIGNS = (
    terms.calls("update"),
    terms.passes(linen.MUTABLE),
    *map(terms.names_with, naming.SUCCESSOR_PARTS),
)


class StaleState(NamedTuple):
    scope: Scope
    new: Definition
    old: n.Expr | None  # where the code goes on with the old one
    how: Literal["returned", "looped", "dropped", "statistics"]


def stale_states(module: Module) -> Iterator[StaleState]:
    if is_part_of_jax(module) or not imports_jax(module):
        return
    tracing = module.project.analysis(Tracing)
    invoked: dict[n.Expr, Invoked] = {
        event.node: event for event in tracing.events(module, Invoked)
    }
    has_state: dict[n.Node, set[bool | None]] = {}
    for update in tracing.events(module, Optimised):
        has_state.setdefault(update.node, set()).add(update.optimiser.has_state)
    callers = (event.scope for event in invoked.values() if event.scope.module is module)
    found = [
        stale
        for scope in dict.fromkeys((*module.functions(_SIGNS), *callers, *_script(module)))
        for new in definitions(scope).all
        if new.value and new.path is not None
        if (
            stale := _judge(scope, new, new.value, invoked.get(new.value), has_state.get(new.value))
        )
    ]
    found += (one for event in tracing.events(module, Wrapping) for one in _carries(event.wrapped))
    unique = {stale.new: stale for stale in reversed(found)}
    yield from (stale for stale in unique.values() if not naming.is_test(stale.scope))


def _script(module: Module) -> list[Module]:
    has_loop = any(
        isinstance(node, n.For | n.While)
        for node in statements(module.body_using(frozenset(_SIGNS)))
    )
    return [module] * has_loop


def _judge(
    scope: Scope,
    new: Definition,
    value: n.Expr,
    invoked: Invoked | None,
    has_state: set[bool | None] | None,
) -> StaleState | None:
    known, is_named = definitions(scope), not new.name.startswith("_")
    if _is_handed_on(scope, new) or (library_update(scope, value) and not new.path):
        return None  # an update that is bound to a dead name has a rule of its own
    if (old := optimiser_state(value, new.path)) and _is_applied(scope, value):
        is_stateful = has_state == {True}
        if has_state == {False} or not (is_named or is_stateful) or _has_rival(scope, new, old):
            return None
        is_local = any(not isinstance(made.node, n.Param) for made in known.reaching(old))
        is_lost = is_stateful and known.is_dead(new) and not is_local and dotted(old)
        return _going_on(scope, new, old) or (
            StaleState(scope, new, None, "dropped") if is_lost else None
        )
    if is_named and known.is_dead(new) and _is_statistics(scope, value, new.path or (), invoked):
        is_training = any(
            (update := library_update(scope, node)) and update.how == "learned"
            for node in surroundings(scope).own
            if isinstance(node, n.Call)
        )
        return StaleState(scope, new, None, "statistics") if is_training else None
    if invoked and (old := _trained(scope, invoked.node, new.path or ())):
        return None if _has_rival(scope, new, old) else _going_on(scope, new, old)
    if is_named and (old := _namesake(scope, new, value)) and known.is_dead(new):
        stale = None if _has_rival(scope, new, old) else _going_on(scope, new, old)
        return (
            stale
            if stale and (stale.how == "returned" or naming.CARRIED.search(new.name))
            else None
        )
    return None


def _is_handed_on(scope: Scope, new: Definition) -> bool:
    """Whether anything reads it, apart from code after the loop that makes it."""
    known, loop = definitions(scope), surroundings(scope).loop_around(new.node)
    if isinstance(scope, Module) and loop:
        return any(loop.start <= read.start < loop.end for read in known.readers(new))
    readers = known.readers(new)
    is_read = (
        any(loop.start <= read.start < loop.end for read in readers) if loop else bool(readers)
    )
    return is_read or known.may_escape(new.name)


def _is_applied(scope: Scope, update: n.Expr) -> bool:
    """Whether its first result goes into `apply_updates`, which shows that it is Optax's."""
    known = definitions(scope)
    return any(
        made.value is update and made.path == (0,)
        for call in surroundings(scope).own
        if isinstance(call, n.Call) and public_name(scope, call.func) in optax.APPLY_UPDATES
        for made in known.ingredients(call)
    )


def _has_rival(scope: Scope, new: Definition, old: n.Expr) -> bool:
    """Whether the same function makes another successor that is kept, so that this is a trial."""
    known, call = definitions(scope), new.value
    return isinstance(call, n.Call) and any(
        isinstance(other := made.value, n.Call)
        and other is not call
        and made.path == new.path
        and known.are_same(other.func, call.func)
        and known.readers(made)
        and any(dotted(arg) == dotted(old) for arg in other.args)
        for made in known.all
    )


def _going_on(scope: Scope, new: Definition, old: n.Expr) -> StaleState | None:
    known, around, place = definitions(scope), surroundings(scope), dotted(old)
    if place is None:
        return None
    if loop := around.loop_around(new.node):
        varying = set(bound_within(scope, loop))
        root = place.partition(".")[0]
        is_set = any(
            loop.start <= write.node.start < loop.end
            and (dotted(write.place.value) or "").partition(".")[0] == root
            for write in writes(scope)
        )
        if root not in varying and not is_set and not _is_rebound_elsewhere(scope, old):
            return StaleState(scope, new, old, "looped")
        return None
    for result in scope.returned if known.is_dead(new) else ():
        for part in _parts(scope, result) if result.start > new.node.start else ():
            if dotted(part) == place and known.are_same(part, old):
                return StaleState(scope, new, part, "returned")
    return None


def _is_rebound_elsewhere(scope: Scope, old: n.Expr) -> bool:
    """By a method of its object, or by a function that declares it `global` or `nonlocal`."""
    if isinstance(old, n.Attribute):
        writers = (write.scope for write, _ in settings(scope.module, old.attr, on_self=True))
        return any(writer.name not in CONSTRUCTORS for writer in writers)
    found = scope.project.resolver.lookup(scope, dotted(old) or "", old.start)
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


def _trained(scope: Scope, call: n.Call, path: Path) -> n.Expr | None:
    """The argument of a training step that this part of its result replaces.

    A loop that gives the step the same arguments on each pass only times it.
    """
    loop = surroundings(scope).loop_around(call)
    varying = set(bound_within(scope, loop)) if loop else set()
    if loop and not any(isinstance(node, n.Name) and node.id in varying for node in walk([call])):
        return None
    originals = scope.project.analysis(Successors).originals(scope, call, path)
    return next((original.expr for original in originals if original.how == "learned"), None)


def _namesake(scope: Scope, new: Definition, value: n.Expr) -> n.Expr | None:
    """A read of `state` that `new_state` is computed from."""
    if not (match := naming.SUCCESSOR.fullmatch(new.name)):
        return None
    name = match[1] or match[2]
    steps = [made.value for made in definitions(scope).ingredients(value) if made.value]
    reads = (node for node in walk([value, *steps]) if isinstance(node, n.Name) and node.id == name)
    return max(reads, key=lambda read: read.start, default=None)


def _is_statistics(scope: Scope, value: n.Expr, path: Path, invoked: Invoked | None) -> bool:
    """Whether this part of it holds the batch statistics that a Linen module has updated."""
    if isinstance(value, n.Call) and (mutable := value.argument(None, linen.MUTABLE)):
        words = (node.value for node in walk([mutable]) if isinstance(node, n.Constant))
        return path == (1,) and linen.BATCH_STATS in words
    gradient = invoked and next(
        (one for one in layers(invoked.wrapped) if one.transform.gives), None
    )
    if not (gradient and (known := signature(gradient))):
        return False
    aux = (1,) if gradient.transform.gives == "gradient" else (0, 1)
    inside = definitions(known.function)
    for result in known.function.returned if path[: len(aux)] == aux else ():
        part, rest = inside.part(result, (1, *path[len(aux) :]))
        part = inside.origin(part)
        for made in (
            () if rest else inside.reaching(part.value if isinstance(part, n.Subscript) else part)
        ):
            if made.value and _is_statistics(known.function, made.value, made.path or (), None):
                return True
    return False


def _carries(wrapped: Wrapped) -> Iterator[StaleState]:
    """A loop's body computes `next_x` for its output, and hands `x` on."""
    flow, known = wrapped.transform.flow, signature(wrapped)
    if not (flow and flow.carry and known and len(known.function.returned) == 1):
        return
    body, inside = known.function, definitions(known.function)
    carry, rest = inside.part(body.returned[0], (0,) if flow.gives_pair else ())
    carried = inside.ingredients(carry)
    for new in inside.all if not rest else ():
        old = new.value and _namesake(body, new, new.value)
        if old and new not in carried and not inside.may_escape(new.name):
            for part in _parts(body, carry):
                is_meant = part is carry or "next" in new.name.split("_")
                if is_meant and dotted(part) == dotted(old) and _is_received(body, part):
                    yield StaleState(body, new, part, "returned")


def _is_received(body: Function, read: n.Expr) -> bool:
    """Whether it is a parameter, or a part that has been unpacked from one."""
    known = definitions(body)
    return all(
        isinstance(made.node, n.Param)
        or (made.path and isinstance(made.value, n.Name) and _is_received(body, made.value))
        for made in known.reaching(read)
    )
