"""Calls of JAX, NumPy and the standard library, which are known and never entered."""

from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Literal

from jaxscan.flow.summaries import Reachability
from jaxscan.infer import dtypes
from jaxscan.infer.events import Impure, Need
from jaxscan.infer.frames import Frame
from jaxscan.infer.names import original_word, public_name
from jaxscan.infer.operators import element, inherited
from jaxscan.infer.values import (
    DERIVED,
    NUMPY,
    TRACER_TEST,
    UNKNOWN,
    Arguments,
    Builtin,
    Clock,
    Const,
    Container,
    Data,
    Form,
    Generator,
    Named,
    Opaque,
    Value,
    collect,
    combined,
    contents,
    is_array,
    is_mask,
)
from jaxscan.models import jax, naming, numpy, numpyro, python
from jaxscan.models.catalog import KNOWN
from jaxscan.models.library import words
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, walk

_CONVERTERS = numpy.CONVERTERS | python.MATH_CONVERTERS
_DETACHING = _CONVERTERS - words("numpy.arange numpy.int32 numpy.int64 math.factorial")
_MAX_RANGE = 16
_BUILTINS: dict[str, Builtin] = {
    "builtins.list": "list",
    "builtins.dict": "dict",
    "builtins.set": "set",
}


def unknown_result(arguments: Arguments) -> Value:
    """Code that is not in sight may be asking whether its argument is a tracer."""
    data = combined(arguments)
    return TRACER_TEST if data and data.trace else inherited(*arguments)


def makes_arrays(name: str) -> bool:
    namespace, _, function = name.rpartition(".")
    is_function = function.islower() or function == "PRNGKey"
    is_static = function in jax.NOT_ARRAYS or not is_function
    is_numeric = namespace in jax.ARRAY_NAMESPACES or namespace.startswith(jax.DISTRIBUTIONS)
    return (
        (is_numeric and not is_static) or name == "jax.device_put" or name in KNOWN.array_functions
    )


def is_boolean_type(value: Value | None) -> bool:
    return isinstance(value, Named) and value.name in jax.BOOLEAN_TYPES


def library_call(frame: Frame, node: n.Call, name: str, arguments: Arguments) -> Value:
    namespace, _, function = name.rpartition(".")
    if name == numpyro.SAMPLE and arguments.get(2, "obs") not in (None, Const(None)):
        return UNKNOWN
    if name in jax.PARTITION_SPECS:
        return Opaque.SPEC
    if name in KNOWN.tree_functions and (data := combined(arguments, "tree")):
        return data
    if name in jax.TREE_LEAVES and isinstance(tree := arguments.get(0), Data) and not node.keywords:
        leaf = UNKNOWN if tree.form == "filtered" else tree.shaped("array")
        return Container("iterator", (leaf,), frame.depth)
    if makes_arrays(name):
        frame.use(*arguments)
        _require_shapes(frame, node, name, arguments)
        result = _array_result(frame, name, arguments)
        dtype = dtypes.named_dtype(name) or dtypes.of_call(function, arguments)
        return result.typed(dtype) if isinstance(result, Data) else result
    if name in python.DICT_MAKERS or name in python.LIST_MAKERS:
        items = [UNKNOWN] if node.args else arguments
        is_exact = name == "builtins.dict" and not (node.args or arguments.is_open)
        keys = tuple(key for key, _ in arguments.keywords) if is_exact else None
        kind: Literal["list", "dict"] = "list" if name in python.LIST_MAKERS else "dict"
        return collect(kind, items, frame.context.depth, keys, _BUILTINS.get(name, ""))
    if name == "jax.device_get" and isinstance(first := arguments.get(0), Data) and first.hidden:
        return first
    if namespace == "builtins":
        return _builtin(frame, node, function, arguments)
    if name in _CONVERTERS or (namespace in numpy.SCIPY_MODULES and function.islower()):
        _require(frame, node, arguments, "host", f"`{name}`", detaches=name in _DETACHING)
    elif name in numpy.SIZED:
        _require(frame, node, arguments, "shape", f"`{name}`")
    elif source := _host_state(frame, node, name, arguments):
        return source
    elif function not in jax.NOT_ARRAYS:
        return NUMPY if name in numpy.MAKERS else unknown_result(arguments)
    return NUMPY if name in numpy.MAKERS else _host_result(*arguments)


def _host_result(*arguments: Value) -> Value:
    """Of a function that gives no JAX array, whatever it is given."""
    return inherited(*(value for value in arguments if value is not DERIVED))


def written(node: n.Call, given: Arguments) -> Iterator[tuple[n.Expr, Value]]:
    """The positional arguments with their values, up to the first `*`."""
    visible = takewhile(lambda arg: not isinstance(arg, n.Starred), node.args)
    return zip(visible, given.positional, strict=False)


def _require(
    frame: Frame, node: n.Call, given: Arguments, need: Need, by: str, *, detaches: bool = False
) -> None:
    for arg, value in written(node, given):
        frame.concretize(arg, value, need, by, detaches=detaches)


def _require_shapes(frame: Frame, node: n.Call, name: str, arguments: Arguments) -> None:
    label = f"`{name.rpartition('.')[2]}`"
    if arguments.get(None, "total_repeat_length") or arguments.is_open:
        return
    wanted = [*jax.SHAPE_ARGUMENTS.get(name, ()), (None, "axis"), (None, "shape")]
    for position, keyword in wanted if name.startswith("jax.numpy") else wanted[:-2]:
        expr, value = node.argument(position, keyword), arguments.get(position, keyword)
        if expr and value:
            frame.concretize(expr, value, "shape", label)
    size = jax.DATA_DEPENDENT.get(name)
    if (
        size
        and len(node.args) == 1
        and not any(keyword.name in (size, "x") for keyword in node.keywords)
    ):
        _require(frame, node, arguments, "size", label)


def _array_result(frame: Frame, name: str, arguments: Arguments) -> Value:
    namespace, _, function = name.rpartition(".")
    data, staged = combined(arguments), frame.context.staged
    form: Form = "mask" if _gives_mask(name, arguments) else "array"
    # Many functions of `lax` take whole pytrees, and hand constants through.
    if namespace in ("jax.lax", "jax"):
        if not isinstance(first := arguments.get(0), Data):
            return UNKNOWN
        form, staged = ("array" if first.is_array else "tree"), staged if first.hidden else 0
    if function == "asarray" and not _is_host_data(arguments.get(0, "a")):
        staged = 0  # an array that JAX has made before the trace is handed through
    is_several = function in jax.SEVERAL_ARRAYS and namespace != "jax.random"
    if is_several or (function == "where" and len(list(arguments)) < 3):
        form = "tree"
    if data is None or function.endswith("_like") or is_several:
        return Data(form, staged, staged)
    hidden = max(data.hidden, staged)
    return Data(form, max(data.trace, hidden) if function in jax.SMOOTH else hidden, hidden)


def _gives_mask(name: str, arguments: Arguments) -> bool:
    if name in jax.MASKS or name in jax.BOOLEAN_TYPES:
        return True
    function = name.rpartition(".")[2]
    by_position = 1 if function in ("array", "asarray", "zeros", "ones") else None
    if dtype := arguments.get(by_position, "dtype"):
        return is_boolean_type(dtype)
    parts = list(contents(arguments.positional[:1]))
    return function in jax.REARRANGING and bool(parts) and all(map(is_mask, parts))


def _is_host_data(value: Value | None) -> bool:
    return value is NUMPY or isinstance(value, Const | Container)


def _builtin(frame: Frame, node: n.Call, name: str, arguments: Arguments) -> Value:
    first, depth = arguments.get(0) or UNKNOWN, frame.context.depth
    is_single = len(node.args) == 1
    match name:
        case "int" | "float" | "complex" if isinstance(first, Data):
            _require(frame, node, arguments, "cast", f"{name}()", detaches=name != "int")
        case "bool" if is_array(first):
            _require(frame, node, arguments, "cast", "bool()")
        case "range":
            _require(frame, node, arguments, "count", "range()")
            return _range(arguments, depth)
        case "tuple" if isinstance(first, Container) and first.kind == "tuple":
            return first
        case "min" | "max" if not is_single and not node.keywords:
            if any(isinstance(value, Data) for value in arguments):
                _require(frame, node, arguments, "branch", f"{name}()")
        case "any" | "all" if is_array(first) or is_array(element(first)):
            _require(frame, node, arguments, "branch", f"{name}()")
        case "min" | "max" | "sorted" if is_array(first) and not node.keywords:
            _require(frame, node, arguments, "branch", f"{name}()")
        case "abs" | "round" if isinstance(first, Data):
            return first.shaped("array")
        case "len":
            return UNKNOWN
        case "reversed" | "iter" if isinstance(first, Container) and first.kind != "dict":
            return Container("iterator", (element(first),), depth)
        case "sum" if isinstance(first, Data) or is_array(element(first)):
            return combined([first]) or UNKNOWN
        case "enumerate" | "zip" if not arguments.is_open:
            items = [UNKNOWN, element(first)] if name == "enumerate" else map(element, arguments)
            return Container("iterator", (collect("tuple", items, depth),), depth)
        case "isinstance" | "hasattr" if isinstance(first, Data):
            return TRACER_TEST
        case "isinstance" | "type" | "hasattr" | "getattr":
            return unknown_result(arguments)
    return _host_result(*contents(arguments))


def _range(arguments: Arguments, depth: int) -> Value:
    """A short one is spelled out, since it may list static arguments."""
    match arguments:
        case Arguments([Const(int(start)), Const(int(stop))], is_open=False):
            if 1 < stop - start <= _MAX_RANGE:
                return collect("tuple", map(Const, range(start, stop)), depth)
    return UNKNOWN


def _host_state(frame: Frame, node: n.Call, name: str, arguments: Arguments) -> Value | None:
    namespace, _, function = name.rpartition(".")
    if name in python.CLOCKS:
        return Clock(frame.scope, node) if frame.context.staged else UNKNOWN
    if name in python.GENERATORS:
        seeds = [
            value for value in arguments if value != Const(None) and not isinstance(value, Clock)
        ]
        return Generator(frame.context.depth if seeds or arguments.is_open else 0)
    if name in python.SEEDERS and frame.context.staged:
        frame.context = frame.context._replace(is_seeded=True)
    if namespace in python.RANDOM_MODULES and function in python.DRAWS:
        if frame.context.staged and not (_is_seeded(frame, node) or _initialises(frame, node)):
            frame.emit(Impure(frame.scope, node, depth=frame.context.staged))
        return UNKNOWN
    return None


def _initialises(frame: Frame, draw: n.Call) -> bool:
    """Whether the draw only gives an object or a parameter its first value."""
    calls = (
        node for node, _ in surroundings(frame.scope).ancestors(draw) if isinstance(node, n.Call)
    )
    return frame.scope.name == "__init__" or any(
        ".initializers." in public_name(frame.scope, call.func) for call in calls
    )


def _is_seeded(frame: Frame, draw: n.Call) -> bool:
    """Whether the trace has seeded the global generator, perhaps through a helper."""
    effects = (node.value for node in statements(frame.scope.body) if isinstance(node, n.ExprStmt))
    helpers = _unless_seeding(frame.scope, (node for node in effects if node.start < draw.start))
    may_seed = Reachability[Function](lambda helper: _unless_seeding(helper, walk(helper.body)))
    return frame.context.is_seeded or helpers is None or any(map(may_seed, helpers))


def _unless_seeding(scope: Scope, nodes: Iterable[n.Node]) -> list[Function] | None:
    """The project's functions that these nodes call. None if another callee may be a seeder."""
    helpers = []
    for callee in (node.func for node in nodes if isinstance(node, n.Call)):
        if isinstance(target := scope.resolve(callee).target, Function):
            helpers.append(target)
        elif naming.SEEDER.search(original_word(scope, callee) or ""):
            return None
    return helpers
