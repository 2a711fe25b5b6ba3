"""Finds the first place where two values differ in a way that a user could notice."""

import enum
import re
import types
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import objects, trees

_MAX_DEPTH = 6
_MEMO = re.compile(r"cache(?!_(size|len))|memo(?!ry)", re.IGNORECASE)
_CHECKS_ARGUMENTS = re.compile(r"(^|_)(validate|validation|checks?|verify)(_|$)")
_ATOMS = (str, bytes, enum.Enum, type, np.dtype, set, frozenset, range, slice)


class _Missing:
    def __repr__(self) -> str:
        return "missing"


MISSING = _Missing()


@dataclass(frozen=True)
class Difference:
    before: Any
    after: Any
    path: str = ""
    test: str = "{0} == {1}"
    """Source text that is false for the two values."""

    def under(self, step: str) -> "Difference":
        return replace(self, path=step + self.path)

    def assertion(self, before: str, after: str) -> str:
        pair = (before + self.path, after + self.path)
        return f"assert {self.test.format(*pair)}, ({', '.join(pair)})"

    @property
    def name(self) -> str:
        return self.path.removeprefix(".")

    def shown(self) -> tuple[str, str]:
        before, after = objects.show(self.before), objects.show(self.after)
        if before == after:
            before, after = (f"{objects.show(v)} ({_kind(v)})" for v in (self.before, self.after))
        return before, after

    def __str__(self) -> str:
        before, after = self.shown()
        return f"`{self.name}` was {before} and is {after}"


def difference(before: Any, after: Any, depth: int = 0) -> Difference | None:
    """Compare by content: a list equals its tuple, and a lambda one made by the same line."""
    if before is after or depth > _MAX_DEPTH:
        return None
    if _are_numbers(before, after):
        return _of_numbers(before, after)
    if isinstance(before, _ATOMS) or isinstance(after, _ATOMS):
        same = (
            not objects.is_array(before) and not objects.is_array(after) and _equal(before, after)
        )
        return None if same else Difference(before, after, test="repr({0}) == repr({1})")
    found = _of_outlines(before, after)
    if found or (depth and _flatten_alike(before, after, depth)):
        return found
    return _of_parts(before, after, depth)


def _flatten_alike(before: Any, after: Any, depth: int) -> bool:
    """What an inner pytree loses by its own flatten is judged when its class is checked."""
    if type(before) in trees.CONTAINERS or trees.is_leaf(before):
        return False
    try:
        old, new = ([trees.split(x)[0], trees.aux_data(x)] for x in (before, after))
    except objects.USER_ERRORS:
        return False
    return old[1] is not before and difference(old, new, depth) is None


def _are_numbers(before: Any, after: Any) -> bool:
    """A list may come back as an array, but an array that comes back in pieces has changed."""
    if objects.is_array(after) and type(before) in (list, tuple):
        return all(map(objects.is_numeric, before))
    return objects.is_numeric(before) and objects.is_numeric(after)


def _of_numbers(before: Any, after: Any) -> Difference | None:
    try:
        old, new = objects.to_numpy(before), objects.to_numpy(after)
    except objects.USER_ERRORS:
        return None
    if old.shape != new.shape:
        return Difference(before, after, test="np.shape({0}) == np.shape({1})")
    if old.dtype.kind in "biu" and new.dtype.kind in "biu":
        same = np.array_equal(old, new)
    else:
        # Arithmetic may be redone in single precision, but tiny settings must still differ.
        old, new = old.astype(complex), new.astype(complex)
        scale = np.abs(old[np.isfinite(old)]).max(initial=0.0)
        same = np.allclose(old, new, rtol=1e-4, atol=1e-5 * scale, equal_nan=True)
    return None if same else Difference(before, after, test="np.array_equal({0}, {1})")


def _of_outlines(before: Any, after: Any) -> Difference | None:
    if isinstance(before, list | tuple) and isinstance(after, list | tuple):
        # A named tuple may define its own `__len__`.
        is_alike = len(objects.parts(before)) == len(objects.parts(after))
        test = None if is_alike else "len({0}) == len({1})"
    elif isinstance(before, dict) and isinstance(after, dict):
        test = "set({0}) == set({1})" if set(before) != set(after) else None
    elif callable(before) and callable(after) and _is_wrapper(before, after):
        test = None
    elif type(before) is not type(after):
        test = "type({0}) is type({1})"
    elif isinstance(before, types.FunctionType):
        test = "{0}.__code__ is {1}.__code__" if before.__code__ is not after.__code__ else None
    else:
        names = [getattr(value, "__name__", None) for value in (before, after) if callable(value)]
        test = "{0}.__name__ == {1}.__name__" if _are_two(names) else None
    return Difference(before, after, test=test) if test else None


def _are_two(names: list[str | None]) -> bool:
    return None not in names and len(set(names)) == 2


def _is_wrapper(before: Any, after: Any) -> bool:
    """Whether `after` is `before` wrapped once more, as by `Partial` or `jit`."""
    return any(getattr(after, name, None) is before for name in ("func", "__wrapped__"))


def _of_parts(before: Any, after: Any, depth: int) -> Difference | None:
    if callable(after) and _is_wrapper(before, after):
        return None
    new = objects.parts(after)
    for step, part in objects.parts(before).items():
        # An attribute on one side only may be a cache; the class that owns it is checked itself.
        if step in new and not is_scratch(type(before), step[1:], new[step]):
            found = difference(part, new[step], depth + 1)
            if found:
                return found.under(step)
    return None


def is_scratch(cls: type, name: str, after: Any) -> bool:
    """Whether losing an attribute is harmless: a memo, or a leftover that nothing reads."""
    if _MEMO.search(name):
        return True
    if _CHECKS_ARGUMENTS.search(name) and isinstance(after, bool):
        return not objects.is_acted_on(cls, name)
    if not name.startswith("_") or name in ("__self__", "__func__") or "__closure__" in name:
        return False
    found = [use for _, use in objects.users(cls, name)]
    is_blank = after is None or after is MISSING or (type(after) in (dict, list) and not after)
    return not any("read" in use for use in found) or (is_blank and {"read", "write"} in found)


def _equal(before: Any, after: Any) -> bool:
    try:
        return bool(before == after)
    except objects.USER_ERRORS:
        return False


def _kind(value: Any) -> str:
    return f"shape {np.shape(value)}" if objects.is_array(value) else type(value).__name__
