"""The message and the help line for a use of a stale name, and what a run says of its target."""

from collections.abc import Iterator

from jaxscan.checks.api.replacements import Kind
from jaxscan.checks.api.table import State
from jaxscan.checks.api.target import Target
from jaxscan.checks.api.uses import Use
from jaxscan.rules.api._safety import Remedy

_INTERNALS = ("jax.core.", "jax.interpreters.", "jax.lib.")


def target_notices(target: Target, *, is_asked: bool) -> Iterator[str]:
    notice = f"Names were checked against JAX {target.release}, {target.reason}."
    if not is_asked and target.release < target.table.releases[-1]:
        notice += " `--jax-version latest` shows what an upgrade would break."
    yield notice
    for file, cause in target.unreadable:
        yield f"{file} could not be read ({cause}), so fixes allow for any release of JAX."


def message(use: Use, target: Target) -> str:
    if use.replacement and use.replacement.name == use.name:
        return f"the module {_fate(use, target)}; use the attribute of that name"
    return f"{_fate(use, target)}; {_alternative(use, target)}"


def _fate(use: Use, target: Target) -> str:
    stale = use.stale
    subject = f"`{use.name}`"
    if use.name != stale.name:
        subject += f" is in `{stale.name}`, which"
    if stale.change.state is State.POSITIONAL:
        return f"{subject} was removed as a keyword in JAX {stale.change.release}"
    if stale.removed:
        return f"{subject} was removed in JAX {stale.change.release}"
    loss = stale.history.next_loss(target.release)
    ending = f" and removed in {loss}" if loss else ""
    return f"{subject} was deprecated in JAX {stale.change.release}{ending}"


def _alternative(use: Use, target: Target) -> str:
    new = use.replacement
    if new is None:
        is_positional = use.stale.change.state is State.POSITIONAL
        return "pass it by position" if is_positional else "there is no known replacement"
    if new.kind is Kind.NONE:
        note = new.note.removesuffix(".")
        return note if note[1].isupper() else note[0].lower() + note[1:]
    if new.kind is Kind.INDEXED:
        return f"use `x{new.name.removeprefix('jax.Array')}(y)`"
    if target.has(new.name):
        return f"use `{new.name}`"
    later = [release for release in target.table.releases if release > target.release]
    arrival = next((release for release in later if target.table.works(new.name, release)), None)
    if arrival:
        return f"its replacement `{new.name}` needs JAX {arrival}"
    return f"its replacement `{new.name}` is gone too"


def advice(use: Use, offered: Remedy, target: Target) -> str:
    new = use.replacement
    if new is None:
        return _without_replacement(use)
    if new.kind is Kind.NONE:
        return new.note
    verb = "Rewrite it with" if new.kind in (Kind.REWRITE, Kind.INDEXED) else "Use"
    # A note says what differs, and after a safe fix nothing does.
    note = "" if offered.fix and not offered.doubt else new.note
    sentences = [f"{verb} `{new.name}`" + (f": {note}." if note else ".")]
    if not target.has(new.name) and new.kind is not Kind.INDEXED:
        sentences.append(f"JAX {target.release} does not have it.")
    if offered.fix and offered.doubt:
        sentences.append(f"The fix is unsafe because {offered.doubt}.")
    return " ".join(sentences)


def _without_replacement(use: Use) -> str:
    stale = use.stale
    if stale.change.state is State.POSITIONAL:
        return "The parameter is positional-only now."
    if not stale.removed:
        return "Running it prints JAX's own advice in a warning."
    pin = f"require `jax<{stale.change.release}`"
    if use.name.startswith(_INTERNALS) or "._" in use.name:
        return f"JAX's internals change without successors: rewrite this on public names, or {pin}."
    return f"See JAX's changelog for {stale.change.release}, or {pin}."
