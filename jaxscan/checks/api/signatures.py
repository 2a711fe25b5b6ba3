"""Whether a use of an old name means the same under its replacement's signature.

`signatures.json` gives, for the names of each rename, the releases at which the signature changed.
A signature is written as in a `def`, without its defaults: `f, tree, *rest, is_leaf=`. An enum has
its members in braces instead.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from jaxscan.checks.api.replacements import entries
from jaxscan.semantic.arguments import bind
from jaxscan.syntax import nodes as n

DATA = Path(__file__).with_name("signatures.json")
UNREADABLE = "?"  # the name is absent, or its source does not show a signature
# Code may have been written for any earlier signature, but hardly for one that ended before 2022.
_OLDEST_IN_USE = Version("0.3")


class CallShape(NamedTuple):
    positional: int
    keywords: tuple[str, ...] = ()


@functools.cache
def histories() -> dict[str, list[tuple[Version, str]]]:
    stored = json.loads(DATA.read_text(encoding="utf-8"))
    return {
        name: [(Version(release), text) for release, text in history.items()]
        for name, history in stored.items()
    }


def signature_at(name: str, release: Version) -> str:
    past = [text for since, text in histories().get(name, ()) if since <= release]
    return past[-1] if past else UNREADABLE


def _written_for(name: str, release: Version) -> list[str]:
    """The signatures, oldest first, that a use which is to run on `release` may have in mind."""
    past = [(since, text) for since, text in histories().get(name, ()) if since <= release]
    ends = [*(since for since, _ in past[1:]), release]
    readable = [
        (text, end) for (_, text), end in zip(past, ends, strict=False) if text != UNREADABLE
    ]
    return [text for text, end in readable[:-1] if end > _OLDEST_IN_USE] + [
        text for text, _ in readable[-1:]
    ]


class _Parameter(NamedTuple):
    name: str
    kind: n.ParamKind
    is_required: bool


@functools.cache
def _parsed(text: str) -> dict[str, _Parameter]:
    words = text.split(", ") if text else []
    parameters = {}
    for index, word in enumerate(words):
        name, stars = word.strip("*=/"), word.count("*")
        kind: n.ParamKind = "positional-only" if "/" in words[index:] else "positional"
        if stars:
            kind = "*" if stars == 1 else "**"
        elif any(earlier.startswith("*") for earlier in words[:index]):
            kind = "keyword-only"
        if name:
            parameters[name] = _Parameter(name, kind, not (stars or word.endswith("=")))
    return parameters


def _receivers(text: str, call: CallShape) -> list[str] | None:
    """The parameter that gets each positional argument; None if the call does not fit."""
    parameters = _parsed(text).values()
    bound = bind(parameters, [True] * call.positional, dict.fromkeys(call.keywords, False))
    gatherers = {parameter.kind: parameter.name for parameter in parameters}
    if (
        bound.repeated
        or (bound.extra_positional and "*" not in gatherers)
        or (bound.extra_keywords and "**" not in gatherers)
        or any(each.is_required and each.name not in bound.named for each in parameters)
    ):
        return None
    by_position = [name for name, is_positional in bound.named.items() if is_positional]
    return by_position + [gatherers["*"] for _ in bound.extra_positional]


def _was_renamed(function: str, before: str, after: str) -> bool:
    """For a while a function takes both names, which looks like a parameter that moved."""
    entry = entries().get(f"{function}({before}=)")
    return entry is not None and entry.name == f"{function}({after}=)"


def _means_the_same(old: str, new: str, call: CallShape, function: str) -> bool:
    """A parameter may have got another name, but none may have moved."""
    before, after = _receivers(old, call), _receivers(new, call)
    if before is None or after is None:
        return before is None
    return all(
        first == second
        or _was_renamed(function, first, second)
        or not (first in _parsed(new) or second in _parsed(old))
        for first, second in zip(before, after, strict=True)
    )


def _widest_calls(text: str, *, by_keyword: bool) -> Iterator[CallShape]:
    """Calls that between them use all that the signature offers, and the least that it needs."""
    parameters = _parsed(text).values()
    positional = [each for each in parameters if each.kind not in ("keyword-only", "**")]
    named = tuple(each.name for each in parameters if each.kind == "keyword-only")
    fixed = [each for each in positional if each.kind != "*"]
    required = sum(each.is_required for each in fixed)
    yield CallShape(required)
    yield CallShape(len(positional), named)
    if by_keyword:
        yield CallShape(required, tuple(each.name for each in fixed[required:]))


def _is_enum(text: str) -> bool:
    return text.startswith("{")


def _carries_over(olds: list[str], new: str, use: CallShape | str | None, function: str) -> bool:
    if _is_enum(new) or _is_enum(olds[-1]):
        had = {member for old in olds for member in old.strip("{}").split()}
        needed = had & {use} if isinstance(use, str) else had
        return needed <= set(new.strip("{}").split())
    if isinstance(use, str):
        return True
    return all(
        _means_the_same(old, new, call, function)
        for old in olds
        for call in ([use] if use else _widest_calls(old, by_keyword=old == olds[-1]))
    )


def first_mismatch(
    old_name: str, new_name: str, use: CallShape | str | None, releases: Iterable[Version]
) -> Version | None:
    """The first release whose replacement may refuse or misread the use.

    `use` is a call, the name of a member that is read, or None for a use that may lead to any.
    """
    for release in releases:
        olds, new = _written_for(old_name, release), signature_at(new_name, release)
        if not olds:
            continue
        if new == UNREADABLE:
            if not isinstance(use, str):
                return release
        elif not _carries_over(olds, new, use, new_name):
            return release
    return None
