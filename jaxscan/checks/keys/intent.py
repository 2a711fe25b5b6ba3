"""Signs that a key is reused on purpose, or without harm."""

from collections.abc import Collection

from jaxscan.checks.keys.flow import Reuse
from jaxscan.checks.keys.places import Use, is_seeded
from jaxscan.checks.tracing.freshness import maker
from jaxscan.infer.class_state import State
from jaxscan.infer.names import is_part_of_jax, original_word, public_name
from jaxscan.models import jax, naming, python
from jaxscan.models.catalog import TRANSFORMATIONS
from jaxscan.models.library import words
from jaxscan.semantic.index import last_words
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.surroundings import loop_variables, surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, statements, structure, target_names, walk

_SELECTING = words("where select select_n cond switch")
_COPYING = words("type __class__ replace _replace evolve")
_RUNS = words("run fit train solve optimize")
_CLOCKS = last_words(python.CLOCKS) | {"block_until_ready"}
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
        or _take_different_parts(scope, first, second)
        or _meet(scope, first, second, is_direct)
        or (not is_direct and _calls_share_on_purpose(scope, reuse))
    )


def is_shared_on_purpose(use: Use) -> bool:
    """A name such as `fixed_key`, or a literal seed for code that may ignore it, says so."""
    is_filler = isinstance(use.key, n.Call) and use.how == "presumed"
    is_named = naming.SHARED_KEY.search(last_word(use.key) or "") is not None
    return is_filler or (is_named and not use.is_direct)


def _calls_share_on_purpose(scope: Scope, reuse: Reuse) -> bool:
    first, second = reuse.first.call, reuse.second.call
    return (
        (_treats_two_alike(scope, first, second) and not _drop_units(reuse))
        or _evaluate_one_loss(scope, first, second)
        or _make_twins(scope, first, second)
        or _compare_runs(first, second)
        or _is_warm_up(scope, first, second)
        or _applies_what_it_made(first, second)
        or _seeds_anew(reuse)
        or is_for_evaluation(scope, second)
    )


def _evaluate_one_loss(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """A loss and its gradient need the same noise, and so do its values at points nearby."""
    makers = [maker(scope, call.func) for call in (first, second)]
    losses = [_differentiated(scope, made) for made in makers]
    names = {dotted(loss or call.func) for loss, call in zip(losses, (first, second), strict=True)}
    # The parameters of two different networks are no points nearby.
    is_other_network = any(
        isinstance(one, n.Attribute)
        and isinstance(other, n.Attribute)
        and dotted(one) != dotted(other)
        for one, other in zip(first.args[:1], second.args[:1], strict=False)
    )
    return any(losses) and len(names) == 1 and not is_other_network


def _differentiated(scope: Scope, made: n.Node) -> n.Expr | None:
    transform = (
        TRANSFORMATIONS.get(public_name(scope, made.func)) if isinstance(made, n.Call) else None
    )
    return (
        made.argument(0)
        if isinstance(made, n.Call) and transform and transform.kind == "grad"
        else None
    )


def _compare_runs(first: n.Call, second: n.Call) -> bool:
    """Two whole runs, as of two models, start from one seed to be comparable."""
    word = last_word(first.func)
    return word == last_word(second.func) and word in _RUNS


def _applies_what_it_made(first: n.Call, second: n.Call) -> bool:
    """The noise that `init` draws is thrown away, so `apply` may as well draw it again."""
    words = [last_word(call.func) or "" for call in (first, second)]
    return words[0].startswith("init") and words[1].startswith("apply")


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


def _drop_units(reuse: Reuse) -> bool:
    """Whether both run Linen networks, which have no reason to share a mask, but for a target."""
    parts = walk([reuse.first.call, reuse.second.call])
    words = (last_word(part) or "" for part in parts if isinstance(part, n.Name | n.Attribute))
    is_linen = reuse.first.how == reuse.second.how == "derived"
    return is_linen and not any(map(naming.TARGET_NETWORK.search, words))


def _is_warm_up(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """The same function is first called only to have it compiled."""
    around = surroundings(scope)
    statement = next(
        (node for node, _ in around.ancestors(first) if isinstance(node, n.Stmt)), None
    )
    is_dropped = isinstance(statement, n.ExprStmt) or around.receivers(first) == {"_"}
    is_timed = not _CLOCKS.isdisjoint(around.mentions) and structure(first) == structure(second)
    return is_timed or (is_dropped and structure(first.func) == structure(second.func))


def is_for_evaluation(scope: Scope, call: n.Call) -> bool:
    """Whether its result is named so. A fixed key then keeps the scores comparable."""
    return any(map(naming.EVALUATION.search, surroundings(scope).receivers(call)))


def _seeds_anew(reuse: Reuse) -> bool:
    """Writing the seed out again, for another part of a program, is a choice."""
    return is_seeded(reuse.place) and isinstance(reuse.second.key, n.Call)


def _make_twins(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """Two networks are meant to start alike, as an online network and its target are."""
    if not naming.INITIALIZER.search(last_word(second.func) or ""):
        return False
    around = surroundings(scope)
    keywords = (
        node.name or "" for node, _ in around.ancestors(second) if isinstance(node, n.Keyword)
    )
    names = (dotted(second.func) or "", *around.receivers(second), *keywords)
    is_target = any(map(naming.TARGET_NETWORK.search, names))
    return is_target or structure(first) == structure(second)


def leaves_subkey_unused(scope: Scope, use: Use) -> bool:
    """Whether the split that gave the key also gave one that nothing reads, as after a slip."""
    bindings = scope.bindings.get(dotted(use.key) or "", ())
    earlier = [binding.node for binding in bindings if binding.at <= use.key.start]
    match max(earlier, key=lambda node: node.start, default=None):
        case n.Assign(targets=[target], value=n.Call() as call) as split if _is_split(scope, call):
            names = {name.id for name in target_names(target)} - {dotted(use.key)}
            return any(_is_dead(scope, name, split) for name in names - {"_"})
    return False


def _is_dead(scope: Scope, name: str, assignment: n.Stmt) -> bool:
    """Whether the next mention of the variable, if there is one, binds it again."""
    later = (use for use in surroundings(scope).variable(name) if use.start >= assignment.end)
    rebinding = (one.node for one in scope.bindings.get(name, ()) if one.at > assignment.end)
    again = next((node for node in rebinding if isinstance(node, n.Assign)), None)
    targets = [] if again is None else list(walk(again.targets))
    return all(use in targets for use in later if again is None or use.start < again.end)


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
    """Whether it, or a method that it calls, sets a flag and raises if that is already set."""
    cls, state = method.owner, method.project.analysis(State)
    called = (cls.method(name) for name in state.uses(method)) if cls else ()
    for guard in (method, *filter(None, called)):
        branches = (node for node in statements(guard.body) if isinstance(node, n.If | n.Assert))
        refusals = [
            node.test
            for node in branches
            if isinstance(node, n.Assert) or isinstance(node.body[0], n.Raise)
        ]
        if any(
            isinstance(node, n.Attribute) and node.attr in state.own_writes(guard)
            for node in walk(refusals)
        ):
            return True
    return False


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


def _treats_two_alike(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """One random transformation of two things, as of an image and its mask."""
    parts = [
        (call.func, *call.args, *(word.value for word in call.keywords)) for call in (first, second)
    ]
    if len(parts[0]) != len(parts[1]) or naming.INITIALIZER.search(dotted(first.func) or ""):
        return False
    match [two for one, two in zip(*parts, strict=True) if structure(one) != structure(two)]:
        case [n.Name() | n.Attribute() | n.Subscript() as other] if other is not second.func:
            return dotted(other) not in surroundings(scope).receivers(first)
    return False


def _are_antithetic(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """The same draw, once added and once subtracted."""
    return structure(first) == structure(second) and any(
        isinstance(node, n.BinOp | n.UnaryOp)
        and node.op == "-"
        and node.start > first.end
        and child is not getattr(node, "left", None)
        for node, child in surroundings(scope).ancestors(second)
    )


def _is_split(scope: Scope, call: n.Call) -> bool:
    return original_word(scope, call.func) == "split"


def _take_different_parts(scope: Scope, first: n.Call, second: n.Call) -> bool:
    """As `split(key)[0]` and `split(key)[1]` do."""
    parents = map(surroundings(scope).parent, (first, second))
    picks = {structure(parent.index) for parent in parents if isinstance(parent, n.Subscript)}
    return len(picks) == 2 and all(_is_split(scope, call) for call in (first, second))


def picks_by_variable(scope: Scope, call: n.Call) -> bool:
    """`split(key, n)[i]` gives another key for each `i`, however often `key` is split."""
    if not _is_split(scope, call):
        return False
    around = surroundings(scope)
    match around.parent(call):
        case n.Assign(targets=[n.Name(id=name)]):
            uses = [mention for mention in around.variable(name) if mention.start > call.end]
        case _:
            uses = [call]
    return bool(uses) and all(
        isinstance(pick := around.parent(use), n.Subscript)
        and not isinstance(pick.index, n.Constant | n.UnaryOp | n.Slice)
        and around.loop_around(use) is around.loop_around(call)
        for use in uses
    )


def passes_to_successor(method: Function, call: n.Call) -> bool:
    """Whether a part of the split key goes into a new instance, as in immutable classes."""
    if method.owner is None or not _is_split(method, call):
        return False
    around = surroundings(method)
    makers = {method.owner.name, *_COPYING}
    return any(
        isinstance(node, n.Call)
        and last_word(node.func.func if isinstance(node.func, n.Call) else node.func) in makers
        for name in around.receivers(call)
        for use in around.variable(name)
        for node, _ in around.ancestors(use)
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
