"""The methods of arrays, containers and host random generators."""

from jaxscan.infer import dtypes
from jaxscan.infer.events import Impure
from jaxscan.infer.frames import Frame
from jaxscan.infer.frameworks import framework_method
from jaxscan.infer.library_calls import is_boolean_type, written
from jaxscan.infer.objects import forget_contents, settled, store_inside
from jaxscan.infer.values import (
    DERIVED,
    TRACER_TEST,
    UNKNOWN,
    Arguments,
    Container,
    Data,
    Generator,
    Value,
    combined,
    is_mask,
)
from jaxscan.models import jax, python
from jaxscan.models.catalog import KNOWN
from jaxscan.source.terms import MUTATORS
from jaxscan.syntax import nodes as n


def method_call(
    frame: Frame, node: n.Call, func: n.Attribute, owner: Value, arguments: Arguments
) -> Value | None:
    """None unless it is such a method."""
    staged = frame.context.staged
    if staged and owner in (DERIVED, TRACER_TEST) and func.attr in jax.ARRAY_METHODS:
        owner = Data("array")
    if isinstance(owner, Data):
        return _array_method(frame, node, func, owner, arguments)
    if func.attr in python.INSERTERS:
        store_inside(frame, func.value, owner, combined(arguments) or UNKNOWN)
    if func.attr in MUTATORS:
        forget_contents(frame, owner)
    if staged and func.attr in python.DRAWS:
        generator = settled(owner)
        if isinstance(generator, Generator) and generator.depth == 0:
            frame.emit(Impure(frame.scope, node, depth=staged))
            return UNKNOWN
    return framework_method(frame, node, owner, func.attr, arguments)


def _array_method(
    frame: Frame, node: n.Call, func: n.Attribute, array: Data, arguments: Arguments
) -> Value | None:
    if func.attr in jax.HOST_METHODS:
        frame.concretize(func.value, array, "cast", f".{func.attr}()")
        return UNKNOWN
    if func.attr == "nonzero" and not node.keywords:
        frame.concretize(func.value, array, "size", "`nonzero`")
    if func.attr == "copy" or (func.attr in KNOWN.update_methods and not array.is_array):
        return array
    if func.attr in ("values", "items") and not (array.is_array or node.args):
        pair = Container("tuple", (UNKNOWN, array), frame.depth)
        return Container("iterator", (array if func.attr == "values" else pair,), frame.depth)
    if func.attr not in jax.ARRAY_METHODS:
        return None
    if axis := node.argument(None, "axis"):
        frame.concretize(axis, arguments.get(None, "axis") or UNKNOWN, "shape", f"`{func.attr}`")
    for arg, value in written(node, arguments):
        if func.attr == "reshape":
            frame.concretize(arg, value, "shape", "`reshape`")
    trace = array.trace if func.attr in jax.SMOOTH else array.hidden
    gives_mask = (
        func.attr in ("all", "any")
        or (func.attr == "astype" and is_boolean_type(arguments.get(0, "dtype")))
        or (func.attr in jax.REARRANGING and is_mask(array))
    )
    dtype = dtypes.of_call(func.attr, Arguments((array,)).followed_by(arguments))
    result = Data("mask" if gives_mask else "array", trace, array.hidden)
    return result.typed(dtype).computed(frame.context.staged)
