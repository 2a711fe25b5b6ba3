"""The object must pass through JAX's transformations."""

import enum
import sys
from typing import Any

import jax
import numpy as np

from .. import compare, objects, trees
from ..subject import Inconclusive, Problem, Subject, attributes_in
from . import registration

_JIT = "out = jax.jit(lambda x: x)(obj)"
_SAME_TREEDEF = "assert jax.tree.structure(obj) == jax.tree.structure(twin)"
_COMPILE_ONCE = """\
traces = []
f = jax.jit(lambda x: traces.append(1))
f(obj), f(twin)
assert len(traces) == 1, "compiled twice\""""
_GRAD = """\
jax.grad(lambda x: 0.0, allow_int=True)(obj)"""
_VMAP = """\
batch = jax.vmap(lambda _: obj)(jnp.arange(2))
jax.vmap(lambda x: x)(batch)"""
# Only a failure of `jit` or `scan` is an error: a class may be unbatchable by design.
_OTHERS = (
    ("a `scan` carry", "jax.lax.scan(lambda x, _: (x, None), obj, length=2)", "error"),
    ("`eval_shape`", "jax.eval_shape(lambda x: x, obj)", "warning"),
    ("`vmap`", _VMAP, "warning"),
    ("`grad`", _GRAD, "warning"),
)
_ARRAYS_ONLY = """\
is_array = lambda x: isinstance(x, (jax.Array, int, float, complex)) or (
    isinstance(x, np.ndarray) and x.dtype.kind not in "OSUMm"
)
obj = jax.tree.map(lambda x: x if is_array(x) else None, obj)
"""


def leaves_are_traceable(subject: Subject) -> Problem | None:
    children = [child for child in trees.split(subject.obj)[0] if trees.is_leaf(child)]
    if not subject.is_traced and may_hold_anything(subject.obj):
        return None
    guessed = [item.value for guess in subject.guesses for item in trees.reachable(guess)]
    for leaf in children:
        is_sure = _is_never_a_pytree(leaf)
        if objects.is_numeric(leaf) or not (is_sure or _is_plain_neighbour(leaf, subject.obj)):
            continue
        if any(compare.difference(leaf, guess) is None for guess in guessed):
            continue
        name = trees.attribute_holding(subject.obj, leaf) or "a leaf"
        message = (
            f"cannot pass through `jit`: the leaf `{name}` is {objects.show(leaf)}, not an array"
        )
        if is_sure:
            return Problem(
                "untraceable-leaf", message, _JIT, topic=name, attributes=attributes_in(name)
            )
        remedy = f"Register `{type(leaf).__name__}`, or move `{name}` to aux data."
        return Problem("untraceable-leaf", message, _JIT, "warning", name, remedy=remedy)
    return None


def _is_never_a_pytree(leaf: Any) -> bool:
    """An instance of some other class may lack its registration, which is that class's fault."""
    is_function = callable(leaf) and hasattr(leaf, "__name__")
    return is_function or isinstance(leaf, str | bytes | enum.Enum | np.dtype | set | frozenset)


def _is_plain_neighbour(leaf: Any, holder: Any) -> bool:
    is_neighbour = type(leaf).__module__ == type(holder).__module__
    return is_neighbour and registration.is_plain_class(type(leaf))


def may_hold_anything(obj: Any) -> bool:
    """Named tuples double as plain records, and some frameworks filter the leaves they trace."""
    if isinstance(obj, tuple) or not any(map(objects.is_numeric, jax.tree.leaves(obj))):
        return True
    homes = [base.__module__ for base in type(obj).__mro__]
    members = list(vars(sys.modules[homes[0]]).values()) if homes[0] in sys.modules else []
    homes += [m.__name__ for m in members if isinstance(m, type(sys))]
    return any(home.startswith(("equinox", "flax.nnx")) for home in homes)


def _filter(subject: Subject) -> str:
    """Code that sets aside the leaves which cannot be traced, as a filtered transform does."""
    if all(map(objects.is_numeric, jax.tree.leaves(subject.obj))):
        return ""
    if subject.run(f"{_ARRAYS_ONLY}jax.tree.leaves(obj)").error:
        raise Inconclusive("it holds leaves that are not arrays, so no transformation was tried")
    return _ARRAYS_ONLY


def passes_jit(subject: Subject) -> Problem | None:
    setup = _filter(subject)
    trial = subject.run(
        f"{setup}{_JIT}\nbefore, after = jax.tree.leaves(obj), jax.tree.leaves(out)"
    )
    if isinstance(trial.error, OverflowError):
        raise Inconclusive(f"an integer leaf is too large to trace: {trial.reason}")
    if "checkify" in trial.reason:
        raise Inconclusive(
            "its unflatten calls `checkify.check`, so it traces only under `checkify`"
        )
    if trial.error:
        return _failure("`jit`", trial.failure, setup + _JIT, "error")
    if len(trial.names["before"]) != len(trial.names["after"]):
        counts = (
            f"{len(trial.names['before'])} leaves go in and {len(trial.names['after'])} come out"
        )
        return _failure("`jit`", counts, f"{trial.code}\nassert len(before) == len(after)", "error")
    return None if setup or subject.twin is None else _compiles_once(subject)


def _compiles_once(subject: Subject) -> Problem | None:
    leaves = [jax.tree.leaves(instance) for instance in (subject.obj, subject.twin)]
    if subject.run(_SAME_TREEDEF).error or compare.difference(leaves[0], leaves[1]):
        return None
    if not isinstance(subject.run(_COMPILE_ONCE).error, AssertionError):
        return None
    message = "is compiled twice for two equal instances, although their treedefs are equal"
    return Problem("treedef-differs", message, _COMPILE_ONCE, "warning")


def passes_the_others(subject: Subject) -> Problem | None:
    if not any(map(objects.is_numeric, jax.tree.leaves(subject.obj))):
        return None
    setup = _filter(subject)
    for name, code, severity in _OTHERS:
        trial = subject.run(setup + code)
        if isinstance(trial.error, OverflowError):
            raise Inconclusive(f"an integer leaf is too large to trace: {trial.reason}")
        if trial.error:
            return _failure(name, trial.failure, trial.code, severity)
    return None


def _failure(name: str, reason: str, code: str, severity: str) -> Problem:
    return Problem("transform-fails", f"cannot pass through {name}: {reason}", code, severity, name)
