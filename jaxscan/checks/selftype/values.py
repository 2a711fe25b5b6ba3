"""What an expression may hold, as far as Self is concerned."""

from typing import Literal, NamedTuple

from jaxscan.semantic.scopes import Class, Function
from jaxscan.syntax import nodes as n

# "instance" and "class" mean the receiver's own run-time class; "awaitable" gives such an instance.
Kind = Literal["instance", "class", "awaitable", "none", "not-implemented", "other"]
LITERALS = (
    n.Constant,
    n.FormattedString,
    n.Tuple,
    n.List,
    n.Set,
    n.Dict,
    n.Comprehension,
    n.Lambda,
)


class Origin(NamedTuple):
    kind: Kind
    form: str  # its name in the census
    node: n.Node
    callee: Function | None = None  # of a delegation


class Use(NamedTuple):
    """A method on whose result the value's class depends."""

    name: str
    callee: Function | None  # None if only a subclass could define it
    is_virtual: bool = True  # False through `super()` or a named class
    after: Class | None = None  # the class of `super()`
    is_hook: bool = False  # called by Python on the code's behalf, like `__new__`


class Value(NamedTuple):
    origins: frozenset[Origin]
    uses: frozenset[Use] = frozenset()
    doubts: frozenset[str] = frozenset()
    # The first method called on the way from the receiver, or None where there was none.
    roots: frozenset[Function | None] = frozenset()

    def is_all(self, kind: Kind) -> bool:
        return bool(self.origins) and all(origin.kind == kind for origin in self.origins)

    def join(self, other: "Value") -> "Value":
        if other is self:
            return self
        return Value(
            self.origins | other.origins,
            self.uses | other.uses,
            self.doubts | other.doubts,
            self.roots | other.roots,
        )

    def giving(self, origin: Origin, *uses: Use, doubt: str | None = None) -> "Value":
        """A value made from this one, which rests on all that this one does."""
        doubts = self.doubts | {doubt} if doubt else self.doubts
        return Value(frozenset({origin}), self.uses.union(uses), doubts, self.roots)

    def delegating(self, origin: Origin, use: Use) -> "Value":
        roots = frozenset(root or use.callee for root in self.roots)
        return self.giving(origin, use)._replace(roots=roots)


NOTHING = Value(frozenset())


def other(node: n.Node) -> Value:
    return NOTHING.giving(Origin("other", "other", node))
