"""Whether code needs the numbers in an array, rather than only its shape or a static field."""

from collections.abc import Collection

from jaxscan.checks.updates.successors import only_computes
from jaxscan.infer.library_calls import makes_arrays
from jaxscan.infer.names import public_name
from jaxscan.infer.parameter_use import is_numeric
from jaxscan.models import jax, linen, numpy
from jaxscan.models.catalog import KNOWN
from jaxscan.models.library import words
from jaxscan.semantic.arguments import bind_call
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk

FETCHERS = numpy.CONVERTERS | words("builtins.float builtins.int builtins.print jax.device_get")
_METHODS = jax.ARRAY_METHODS | jax.HOST_METHODS | {"copy"}
_ATTRIBUTES = jax.ARRAY_ATTRIBUTES | {"at"}


def needs_numbers(scope: Scope, read: n.Expr, transformed: Collection[n.Call]) -> bool:
    """`transformed` has the scope's calls of transformed functions. Unknown code needs nothing."""
    around = surroundings(scope)
    match use := around.parent(read):
        case n.Attribute(attr=name) if name not in linen.TRAIN_STATE_LEAVES:
            return name in (_METHODS if around.call_of(use) else _ATTRIBUTES)
        case n.Subscript(index=n.Name() | n.Slice()) if use.value is read and isinstance(
            around.parent(use), n.Assign
        ):
            return True  # the item is taken out, and kept
        case n.Attribute() | n.Subscript() | n.Tuple() | n.Dict():
            return needs_numbers(scope, use, transformed)
        case n.Compare(ops=ops):
            return not any("is" in op or "in" in op for op in ops)
        case n.Keyword():
            return around.parent(use) in transformed
        case n.Call():
            name = public_name(scope, use.func)
            is_reader = (name in FETCHERS or makes_arrays(name)) and not name.endswith("_like")
            return is_reader or use in transformed or _computes_with(scope, use, read)
    return isinstance(use, n.BinOp | n.UnaryOp | n.Return | n.FormattedString)


def _computes_with(scope: Scope, call: n.Call, argument: n.Expr) -> bool:
    """Whether it is a tree map of arithmetic, or a function that computes with the argument."""
    if public_name(scope, call.func) in KNOWN.tree_maps and call.args:
        inside = walk(call.args[:1], nested=True)
        names = {node.attr for node in inside if isinstance(node, n.Attribute)}
        asks_shape = any(name in jax.STATIC_ATTRIBUTES or name.endswith("_like") for name in names)
        return only_computes(scope, call.args[0]) and not asks_shape
    function = scope.resolve(call.func).target
    if not isinstance(function, Function) or function.owner:
        return False
    given = bind_call(function.params, call)
    takers = (param for param in function.params if given.get(param.name) is argument)
    return any(is_numeric(function, param) for param in takers)
