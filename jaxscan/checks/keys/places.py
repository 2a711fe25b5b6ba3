"""What tells one key from another, and which keys a path through a function has consumed."""

from collections.abc import Hashable
from copy import copy
from functools import partial
from typing import NamedTuple

from jaxscan.flow.variables import Variables, joined
from jaxscan.infer.names import public_name
from jaxscan.models import jax
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, walk

# Equal places hold the same value. A place is a root followed by attributes and indices.
Place = tuple[Hashable, ...]
_MAX_LENGTH = 8
# A flag that each pass of a loop works out afresh does not keep the passes apart as a counter does.
_FLAG: Place = (("either",),)
_FLAG_VALUES = {_FLAG, ((True,),), ((False,),)}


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


def is_literal(place: Place) -> bool:
    """Whether it holds a constant such as None, which is no key whatever it is handed to."""
    return len(place) == 1 and type(place[0]) is tuple and len(place[0]) == 1


class Disturbed(NamedTuple):
    """Stands for a use of a key that other code may have replaced since."""

    use: Use


class Path:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.assigned: Variables[Place, Place] = Variables()
        self.used: Variables[Place, Use | Disturbed] = Variables()
        self.guards: frozenset[Guard] = frozenset()
        self._is_shared = memo(partial(_is_shared, scope))
        self._consumed_inside: dict[Place, set[Place]] = {}  # on any path

    def fork(self, guard: Guard | None = None) -> "Path":
        other = copy(self)
        other.assigned, other.used = self.assigned.fork(), self.used.fork()
        if guard:  # a handler starts from within the body of its `try`
            other.guards = frozenset(
                {guard, *(own for own in self.guards if own.test is not guard.test)}
            )
        return other

    def as_only_arm(self, before: "Path") -> "Path":
        """The path after a branch of which only this arm goes on."""
        entered = frozenset(guard for guard in self.guards - before.guards if not guard.is_exit)
        for place in self.used.changed([before.used]):
            if isinstance(use := self.used.get(place), Use):
                self.used.assign(place, use._replace(guards=use.guards - entered))
        self.guards = self.guards - entered | {guard._replace(is_exit=True) for guard in entered}
        return self

    def or_else(self, *others: "Path") -> "Path":
        """What holds after this path or any of the others."""
        arms = [self, *others]
        after = copy(self)
        after.guards = self.guards.intersection(*(other.guards for other in others))

        def place_in(slot: Place) -> Place:
            bound = (arm for arm in arms if slot in arm.assigned or not self._starts_unbound(slot))
            places = {arm.assigned.get(slot, slot) for arm in bound}
            if len(places) == 1:
                return places.pop()
            return _FLAG if places <= _FLAG_VALUES else new_place()

        def use_of(place: Place) -> Use | Disturbed:
            found = [arm.used[place] for arm in arms if place in arm.used]
            uses = [use for use in found if isinstance(use, Use)]
            if not uses or Disturbed(uses[0]) in found:
                return Disturbed(uses[0]) if uses else found[0]
            is_certain = len(uses) == len(arms) and all(map(_is_certain, uses, arms))
            return uses[0]._replace(guards=uses[0].guards & after.guards) if is_certain else uses[0]

        after.assigned = joined([arm.assigned for arm in arms], place_in)
        after.used = joined([arm.used for arm in arms], use_of)
        return after

    def use_of(self, place: Place) -> Use | None:
        use = self.used.get(place)
        return use if isinstance(use, Use) else None

    def consume(self, place: Place, use: Use) -> None:
        self.used.assign(place, use)
        for length in range(1, len(place)):
            self._consumed_inside.setdefault(place[:length], set()).add(place)

    def _starts_unbound(self, slot: Place) -> bool:
        bindings = self.scope.bindings.get(str(slot[0])) if len(slot) == 1 else None
        return bindings is not None and bindings[0].kind != "parameter"

    def guard(self, test: n.Node, arm: int) -> Guard:
        if isinstance(test, n.Try):
            return Guard(test, arm, frozenset())
        parts = [node for node in walk([test]) if isinstance(node, n.Name | n.Attribute)]
        inner = {part.value for part in parts if isinstance(part, n.Attribute)}
        inner |= {node.func for node in walk([test]) if isinstance(node, n.Call)}
        receivers = {part.value for part in inner if isinstance(part, n.Attribute)}
        subjects = (self.place(part) for part in parts if part not in inner - receivers)
        return Guard(test, arm, frozenset(place or new_place() for place in subjects))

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
            case n.Call(args=[seed], keywords=[]) if (
                public_name(self.scope, expr.func) in jax.SEEDERS
            ):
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
                self.assigned.assign(slot, _bounded(place) or new_place())

    def disturb(self, owner: n.Expr) -> None:
        """Code that is handed an object may replace the keys inside it."""
        if self._consumed_inside and (place := self.place(owner)):
            for inner in self._consumed_inside.get(place, ()):
                if use := self.use_of(inner):
                    self.used.assign(inner, Disturbed(use))

    def become(self, other: "Path") -> None:
        self.assigned, self.used, self.guards = other.assigned, other.used, other.guards


def _is_shared(scope: Scope, name: str) -> bool:
    """Whether another function may rebind it at any time."""
    found = scope.project.resolver.lookup(scope, name, scope.end)
    last = found and found[0].bindings_for(name)[name][-1]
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
