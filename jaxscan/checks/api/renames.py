"""Whether a use of an old name means the same under its replacement's signature."""

from collections.abc import Iterable, Iterator

from packaging.version import Version

from jaxscan.checks.api.replacements import entry_for
from jaxscan.checks.api.signatures import UNREADABLE, CallShape, fit, is_enum, parameters
from jaxscan.checks.api.table import Table


def _written_for(table: Table, name: str, release: Version) -> list[str]:
    """The signatures, oldest first, that a use which is to run on `release` may have in mind."""
    past = table.signatures(name, release)
    ends = [*(each.since for each in past[1:]), release]
    readable = [
        (each.text, end) for each, end in zip(past, ends, strict=False) if each.text != UNREADABLE
    ]
    oldest = Version(table.package.oldest_in_use)
    return [text for text, end in readable[:-1] if end > oldest] + [
        text for text, _ in readable[-1:]
    ]


def _was_renamed(function: str, before: str, after: str) -> bool:
    """For a while a function takes both names, which looks like a parameter that moved."""
    entry = entry_for(f"{function}({before}=)")
    return entry is not None and entry.name == f"{function}({after}=)"


def keeps_places(old: str, new: str, count: int, function: str) -> bool:
    """Of the first `count` parameters, one may have got another name, but none may have moved."""
    before, after = (fit(text, CallShape(count)).receivers for text in (old, new))
    return len(before) == len(after) and all(
        first == second
        or _was_renamed(function, first, second)
        or not (first in parameters(new) or second in parameters(old))
        for first, second in zip(before, after, strict=True)
    )


def _means_the_same(old: str, new: str, call: CallShape, function: str) -> bool:
    return not fit(old, call).is_whole or (
        fit(new, call).is_whole and keeps_places(old, new, call.positional, function)
    )


def _widest_calls(text: str, *, by_keyword: bool) -> Iterator[CallShape]:
    """Calls that between them use all that the signature offers, and the least that it needs."""
    listed = parameters(text).values()
    positional = [each for each in listed if each.kind not in ("keyword-only", "**")]
    named = tuple(each.name for each in listed if each.kind == "keyword-only")
    fixed = [each for each in positional if each.kind != "*"]
    required = sum(each.is_required for each in fixed)
    yield CallShape(required)
    yield CallShape(len(positional), named)
    if by_keyword:
        yield CallShape(required, tuple(each.name for each in fixed[required:]))


def _carries_over(olds: list[str], new: str, use: CallShape | str | None, function: str) -> bool:
    if is_enum(new) or is_enum(olds[-1]):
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
    table: Table,
    old_name: str,
    new_name: str,
    use: CallShape | str | None,
    releases: Iterable[Version],
) -> Version | None:
    """The first release whose replacement may refuse or misread the use.

    `use` is a call, the name of a member that is read, or None for a use that may lead to any.
    """
    for release in releases:
        olds, new = _written_for(table, old_name, release), table.signature(new_name, release).text
        if not olds:
            continue
        if new == UNREADABLE:
            if not isinstance(use, str):
                return release
        elif not _carries_over(olds, new, use, new_name):
            return release
    return None
