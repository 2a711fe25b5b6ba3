"""What the way in which a function uses a parameter says about it."""

from collections.abc import Iterator

from jaxscan.infer.names import public_name
from jaxscan.models import jax, naming
from jaxscan.models.library import words
from jaxscan.semantic.bindings import END
from jaxscan.semantic.reads import memoised
from jaxscan.semantic.scopes import Function
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n

_ARITHMETIC = words("- * / ** @ //")


@memoised
def is_numeric(function: Function, param: n.Param) -> bool:
    """Whether it is a number or an array, rather than a container."""
    if is_array(function, param) or (is_setting(param) and not _is_container(function, param)):
        return True
    for node in function.nodes:
        match node:
            case n.BinOp(op=op) if op in _ARITHMETIC and not _may_repeat(function, node):
                if any(_is_param(function, param, operand) for operand in (node.left, node.right)):
                    return True
            case n.Call(args=[first, *_]) if _is_param(function, param, first):
                if public_name(function, node.func) in jax.TAKE_NUMBERS:
                    return True
    return False


def _may_repeat(function: Function, product: n.BinOp) -> bool:
    """`parts * 2` is a longer list, if it goes where a list of arrays is wanted."""
    if product.op != "*" or n.Constant not in (type(product.left), type(product.right)):
        return False
    around = surroundings(function)
    uses = (
        product,
        *(mention for name in around.receivers(product) for mention in around.variable(name)),
    )
    return any(
        isinstance(call := around.parent(use), n.Call)
        and public_name(function, call.func) in jax.TAKE_LISTS
        for use in uses
    )


def is_setting(param: n.Param) -> bool:
    """Whether it is named like a flag."""
    return naming.FLAG.fullmatch(param.name) is not None


@memoised
def is_array(function: Function, param: n.Param) -> bool:
    """Whether it is used as no Python number or container can be."""
    return any(
        (isinstance(use, n.Attribute) and use.attr in jax.ONLY_ARRAY_METHODS)
        or (isinstance(use, n.Subscript) and has_axes(use.index))
        for use in _uses(function, param)
    )


def has_shape(function: Function, param: n.Param) -> bool:
    """Whether it is used as an array, or asked for what an array has, as a Python number is not."""
    uses = (use for use in _uses(function, param) if isinstance(use, n.Attribute))
    return is_array(function, param) or any(use.attr in ("shape", "ndim", "at") for use in uses)


def has_axes(index: n.Expr) -> bool:
    """Whether only an array takes this index, as `[:, 0]` or `[..., None]`."""
    return isinstance(index, n.Tuple) and any(
        isinstance(part, n.Slice) or getattr(part, "value", 0) is ... for part in index.elts
    )


def _is_container(function: Function, param: n.Param) -> bool:
    for use in _uses(function, param):
        match use:
            case (
                n.Subscript(index=n.Constant(value=str()))
                | n.Compare(ops=["in" | "not in"])
                | n.Attribute(attr="get" | "items" | "keys" | "values")
            ):
                return True
    return False


def _uses(function: Function, param: n.Param) -> Iterator[n.Node | None]:
    """The nodes directly around its reads, before anything rebinds it."""
    around = surroundings(function)
    reads = (name for name in around.variable(param.name) if _is_param(function, param, name))
    return map(around.parent, reads)


def _is_param(function: Function, param: n.Param, expr: n.Expr) -> bool:
    if not (isinstance(expr, n.Name) and expr.id == param.name):
        return False
    return expr.start < min(
        (binding.at for binding in function.bindings[param.name][1:]), default=END
    )
