"""Faults that show only once a method has run. Only harmless methods are called."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import jax

from .. import compare, harmless, objects, trees
from ..subject import Problem, Subject, run
from . import attributes, transforms

_INTEGERS_STATIC = """\
leaves, treedef = jax.tree.flatten(obj)
static = [n for n, leaf in enumerate(leaves) if isinstance(leaf, int)]
jax.make_jaxpr(lambda *xs: method(treedef.unflatten(xs)), static_argnums=static)(*leaves)"""


def later_state_survives(subject: Subject) -> Problem | None:
    for call, obj, written in _mutations(subject):
        changes = attributes.changed(Subject(obj), written)
        if changes:
            problem = attributes.lost(changes, f"a round trip after `{call[4:].partition('(')[0]}`")
            return replace(problem, code=f"{call}\n{problem.code}")
    return None


def aux_is_not_mutated(subject: Subject) -> Problem | None:
    if subject.remake is None:
        return None
    for call, _ in harmless.calls(subject.obj):
        obj = subject.remake()
        shared = trees.aux_data(obj)
        snapshot = copy.deepcopy(shared)
        code = f"old = jax.tree.structure(obj)\n{call}\nassert jax.tree.structure(obj) != old"
        trial = run(code, obj=obj)
        found = compare.difference(snapshot, shared)
        if found and isinstance(trial.error, AssertionError) and _is_setter(call, subject):
            name = trees.attribute_holding(obj, found.after) or "aux"
            message = (
                f"changes its aux data in place in `{call[4:].partition('(')[0]}`, so `jit` reuses "
                f"the code that it compiled earlier: {replace(found, path=name)}"
            )
            return Problem("treedef-collides", message, code, topic=name)
    return None


def _is_setter(call: str, subject: Subject) -> bool:
    return any(call == other for other, _, _ in _mutations(subject))


def _mutations(subject: Subject) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    """Each method that returns nothing new, the instance after it, and what it assigned."""
    if subject.remake is None:
        return
    for call, _ in harmless.calls(subject.obj):
        obj = subject.remake()
        before = objects.attributes(obj)
        trial = run(f"result = {call}", obj=obj)
        if trial.error is None and any(trial.names["result"] is x for x in (None, obj)):
            after = objects.attributes(obj).items()
            yield call, obj, {k: v for k, v in after if before.get(k, compare.MISSING) is not v}


def integers_may_be_traced(subject: Subject) -> Problem | None:
    """A method that works only while the Python integers stay concrete needs them static."""
    obj = subject.obj
    integers = {k: v for k, v in objects.attributes(obj).items() if isinstance(v, int)}
    if subject.remake is None or transforms.may_hold_anything(obj):
        return None
    if not any(isinstance(leaf, int) for leaf in trees.split(obj)[0]):
        return None
    for call, method in harmless.calls(obj):
        eager = run(f"result = {call}", obj=subject.remake())
        if not isinstance(eager.names.get("result"), jax.Array):
            continue
        code = f"jax.make_jaxpr(lambda obj: {call})(obj)"
        traced = subject.run(code)
        names = [name for name in integers if name in method.__code__.co_names]
        partly = f"method = lambda obj: {call}\n{_INTEGERS_STATIC}"
        if traced.error and names and not subject.run(partly).error:
            message = (
                f"cannot run `{method.__name__}` under `jit`, because `{names[0]}` = "
                f"{integers[names[0]]} is a leaf and so is traced: {traced.reason}"
            )
            return Problem("untraceable-leaf", message, code, "warning", names[0])
    return None
