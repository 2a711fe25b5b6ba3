"""What tells one key from another, and which keys a path through a function has consumed."""

from collections.abc import Hashable, Mapping
from copy import copy
from functools import partial
from typing import Literal, NamedTuple

from jaxscan.flow.variables import Variables, joined
from jaxscan.infer.names import public_name
from jaxscan.models import jax
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, walk

# Equal places hold the same value. A place is a root followed by attributes and indices.
Place = tuple[Hashable, ...]
# A library draws from it; a layer or a function of the project surely does; Linen derives its keys
# from it; or it goes to code that cannot be read, which counts only if it is known to be a key.
How = Literal["library", "project", "derived", "presumed"]
_MAX_LENGTH = 8
_ORIGINAL = object()  # the step from a changed copy to what it was copied from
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
    key: n.Expr  # or the argument that holds it, if `is_inside`
    guards: frozenset[Guard]
    how: How
    is_inside: bool = False
    field: str = ""  # the attribute that a constructor keeps it in

    @property
    def is_direct(self) -> bool:
        return self.how == "library"


def new_place() -> Place:
    return (object(),)


def item(index: object) -> Hashable:
    """The step to the item at a constant index."""
    return ((index,),)


def is_seeded(place: Place) -> bool:
    """Whether the key is made straight from a seed."""
    return type(place[0]) is tuple and place[0][0] == "key"


def has_literal_seed(place: Place) -> bool:
    return is_seeded(place) and isinstance(place[0], tuple) and isinstance(place[0][1], n.Call)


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
        # The forks of a path share these too.
        self.made: dict[n.Expr, Place] = {}  # by the latest run of each call and each display
        self.keys: set[Place] = set()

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

        spent: dict[Place, Use] = {}  # a variable's key that an arm has bound and then consumed

        def place_in(slot: Place) -> Place:
            bound = (arm for arm in arms if slot in arm.assigned or not self._starts_unbound(slot))
            places = {arm.assigned.get(slot, slot) for arm in bound}
            if len(places) == 1:
                return places.pop()
            merged = _FLAG if places <= _FLAG_VALUES else new_place()
            self.keys.update([merged] if any(map(self.is_key, places)) else [])
            uses = (arm.use_of(arm.assigned[slot]) for arm in arms if slot in arm.assigned)
            if use := next(filter(None, uses), None):
                spent[merged] = use
            return merged

        def use_of(place: Place) -> Use | Disturbed:
            found = [arm.used[place] for arm in arms if place in arm.used]
            uses = [use for use in found if isinstance(use, Use)]
            if not uses or Disturbed(uses[0]) in found:
                return Disturbed(uses[0]) if uses else found[0]
            is_certain = len(uses) == len(arms) and all(map(_is_certain, uses, arms))
            return uses[0]._replace(guards=uses[0].guards & after.guards) if is_certain else uses[0]

        after.assigned = joined([arm.assigned for arm in arms], place_in)
        after.used = joined([arm.used for arm in arms], use_of)
        for merged, use in spent.items():
            after.used.assign(merged, use)
        return after

    def use_of(self, place: Place) -> Use | None:
        use = self.used.get(place)
        return use if isinstance(use, Use) else None

    def is_key(self, place: Place) -> bool:
        """Whether it is known to hold a key, or an array of keys."""
        while len(place) > 1 and place not in self.keys and not isinstance(place[-1], str):
            place = place[:-1]
        return place in self.keys or (type(place[0]) is tuple and place[0][0] in ("key", "fold_in"))

    def part(self, whole: Place, *steps: Hashable) -> Place:
        """What an attribute or an item holds, by each step in turn."""
        for step in steps:
            # A copy's changes are known by name, so any of its positions may have changed.
            while (
                isinstance(step, str)
                and (*whole, step) not in self.assigned
                and self.is_copy(whole)
            ):
                whole = self.assigned[(*whole, _ORIGINAL)]
            whole = self.assigned.get((*whole, step), (*whole, step))
        return whole

    def build(
        self, expr: n.Expr, parts: Mapping[Hashable, n.Expr], original: Place | None = None
    ) -> None:
        """The expression gives a new object with these parts, and else those of the original."""
        whole = self.made[expr] = new_place()
        for step, part in parts.items():
            self.assigned.assign((*whole, step), self.place(part) or new_place())
        if original:
            self.assigned.assign((*whole, _ORIGINAL), original)

    def is_copy(self, place: Place) -> bool:
        return (*place, _ORIGINAL) in self.assigned

    def follows(self, use: Use) -> bool:
        """Whether no condition may keep this path apart from an earlier use."""
        return not may_exclude(use, use._replace(guards=self.guards))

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
        if slot and len(slot) > 1:
            return self.part(slot[:-1], slot[-1])
        return self.assigned.get(slot, slot) if slot else self.made.get(expr)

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
                    is_placed = place and (is_exact or self.is_key(place))
                    self.assign(
                        part, self.part(place, item(index)) if place and is_placed else None
                    )
            case n.Starred(value=inner):
                self.assign(inner, place)
            case n.Subscript(value=inner):
                if slot := self._slot(target):
                    self.assigned.assign(slot, new_place())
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


def _depth(part: object) -> int:
    return 1 + max(map(_depth, part), default=0) if type(part) is tuple else 0


def may_exclude(first: Use, second: Use) -> bool:
    """Whether the conditions of two uses may never hold together."""
    only_first, only_second = first.guards - second.guards, second.guards - first.guards
    return any(
        not (one.is_exit or other.is_exit) or one.subjects & other.subjects
        for one in only_first
        for other in only_second
    )
