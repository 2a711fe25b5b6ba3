"""Flatten and unflatten must work, and give back what went in."""

from typing import Any

import jax

from .. import compare, objects, trees
from ..subject import ROUND_TRIP, Problem, Subject

_AGAIN = f"{ROUND_TRIP}\nagain = jax.tree.unflatten(treedef, leaves)"
_SECOND = f"{ROUND_TRIP}\nback = jax.tree.unflatten(treedef, leaves)"
_STEPS = (
    ("jax.tree.flatten(obj)", "cannot be flattened"),
    (ROUND_TRIP, "cannot be unflattened"),
    (_AGAIN, "cannot be unflattened a second time from the same treedef"),
)
_KEYED = """\
keyed, keyed_treedef = jax.tree_util.tree_flatten_with_path(obj)
leaves, treedef = jax.tree.flatten(obj)
keyed_leaves = [leaf for _, leaf in keyed]"""
_MAX_NAMED = 3


def completes(subject: Subject) -> Problem | None:
    trial = subject.run(_AGAIN)
    if trial.error is None:
        return None
    code, failure = _STEPS[("treedef" in trial.names) + ("back" in trial.names)]
    return Problem("round-trip-raises", f"{failure}: {trial.reason}", code, topic=trial.reason)


def keeps_type(subject: Subject) -> Problem | None:
    back = subject.run(ROUND_TRIP).names["back"]
    if type(back) is type(subject.obj):
        return None
    result = "None" if back is None else f"a `{type(back).__name__}`"
    code = f"{ROUND_TRIP}\nassert type(back) is type(obj), type(back)"
    return Problem("round-trip-changes", f"comes back from a round trip as {result}", code)


def keeps_attributes(subject: Subject) -> Problem | None:
    before = objects.attributes(subject.obj)
    if changes := changed_attributes(subject, before):
        test = f"{ROUND_TRIP}\nassert jax.tree.structure(back) == treedef"
        also = ", and so does its treedef" if subject.run(test).error else ""
        return lost(changes, f"a round trip{also}")
    if changes := changed_attributes(subject, before, _SECOND):
        return lost(changes, "a second unflatten of the same treedef", _SECOND)
    return None


def changed_attributes(
    subject: Subject, before: dict[str, Any], code: str = ROUND_TRIP
) -> list[compare.Difference]:
    back = subject.run(code).names["back"]
    return list(filter(None, (_change(subject, name, old, back) for name, old in before.items())))


def lost(changes: list[compare.Difference], when: str, code: str = ROUND_TRIP) -> Problem:
    listed = "; ".join(map(str, changes[:_MAX_NAMED]))
    more = f"; and {len(changes) - _MAX_NAMED} more" if len(changes) > _MAX_NAMED else ""
    code = f"{code}\n{changes[0].assertion('obj', 'back')}"
    topic = " ".join(sorted(change.path for change in changes))
    return Problem("round-trip-changes", f"changes in {when}: {listed}{more}", code, topic=topic)


def change_in(subject: Subject, name: str, before: Any, after: Any) -> compare.Difference | None:
    """How an attribute or property changed, unless the round trip is not to blame."""
    found = compare.difference(before, after, depth=1)
    if found is None or compare.is_scratch(type(subject.obj), name, after):
        return None
    # A serial number, a time stamp or a random draw differs between any two instances.
    witness = subject.obj if subject.twin is None else subject.twin
    if compare.difference(before, getattr(witness, name, None)):
        return None
    if subject.has_overrides and _is_worked_out(subject, name, found.before, after):
        return None
    return found.under(f".{name}")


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
    return None if found and name.startswith("_") and _is_masked(subject, back, name) else found


def _is_masked(subject: Subject, back: Any, name: str) -> bool:
    """Whether a private attribute is read only by properties, and they all hide its change."""
    obj = subject.obj
    readers = [m for m, use in objects.users(type(obj), name) if "read" in use and "flatten" not in m]
    try:
        return all(
            objects.is_property(type(obj), reader)
            and not change_in(subject, reader, getattr(obj, reader), getattr(back, reader))
            for reader in readers
        )
    except objects.USER_ERRORS:
        return False


def keeps_leaves(subject: Subject) -> Problem | None:
    trial = subject.run(f"{ROUND_TRIP}\nnew_leaves = jax.tree.leaves(back)")
    if trial.error:
        message = f"cannot be flattened again after a round trip: {trial.reason}"
        return Problem("round-trip-raises", message, trial.code)
    found = compare.difference(trial.names["leaves"], trial.names["new_leaves"])
    if found is None:
        return None
    code = f"{trial.code}\n{found.assertion('leaves', 'new_leaves')}"
    return Problem("round-trip-changes", f"changes in a round trip: {found.under('leaves')}", code)


def keyed_flatten_agrees(subject: Subject) -> Problem | None:
    trial = subject.run(_KEYED)
    if trial.error:
        message = f"cannot be flattened with keys: {trial.reason}"
        return Problem("keyed-flatten-differs", message, _KEYED)
    plain, keyed = trial.names["leaves"], trial.names["keyed_leaves"]
    found = compare.difference(plain, keyed)
    if found:
        orders = [
            ", ".join(trees.attribute_holding(subject.obj, x) or objects.show(x) for x in leaves)
            for leaves in (plain, keyed)
        ]
        message = f"flattens to ({orders[0]}), but with keys to ({orders[1]})"
        code = f"{_KEYED}\n{found.assertion('leaves', 'keyed_leaves')}"
        return Problem("keyed-flatten-differs", message, code)
    aux = [trial.names[name].node_data()[1] for name in ("treedef", "keyed_treedef")]
    if compare.difference(*aux):
        message = f"has aux data {objects.show(aux[0])}, but with keys {objects.show(aux[1])}"
        return Problem("keyed-flatten-differs", message, f"{_KEYED}\nassert treedef == keyed_treedef")
    return None
