"""Unflatten must take whatever leaves it is given, and leave them as they are."""

import jax

from .. import compare, objects, trees
from ..subject import Problem, Subject, attributes_in
from . import aux_data

_NEW_LEAVES = """\
leaves, treedef = jax.tree.flatten(obj)
is_float = lambda x: isinstance(x, float) or str(getattr(x, "dtype", "")).startswith("float")
given = [{change} if is_float(x) else x for x in leaves]
kept = jax.tree.leaves(jax.tree.unflatten(treedef, given))"""
# Gradients are negative as often as not, so a constructor must not clip them.
_CHANGES = ("x * 0.5 + 0.125", "-x - 2")
_PLACEHOLDERS = (
    ("`ShapeDtypeStruct`", "jax.ShapeDtypeStruct(np.shape(x), jnp.result_type(x))", "`eval_shape`"),
    ("`None`", "None", "`jacrev` and `eqx.partition`"),
    ("`object()`", "object()", "`custom_vjp`"),
)
_MAX_LEAVES_TRIED = 20
_REPLACE = "new = jax.tree.map(lambda x: {}, obj)"


def take_effect(subject: Subject) -> Problem | None:
    for change in _CHANGES:
        trial = subject.run(_NEW_LEAVES.format(change=change))
        if trial.error:
            return None  # The class validates its values; the transformations judge that.
        given, kept = trial.names["given"], trial.names["kept"]
        if len(given) != len(kept):
            continue
        for position, old in enumerate(trial.names["leaves"]):
            found = compare.difference(given[position], kept[position])
            if found is None or "nan" in objects.show(kept[position]):
                continue
            name = trees.attribute_holding(subject.obj, old) or f"leaves[{position}]"
            message = (
                f"does not keep the leaves it is unflattened with: `{name}` was given "
                f"{objects.show(given[position])} and is {objects.show(kept[position])}, "
                "so gradients and updates are silently altered too"
            )
            code = f"{trial.code}\n{found.under(f'[{position}]').assertion('given', 'kept')}"
            return Problem("leaves-overridden", message, code, topic=name)
    return None


def accept_placeholders(subject: Subject) -> Problem | None:
    traceable = all(map(objects.is_numeric, jax.tree.leaves(subject.obj)))
    for label, source, senders in _PLACEHOLDERS[0 if traceable else 1 :]:
        trial = subject.run(_REPLACE.format(source))
        if trial.error:
            name = _rejecting_attribute(subject, source)
            what = f"{label} for `{name}`" if name else f"{label} leaves"
            message = f"cannot be unflattened with {what}, as {senders} must do: {trial.failure}"
            return Problem("placeholder-rejected", message, trial.code, "warning", trial.reason)
    return None


def _rejecting_attribute(subject: Subject, placeholder: str) -> str | None:
    """The first that unflatten refuses when it alone is replaced."""
    for leaf in jax.tree.leaves(subject.obj)[:_MAX_LEAVES_TRIED]:
        code = _REPLACE.format(f"{placeholder} if x is leaf else x")
        if subject.run(code, leaf=leaf).error:
            return trees.attribute_holding(subject.obj, leaf)
    return None


def do_not_decide_structure(subject: Subject) -> Problem | None:
    """A flatten that sorts attributes by `isinstance` moves them when their type changes."""
    leaves = jax.tree.leaves(subject.obj)
    if not all(map(objects.is_numeric, leaves)):
        return None
    label, source, _ = _PLACEHOLDERS[0]
    test = "assert len(jax.tree.leaves(new)) == len(jax.tree.leaves(obj))"
    trial = subject.run(f"{_REPLACE.format(source)}\n{test}")
    if not isinstance(trial.error, AssertionError) or "new" not in trial.names:
        return None
    if subject.run(f"{_REPLACE.format(source)}\njax.tree.leaves(new)").error:
        return None
    topic, cause = aux_data.explain(subject.obj, trial.names["new"])
    message = f"gets a new treedef when its leaves are {label}s, as from `eval_shape`: {cause}"
    return Problem(
        "treedef-differs", message, trial.code, "warning", topic, attributes=attributes_in(topic)
    )
