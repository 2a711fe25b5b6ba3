"""Whether a decorator or a hook gets as far as a call, given the options that it was passed."""

from collections.abc import Iterator, Mapping

from jaxscan.infer.pytrees.fields import literal
from jaxscan.semantic.scopes import Code, Function, Scope, Variable
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import holds, last_word, statements, walk

# The parameters and loop variables on the way. None stands for the class that is being followed.
Bound = Mapping[tuple[Scope, str], Code | None]


def may_be_switched_off(function: Function, call: n.Call, bound: Bound) -> bool:
    """In the project's own code an option must be seen to be off. In a dependency, to be on."""
    for test, needed in _tests_before(function, call):
        value = _value(function, test, bound)
        if value is not None and value != needed:
            return True
        if value is None and function.is_installed and _reads_option(function, test, bound):
            return True
    return False


def _tests_before(function: Function, call: n.Call) -> Iterator[tuple[n.Expr, bool]]:
    """Each with the value that it must have."""
    for statement in statements(function.body):
        if isinstance(statement, n.If) and statement.test.end <= call.start:
            if holds(statement, call):
                yield statement.test, call.start < statement.body[-1].end
            elif statement in function.body and isinstance(statement.body[-1], n.Return):
                yield statement.test, False


def _value(function: Function, test: n.Expr, bound: Bound) -> bool | None:
    if isinstance(test, n.UnaryOp) and test.op == "not":
        value = _value(function, test.operand, bound)
        return None if value is None else not value
    key = _parameter(function, test)
    is_as_given = key is not None and len(key[0].bindings[key[1]]) == 1
    given = bound.get(key) if key and is_as_given else None
    return bool(literal(given)) if given and isinstance(given.expr, n.Constant) else None


def _reads_option(function: Function, test: n.Expr, bound: Bound) -> bool:
    """An argument beside the class, or an attribute by which a class may opt out."""
    for node in walk([test]):
        is_lookup = isinstance(node, n.Call) and last_word(node.func) in ("getattr", "vars")
        owner = node.value if isinstance(node, n.Attribute) else node
        key = _parameter(function, owner)
        if is_lookup or (key and key in bound and (bound[key] or owner is not node)):
            return True
    return False


def _parameter(function: Function, node: n.Node) -> tuple[Scope, str] | None:
    target = function.resolve(node).target if isinstance(node, n.Name) else None
    return (target.scope, target.name) if isinstance(target, Variable) else None
