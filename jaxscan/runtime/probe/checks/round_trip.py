"""Flatten and unflatten must work, and give back what went in."""

from dataclasses import replace

from .. import compare, objects, trees
from ..subject import ROUND_TRIP, Problem, Subject
from . import attributes

_AGAIN = f"{ROUND_TRIP}\nagain = jax.tree.unflatten(treedef, leaves)"
_STEPS = (
    ("jax.tree.flatten(obj)", "cannot be flattened, so every transformation fails on it"),
    (ROUND_TRIP, "cannot be unflattened, so `jit`, `grad` and `tree.map` fail on it"),
    (_AGAIN, "cannot be unflattened twice from one treedef, so whatever reuses a treedef fails"),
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
    message = f"{failure}: {trial.failure}"
    return Problem(
        "round-trip-raises", message, code, topic=trial.reason, is_refusal_of_result=is_refusal
    )


def keeps_type(subject: Subject) -> Problem | None:
    back = subject.run(ROUND_TRIP).names["back"]
    if type(back) is type(subject.obj):
        return None
    result = "None" if back is None else f"a `{type(back).__name__}`"
    code = f"{ROUND_TRIP}\nassert type(back) is type(obj), type(back)"
    message = f"{attributes.COMES_BACK} as {result}, which a transformed function gets in its place"
    return Problem("round-trip-changes", message, code, topic=result)


def keeps_leaves(subject: Subject) -> Problem | None:
    trial = subject.run(f"{ROUND_TRIP}\nnew_leaves = jax.tree.leaves(back)")
    if trial.error:
        message = f"cannot be flattened once it has been unflattened: {trial.failure}"
        return Problem("round-trip-raises", message, trial.code, topic=trial.reason)
    found = compare.difference(trial.names["leaves"], trial.names["new_leaves"])
    if found is None:
        return None
    code = f"{trial.code}\n{found.assertion('leaves', 'new_leaves')}"
    return replace(attributes.lost([found.under("leaves")]), code=code, attributes=())


def keyed_flatten_agrees(subject: Subject) -> Problem | None:
    trial = subject.run(_KEYED)
    if trial.error:
        message = f"cannot be flattened with keys, so `tree.map_with_path` fails: {trial.failure}"
        return Problem("keyed-flatten-differs", message, _KEYED, topic=trial.reason)
    plain, keyed = trial.names["leaves"], trial.names["keyed_leaves"]
    found = compare.difference(plain, keyed)
    if found:
        orders = [
            ", ".join(trees.attribute_holding(subject.obj, x) or objects.show(x) for x in leaves)
            for leaves in (plain, keyed)
        ]
        message = (
            f"flattens to ({orders[0]}), but with keys to ({orders[1]}), "
            "so `tree.map_with_path` rebuilds it from the wrong leaves"
        )
        code = f"{_KEYED}\n{found.assertion('leaves', 'keyed_leaves')}"
        return Problem("keyed-flatten-differs", message, code, topic=orders[1])
    aux = [trial.names[name].node_data()[1] for name in ("treedef", "keyed_treedef")]
    if compare.difference(*aux):
        message = (
            f"has aux data {objects.show(aux[0])}, but with keys {objects.show(aux[1])}, "
            "so `tree.map_with_path` rebuilds it from the wrong aux data"
        )
        code = f"{_KEYED}\nassert treedef == keyed_treedef"
        return Problem("keyed-flatten-differs", message, code, topic="aux")
    return None
