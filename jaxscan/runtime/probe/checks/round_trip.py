"""Flatten and unflatten must work, and give back what went in."""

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


def completes(subject: Subject) -> Problem | None:
    trial = subject.run(_AGAIN)
    if trial.error is None:
        return None
    code, failure = _STEPS[("treedef" in trial.names) + ("back" in trial.names)]
    # JAX has no class of error for this, and names the flatten function `to_iterable`.
    is_refusal = isinstance(trial.error, ValueError | TypeError) and "to_iterable" in str(
        trial.error
    )
    message = f"{failure}: {trial.reason}"
    return Problem(
        "round-trip-raises", message, code, topic=trial.reason, is_refusal_of_result=is_refusal
    )


def keeps_type(subject: Subject) -> Problem | None:
    back = subject.run(ROUND_TRIP).names["back"]
    if type(back) is type(subject.obj):
        return None
    result = "None" if back is None else f"a `{type(back).__name__}`"
    code = f"{ROUND_TRIP}\nassert type(back) is type(obj), type(back)"
    return Problem("round-trip-changes", f"comes back from a round trip as {result}", code)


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
        return Problem(
            "keyed-flatten-differs", message, f"{_KEYED}\nassert treedef == keyed_treedef"
        )
    return None
