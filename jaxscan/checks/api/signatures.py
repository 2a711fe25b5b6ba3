"""Signatures as the tables write them, and which calls fit one.

A signature is written as in a `def`, without its defaults: `f, tree, *rest, is_leaf=`. An enum has
its members in braces instead.
"""

from __future__ import annotations

import functools
from typing import NamedTuple

from packaging.version import Version

from jaxscan.semantic.arguments import bind
from jaxscan.syntax import nodes as n

UNREADABLE = "?"  # the name is absent, or its source does not show a signature
LOOSE = "~"  # before one that a decorator wraps, and that may therefore take other calls too
_MOST_ARGUMENTS = 16


class Parameter(NamedTuple):
    name: str
    kind: n.ParamKind
    is_required: bool


class CallShape(NamedTuple):
    positional: int
    keywords: tuple[str, ...] = ()


class Signature(NamedTuple):
    since: Version
    text: str
    is_exact: bool

    @property
    def is_callable(self) -> bool:
        return self.text != UNREADABLE and not is_enum(self.text)

    @property
    def positional_only_count(self) -> int:
        return sum(each.kind == "positional-only" for each in parameters(self.text).values())

    @property
    def takes_self(self) -> bool:
        return next(iter(parameters(self.text)), None) == "self"


def read_history(stored: dict[str, str]) -> tuple[Signature, ...]:
    return tuple(
        Signature(Version(since), text.removeprefix(LOOSE), text[:1] not in (LOOSE, UNREADABLE))
        for since, text in stored.items()
    )


def is_enum(text: str) -> bool:
    return text.startswith("{")


@functools.cache
def parameters(text: str) -> dict[str, Parameter]:
    words = text.split(", ") if text else []
    found = {}
    for index, word in enumerate(words):
        name, stars = word.strip("*=/"), word.count("*")
        kind: n.ParamKind = "positional-only" if "/" in words[index:] else "positional"
        if stars:
            kind = "*" if stars == 1 else "**"
        elif any(earlier.startswith("*") for earlier in words[:index]):
            kind = "keyword-only"
        if name:
            found[name] = Parameter(name, kind, not (stars or word.endswith("=")))
    return found


def positions(text: str) -> list[str]:
    """The parameters that take one argument by position."""
    return [name for name, each in parameters(text).items() if each.kind.startswith("positional")]


class Fit(NamedTuple):
    receivers: list[str]  # the parameter that gets each positional argument
    surplus: int  # how many of those get none
    missing: list[str]
    refuses_keyword: bool

    @property
    def is_whole(self) -> bool:
        return not (self.surplus or self.missing or self.refuses_keyword)


def fit(text: str, call: CallShape) -> Fit:
    listed = parameters(text).values()
    bound = bind(listed, [True] * call.positional, dict.fromkeys(call.keywords, False))
    gatherers = {each.kind: each.name for each in listed}
    receivers = [name for name, is_positional in bound.named.items() if is_positional]
    receivers += (gatherers["*"] for _ in bound.extra_positional if "*" in gatherers)
    return Fit(
        receivers,
        call.positional - len(receivers),
        [each.name for each in listed if each.is_required and each.name not in bound.named],
        bool(bound.repeated or (bound.extra_keywords and "**" not in gatherers)),
    )


def endangered_counts(old: Signature, new: Signature) -> set[int]:
    """The numbers of positional arguments with which a call may fit `old` and not `new`."""
    if not (old.is_callable and new.is_callable and new.is_exact):
        return set()
    gains_self = new.takes_self and not old.takes_self
    counts = set()
    for count in range(_MOST_ARGUMENTS):
        before, after = fit(old.text, CallShape(count)), fit(new.text, CallShape(count))
        needs_more = not set(after.missing) <= set(before.missing)
        if not before.surplus and (after.surplus or needs_more or gains_self):
            counts.add(count)
    return counts
