"""What an instance stores must survive a round trip, unless losing it does no harm."""

from dataclasses import replace
from typing import Any

import jax

from .. import compare, harmless, objects
from ..subject import ROUND_TRIP, Problem, Subject, attributes_in, run
from . import hints

_SECOND = f"{ROUND_TRIP}\nback = jax.tree.unflatten(treedef, leaves)"
_MAX_NAMED = 3
COMES_BACK = "comes back from flatten and unflatten"


def survive(subject: Subject) -> Problem | None:
    before = objects.attributes(subject.obj)
    if changes := changed(subject, before):
        test = f"{ROUND_TRIP}\nassert jax.tree.structure(back) == treedef"
        problem = lost(changes)
        also = "; its treedef changes too, so `scan` rejects it" if subject.run(test).error else ""
        return replace(problem, message=problem.message + also)
    if changes := changed(subject, before, _SECOND):
        problem = lost(changes, "comes back from a second unflatten of one treedef", _SECOND)
        return replace(problem, needs_second_unflatten=True)
    return None


def changed(
    subject: Subject, before: dict[str, Any], code: str = ROUND_TRIP
) -> list[compare.Difference]:
    back = subject.run(code).names["back"]
    return list(filter(None, (_change(subject, name, old, back) for name, old in before.items())))


def lost(
    changes: list[compare.Difference], opening: str = COMES_BACK, code: str = ROUND_TRIP
) -> Problem:
    listed = " and ".join(map(_told, changes[:_MAX_NAMED]))
    more = f" and {len(changes) - _MAX_NAMED} more" if len(changes) > _MAX_NAMED else ""
    is_gone = all(change.after is compare.MISSING for change in changes)
    harm = "cannot read it" if is_gone else "silently gets the wrong value"
    code = f"{code}\n{changes[0].assertion('obj', 'back')}"
    topic = " ".join(sorted(change.path for change in changes))
    return Problem(
        "round-trip-changes",
        f"{opening} {listed}{more}, so a transformed function {harm}",
        code,
        topic=topic,
        attributes=attributes_in(topic),
    )


def _told(change: compare.Difference) -> str:
    before, after = change.shown()
    if change.after is compare.MISSING:
        return f"without `{change.name}`, which was {before}"
    return f"with `{change.name}` changed from {before} to {after}"


def change_in(subject: Subject, name: str, before: Any, after: Any) -> compare.Difference | None:
    """How an attribute or property changed, unless the round trip is not to blame."""
    found = compare.difference(before, after, depth=1)
    if found is None or compare.is_scratch(type(subject.obj), name, after):
        return None
    if _is_unrepeatable(subject, name):
        return None
    if subject.has_overrides and _is_worked_out(subject, name, found.before, after):
        return None
    return found.under(f".{name}")


def _is_unrepeatable(subject: Subject, name: str) -> bool:
    """A serial number, a time stamp or a random draw differs between any two instances."""
    trials = [subject.run(f"{ROUND_TRIP}\nvalue = back.{name}") for _ in range(2)]
    first, second = (trial.names.get("value") for trial in trials)
    if isinstance(first, float) and isinstance(second, float):
        return abs(first - second) > 0  # Two time stamps agree within any tolerance.
    return compare.difference(first, second) is not None


def _is_worked_out(subject: Subject, name: str, before: Any, after: Any) -> bool:
    """Whether the value follows from the leaves, so that a guessed one was merely wrong."""
    if any(not compare.difference(leaf, before) for leaf in jax.tree.leaves(subject.obj)):
        return False
    trial = subject.run(f"value = jax.tree.map(lambda x: x * 2, obj).{name}")
    return trial.error is None and compare.difference(after, trial.names["value"]) is not None


def _change(subject: Subject, name: str, before: Any, back: Any) -> compare.Difference | None:
    if not name.isidentifier() or name.startswith("__"):
        return None
    try:
        after = getattr(back, name)
    except objects.USER_ERRORS:
        after = compare.MISSING
    found = change_in(subject, name, before, after)
    if found and hints.only_saves_work(subject.obj, name, after):
        return None
    may_be_spare = name.startswith("_") or (after is None and objects.is_array(before))
    return None if found and may_be_spare and _is_masked(subject, back, name) else found


def _is_masked(subject: Subject, back: Any, name: str) -> bool:
    """Whether everything that reads an attribute is seen to give the same result as before."""
    obj = subject.obj
    readers = [
        m for m, use in objects.users(type(obj), name) if "read" in use and "flatten" not in m
    ]
    results = {m: f"obj.{m}" for m in readers if objects.is_property(type(obj), m)}
    # A method may do without a precomputed array. One call cannot show that of a setting.
    if objects.is_array(getattr(obj, name)):
        results |= {c.name: c.source for c in harmless.calls(obj) if not harmless.writes(c.code)}
    if not (readers or name.startswith("_")) or not set(readers) <= set(results):
        return False
    for reader in readers:
        old, new = (run(f"result = {results[reader]}", obj=x) for x in (obj, back))
        if old.error or new.error:
            return False
        if compare.difference(old.names["result"], new.names["result"], depth=1) and (
            not objects.is_property(type(obj), reader)
            or change_in(subject, reader, old.names["result"], new.names["result"])
        ):
            return False
    return True
