"""What becomes of the keys that a `split` gives."""

from jaxscan.checks.keys.places import Use
from jaxscan.infer.names import original_word
from jaxscan.models.library import words
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, structure, target_names, walk

_COPYING = words("type __class__ replace _replace evolve")


def leaves_subkey_unused(scope: Scope, use: Use) -> bool:
    """Whether the split that gave the key also gave one that nothing reads, as after a slip."""
    bindings = scope.bindings.get(dotted(use.key) or "", ())
    earlier = [binding.node for binding in bindings if binding.at <= use.key.start]
    match max(earlier, key=lambda node: node.start, default=None):
        case n.Assign(targets=[target], value=n.Call() as call) as split if _is_split(scope, call):
            names = {name.id for name in target_names(target)} - {dotted(use.key)}
            return any(_is_dead(scope, name, split) for name in names - {"_"})
    return False


def is_overwritten_unread(scope: Scope, call: n.Call) -> bool:
    """Whether it is a split whose keys are replaced before anything reads them."""
    around = surroundings(scope)
    match around.parent(call):
        case n.Assign(targets=[n.Name(id=name)]) as split if _is_split(scope, call):
            is_rebound = any(one.at > split.end for one in scope.bindings.get(name, ()))
            return is_rebound and not around.loop_around(call) and _is_dead(scope, name, split)
    return False


def _is_dead(scope: Scope, name: str, assignment: n.Stmt) -> bool:
    """Whether the next mention of the variable, if there is one, binds it again."""
    later = (use for use in surroundings(scope).variable(name) if use.start >= assignment.end)
    rebinding = (one.node for one in scope.bindings.get(name, ()) if one.at > assignment.end)
    again = next((node for node in rebinding if isinstance(node, n.Assign)), None)
    targets = [] if again is None else list(walk(again.targets))
    return all(use in targets for use in later if again is None or use.start < again.end)


def _is_split(scope: Scope, call: n.Call) -> bool:
    return original_word(scope, call.func) == "split"


def take_different_parts(scope: Scope, first: n.Call, second: n.Call) -> bool:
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
