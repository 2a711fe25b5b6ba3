"""Whether a use of an old name means the same under its replacement's signature.

`signatures.json` gives, for the names of each rename, the releases at which the signature changed.
A signature is written as in a `def`, without its defaults: `f, tree, *rest, is_leaf=`. An enum has
its members in braces instead.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Iterable, Iterator
from inspect import Parameter, Signature
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from jaxscan.checks.api.replacements import entries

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


@functools.cache
def _parsed(text: str) -> Signature:
    words = text.split(", ") if text else []
    parameters = []
    for index, word in enumerate(words):
        name, stars = word.strip("*="), word.count("*")
        if word in ("/", "*"):
            continue
        if stars:
            kind = Parameter.VAR_POSITIONAL if stars == 1 else Parameter.VAR_KEYWORD
            parameters.append(Parameter(name, kind))
            continue
        default = None if word.endswith("=") else Parameter.empty
        if "/" in words[index:]:
            parameters.append(Parameter(name, Parameter.POSITIONAL_ONLY, default=default))
        elif any(earlier.startswith("*") for earlier in words[:index]):
            parameters.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))
        else:
            parameters.append(Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=default))
    return Signature(parameters)


def _receivers(text: str, call: CallShape) -> list[str] | None:
    """The parameter that gets each positional argument; None if the call does not fit."""
    try:
        bound = _parsed(text).bind(*range(call.positional), **dict.fromkeys(call.keywords))
    except TypeError:
        return None
    receivers = []
    for name, value in bound.arguments.items():
        receivers += [name] * (len(value) if isinstance(value, tuple) else isinstance(value, int))
    return receivers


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
        or not (first in _parsed(new).parameters or second in _parsed(old).parameters)
        for first, second in zip(before, after, strict=True)
    )


def _widest_calls(text: str, *, by_keyword: bool) -> Iterator[CallShape]:
    """Calls that between them use all that the signature offers, and the least that it needs."""
    parameters = _parsed(text).parameters.values()
    positional = [each for each in parameters if each.kind < Parameter.KEYWORD_ONLY]
    named = tuple(each.name for each in parameters if each.kind is Parameter.KEYWORD_ONLY)
    fixed = [each for each in positional if each.kind is not Parameter.VAR_POSITIONAL]
    required = sum(each.default is Parameter.empty for each in fixed)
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
