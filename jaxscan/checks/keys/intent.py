"""Signs that a key is reused on purpose, or without harm."""

from collections.abc import Collection

from jaxscan.checks.keys.flow import Reuse
from jaxscan.checks.keys.places import Use, is_seeded
from jaxscan.checks.keys.sharing import share_on_purpose
from jaxscan.checks.keys.splits import (
    is_overwritten_unread,
    take_different_parts,
)
from jaxscan.checks.tracing.freshness import maker
from jaxscan.infer.class_state import State
from jaxscan.infer.names import is_part_of_jax, original_word, public_name
from jaxscan.models import jax, naming
from jaxscan.models.library import words
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.surroundings import loop_variables, surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, statements, structure, walk

_SELECTING = words("where select select_n cond switch")
_COMPARING = words("allclose isclose array_equal array_equiv equal tree_equal")


def is_deliberate(scope: Scope, reuse: Reuse) -> bool:
    first, second = reuse.first.call, reuse.second.call
    is_direct = reuse.first.is_direct and reuse.second.is_direct
    if is_shared_on_purpose(reuse.second):
        return True
    if first is second:
        return _repeats_on_purpose(scope, reuse)
    return (
        _shuffle_in_step(scope, first, second)
        or _are_antithetic(scope, first, second)
        or is_overwritten_unread(scope, first)
        or take_different_parts(scope, first, second)
        or _meet(scope, first, second, is_direct)
        or (not is_direct and share_on_purpose(scope, reuse))
    )


def is_shared_on_purpose(use: Use) -> bool:
    """A name such as `fixed_key`, or a literal seed for code that may ignore it, says so."""
    is_filler = isinstance(use.key, n.Call) and use.how == "presumed"
    is_named = naming.SHARED_KEY.search(last_word(use.key) or "") is not None
    return is_filler or (is_named and not use.is_direct)


def may_want_same_key(use: Use) -> bool:
    """A step out of sight may fold in its own counter, and a fixed key keeps scores comparable."""
    word = last_word(use.call.func) or ""
    if use.how == "presumed" and naming.TRAINING_STEP.search(word):
        return True
    return not use.is_direct and naming.EVALUATION.search(word) is not None


def _repeats_on_purpose(scope: Scope, reuse: Reuse) -> bool:
    use, call = reuse.first, reuse.first.call
    word = last_word(call.func) or ""
    if shuffles_one_of(scope, call, loop_variables(reuse.loop)) or may_want_same_key(use):
        return True
    is_own_draw = use.is_direct or is_step(scope, call) or naming.INITIALIZER.search(word)
    return _runs_over_settings(reuse.loop) and (_is_seeded_in_loop(scope, reuse) or not is_own_draw)


def wants_equal_rows(scope: Scope, copier: n.Call, use: Use) -> bool:
    """Replicas must start with the same weights, and a population is judged on the same trials."""
    parts = walk([maker(scope, use.call.func), copier])
    names = [last_word(part) or "" for part in parts if isinstance(part, n.Name | n.Attribute)]
    hints = naming.RUNS_ONCE, naming.POPULATION, naming.SHARED_KEY, naming.EVALUATION
    return any(hint.search(name) for hint in hints for name in names)


def maps_nothing_else(scope: Scope, use: Use) -> bool:
    """Whether the key is the call's only argument, or the only one that its `vmap` maps."""
    call, mapped = use.call, maker(scope, use.call.func)
    axes = mapped.argument(1, "in_axes") if isinstance(mapped, n.Call) else None
    if isinstance(axes, n.Tuple | n.List):
        return sum(getattr(axis, "value", 0) is not None for axis in axes.elts) == 1
    return len(call.args) + len(call.keywords) == 1


def runs_only_once(method: Function) -> bool:
    """Whether it and the methods that it calls set a flag, and raise if that is already set."""
    cls, state = method.owner, method.project.analysis(State)
    called = (cls.method(name) for name in state.uses(method)) if cls else ()
    methods = [method, *filter(None, called)]
    flags = {name for one in methods for name in state.own_writes(one)}
    refusals = (
        node.test
        for one in methods
        for node in statements(one.body)
        if isinstance(node, n.Assert) or (isinstance(node, n.If) and type(node.body[0]) is n.Raise)
    )
    return any(isinstance(node, n.Attribute) and node.attr in flags for node in walk(refusals))


def shuffles_one_of(scope: Scope, call: n.Call, names: Collection[str]) -> bool:
    """One key picks the same rows from each of several arrays, which keeps them aligned."""
    data = _shuffled(scope, call)
    return isinstance(data, n.Name) and data.id in names


def _shuffle_in_step(scope: Scope, first: n.Call, second: n.Call) -> bool:
    one, other = _shuffled(scope, first), _shuffled(scope, second)
    if one is None or other is None or n.Constant in (type(one), type(other)):
        return False
    is_same_function = original_word(scope, first.func) == original_word(scope, second.func)
    return is_same_function and structure(one) != structure(other)


def _shuffled(scope: Scope, call: n.Call) -> n.Expr | None:
    is_shuffle = original_word(scope, call.func) in ("permutation", "choice", "shuffle")
    return call.argument(1, "x") or call.argument(None, "a") if is_shuffle else None


def _runs_over_settings(loop: n.Node | None) -> bool:
    """Runs with several settings share a key to be comparable. Counted repeats do not."""
    source = loop.clauses[0] if isinstance(loop, n.Comprehension) else loop
    if not isinstance(source, n.For | n.ForClause):
        return False
    return not (isinstance(source.iter, n.Call) and last_word(source.iter.func) == "range")


def _is_seeded_in_loop(scope: Scope, reuse: Reuse) -> bool:
    calls = (node for node in walk(filter(None, [reuse.loop])) if isinstance(node, n.Call))
    return is_seeded(reuse.place) and any(
        public_name(scope, call.func) in jax.SEEDERS for call in calls
    )


def is_step(scope: Scope, call: n.Call) -> bool:
    """Whether its result is among its arguments on the next pass."""
    arguments = {dotted(node) for node in walk([call]) if isinstance(node, n.Name | n.Attribute)}
    assignments = (
        node for node, _ in surroundings(scope).ancestors(call) if isinstance(node, n.Assign)
    )
    targets = (
        part
        for node in assignments
        for target in node.targets
        for part in getattr(target, "elts", [target])
    )
    receivers = {*map(dotted, targets), *surroundings(scope).receivers(call)} - {None}
    return not arguments.isdisjoint(receivers)


def _are_antithetic(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """The same draw, once added and once subtracted."""
    return structure(first) == structure(second) and any(
        isinstance(node, n.BinOp | n.UnaryOp)
        and node.op == "-"
        and node.start > first.end
        and child is not getattr(node, "left", None)
        for node, child in surroundings(scope).ancestors(second)
    )


def _meet(scope: Scope, first: n.Call, second: n.Call, is_direct: bool) -> bool:
    """Whether one operation wants the two draws equal, or keeps only one of them."""
    one, other = (_roles(scope, call, is_direct) for call in (first, second))
    return any(
        len(one[operation] | other[operation]) > 1 for operation in one.keys() & other.keys()
    )


def _roles(scope: Scope, call: n.Call, is_direct: bool) -> dict[n.Node, set[n.Node]]:
    """Those operations that its result enters, and the operands by which it does."""
    around = surroundings(scope)
    found: dict[n.Node, set[n.Node]] = {}
    for use in (
        call,
        *(mention for name in around.receivers(call) for mention in around.variable(name)),
    ):
        for node, child in around.ancestors(use):
            if child in _operands(scope, node, is_direct):
                found.setdefault(node, set()).add(child)
    return found


def _operands(scope: Scope, node: n.Node, is_direct: bool) -> tuple[n.Expr, ...]:
    match node:
        case n.Compare(ops=["==" | "!="]):
            return node.left, *node.comparators
        case n.BinOp(op="-") if not is_direct:  # common random numbers
            return node.left, node.right
        case n.Call() if name := original_word(scope, node.func):
            if name in _SELECTING and not _is_own_function(scope, node.func):
                return node.args[1:]
            return node.args if name in _COMPARING or name.startswith("assert") else ()
    return ()


def _is_own_function(scope: Scope, func: n.Expr) -> bool:
    target = scope.resolve(func).target
    return isinstance(target, Function) and not is_part_of_jax(target.module)
