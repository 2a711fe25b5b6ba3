"""Signs that a key is reused on purpose, or without harm."""

from collections.abc import Collection

from jaxscan.analysis.facts import last_word
from jaxscan.analysis.scopes import Scope
from jaxscan.analysis.tracing.keys.flow import Reuse
from jaxscan.analysis.tracing.keys.places import SEEDING, is_seeded
from jaxscan.analysis.tracing.library import words
from jaxscan.analysis.tracing.names import public_name
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, target_names, walk

_SELECTING = words("where select select_n cond switch")
_COMPARING = words("allclose isclose array_equal array_equiv equal tree_equal print")


def is_deliberate(scope: Scope, reuse: Reuse) -> bool:
    first, second = reuse.first, reuse.second
    is_direct = first.is_direct and second.is_direct
    if first.call is second.call:
        return shuffles_one_of(first.call, _loop_variables(reuse.loop)) or (
            _runs_over_settings(reuse.loop)
            and (_is_seeded_in_loop(scope, reuse) or not (is_direct or _is_step(scope, first.call)))
        )
    if _shuffle_in_step(scope, first.call, second.call):
        return True
    if not is_direct and _treats_two_alike(scope, first.call, second.call):
        return True
    if _are_antithetic(scope, first.call, second.call):
        return True
    results = _results(scope, first.call), _results(scope, second.call)
    return _take_different_parts(scope, first.call, second.call) or any(
        _meet(_operands(node, is_direct), *results) for node in walk(scope.body)
    )


def shuffles_one_of(call: n.Call, names: Collection[str]) -> bool:
    """One key picks the same rows from each of several arrays, which keeps them aligned."""
    data = _shuffled(call)
    return isinstance(data, n.Name) and data.id in names


def _shuffle_in_step(scope: Scope, first: n.Call, second: n.Call) -> bool:
    one, other = _shuffled(first), _shuffled(second)
    if one is None or other is None or n.Constant in (type(one), type(other)):
        return False
    return last_word(first.func) == last_word(second.func) and scope.source(one) != scope.source(
        other
    )


def _shuffled(call: n.Call) -> n.Expr | None:
    is_shuffle = last_word(call.func) in ("permutation", "choice", "shuffle")
    return call.argument(1, "x") or call.argument(None, "a") if is_shuffle else None


def _loop_variables(loop: n.Node | None) -> set[str]:
    clauses = loop.clauses if isinstance(loop, n.Comprehension) else [loop]
    targets = (at.target for at in clauses if isinstance(at, n.For | n.ForClause))
    return {name.id for target in targets for name in target_names(target)}


def _is_seeded_in_loop(scope: Scope, reuse: Reuse) -> bool:
    calls = (at for at in walk(filter(None, [reuse.loop])) if isinstance(at, n.Call))
    return is_seeded(reuse.place) and any(public_name(scope, at.func) in SEEDING for at in calls)


def _runs_over_settings(loop: n.Node | None) -> bool:
    """Runs with several settings share a key to be comparable. Counted repeats do not."""
    source = loop.clauses[0] if isinstance(loop, n.Comprehension) else loop
    if not isinstance(source, n.For | n.ForClause):
        return False
    return not (isinstance(source.iter, n.Call) and last_word(source.iter.func) == "range")


def _is_step(scope: Scope, call: n.Call) -> bool:
    """Whether its result is among its arguments on the next pass."""
    arguments = {at.id for at in walk([call]) if isinstance(at, n.Name)}
    return not arguments.isdisjoint(_results(scope, call))


def _treats_two_alike(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """One random transformation of two things, as of an image and its mask."""
    parts = [(at.func, *at.args, *(word.value for word in at.keywords)) for at in (first, second)]
    if len(parts[0]) != len(parts[1]) or "init" in scope.source(first.func).lower():
        return False
    match [two for one, two in zip(*parts, strict=True) if scope.source(one) != scope.source(two)]:
        case [n.Name() | n.Attribute() | n.Subscript() as other] if other is not second.func:
            return scope.source(other) not in _results(scope, first)
    return False


def _are_antithetic(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """The same draw, once added and once subtracted."""
    if scope.source(first) != scope.source(second):
        return False
    for node in walk(scope.body):
        if isinstance(node, n.BinOp | n.UnaryOp) and node.op == "-" and node.start > first.end:
            negated = node.right if isinstance(node, n.BinOp) else node.operand
            if negated.start <= second.start < negated.end:
                return True
    return False


def _results(scope: Scope, call: n.Call) -> set[object]:
    """The call, and the variables that receive something made from it."""
    found: set[object] = {call}
    for at in statements(scope.body):
        if isinstance(at, n.Assign) and at.start <= call.start < at.end:
            found.update(name.id for target in at.targets for name in target_names(target))
    return found


def _operands(node: n.Node, is_direct: bool) -> tuple[n.Expr, ...]:
    """Those of an operation that wants equal draws, or keeps only one of them."""
    match node:
        case n.Compare(ops=["==" | "!="]):
            return node.left, *node.comparators
        case n.BinOp(op="-") if not is_direct:  # common random numbers
            return node.left, node.right
        case n.Call() if name := last_word(node.func):
            if name in _SELECTING:
                return node.args[1:]
            return node.args if name in _COMPARING or name.startswith("assert") else ()
    return ()


def _meet(operands: tuple[n.Expr, ...], first: set[object], second: set[object]) -> bool:
    parts = [{at.id if isinstance(at, n.Name) else at for at in walk([one])} for one in operands]
    return any(
        one is not other and first & one and second & other for one in parts for other in parts
    )


def _take_different_parts(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """As `split(key)[0]` and `split(key)[1]` do."""
    picks = {
        scope.source(at.index)
        for at in walk(scope.body)
        if isinstance(at, n.Subscript) and at.value in (first, second)
    }
    return len(picks) == 2 and last_word(first.func) == last_word(second.func) == "split"
