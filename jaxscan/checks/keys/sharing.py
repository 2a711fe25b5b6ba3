"""Signs that two calls, not both of samplers, are given one key on purpose."""

from jaxscan.checks.keys.flow import Reuse
from jaxscan.checks.keys.places import is_seeded
from jaxscan.checks.tracing.freshness import maker
from jaxscan.infer.names import public_name
from jaxscan.models import naming, python
from jaxscan.models.catalog import TRANSFORMATIONS
from jaxscan.semantic.index import last_words
from jaxscan.semantic.scopes import Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, structure, walk

_CLOCKS = last_words(python.CLOCKS) | {"block_until_ready"}


def share_on_purpose(scope: Scope, reuse: Reuse) -> bool:
    first, second = reuse.first.call, reuse.second.call
    return (
        (_treats_two_alike(scope, first, second) and not _drop_units(reuse))
        or _evaluate_one_loss(scope, first, second)
        or _make_twins(scope, first, second)
        or _compare_runs(first, second)
        or _is_warm_up(scope, first, second)
        or _applies_what_it_made(first, second)
        or _seeds_anew(reuse)
        or (is_for_evaluation(scope, second) and not reuse.second.is_direct)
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
    return word == last_word(second.func) and word in naming.WHOLE_RUNS


def _applies_what_it_made(first: n.Call, second: n.Call) -> bool:
    """The noise that `init` draws is thrown away, so `apply` may as well draw it again."""
    words = [last_word(call.func) or "" for call in (first, second)]
    return words[0].startswith("init") and words[1].startswith("apply")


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
