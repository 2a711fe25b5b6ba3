"""Buffers that are read after a compiled function has been allowed to overwrite them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from jaxscan.checks.updates.array_uses import FETCHERS, needs_numbers
from jaxscan.checks.updates.dropped import may_fail_on_purpose
from jaxscan.checks.updates.successors import Successors
from jaxscan.flow.definitions import definitions
from jaxscan.flow.walker import Arm, Loop, Walker
from jaxscan.infer.events import Invoked
from jaxscan.infer.names import public_name
from jaxscan.infer.signatures import literals, signature
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import NUMPY, Const, Wrapped
from jaxscan.models import jax
from jaxscan.semantic.scopes import Module, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.source.terms import MUTATORS
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import assigned_pairs, children, dotted, last_word, own_expressions, walk


class Donation(NamedTuple):
    argument: n.Expr
    call: n.Call
    wrapped: Wrapped


class LateUse(NamedTuple):
    scope: Scope
    read: n.Expr
    donation: Donation


def uses_after_donation(module: Module) -> Iterator[LateUse]:
    tracing = module.project.analysis(Tracing)
    calls: dict[Scope, dict[n.Call, list[Donation]]] = {}
    for event in tracing.events(module, Invoked):
        calls.setdefault(event.scope, {})[event.node] = list(_donations(event))
    for scope, donations in calls.items():
        # Under an outer `jit`, nothing is donated.
        if any(donations.values()) and not tracing.is_staged(scope):
            yield from _Buffers(scope, donations).found.values()


def _donations(event: Invoked) -> Iterator[Donation]:
    """A buffer survives unless an output fits it, so the function must return its successor."""
    wrapped, known = event.wrapped, signature(event.wrapped)
    numbers, names = (literals(wrapped.options.get(None, option)) or () for option in jax.DONATING)
    if not (known and (numbers or names) and wrapped.transform.is_plain):
        return
    replaced = event.scope.project.analysis(Successors).anywhere_in_result(known.function)
    given = known.bind(event.node)
    on_host = {one.expr for one in event.passed() if one.value is NUMPY or type(one.value) is Const}
    for position, param in enumerate(known.positional):
        argument = given.get(param.name)
        is_donated = (position in numbers or param.name in names) and param.name in replaced
        if (
            is_donated
            and argument
            and argument not in on_host
            and _is_followed(event.scope, argument)
        ):
            yield Donation(argument, event.node, wrapped)


def _is_followed(scope: Scope, argument: n.Expr) -> bool:
    """A loop's item may well be on the host, and other functions may rebind a shared variable."""
    place, known = dotted(argument), definitions(scope)
    made = known.origin(argument)
    is_fetched = isinstance(made, n.Call) and public_name(scope, made.func) in FETCHERS
    is_item = any(one.path is None for one in known.reaching(argument))
    is_shared = scope.bindings.is_shared(place or "")
    return place is not None and not (is_fetched or is_item or is_shared)


@dataclass
class _State:
    gone: dict[str, Donation] = field(default_factory=dict)
    aliases: set[frozenset[str]] = field(default_factory=set)  # pairs of places with one buffer

    def release(self, place: str, *, itself: bool = True) -> None:
        """The place, and all inside it, may hold other buffers from now on."""

        def stays(other: str) -> bool:
            return not (other.startswith(f"{place}.") or (itself and other == place))

        self.gone = {other: donation for other, donation in self.gone.items() if stays(other)}
        self.aliases = {pair for pair in self.aliases if all(map(stays, pair))}


class _Buffers(Walker[_State]):
    def __init__(self, scope: Scope, donations: dict[n.Call, list[Donation]]) -> None:
        super().__init__()
        self._scope, self._donations = scope, donations
        self._repeated: set[Loop] = set()
        self.found: dict[Donation, LateUse] = {}
        self.run(scope.body, _State())

    def execute(self, statement: n.Stmt, state: _State) -> bool:
        if isinstance(statement, n.Assign | n.AnnAssign | n.AugAssign) and statement.value:
            self._evaluate(statement.value, state)
            if isinstance(statement, n.Assign):
                pairs = list(assigned_pairs(statement))
            else:
                pairs = [(statement.target, statement.value)]
            copied = {
                dotted(target): state.gone.get(dotted(value) or "") for target, value in pairs
            }
            for target, _ in pairs:
                self.forget(target, state)
            state.gone.update((place, gone) for place, gone in copied.items() if place and gone)
            for places in ({dotted(target), dotted(value)} for target, value in pairs):
                if None not in places and len(pairs) == 1 and type(statement) is not n.AugAssign:
                    state.aliases.add(frozenset(filter(None, places)))
        else:
            for node in own_expressions(statement):
                self._evaluate(node, state)
        return True

    def test(self, statement: n.If | n.While | n.Assert, state: _State) -> None:
        self._evaluate(statement.test, state)

    def fork(self, state: _State, arm: Arm | None = None) -> _State:
        return _State(dict(state.gone), set(state.aliases))

    def join(self, states: Sequence[_State]) -> _State:
        """Only what holds on every path, since a later branch may depend on the same test."""
        first, *others = states
        gone = {
            place: donation
            for place, donation in first.gone.items()
            if all(place in other.gone for other in others)
        }
        return _State(gone, first.aliases.intersection(*(other.aliases for other in others)))

    def forget(self, target: n.Expr, state: _State) -> None:
        for node in walk([target]):
            if isinstance(node, n.Expr) and (place := dotted(node)):
                is_owner = isinstance(surroundings(self._scope).parent(node), n.Attribute)
                if not is_owner:
                    state.release(place)

    def repeat(self, loop: Loop, head: _State, end: _State, passes: int) -> tuple[_State, bool]:
        is_first = loop not in self._repeated
        self._repeated.add(loop)
        return end, is_first

    def finish_loop(self, loop: Loop, states: Sequence[_State]) -> _State:
        return states[-1]

    def _evaluate(self, node: n.Node, state: _State) -> None:
        if isinstance(node, n.Lambda | n.IfExp):
            return
        if isinstance(node, n.Expr) and (donation := state.gone.get(dotted(node) or "")):
            is_fault = needs_numbers(self._scope, node, self._donations.keys())
            if is_fault and not may_fail_on_purpose(self._scope, node):
                self.found.setdefault(donation, LateUse(self._scope, node, donation))
        for child in children(node):
            self._evaluate(child, state)
        if isinstance(node, n.Call):
            self._call(node, state)

    def _call(self, call: n.Call, state: _State) -> None:
        if call not in self._donations and not public_name(self._scope, call.func):
            owners = [call.func.value] if isinstance(call.func, n.Attribute) else []
            for owner in (*owners, *call.args):
                is_refilled = owner in owners and last_word(call.func) in MUTATORS
                state.release(dotted(owner) or "", itself=is_refilled)
        for donation in self._donations.get(call, ()):
            place = dotted(donation.argument) or ""
            shared = (other for pair in state.aliases if place in pair for other in pair)
            state.gone.update(dict.fromkeys((place, *shared), donation))
