"""Faults that show only once a method has run. Only harmless methods are called."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import jax

from .. import compare, harmless, objects, trees
from ..subject import ROUND_TRIP, Problem, Subject, run
from . import attributes, aux_data, transforms

_INTEGERS_STATIC = """\
leaves, treedef = jax.tree.flatten(obj)
static = [n for n, leaf in enumerate(leaves) if isinstance(leaf, int)]
jax.make_jaxpr(lambda *xs: method(treedef.unflatten(xs)), static_argnums=static)(*leaves)"""
_AROUND = "old = jax.tree.structure(obj)\nresult = {}\nassert jax.tree.structure(obj) {} old"


def later_state_survives(subject: Subject) -> Problem | None:
    for call, obj in _calls(subject):
        before = objects.attributes(obj)
        sizes = {name: len(value) for name, value in before.items() if type(value) in (list, set)}
        result = run(f"result = {call.source}", obj=obj).names.get("result", compare.MISSING)
        if result is None:
            code = call.source
        elif type(result) is type(obj):
            code, obj = f"obj = {call.source}", result
        else:
            continue
        back = run(ROUND_TRIP, obj=obj).names.get("back")
        written = {}
        for name, value in objects.attributes(obj).items():
            old = before.get(name, compare.MISSING)
            has_grown = value is old and name in sizes and len(value) != sizes[name]
            is_set = value is not old or (has_grown and _is_consulted(type(obj), name, call.name))
            if is_set and not _is_refilled(type(obj), name, call.name, before.get(name)):
                written[name] = value
        # A value that changes in another way than by being reset may be a wrong guess.
        lost = {name: value for name, value in written.items() if _is_reset(subject, back, name)}
        if back is not None and (changes := attributes.changed(Subject(obj), lost)):
            problem = attributes.lost(changes, f"{attributes.COMES_BACK}, after `{call.name}`,")
            return replace(problem, code=f"{code}\n{problem.code}")
    return None


def _is_reset(subject: Subject, back: Any, name: str) -> bool:
    initial, final = (objects.attributes(x).get(name) for x in (subject.obj, back))
    return final is None or compare.difference(initial, final) is None


def _is_consulted(cls: type, name: str, setter: str) -> bool:
    return name[0] != "_" and any(method != setter for method, _ in objects.users(cls, name))


def _is_refilled(cls: type, name: str, setter: str, initial: Any) -> bool:
    """Whether every method that reads an attribute can first set it again, as with a memo."""
    users = objects.users(cls, name)
    readers = [method for method, use in users if "read" in use]
    healers = {method for method, use in users if {"read", "write"} <= use}
    healers |= {setter, *(method for method, _ in objects.users(cls, setter))}
    may_be_memo = name.startswith("_") or (initial is None and bool(set(readers) - {setter}))
    return may_be_memo and set(readers) <= healers and not objects.is_property(cls, setter)


def aux_is_not_mutated(subject: Subject) -> Problem | None:
    for call, obj in _calls(subject):
        shared = trees.aux_data(obj)
        snapshot = run("value = deepcopy(aux)", aux=shared, deepcopy=copy.deepcopy)
        if snapshot.error:
            return None
        trial = run(_AROUND.format(call.source, "!="), obj=obj)
        if not isinstance(trial.error, AssertionError) or "result" not in trial.names:
            continue
        found = compare.difference(snapshot.names["value"], shared)
        if found and any(trial.names["result"] is nothing_new for nothing_new in (None, obj)):
            name = trees.attribute_holding(obj, found.after) or "aux"
            if name.isidentifier() and _is_refilled(type(obj), name, call.name, found.before):
                continue
            message = (
                f"changes its aux data in place in `{call.name}`, so `jit` reuses "
                f"the code that it compiled earlier: {replace(found, path=name)}"
            )
            return Problem("treedef-collides", message, trial.code, topic=name)
    return None


def caches_keep_the_treedef(subject: Subject) -> Problem | None:
    """A method that returns a result, and fills a blank attribute once, has filled a cache."""
    for call, obj in _calls(subject):
        before = objects.attributes(obj)
        code = _AROUND.format(call.source, "==")
        trial = run(code, obj=obj)
        result = trial.names.get("result")
        if not isinstance(trial.error, AssertionError) or result is None or result is obj:
            continue
        after = objects.attributes(obj)
        filled = [name for name in after if before.get(name) is None and after[name] is not None]
        if not filled or run(code, obj=obj).error:
            continue
        if objects.attributes(obj)[filled[0]] is after[filled[0]]:
            found = compare.Difference(
                before.get(filled[0], compare.MISSING), after[filled[0]], filled[0]
            )
            harm = aux_data.NEW_TREEDEF_HARM
            message = f"gets a new treedef when `{call.name}` fills a cache, {harm}: {found}"
            return Problem(
                "treedef-differs", message, code, "warning", filled[0], attributes=tuple(filled)
            )
    return None


def integers_may_be_traced(subject: Subject) -> Problem | None:
    """A method that works only while the Python integers stay concrete needs them static."""
    obj = subject.obj
    integers = {k: v for k, v in objects.attributes(obj).items() if _is_integers(v)}
    if transforms.may_hold_anything(obj) and not subject.is_traced:
        return None
    if not any(isinstance(leaf, int) for leaf in trees.split(obj)[0]):
        return None
    for call, spare in _calls(subject):
        eager = run(f"result = {call.source}", obj=spare)
        if not isinstance(eager.names.get("result"), jax.Array):
            continue
        traced = run(f"jax.make_jaxpr(lambda obj: {call.source})(obj)", obj=obj)
        names = [name for name in integers if name in call.code.co_names]
        partly = f"method = lambda obj: {call.source}\n{_INTEGERS_STATIC}"
        if traced.error and names and not subject.run(partly).error:
            message = (
                f"cannot run `{call.name}` under `jit`, because `{names[0]}` = "
                f"{integers[names[0]]} is a leaf and so is traced: {traced.reason}"
            )
            return Problem(
                "untraceable-leaf",
                message,
                traced.code,
                "warning",
                names[0],
                attributes=tuple(names),
            )
    return None


def _is_integers(value: Any) -> bool:
    items = value if type(value) in (tuple, list) and value else [value]
    return all(isinstance(item, int) for item in items)


def _calls(subject: Subject) -> Iterator[tuple[harmless.Call, Any]]:
    """Each harmless call, with an instance of its own to change."""
    if subject.remake:
        yield from ((call, subject.remake()) for call in harmless.calls(subject.obj))
