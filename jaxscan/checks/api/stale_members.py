"""Finds the members that a module reads from arrays and Linen's variables, and that are gone."""

from collections.abc import Iterator, Mapping

from jaxscan.checks.api.guards import tests_an_object
from jaxscan.checks.api.receivers import (
    ARRAY,
    VARIABLES,
    array_members,
    is_layer_output,
    is_variables,
)
from jaxscan.checks.api.search import Search
from jaxscan.checks.api.sites import Sites
from jaxscan.checks.api.table import Stale
from jaxscan.checks.api.uses import Use
from jaxscan.semantic.scopes import Module, Scope, Variable
from jaxscan.syntax import nodes as n

# By class, then by member. One that ends in `()` is stale only where it is called.
StaleMembers = Mapping[str, Mapping[str, Stale]]


def member_words(stale: Mapping[str, Stale]) -> frozenset[str]:
    return frozenset(member.removesuffix("()") for member in stale)


def stale_members(search: Search, module: Module, stale: StaleMembers) -> Iterator[Use]:
    sites = search.sites
    found = list(_candidates(sites, stale.get(ARRAY, {})))
    # Inference is dear, and `split` is mostly a string's.
    if any(not _splits_text(sites, node) for _, node, _ in found):
        of_arrays = array_members(module, member_words(stale[ARRAY]))
        for scope, node, member in found:
            if node in of_arrays or is_layer_output(scope, node.value):
                yield _use(search, scope, node, member)
    for scope, node, member in _candidates(sites, stale.get(VARIABLES, {})):
        if _needs_frozen_dict(sites, node) and is_variables(scope, node.value):
            yield _use(search, scope, node, member)


def _use(search: Search, scope: Scope, node: n.Attribute, stale: Stale) -> Use:
    use = search.use(scope, node, stale.name, stale)
    use.guarded = use.guarded or tests_an_object(use.surroundings())
    return use


def _call_of(sites: Sites, node: n.Attribute) -> n.Call | None:
    parent = sites.parents.get(node)
    return parent if isinstance(parent, n.Call) and parent.func is node else None


def _candidates(
    sites: Sites, stale: Mapping[str, Stale]
) -> Iterator[tuple[Scope, n.Attribute, Stale]]:
    for scope, node in sites.attributes if stale else ():
        member = stale.get(node.attr) or (_call_of(sites, node) and stale.get(f"{node.attr}()"))
        is_value = member and isinstance(scope.resolve(node.value).target, Variable | None)
        if member and is_value and not sites.is_set_or_deleted(node):
            yield scope, node, member


def _splits_text(sites: Sites, node: n.Attribute) -> bool:
    call = _call_of(sites, node)
    if node.attr != "split" or call is None:
        return False
    given = call.argument(0, "sep")
    is_text = isinstance(given, n.Constant) and isinstance(given.value, str)
    return is_text or not (call.args or call.keywords)


def _needs_frozen_dict(sites: Sites, node: n.Attribute) -> bool:
    """A `dict` has `pop` and `copy` too, but gives no pair and takes no entries."""
    call = _call_of(sites, node)
    if node.attr == "pop":
        match call and sites.parents.get(call):
            case n.Assign(targets=[n.Tuple(elts=[_, _])]):
                return True
        return False
    return node.attr != "copy" or bool(call and (call.args or call.keywords))
