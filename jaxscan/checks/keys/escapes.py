"""Keys that leave their function after they are spent, and are consumed again where they arrive."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from jaxscan.checks.keys.consumers import Consumers
from jaxscan.checks.keys.flow import KeyFlow, is_parameter
from jaxscan.checks.keys.intent import may_want_same_key
from jaxscan.checks.keys.places import Disturbed, Path, Place, Use, item
from jaxscan.checks.keys.splits import leaves_subkey_unused
from jaxscan.infer.names import public_name
from jaxscan.models import naming
from jaxscan.models.catalog import TRANSFORMATIONS
from jaxscan.semantic.index import calls_of
from jaxscan.semantic.scopes import Function
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk


class Escape(NamedTuple):
    use: Use
    node: n.Expr  # that hands the key on
    is_unchanged: bool = False  # a step hands on the very key that it was given


def stored_keys(flow: KeyFlow) -> Iterator[Escape]:
    is_drawn_from = flow.scope.project.analysis(Consumers).is_drawn_from
    for use, place, key, field in flow.stored:
        is_spent = flow.counts(place, use) and is_harmful(flow, use)
        if is_spent and (leaves_subkey_unused(flow.scope, use) or is_drawn_from(field)):
            yield Escape(use, key)


def is_harmful(flow: KeyFlow, use: Use) -> bool:
    """Linen's keys are independent of those that `split` gives, so only a slip is worth a word."""
    return use.how != "derived" or leaves_subkey_unused(flow.scope, use)


def carried_keys(flow: KeyFlow, carry: str = "") -> Iterator[Escape]:
    """A step consumes a key in its state, and returns a state with a spent key in that place.

    `carry` names the parameter with the state, if a loop is seen to run the function.
    """
    function = flow.scope
    if not (isinstance(function, Function) and flow.returns):
        return
    is_repeated = bool(carry) or _is_compiled(function)
    for place, first in dict(flow.certain_uses()).items():
        is_state = is_parameter(function, place) and (place[0] == carry or len(place) > 1)
        if is_state and _is_key(flow, place, first):
            found = [
                _spent_in_result(flow, value, path, place, is_repeated)
                for value, path in flow.returns
            ]
            if (last := found[-1]) and all(found) and not may_want_same_key(first):
                yield last


def _spent_in_result(
    flow: KeyFlow, value: n.Expr, path: Path, source: Place, is_repeated: bool
) -> Escape | None:
    """The state is the result, or the first of a pair, as `scan` wants it."""
    result = path.place(value)
    is_pair = isinstance(value, n.Tuple) and len(value.elts) == 2
    for state in [path.part(result, item(0)), result][not is_pair :] if result else ():
        place = path.part(state, *source[1:])
        # A helper may leave its caller to advance the key of a state that it only passes through.
        is_passed = state == source[:1] or (path.is_copy(state) and place == source)
        found = path.used.get(place)
        use = found.use if isinstance(found, Disturbed) and state != source[:1] else found
        is_spent = isinstance(use, Use) and _is_key(flow, place, use) and path.follows(use)
        if isinstance(use, Use) and is_spent and (is_repeated or not is_passed):
            # A draw under a flag of its own is mostly for a log, and does the training no harm.
            is_usual = all(guard.is_exit for guard in use.guards - path.guards)
            is_reported = is_usual or leaves_subkey_unused(flow.scope, use)
            return Escape(use, value, place == source) if is_reported else None
    return None


def _is_key(flow: KeyFlow, place: Place, use: Use) -> bool:
    """In a state that JAX carries, the name can mean neither a dict's key nor a generator."""
    return flow.counts(place, use) or naming.is_key_name(last_word(use.key) or "")


def _is_compiled(function: Function) -> bool:
    parts = (node for node in walk(function.decorators) if isinstance(node, n.Name | n.Attribute))
    transforms = (TRANSFORMATIONS.get(public_name(function.parent, part)) for part in parts)
    return function.owner is None and any(one and one.kind == "jit" for one in transforms)


def returned_keys(flow: KeyFlow) -> Iterator[Escape]:
    function = flow.scope
    for value, path in flow.returns if isinstance(function, Function) else ():
        assert isinstance(function, Function)
        for steps, part in _parts(value):
            place = path.place(part) if isinstance(part, n.Name) else None
            use = path.use_of(place) if place else None
            if not (place and use and flow.counts(place, use) and path.follows(use)):
                continue
            if leaves_subkey_unused(function, use) or (
                is_harmful(flow, use) and _is_consumed_by_caller(function, steps)
            ):
                yield Escape(use, part)


def _parts(value: n.Expr) -> Iterator[tuple[tuple[Hashable, ...], n.Expr]]:
    yield (), value
    for index, element in enumerate(value.elts if isinstance(value, n.Tuple) else ()):
        yield from (((item(index), *steps), part) for steps, part in _parts(element))


def _is_consumed_by_caller(function: Function, steps: tuple[Hashable, ...]) -> bool:
    consumers = function.project.analysis(Consumers)
    is_local = isinstance(function.parent, Function)
    homes = [function.parent] if is_local else function.project.modules_using([function.name])
    callers = dict.fromkeys(scope for home in homes for scope, _ in calls_of(home, [function.name]))
    for flow in (consumers.flow(scope) for scope in callers if not naming.is_test(scope)):
        consumed = {place for place, _ in flow.uses}
        if any(
            last_word(call.func) == function.name and (*result, *steps) in consumed
            for call, result in flow.results
        ):
            return True
    return False
