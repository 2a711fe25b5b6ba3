"""Assignments that may well give a variable the value which it has already."""

from jaxscan.flow.definitions import varies_in
from jaxscan.infer.names import public_name
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.scopes import Scope
from jaxscan.semantic.surroundings import Loop, surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, structure, walk


def may_keep_value(scope: Scope, statement: n.Stmt, name: str) -> bool:
    if not isinstance(statement, n.Assign):
        return isinstance(statement, n.Delete)
    around, bindings = surroundings(scope), scope.bindings[name]
    tests = (node.test for node, _ in around.ancestors(statement) if isinstance(node, n.If))
    if any(_holds_once(node, name) for node in walk(tests)):
        return True
    is_shared = name in scope.bindings.outer_names or scope.bindings.is_shared(name)
    is_alike = not is_shared and all(
        structure(one.node) == structure(statement) for one in bindings
    )
    is_steady = is_alike and _is_steady(scope, statement.value, around.loop_around(statement))
    return is_steady or _takes_static_part(scope, statement, name)


def _holds_once(test: n.Node, name: str) -> bool:
    """As `name is None` and `step == 0` do."""
    match test:
        case n.Compare(left=n.Name(id=tested), ops=["is"]):
            return tested == name
        case n.Compare(left=n.Name(), ops=["=="], comparators=[n.Constant(value=0)]):
            return True
    return False


def _is_steady(scope: Scope, value: n.Expr, loop: Loop | None) -> bool:
    """A call that is given something may give another result each time, as `next` does."""
    calls = (node for node in walk([value]) if isinstance(node, n.Call))
    is_asked = any(
        call.args or call.keywords or not isinstance(call.func, n.Name) for call in calls
    )
    has_names = any(isinstance(node, n.Name) for node in walk([value]))
    return not (is_asked or (varies_in(scope, loop, value) if loop else has_names))


def _takes_static_part(scope: Scope, statement: n.Assign, name: str) -> bool:
    match statement:
        case n.Assign(targets=[n.Tuple(elts=parts)], value=n.Call(func=splitter)):
            position = KNOWN.static_parts.get(public_name(scope, splitter), len(parts))
            return position < len(parts) and dotted(parts[position]) == name
    return False
