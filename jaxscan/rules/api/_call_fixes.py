"""The fixes that change how a call passes its arguments."""

import re
from collections.abc import Callable
from itertools import takewhile

from packaging.version import Version

from jaxscan.checks.api.misfits import Misfit, shape_of
from jaxscan.checks.api.renames import keeps_places
from jaxscan.checks.api.safety import release_doubt, rewrite_doubt
from jaxscan.checks.api.signatures import CallShape, Signature, fit, parameters, positions
from jaxscan.checks.api.uses import Use
from jaxscan.findings import Edit
from jaxscan.rules.api._remedy import Remedy, offer
from jaxscan.rules.api._spelling import spell_at
from jaxscan.syntax import nodes as n

# Brackets around an argument are not part of its node.
_SEPARATOR = re.compile(r"[\s)]*,\s*")
_KEYWORD = re.compile(r"\w+\s*=\s*")


def by_keyword(use: Use, misfit: Misfit) -> Remedy:
    """Name the arguments whose parameters have become keyword-only."""
    call, names = use.call, misfit.readings[0] if len(misfit.readings) == 1 else ()
    shape = call and shape_of(call)
    if not (call and shape and 0 < len(names) < len(call.args)) or misfit.new.takes_self:
        return Remedy()
    kept = shape.positional - len(names)
    fixed = CallShape(kept, shape.keywords + names)

    def takes(signature: Signature) -> bool:
        is_named = set(names) <= parameters(signature.text).keys()
        is_whole = len(set(names)) == len(names) and fit(signature.text, fixed).is_whole
        return (
            is_named and is_whole and keeps_places(misfit.old.text, signature.text, kept, use.name)
        )

    text = use.scope.module.text
    gaps = [_SEPARATOR.match(text, before.end) for before in call.args[kept - 1 : -1]]
    edits = [
        Edit(gap.end(), gap.end(), f"{name}=") for gap, name in zip(gaps, names, strict=True) if gap
    ]
    is_plain = "#" not in use.scope.source(call) and not any(
        isinstance(arg, n.NamedExpr) for arg in call.args
    )
    if not (is_plain and len(edits) == len(names) and takes(misfit.new)):
        return Remedy()
    listed = ", ".join(f"`{name}=`" for name in names)
    return offer(f"Pass {listed}", edits, _doubt(use, use.name, shape, takes))


def by_position(use: Use) -> Remedy:
    """Drop the names of the leading keywords, whose parameters have become positional-only."""
    call, keyword, function = use.parent, use.node, use.name.partition("(")[0]
    assert isinstance(call, n.Call) and isinstance(keyword, n.Keyword)
    history = use.target.table.signatures(function, use.target.release)
    olds = [each for each in history if each.is_callable and keyword.name in positions(each.text)]
    shape = shape_of(call)
    if (
        not (shape and olds and history[-1].is_exact)
        or use.scope.resolve(call.func).external != function
    ):
        return Remedy()
    old, new = olds[-1], history[-1]
    places = positions(old.text)[shape.positional : new.positional_only_count]
    in_order = takewhile(
        lambda pair: pair[0].name == pair[1], zip(call.keywords, places, strict=False)
    )
    moved = [given for given, _ in in_order]

    def takes(signature: Signature) -> bool:
        return keeps_places(old.text, signature.text, shape.positional + len(moved), function)

    prefixes = [_KEYWORD.match(use.scope.module.text, given.start) for given in moved]
    if not (keyword in moved and all(prefixes) and takes(new)):
        return Remedy()
    edits = [Edit(*prefix.span(), "") for prefix in prefixes if prefix]
    return offer("Pass it by position", edits, _doubt(use, function, shape, takes))


def _doubt(
    use: Use, function: str, shape: CallShape, takes: Callable[[Signature], bool]
) -> str | None:
    """The new call has to work in each supported release in which the old one did."""
    target = use.target

    def is_broken_in(release: Version) -> bool:
        signature = target.table.signature(function, release)
        return (
            signature.is_callable and fit(signature.text, shape).is_whole and not takes(signature)
        )

    broken = next(filter(is_broken_in, reversed(target.supported)), None)
    if broken:
        return release_doubt(target, broken, "where it takes other arguments")
    return rewrite_doubt(use)


def as_function(use: Use, function: str) -> Remedy:
    """`x.tile(2)` becomes `jnp.tile(x, 2)`."""
    call, node = use.call, use.node
    spelling = spell_at(use, function)
    if not (call and spelling and isinstance(node, n.Attribute)):
        return Remedy()
    head = use.scope.module.text[call.start : node.end].removesuffix(node.attr).rstrip()
    rest = use.scope.module.text[node.end : call.end].lstrip()
    is_bare = any(isinstance(arg, n.Comprehension) for arg in call.args)
    if is_bare or "#" in head or not (head.endswith(".") and rest.startswith("(")):
        return Remedy()
    separator = ", " if call.args or call.keywords else ""
    text = f"{spelling.text}({head[:-1].rstrip()}{separator}{rest[1:]}"
    edits = [Edit(call.start, call.end, text), *spelling.edits]
    return offer(f"Use `{function}`", edits, "the value may at times be of another type")
