"""Chooses the few instances of each class that are worth keeping, within a budget of memory."""

import inspect
import weakref
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

import jax

from .. import trees
from . import arguments, configuration
from .sample import Origin, Sample
from .snapshot import NotKept, Obstacle, Snapshot

Miss = Obstacle | Literal["unflatten"]

_FEW = 4
_MOST = 16
"""Beyond a few, an instance must bring a trait that no other has."""
_KINDS_PER_PARAMETER = 3
_ATTEMPTS = 3
_MAX_BYTES = 256 << 20


@dataclass
class Shelf:
    samples: dict[Hashable, Sample] = field(default_factory=dict)
    miss: Miss | None = None
    """Why an instance was not kept."""
    attempts: Counter[Hashable] = field(default_factory=Counter)

    def wants(self, key: Hashable, traits: frozenset[arguments.Trait], origin: Origin) -> bool:
        if self.attempts[key, origin.is_under_jax] >= _ATTEMPTS or len(self.attempts) > 20 * _MOST:
            return False
        if key in self.samples:
            return not any(snapshot.is_complete() for snapshot in self.samples[key].snapshots)
        peers = [
            kept for kept in self.samples.values() if kept.origin.is_suspect == origin.is_suspect
        ]
        if len(peers) < _FEW:
            return True
        known = {trait for peer in peers for trait in peer.traits}
        kinds = Counter(name for name, _ in known)
        is_new = any(kinds[name] < _KINDS_PER_PARAMETER for name, _ in traits - known)
        return is_new and len(peers) < _MOST and not origin.is_suspect


class Keeper:
    def __init__(self) -> None:
        self.shelves: dict[Hashable, Shelf] = defaultdict(Shelf)
        self._signatures: weakref.WeakKeyDictionary[Any, inspect.Signature]
        self._signatures = weakref.WeakKeyDictionary()
        self._size = 0

    @staticmethod
    def may_be_pytree(cls: type) -> bool:
        bases = (base for base in cls.__mro__ if base not in trees.CONTAINERS)
        return hasattr(cls, "tree_unflatten") or any(map(trees.is_registered, bases))

    def pass_over(self, name: Hashable, miss: Miss) -> None:
        shelf = self.shelves[name]
        if shelf.miss in (None, "unflatten"):
            shelf.miss = miss

    def offer(
        self, name: Hashable, cls: type, constructor: Any, args: Any, kwargs: Any, origin: Origin
    ) -> Callable[[Any], None] | None:
        """Called as a constructor starts. The result, if any, takes the finished instance."""
        if any(isinstance(value, jax.core.Tracer) for value in (*args, *kwargs.values())):
            self.pass_over(name, "tracer")
            return None
        if constructor not in self._signatures:
            self._signatures[constructor] = arguments.without_self(constructor)
        signature = self._signatures[constructor]
        given = arguments.given(signature, args, kwargs)
        if any(map(arguments.is_placeholder, (given or {}).values())):
            origin = origin._replace(is_suspect=True)
        traits, config = arguments.traits(signature, given or {}), configuration.current()
        shelf, key = self.shelves[name], (traits, origin.is_suspect)
        if not shelf.wants(key, traits, origin):
            return None
        try:
            before = None if given is None else Snapshot(given)
        except NotKept as failure:
            if failure.obstacle in ("tracer", "mock"):
                self.pass_over(name, failure.obstacle)
                return None
            before = None

        def keep(instance: Any) -> None:
            shelf.attempts[key, origin.is_under_jax] += 1
            try:
                sample = Sample(cls, Snapshot(instance), before, signature, traits, config, origin)
                self._reserve(sample.size, is_first=not shelf.samples)
            except NotKept as failure:
                self.pass_over(name, failure.obstacle)
            else:
                shelf.samples[key] = sample

        return keep

    def _reserve(self, size: int, is_first: bool) -> None:
        """Half of the budget is left for classes that have no instance yet."""
        if self._size + size > (_MAX_BYTES if is_first else _MAX_BYTES // 2):
            raise NotKept("size")
        self._size += size
