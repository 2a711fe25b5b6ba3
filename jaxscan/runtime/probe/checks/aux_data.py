"""Aux data must hold no arrays, and must compare equal exactly when it means the same."""

import copy
import functools
import inspect
import re
import sys
import types
from typing import Any

import jax

from .. import compare, objects, trees, wording
from ..subject import ROUND_TRIP, Problem, Subject, attributes_in, run

_FUNCTIONS = (types.MethodType, types.FunctionType, functools.partial)
_AUX = "aux = jax.tree.structure(obj).node_data()[1]"
_ONLY_FOR_PEOPLE = re.compile(
    r"name|label|title|desc|comment|verbos|debug|author|source|path|display|help|"
    r"(\b|_)(doc|docs|notes?|tags?|u?u?id|info|meta|metadata|log|logging)(\b|_)"
)
"""Fields that `==` often skips on purpose, since no computation reads them."""
_CHOOSES_CODE = re.compile(r"mode|kind|method|scheme|type|activation|padding|boundary|reduction")
NEW_TREEDEF_HARM = "so `jit` compiles again and a `tree.map` over old and new raises"
_COMPARISONS = (
    ("obj", "", f"gets a new treedef each time it is flattened, {NEW_TREEDEF_HARM}", "error"),
    ("back", f"{ROUND_TRIP}\n", f"gets a new treedef in a round trip, {NEW_TREEDEF_HARM}", "error"),
    ("twin", "", "makes `jit` compile again for every instance, even an equal one", "warning"),
)


def holds_no_array(subject: Subject) -> Problem | None:
    leaves = {id(leaf) for leaf in jax.tree.leaves(subject.obj)}
    # A constant that all instances share is compared by identity, which works.
    shared = {id(item.value) for item in trees.static_arrays(subject.fresh)}
    guessed = {id(item.value) for item in trees.reachable(subject.guesses)} - leaves
    for item in trees.static_arrays(subject.obj):
        if id(item.value) in shared | guessed:
            continue
        severity = "error"
        if id(item.value) in leaves:
            harm = _harm_of_second_reference(subject, item)
        elif _breaks_equality(item):
            harm = "so `jit` raises when it compares the treedefs of two instances"
        elif isinstance(item.value, jax.Array) and not _wrappers(item):
            harm, severity = "where it gets no gradient and leaks a tracer if traced", "warning"
        else:
            continue
        name = trees.attribute_holding(subject.obj, item.value) or f"aux{item.path}"
        message = f"keeps the array `{name}` in aux data{_hiding_place(subject.obj, item)}, {harm}"
        code = f"{_AUX}\nassert not isinstance(aux{item.path}, (jax.Array, np.ndarray)), aux"
        return Problem(
            "hidden-array", message, code, severity, topic=name, attributes=attributes_in(name)
        )
    return None


def _wrappers(item: trees.Reached) -> list[Any]:
    """What holds the array, outermost first, apart from plain containers."""
    return [holder for holder in item.holders if not isinstance(holder, tuple | list | dict)]


def _hiding_place(obj: Any, item: trees.Reached) -> str:
    wrappers = _wrappers(item)
    if not wrappers:
        return ""
    functions = (wrapper for wrapper in wrappers if isinstance(wrapper, _FUNCTIONS))
    wrapper = next(functions, wrappers[0])
    name = trees.attribute_holding(obj, wrapper)
    kind = wording.kind_of(wrapper)
    return f", inside the {kind} `{name}`" if name else f", inside a {kind}"


def _harm_of_second_reference(subject: Subject, item: trees.Reached) -> str:
    """For an array that is a leaf as well. Unflatten may or may not use the one in aux data."""
    new = subject.run("new = jax.tree.map(copy, obj)", copy=copy.copy).names.get("new")
    if not any(held.value is item.value for held in trees.reachable(new)):
        return "as well as in a leaf, so the treedef depends on the array and leaks it if traced"
    stale = "where it keeps its old value when the leaf is replaced"
    if not jax.numpy.issubdtype(item.value.dtype, jax.numpy.inexact):
        return stale
    return f"{stale}, so the gradient through it is silently zero"


def _breaks_equality(item: trees.Reached) -> bool:
    """Whether `==` meets the array itself: a wrapper with a careful `__eq__` is fine."""
    outermost = next(iter(_wrappers(item)), item.value)
    try:
        duplicate = copy.deepcopy(outermost)
    except objects.USER_ERRORS:
        return False
    return isinstance(run("bool(a == b)", a=outermost, b=duplicate).error, ValueError)


def treedef_is_stable(subject: Subject) -> Problem | None:
    for other, setup, failure, severity in _COMPARISONS:
        if other == "twin" and (subject.twin is None or _is_singleton(subject.obj)):
            continue
        trial = subject.run(f"{setup}assert jax.tree.structure(obj) == jax.tree.structure({other})")
        if trial.error is None:
            continue
        first, second = trees.aux_data(subject.obj), trees.aux_data(trial.names[other])
        if other == "twin" and compare.difference(first, second):
            continue  # The constructor is not deterministic, so the two are not equal.
        if other == "twin" and _is_token(_unequal("", first, second)[1]):
            continue
        if other == "twin" and _only_excused_children_differ(subject):
            continue
        topic, cause = explain(subject.obj, trial.names[other])
        return Problem(
            "treedef-differs",
            f"{failure}: {cause}",
            trial.code,
            severity,
            topic,
            attributes=attributes_in(topic),
        )
    return None


def _is_token(value: Any) -> bool:
    """An object with neither data nor methods is there to tell instances apart."""
    kind = type(value)
    is_bare = kind.__bases__ == (object,) and not any(map(callable, vars(kind).values()))
    return kind is object or (is_bare and not objects.attributes(value))


def _only_excused_children_differ(subject: Subject) -> bool:
    if _differ(trees.split(subject.obj)[1], trees.split(subject.twin)[1]):
        return False
    pairs = zip(trees.inner_nodes(subject.obj), trees.inner_nodes(subject.twin), strict=False)
    return not any(treedef_is_stable(Subject(*pair)) for pair in pairs)


def _is_singleton(obj: Any) -> bool:
    """A static marker of which one instance is meant to exist."""
    if trees.aux_data(obj) is not obj:
        return False
    members = vars(sys.modules[type(obj).__module__]).values()
    return not objects.attributes(obj) or any(type(member) is type(obj) for member in members)


def explain(first: Any, second: Any) -> tuple[str, str]:
    """Name the part of two instances that makes their treedefs differ, and say how it does."""
    path, old, new = _unequal("aux", trees.aux_data(first), trees.aux_data(second))
    if not _differ(old, new):
        counts = [len(jax.tree.leaves(value)) for value in (first, second)]
        if counts[0] != counts[1]:
            return "children", f"it had {counts[0]} leaves and has {counts[1]}"
        shapes = [objects.show(trees.outline(value)) for value in (first, second)]
        return "children", f"its children were {shapes[0]} and are {shapes[1]}"
    if old is first:
        return "__eq__", "it is static and has no `__eq__` that compares by value"
    is_shared_constant = old is None or isinstance(old, int | str)
    name = (not is_shared_constant and trees.attribute_holding(first, old)) or path
    if compare.difference(old, new) or type(old) is not type(new):
        return name, str(compare.Difference(old, new, name))
    cause = f"its aux data holds `{name}`, a new {wording.kind_of(old)} that equals only itself"
    hides_array = any(isinstance(item.value, jax.Array) for item in trees.reachable(old))
    return name, cause + " and hides an array, which gets no gradient" * hides_array


def _unequal(path: str, old: Any, new: Any) -> tuple[str, Any, Any]:
    """Descend through containers to the innermost parts that `==` tells apart."""
    if type(old) is type(new) is jax.tree_util.PyTreeDef:  # as a flatten of `__dict__` keeps
        inner = (
            [side.node_data() and side.node_data()[1], *side.children()] for side in (old, new)
        )
        pairs = (pair for pair in zip(*inner, strict=False) if _differ(*pair))
        return _unequal(path, *pair) if (pair := next(pairs, None)) else (path, old, new)
    if type(old) is type(new) and _compares_by_value(old) and not callable(old):
        others = objects.parts(new)
        for step, part in objects.parts(old).items():
            if (
                step in others
                and len(others) == len(objects.parts(old))
                and _differ(part, others[step])
            ):
                return _unequal(path + step, part, others[step])
    return path, old, new


def _compares_by_value(value: object) -> bool:
    return any("__eq__" in vars(base) for base in type(value).__mro__[:-1])


def _differ(old: Any, new: Any) -> bool:
    return run("assert old is new or old == new", old=old, new=new).error is not None


def _may_affect_results(obj: Any, found: compare.Difference) -> bool:
    name = found.path.rpartition(".")[2]
    if _ONLY_FOR_PEOPLE.search(name):
        return False
    if not isinstance(found.before, str) or _CHOOSES_CODE.search(name):
        return True
    kinds = {type(item.value) for item in trees.reachable(obj)}
    return any(objects.is_acted_on(kind, name) for kind in kinds)


def treedef_tells_settings_apart(subject: Subject) -> Problem | None:
    aux = trees.aux_data(subject.obj)
    if not any(inspect.isfunction(type(item.value).__eq__) for item in trees.reachable(aux)):
        return None
    for source, other in subject.neighbours():
        found = compare.difference(aux, trees.aux_data(other))
        if found is None or not _may_affect_results(subject.obj, found):
            continue
        test = "assert jax.tree.structure(obj) != jax.tree.structure(other)"
        if isinstance(run(test, obj=subject.obj, other=other).error, AssertionError):
            name = found.path.rpartition(".")[2]
            values = f"{objects.show(found.before)} and {objects.show(found.after)}"
            message = (
                f"has the same treedef for `{name}` {values}, "
                "so `jit` reuses the code that it compiled for the other value"
            )
            return Problem(
                "treedef-collides",
                message,
                f"other = {source}\n{test}",
                topic=name,
                attributes=attributes_in(name),
            )
    return None
