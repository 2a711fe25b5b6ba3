"""What the two fixes that assign an updated array have in common."""

from jaxscan.models import jax
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


def can_assign(scope: Scope, array: n.Expr) -> bool:
    """Assigning to a name of an outer scope would make it local, and a call would run twice."""
    if isinstance(array, n.Name):
        return array.id in scope.bindings or array.id in scope.bindings.outer_names
    if isinstance(array, n.Attribute) and array.attr in jax.ARRAY_ATTRIBUTES:
        return False
    is_one_line = "\n" not in scope.source(array)
    has_call = any(isinstance(node, n.Call) for node in walk([array]))
    return isinstance(array, n.Attribute | n.Subscript) and is_one_line and not has_call
