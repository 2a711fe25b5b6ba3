"""Where code sets an attribute or an item, or changes a container in place."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

from jaxscan.semantic.reads import memoised
from jaxscan.semantic.scopes import Scope
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, own_expressions, statements, walk

_WRITERS = frozenset({n.Assign, n.AnnAssign, n.AugAssign, n.Call, n.Delete})
_DISPLAYS = (n.List, n.Dict, n.Set, n.Comprehension)


class Write(NamedTuple):
    scope: Scope
    statement: n.Stmt
    node: n.Expr  # the target, or the call that makes the change
    # Spelt as a target: `setattr(x, "a", 1)` has `x.a`, and `x.a.append(1)` has an item of `x.a`.
    place: n.Attribute | n.Subscript
    value: n.Expr  # of the whole statement, if that is unpacked
    how: Literal["assign", "unpack", "augment"] = "assign"

    @property
    def is_in_place(self) -> bool:
        return isinstance(self.place, n.Subscript)

    @property
    def attribute(self) -> n.Attribute | None:
        """The one that is set, or whose content is changed."""
        place: n.Expr = self.place
        while isinstance(place, n.Subscript):
            place = place.value
        return place if isinstance(place, n.Attribute) else None


def writes_of(scope: Scope, statement: n.Stmt) -> Iterator[Write]:
    """Those of the statement itself, apart from its suites."""
    write = partial(Write, scope, statement)
    for node in walk(own_expressions(statement)):
        if type(node) not in _WRITERS:
            continue
        match node:
            case n.Assign(targets=targets) | n.Delete(targets=targets):
                for target in targets:
                    value = node.value if isinstance(node, n.Assign) else target
                    for place in _places(target):
                        if isinstance(node, n.Assign) or isinstance(place, n.Subscript):
                            yield write(
                                place, place, value, "assign" if place is target else "unpack"
                            )
            case n.AugAssign(target=target, value=value) if isinstance(value, _DISPLAYS):
                item = n.Subscript(node.start, node.end, target, value)
                yield write(item, item, value, "augment")
            case n.AugAssign(value=value) | n.AnnAssign(value=n.Expr() as value):
                for place in _places(node.target):
                    yield write(
                        place, place, value, "augment" if type(node) is n.AugAssign else "assign"
                    )
            case n.Call(args=[owner, *_, n.Constant(value=str(name)), value]) if last_word(
                node.func
            ) in ("setattr", "__setattr__"):
                yield write(node, n.Attribute(node.start, node.end, owner, name), value)
            case n.Call(func=n.Attribute(value=owner, attr=method)) if method in terms.MUTATORS:
                # An `update` whose result is used is a function of some other object, as in Optax.
                is_dropped = isinstance(statement, n.ExprStmt) and statement.value is node
                if is_dropped or method in ("pop", "setdefault"):
                    yield write(node, n.Subscript(node.start, node.end, owner, node), node)


def _places(target: n.Expr) -> Iterator[n.Attribute | n.Subscript]:
    if isinstance(target, (n.Attribute, n.Subscript)):
        yield target
    for part in target.elts if isinstance(target, (n.Tuple, n.List)) else ():
        yield from _places(part)


@memoised
def writes(scope: Scope) -> list[Write]:
    """Those of the scope's own code, in source order."""
    return [write for statement in statements(scope.body) for write in writes_of(scope, statement)]


def settings(scope: Scope, attribute: str, *, on_self: bool) -> Iterator[tuple[Write, n.Expr]]:
    """Each place at any depth that sets the attribute, with the object that gets it.

    Without `on_self`, it may leave out those that set it on `self`, which saves much parsing.
    """
    term = terms.sets(attribute) if on_self else terms.patches(attribute)
    for home, statement in scope.statements_using([term]):
        for write in writes_of(home, statement):
            if isinstance(write.place, n.Attribute) and write.place.attr == attribute:
                yield write, write.place.value


@memoised
def is_changed_in_place(scope: Scope, name: str) -> bool:
    """Whether code at any depth may change the container that a variable of this name holds."""
    return any(
        write.is_in_place and last_word(write.place) == name
        for home, statement in scope.statements_using([terms.changes(name)])
        for write in writes_of(home, statement)
    )
