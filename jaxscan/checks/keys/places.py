"""What tells one key from another, and which keys a path through a function has consumed."""

from collections import ChainMap
from collections.abc import Hashable, Sequence
from copy import copy
from functools import cache, partial
from typing import NamedTuple

from jaxscan.infer.names import public_name
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, walk

# Equal places hold the same value. A place is a root followed by attributes and indices.
Place = tuple[Hashable, ...]
SEEDING = ("jax.random.key", "jax.random.PRNGKey")
_MAX_LENGTH = 8


class Guard(NamedTuple):
    """A condition under which code runs."""

    test: n.Node
    arm: int
    subjects: frozenset[Place]
    is_exit: bool = False  # the other arm has left the function or the loop


class Use(NamedTuple):
    call: n.Call
    key: n.Expr
    guards: frozenset[Guard]
    is_direct: bool  # by JAX itself, and not inside a function of the project


def new_place() -> Place:
    return (object(),)


def is_seeded(place: Place) -> bool:
    """Whether the key is made straight from a seed."""
    return type(place[0]) is tuple and place[0][0] == "key"


class Path:
    """A fork holds only its changes, so it is valid until the path that it left moves on."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.assigned: ChainMap[Place, Place] = ChainMap()
        self.used: ChainMap[Place, Use | None] = ChainMap()  # None once it is disturbed
        self.guards: frozenset[Guard] = frozenset()
        self._is_shared = cache(partial(_is_shared, scope))
        self._consumed_inside: dict[Place, set[Place]] = {}  # on any path

    def fork(self, guard: Guard | None = None) -> "Path":
        other = copy(self)
        other.assigned, other.used = self.assigned.new_child(), self.used.new_child()
        other.guards = self.guards | {guard} if guard else self.guards
        return other

    def follow(self, arm: "Path", guard: Guard) -> None:
        """Takes over the one arm of a branch that goes on."""
        self.assigned.update(arm.assigned.maps[0])
        for place, use in arm.used.maps[0].items():
            self.used[place] = use and use._replace(guards=use.guards - {guard})
        self.guards = arm.guards - {guard} | {guard._replace(is_exit=True)}

    def merge(self, arms: Sequence["Path"]) -> None:
        """Takes over what holds after any one of the arms."""
        for slot in {slot: None for arm in arms for slot in arm.assigned.maps[0]}:
            bound = (arm for arm in arms if slot in arm.assigned or not self._starts_unbound(slot))
            places = {arm.assigned.get(slot, slot) for arm in bound}
            self.assigned[slot] = places.pop() if len(places) == 1 else new_place()
        for place in {place: None for arm in arms for place in arm.used.maps[0]}:
            uses = [use for arm in arms if (use := arm.used.get(place))]
            if self.used.get(place):
                if len(uses) < len(arms):  # an arm has disturbed it
                    self.used[place] = None
            elif len(uses) == len(arms) and all(map(_is_certain, uses, arms)):
                self.used[place] = uses[0]._replace(guards=self.guards)
            elif uses:
                self.used[place] = uses[0]

    def consume(self, place: Place, use: Use) -> None:
        self.used[place] = use
        for length in range(1, len(place)):
            self._consumed_inside.setdefault(place[:length], set()).add(place)

    def _starts_unbound(self, slot: Place) -> bool:
        bindings = self.scope.bindings.get(str(slot[0])) if len(slot) == 1 else None
        return bindings is not None and bindings[0].kind != "parameter"

    def guard(self, test: n.Node, arm: int) -> Guard:
        parts = [at for at in walk([test]) if isinstance(at, n.Name | n.Attribute)]
        inner = {at.value for at in parts if isinstance(at, n.Attribute)}
        inner |= {at.func for at in walk([test]) if isinstance(at, n.Call)}
        receivers = {at.value for at in inner if isinstance(at, n.Attribute)}
        subjects = (self.place(at) for at in parts if at not in inner - receivers)
        return Guard(test, arm, frozenset(at or new_place() for at in subjects))

    def place(self, expr: n.Expr) -> Place | None:
        """None if each evaluation may give another value."""
        slot = self._slot(expr)
        return slot and self.assigned.get(slot, slot)

    def _slot(self, expr: n.Expr) -> Place | None:
        parts: list[Hashable | None]
        match expr:
            case n.Name(id=name):
                return None if self._is_shared(name) else (name,)
            case n.Constant(value=value):
                return ((value,),)
            case n.Attribute():
                owner = self.place(expr.value)
                return _bounded(owner and (*owner, expr.attr))
            case n.Subscript():
                owner, index = self.place(expr.value), self.place(expr.index)
                return _bounded(owner and index and (*owner, index))
            case n.BinOp():
                parts = [expr.op, self.place(expr.left), self.place(expr.right)]
            case n.UnaryOp():
                parts = [expr.op, self.place(expr.operand)]
            case n.Call(args=[seed], keywords=[]) if public_name(self.scope, expr.func) in SEEDING:
                # A literal seed that is written out twice is usually meant, as for dummy data.
                parts = ["key", expr if isinstance(seed, n.Constant) else self.place(seed)]
            case n.Call(args=[key, data]) if (
                public_name(self.scope, expr.func) == "jax.random.fold_in"
            ):
                parts = ["fold_in", self.place(key), self.place(data)]
            case _:
                return None
        return None if None in parts or _depth(tuple(parts)) > _MAX_LENGTH else (tuple(parts),)

    def assign(self, target: n.Expr, place: Place | None = None) -> None:
        match target:
            case n.Tuple(elts=parts) | n.List(elts=parts):
                is_exact = not any(isinstance(part, n.Starred) for part in parts)
                for index, part in enumerate(parts):
                    self.assign(part, (*place, ((index,),)) if place and is_exact else None)
            case n.Starred(value=inner) | n.Subscript(value=inner):
                self.assign(inner)
            case _ if dotted(target) and (slot := self._slot(target)):
                self.assigned[slot] = _bounded(place) or new_place()

    def disturb(self, owner: n.Expr) -> None:
        """Code that is handed an object may replace the keys inside it."""
        if self._consumed_inside and (place := self.place(owner)):
            self.used.update(dict.fromkeys(self._consumed_inside.get(place, ())))


def _is_shared(scope: Scope, name: str) -> bool:
    """Whether another function may rebind it at any time."""
    found = scope.project.resolver.lookup(scope, name, scope.end)
    last = found and found[0].bindings[name][-1]
    return bool(last and isinstance(last.node, n.Global | n.Nonlocal))


def _is_certain(use: Use, arm: Path) -> bool:
    return use.guards <= arm.guards


def _bounded(place: Place | None) -> Place | None:
    return place if place and len(place) <= _MAX_LENGTH and _depth(place) <= _MAX_LENGTH else None


def _depth(item: object) -> int:
    return 1 + max(map(_depth, item), default=0) if type(item) is tuple else 0


def may_exclude(first: Use, second: Use) -> bool:
    """Whether the conditions of two uses may never hold together."""
    only_first, only_second = first.guards - second.guards, second.guards - first.guards
    return any(
        not (one.is_exit or other.is_exit) or one.subjects & other.subjects
        for one in only_first
        for other in only_second
    )
