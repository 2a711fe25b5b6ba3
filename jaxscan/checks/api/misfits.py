"""Calls that an earlier release took and the target refuses, though it has each of the keywords."""

from typing import NamedTuple

from packaging.version import Version

from jaxscan.checks.api.signatures import CallShape, Signature, fit, parameters
from jaxscan.checks.api.target import Target
from jaxscan.syntax import nodes as n


class Misfit(NamedTuple):
    since: Version
    old: Signature  # the last that took the call
    new: Signature
    # The old parameters of the positional arguments that are left over. Releases may disagree.
    readings: tuple[tuple[str, ...], ...] = ()
    missing: tuple[str, ...] = ()  # with neither, it was a static method and needs an instance now


def shape_of(call: n.Call) -> CallShape | None:
    """None if a `*` or a `**` hides it."""
    keywords = tuple(keyword.name or "" for keyword in call.keywords)
    is_open = "" in keywords or any(isinstance(arg, n.Starred) for arg in call.args)
    return None if is_open else CallShape(len(call.args), keywords)


def find_misfit(
    target: Target, function: str, call: n.Call, *, is_bound: bool, starts_with_data: bool
) -> Misfit | None:
    """`is_bound`: it is called on an instance. `starts_with_data`: it is not passed one either."""
    history = target.table.signatures(function, target.release)
    if not history or any(isinstance(arg, n.Starred) for arg in call.args):
        return None
    new = history[-1]
    if not (new.is_exact and new.is_callable):
        return None
    keywords = tuple(keyword.name for keyword in call.keywords if keyword.name)
    has_more = len(keywords) < len(call.keywords)

    def shape(signature: Signature) -> CallShape:
        return CallShape(len(call.args) + (is_bound and signature.takes_self), keywords)

    def takes(signature: Signature) -> bool:
        found = fit(signature.text, shape(signature))
        lacks_self = signature.takes_self and starts_with_data and not is_bound
        lacks_more = found.missing and not has_more
        return not (found.surplus or found.refuses_keyword or lacks_self or lacks_more)

    readable = [each for each in history if each.is_callable]
    olds = list(filter(takes, readable))
    if not olds or olds[-1] is new:
        return None
    old = olds[-1]
    since = readable[readable.index(old) + 1].since
    if new.takes_self and not (old.takes_self or is_bound):
        return Misfit(since, old, new)
    now = fit(new.text, shape(new))
    left_over = (fit(each.text, shape(each)).receivers[-now.surplus :] for each in olds)
    readings = list(dict.fromkeys(map(tuple, left_over))) if now.surplus else []
    living = [names for names in readings if parameters(new.text).keys() >= set(names)]
    missing = () if has_more or now.refuses_keyword else tuple(now.missing)
    misfit = Misfit(since, old, new, tuple(living or readings[-1:]), missing)
    return misfit if readings or missing else None
