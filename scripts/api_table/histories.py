"""From the names of each release to the history of each name."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from jaxscan.checks.api.table import ITSELF, State

from .release import Namespace, is_private


def tabulate(
    versions: Sequence[str], releases: Sequence[dict[str, Namespace]], wanted: Collection[str] = ()
) -> dict[str, dict[str, str]]:
    """For each module, its members grouped by their history. `wanted` ones are always kept."""
    modules = {module for release in releases for module in release}
    table = {}
    for module in sorted(modules):
        namespaces = [_namespace(release, module) for release in releases]
        members = sorted({member for namespace in namespaces for member in namespace.states})
        states = {member: [each.state(member) for each in namespaces] for member in members}
        groups = defaultdict(list)
        for member in _needed(module, states, modules, wanted):
            groups[_history(versions, states[member])].append(member)
        table[module] = {history: " ".join(names) for history, names in groups.items()}
    return table


def _namespace(release: dict[str, Namespace], module: str) -> Namespace:
    parent = release.get(module.rpartition(".")[0])
    return release.get(module) or Namespace(opaque=parent is not None and parent.replaced)


def _needed(
    module: str, states: dict[str, list[State]], modules: set[str], wanted: Collection[str]
) -> Iterator[str]:
    """The members that can be reported, or be a replacement. The rest would double the table."""
    keywords = {member: member.partition("(")[0] for member in states if "(" in member}
    changed = {owner for key, owner in keywords.items() if _outlived(states[key], states[owner])}
    for member in states:
        name = f"{module}.{member}"
        if name not in modules and not any(state.works for state in states[member]):
            continue
        if member in keywords:
            needed = keywords[member] in changed or name in wanted
        else:
            needed = member == ITSELF or name in modules or not is_private(name)
        if needed or (member not in keywords and _outlived(states[member], states[ITSELF])):
            yield member


def _outlived(states: list[State], owner: list[State]) -> bool:
    """Whether a member goes stale while its module or function still works."""
    born = next((index for index, state in enumerate(states) if state.works), len(states))
    return any(
        state not in (State.PRESENT, State.UNKNOWN) and alive.works
        for state, alive in zip(states[born:], owner[born:], strict=True)
    )


def _history(versions: Sequence[str], states: Sequence[State]) -> str:
    steps = zip(versions, [State.ABSENT, *states], states, strict=False)
    return " ".join(f"{now.value}{version}" for version, before, now in steps if now is not before)
