"""What each variable holds on one path, with forks that are cheap to join again."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")
# The assignments on a path, latest first: how many there are, the key, and the earlier ones.
_History = tuple[int, Any, Any]


class Variables(dict[_Key, _Value]):
    """Set values through `assign`, so that a join need only look at what the paths have changed."""

    _history: _History = (0, None, None)

    def assign(self, key: _Key, value: _Value) -> None:
        self[key] = value
        self._history = self._history[0] + 1, key, self._history

    def fork(self) -> Variables[_Key, _Value]:
        forked = Variables(self)
        forked._history = self._history
        return forked

    def changed(self, others: Iterable[Variables[_Key, _Value]]) -> list[_Key]:
        """The keys that it or one of the others has assigned since their paths parted."""
        keys: dict[_Key, None] = {}
        for other in others:
            longer, shorter = self._history, other._history
            while longer is not shorter:
                if longer[0] < shorter[0]:
                    longer, shorter = shorter, longer
                _, key, longer = longer
                keys[key] = None
        return list(keys)


def joined(
    paths: Sequence[Variables[_Key, _Value]], join: Callable[[_Key], _Value]
) -> Variables[_Key, _Value]:
    """What holds after any one of the paths. `join` gives the value of a key that they changed."""
    result = paths[0].fork()
    for key in paths[0].changed(paths[1:]):
        result.assign(key, join(key))
    return result
