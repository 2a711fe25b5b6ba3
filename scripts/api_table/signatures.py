"""The histories of the signatures that a finding or a safe fix may depend on."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from jaxscan.checks.api.replacements import MOVES, RENAMES, Kind, Replacement
from jaxscan.checks.api.signatures import (
    UNREADABLE,
    Signature,
    endangered_counts,
    read_history,
)

from .release import Namespace, is_private


def tabulate_signatures(
    versions: Sequence[str],
    releases: Sequence[Mapping[str, Namespace]],
    replacements: Mapping[str, Replacement],
) -> dict[str, dict[str, str]]:
    """For each name, the releases at which its signature changed."""
    texts: dict[str, dict[str, str]] = defaultdict(dict)
    for version, release in zip(versions, releases, strict=True):
        for module, namespace in release.items():
            for member, text in namespace.signatures.items():
                texts[f"{module}.{member}"][version] = text
    renamed = _renamed(replacements, set(texts))
    histories = {}
    for name in sorted(name for name in texts if name in renamed or not is_private(name)):
        history, last = {}, UNREADABLE
        for version in versions:
            if (text := texts[name].get(version, UNREADABLE)) != last:
                history[version] = last = text
        if name in renamed or _loses_calls(read_history(history)):
            histories[name] = history
    return histories


def _renamed(replacements: Mapping[str, Replacement], known: set[str]) -> set[str]:
    """Both names of each rename that may be safe."""
    may_be_safe = set(RENAMES) - {Kind.SIMILAR}
    renames = {old: new for old, new in replacements.items() if new.kind in may_be_safe}
    wanted = {*renames, *(new.name for new in renames.values())}
    for old, new in renames.items():
        members = (name.removeprefix(old) for name in known if name.startswith(f"{old}."))
        for member in members if new.kind in MOVES else ():
            wanted.update([old + member, new.name + member] if new.name + member in known else [])
    return wanted


def _loses_calls(history: Iterable[Signature]) -> bool:
    return any(
        endangered_counts(old, new) or new.positional_only_count > old.positional_only_count
        for old, new in combinations((each for each in history if each.is_callable), 2)
    )
