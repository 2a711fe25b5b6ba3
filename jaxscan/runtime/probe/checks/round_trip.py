"""Flatten and unflatten must work, and give back what went in."""

from typing import Any

from .. import compare, objects, trees
from ..subject import ROUND_TRIP, Problem, Subject

_AGAIN = f"{ROUND_TRIP}\nagain = jax.tree.unflatten(treedef, leaves)"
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
    # Taken first, since an unflatten may change aux data that the instance shares.
    before = objects.attributes(subject.obj)
    names = subject.run(_AGAIN).names
    for result, code, when in (
        ("back", ROUND_TRIP, "a round trip"),
        ("again", _AGAIN, "a second unflatten of the same treedef"),
    ):
        found = [_changed(subject, name, value, names[result]) for name, value in before.items()]
        changes = [change for change in found if change]
        if changes:
            if subject.run(f"{code}\nassert jax.tree.structure({result}) == treedef").error:
                when += ", and so does its treedef"
            return changed(changes, when, f"{code}\n{changes[0].assertion('obj', result)}")
    return None


def changed(changes: list[compare.Difference], when: str, code: str) -> Problem:
    listed = "; ".join(map(str, changes[:_MAX_NAMED]))
    more = f"; and {len(changes) - _MAX_NAMED} more" if len(changes) > _MAX_NAMED else ""
    topic = " ".join(sorted(change.path for change in changes))
    return Problem("round-trip-changes", f"changes in {when}: {listed}{more}", code, topic=topic)


def _changed(subject: Subject, name: str, before: Any, back: Any) -> compare.Difference | None:
    if not name.isidentifier() or name.startswith("__"):
        return None
    try:
        after = getattr(back, name)
    except objects.USER_ERRORS:
        after = compare.MISSING
    found = compare.difference(before, after)
    if found is None or compare.is_scratch(type(back), name, after):
        return None
    if name.startswith("_") and _is_masked(subject.obj, back, name):
        return None
    # A serial number or a time stamp differs between any two instances.
    if subject.twin is not None and compare.difference(before, getattr(subject.twin, name, None)):
        return None
    return found.under(f".{name}")


def _is_masked(obj: Any, back: Any, name: str) -> bool:
    """Whether a private attribute is read only by properties, and they all hide its change."""
    readers = [method for method, _ in objects.users(type(obj), name) if "flatten" not in method]
    try:
        return all(
            objects.is_property(type(obj), reader)
            and not compare.difference(getattr(obj, reader), getattr(back, reader))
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
    return changed([found.under("leaves")], "a round trip", code)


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
