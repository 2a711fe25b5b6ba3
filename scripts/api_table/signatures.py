"""The history of the signatures that the safe renames in `replacements.toml` depend on."""

from collections.abc import Mapping, Sequence

from jaxscan.checks.api.replacements import MOVES, RENAMES, Kind, entries
from jaxscan.checks.api.signatures import UNREADABLE

from .release import Namespace


def tabulate_signatures(
    versions: Sequence[str], releases: Sequence[Mapping[str, Namespace]]
) -> dict[str, dict[str, str]]:
    """For each name, the releases at which its signature changed."""
    may_be_safe = set(RENAMES) - {Kind.SIMILAR}
    renames = {old: new for old, new in entries().items() if new.kind in may_be_safe}
    wanted = {*renames, *(new.name for new in renames.values())}
    known = {
        f"{module}.{member}"
        for release in releases
        for module, namespace in release.items()
        for member in namespace.signatures
    }
    for old, new in renames.items():
        members = (name.removeprefix(old) for name in known if name.rpartition(".")[0] == old)
        for member in members if new.kind in MOVES else ():
            wanted.update([old + member, new.name + member] if new.name + member in known else [])
    histories: dict[str, dict[str, str]] = {}
    for name in sorted(wanted & known):
        module, _, member = name.rpartition(".")
        history, last = histories.setdefault(name, {}), UNREADABLE
        for version, release in zip(versions, releases, strict=True):
            text = release.get(module, Namespace()).signatures.get(member, UNREADABLE)
            if text != last:
                history[version] = last = text
    return histories
