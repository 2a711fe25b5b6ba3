"""Why writing `Self` on a method would be invalid or would crash, whatever its body returns."""

from jaxscan.checks.selftype.bodies import Bodies
from jaxscan.checks.selftype.classes import CONTAINERS, is_metaclass, is_protocol
from jaxscan.checks.selftype.overrides import Overrides
from jaxscan.checks.selftype.readers import Readers
from jaxscan.checks.selftype.signatures import (
    has_type_comment,
    is_overloaded,
    is_self,
    receiver_type,
)
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.scopes import Class, Function
from jaxscan.semantic.visibility import availability
from jaxscan.syntax import nodes as n

# Type checkers hold these to None, a bool or an element.
_FIXED_BY_OBJECT = frozenset(
    {"__init__", "__post_init__", "__init_subclass__", "__eq__", "__ne__", "__setattr__"}
)
_FIXED_BY_CONTAINERS = frozenset({
    "add", "append", "clear", "count", "discard", "extend", "index", "insert", "pop", "remove",
    "reverse", "sort", "update", "__getitem__", "__setitem__",
})  # fmt: skip


def obstacle(method: Function, owner: Class) -> str | None:
    bodies = method.project.analysis(Bodies)
    if is_metaclass(owner):
        return "is in a metaclass, where Self is not allowed"
    if is_overloaded(method):
        return "has overloads, which Self could contradict"
    if has_type_comment(method):
        return "has a signature type comment, which an annotation would duplicate"
    receiver = receiver_type(method)
    if receiver and not is_self(owner, receiver) and not bodies.promises_self(method):
        return "annotates its receiver, and Self is not allowed beside that"
    if base := _contradicted_base(method, owner):
        return f"must fit the method of `{base}`, whose result cannot be Self"
    if availability(owner, method.start, "typing", "Self") == "taken":
        return "is where the name `Self` means something else"
    readers = method.project.analysis(Readers).of(method, owner)
    if failing := sorted(readers - {"typeguard"}):
        return f"has its annotation read by {failing[0]}, which may fail on Self"
    if readers and bodies.may_decline(method):
        return "can return NotImplemented, which typeguard does not take for Self"
    if readers and method.name == "__class_getitem__":
        return "is one that typeguard does not know for a classmethod"
    return None


def _contradicted_base(method: Function, owner: Class) -> str | None:
    if method.name in _FIXED_BY_OBJECT:
        return "object"
    if method.name in _FIXED_BY_CONTAINERS and (container := owner.inherits(CONTAINERS)):
        return container.rpartition(".")[2]
    for cls, member in method.project.analysis(Overrides).overridden(owner, method.name):
        if (other := member.function) and other.returns and _rules_out(other, other.returns, cls):
            return member.owner.qualname
    return None


def _rules_out(declaration: Function, annotation: n.Expr, cls: Class) -> bool:
    """Whether an instance of `cls` surely does not fit the annotation."""
    expr = unquoted(declaration.parent, annotation)
    if isinstance(expr, n.Constant):
        return expr.value is None
    reference = declaration.resolve(expr.value if isinstance(expr, n.Subscript) else expr)
    if isinstance(reference.target, Class):
        return reference.target not in cls.mro and not is_protocol(reference.target)
    is_builtin = reference.under("builtins") not in (None, "object")
    return is_builtin and reference.target not in cls.mro
