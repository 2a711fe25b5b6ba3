"""The message and the help line for a use of a stale name."""

from packaging.version import Version

from jaxscan.checks.api.misfits import Misfit
from jaxscan.checks.api.receivers import VARIABLES
from jaxscan.checks.api.replacements import Kind
from jaxscan.checks.api.signatures import parameters
from jaxscan.checks.api.table import State
from jaxscan.checks.api.uses import Use
from jaxscan.packages import JAX
from jaxscan.rules.api._remedy import Remedy
from jaxscan.syntax import nodes as n
from jaxscan.wording import listed

_INTERNALS = ("jax.core.", "jax.interpreters.", "jax.lib.")


def _named(use: Use, release: Version) -> str:
    return f"{use.target.package.title} {release}"


def message(use: Use) -> str:
    if use.misfit:
        return f"`{use.name}` {_change(use.misfit)} since {_named(use, use.misfit.since)}"
    if use.replacement and use.replacement.name == use.name:
        return f"the module {_fate(use)}; use the attribute of that name"
    return f"{_fate(use)}; {_alternative(use)}"


def _change(misfit: Misfit) -> str:
    if misfit.missing:
        return f"requires {listed(misfit.missing)}"
    if not misfit.readings:
        return "must be called on an instance"
    names = " or ".join(map(listed, misfit.readings))
    if _is_keyword_only(misfit):
        return f"takes {names} only by keyword"
    return f"does not take {names} by position"


def _is_keyword_only(misfit: Misfit) -> bool:
    now = parameters(misfit.new.text)
    kinds = (name in now and now[name].kind for names in misfit.readings for name in names)
    return set(kinds) == {"keyword-only"}


def _fate(use: Use) -> str:
    stale, release = use.stale, _named(use, use.stale.change.release)
    subject = f"`{use.name}`"
    if isinstance(use.node, n.Constant):
        subject = f"the option `{use.node.value!s}`"
    if use.name != stale.name:
        subject += f" is in `{stale.name}`, which"
    if stale.change.state is State.POSITIONAL:
        return f"{subject} was removed as a keyword in {release}"
    if use.name.startswith(VARIABLES):
        method = use.name.rpartition(".")[2]
        return f"this `{method}` needs a `FrozenDict`, which `init` stopped giving in {release}"
    if stale.removed:
        return f"{subject} was removed in {release}"
    loss = stale.history.next_loss(use.target.release)
    ending = f" and removed in {loss}" if loss else ""
    return f"{subject} was deprecated in {release}{ending}"


def _alternative(use: Use) -> str:
    new, target = use.replacement, use.target
    if new is None:
        is_positional = use.stale.change.state is State.POSITIONAL
        return "pass it by position" if is_positional else "there is no known replacement"
    if new.kind is Kind.NONE:
        note = new.note.removesuffix(".")
        is_name = note[1].isupper() or note.startswith(target.package.title)
        return note if is_name else note[0].lower() + note[1:]
    if new.kind is Kind.INDEXED:
        return f"use `x{new.name.removeprefix('jax.Array')}(y)`"
    if target.has(new.name):
        return f"use `{new.name}`"
    later = [release for release in target.table.releases if release > target.release]
    arrival = next((release for release in later if target.table.works(new.name, release)), None)
    if arrival:
        return f"its replacement `{new.name}` needs {_named(use, arrival)}"
    return f"its replacement `{new.name}` is gone too"


def advice(use: Use, offered: Remedy) -> str:
    sentence = _remedy(use, is_safe=bool(offered.fix and not offered.doubt))
    if offered.fix and offered.doubt:
        return f"{sentence} The fix is unsafe because {offered.doubt}."
    return sentence


def _remedy(use: Use, *, is_safe: bool) -> str:
    new = use.replacement
    if new is None:
        return _for_misfit(use.misfit) if use.misfit else _without_replacement(use)
    if new.kind is Kind.NONE:
        return new.note
    verb = "Rewrite it with" if new.kind in (Kind.REWRITE, Kind.INDEXED) else "Use"
    # A note says what differs, and after a safe fix nothing does.
    note = "" if is_safe else new.note
    separator = "," if note.startswith("or ") else ":"
    sentence = f"{verb} `{new.name}`" + (f"{separator} {note}." if note else ".")
    if not use.target.has(new.name) and new.kind is not Kind.INDEXED:
        return f"{sentence} {_named(use, use.target.release)} does not have it."
    return sentence


def _for_misfit(misfit: Misfit) -> str:
    if _is_keyword_only(misfit) and not misfit.missing:
        ways = (listed(f"{name}=" for name in names) for names in misfit.readings)
        return f"Write {' or '.join(ways)}."
    return f"Its parameters are now `({misfit.new.text})`, where `=` marks an optional one."


def _without_replacement(use: Use) -> str:
    stale, package = use.stale, use.target.package
    if stale.change.state is State.POSITIONAL:
        return "The parameter is positional-only now."
    if not stale.removed:
        return f"Running it prints {package.title}'s own advice in a warning."
    pin = f"require `{package.distribution}<{stale.change.release}`"
    if use.name.startswith(_INTERNALS) or "._" in use.name:
        owner = f"{package.title}'s internals"
        return f"{owner} change without successors: rewrite this on public names, or {pin}."
    notes = "changelog" if package == JAX else "release notes"
    return f"See {package.title}'s {notes} for {stale.change.release}, or {pin}."
