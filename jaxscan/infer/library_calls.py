"""Calls of JAX, NumPy and the standard library, which are known and never entered."""

from jaxscan.infer import library
from jaxscan.infer.events import Impure, Need
from jaxscan.infer.frames import Frame
from jaxscan.infer.operators import element, inherited
from jaxscan.infer.values import (
    NUMPY,
    PROBE,
    UNKNOWN,
    Arguments,
    Clock,
    Collection,
    Const,
    Data,
    Form,
    Generator,
    Value,
    collect,
    combined,
    contents,
    is_array,
)
from jaxscan.semantic.facts import last_word
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements

CONTAINERS = library.words(
    """builtins.dict builtins.set collections.defaultdict collections.OrderedDict
    types.SimpleNamespace"""
)
LISTS = library.words("builtins.list collections.deque")
_CONVERTERS = library.NUMPY_CONVERTERS | library.MATH_CONVERTERS
_DETACHING = _CONVERTERS - library.words("numpy.arange numpy.int32 numpy.int64 math.factorial")
_MAX_RANGE = 16


def unknown_result(arguments: Arguments) -> Value:
    """Code that is not in sight may be asking whether its argument is a tracer."""
    data = combined(arguments)
    return PROBE if data and data.trace else inherited(*arguments)


def makes_arrays(name: str) -> bool:
    namespace, _, function = name.rpartition(".")
    is_function = function.islower() or function == "PRNGKey"
    is_static = function in library.NOT_ARRAYS or not is_function
    return (namespace in library.ARRAY_NAMESPACES and not is_static) or name == "jax.device_put"


def library_call(frame: Frame, node: n.Call, name: str, arguments: Arguments) -> Value:
    namespace, _, function = name.rpartition(".")
    if makes_arrays(name):
        frame.use(*arguments)
        _require_shapes(frame, node, name, arguments)
        return _array_result(frame, name, arguments)
    if name in CONTAINERS or name in LISTS:
        items = [UNKNOWN] if node.args else arguments
        return collect("list" if name in LISTS else "dict", items, frame.context.depth)
    if name == "jax.device_get" and isinstance(first := arguments.get(0), Data) and first.hidden:
        return first
    if namespace == "builtins":
        return _builtin(frame, node, function, arguments)
    if name in _CONVERTERS or (namespace in library.SCIPY_MODULES and function.islower()):
        _require(frame, node, arguments, "host", f"`{name}`", detaches=name in _DETACHING)
    elif name in library.NUMPY_SIZED:
        _require(frame, node, arguments, "shape", f"`{name}`")
    elif source := _host_state(frame, node, name, arguments):
        return source
    elif function not in library.NOT_ARRAYS:
        return NUMPY if name in library.NUMPY_MAKERS else unknown_result(arguments)
    return NUMPY if name in library.NUMPY_MAKERS else inherited(*arguments)


def _require(
    frame: Frame, node: n.Call, given: Arguments, need: Need, by: str, *, detaches: bool = False
) -> None:
    for arg, value in zip(node.args, given.positional, strict=False):
        frame.concretize(arg, value, need, by, detaches=detaches)


def _require_shapes(frame: Frame, node: n.Call, name: str, arguments: Arguments) -> None:
    label = f"`{name.rpartition('.')[2]}`"
    if arguments.get(None, "total_repeat_length") or arguments.is_open:
        return
    wanted = [*library.SHAPE_ARGUMENTS.get(name, ()), (None, "axis"), (None, "shape")]
    for position, keyword in wanted if name.startswith("jax.numpy") else wanted[:-2]:
        expr, value = node.argument(position, keyword), arguments.get(position, keyword)
        if expr and value:
            frame.concretize(expr, value, "shape", label)
    size = library.DATA_DEPENDENT.get(name)
    if size and len(node.args) == 1 and not any(at.name in (size, "x") for at in node.keywords):
        _require(frame, node, arguments, "size", label)


def _array_result(frame: Frame, name: str, arguments: Arguments) -> Value:
    namespace, _, function = name.rpartition(".")
    data, staged = combined(arguments), frame.context.staged
    form: Form = "mask" if name in library.MASKS else "array"
    # Many functions of `lax` take whole pytrees, and hand constants through.
    if namespace in ("jax.lax", "jax"):
        if not isinstance(first := arguments.get(0), Data):
            return UNKNOWN
        form, staged = ("array" if first.is_array else "tree"), staged if first.hidden else 0
    if function == "asarray" and not _is_host_data(arguments.get(0, "a")):
        staged = 0  # an array that JAX has made before the trace is handed through
    is_several = function in library.SEVERAL_ARRAYS and namespace != "jax.random"
    if is_several or (function == "where" and len(list(arguments)) < 3):
        form = "tree"
    if data is None or function.endswith("_like") or is_several:
        return Data(form, staged, staged)
    hidden = max(data.hidden, staged)
    return Data(form, max(data.trace, hidden) if function in library.SMOOTH else hidden, hidden)


def _is_host_data(value: Value | None) -> bool:
    return value is NUMPY or isinstance(value, Const | Collection)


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
        case "tuple" if isinstance(first, Collection) and first.kind == "tuple":
            return first
        case "min" | "max" if not is_single and not node.keywords:
            if any(isinstance(value, Data) for value in arguments):
                _require(frame, node, arguments, "branch", f"{name}()")
        case "any" | "all" if is_array(first) or is_array(element(first)):
            _require(frame, node, arguments, "branch", f"{name}()")
        case "min" | "max" | "sorted" if is_array(first) and not node.keywords:
            _require(frame, node, arguments, "branch", f"{name}()")
        case "abs" if isinstance(first, Data):
            return first.shaped("array")
        case "sum" if is_array(first) or is_array(element(first)):
            return combined([first]) or UNKNOWN
        case "enumerate" | "zip" if not arguments.is_open:
            items = [UNKNOWN, element(first)] if name == "enumerate" else map(element, arguments)
            return Collection("iterator", (collect("tuple", items, depth),), depth)
        case "isinstance" | "hasattr" if isinstance(first, Data):
            return PROBE
        case "isinstance" | "type" | "hasattr" | "getattr":
            return unknown_result(arguments)
    return inherited(*contents(arguments))


def _range(arguments: Arguments, depth: int) -> Value:
    """A short one is spelled out, since it may list static arguments."""
    match arguments:
        case Arguments([Const(int(start)), Const(int(stop))], is_open=False):
            if 1 < stop - start <= _MAX_RANGE:
                return collect("tuple", map(Const, range(start, stop)), depth)
    return UNKNOWN


def _host_state(frame: Frame, node: n.Call, name: str, arguments: Arguments) -> Value | None:
    namespace, _, function = name.rpartition(".")
    if name in library.CLOCKS:
        return Clock(frame.scope, node) if frame.context.staged else UNKNOWN
    if name in library.GENERATORS:
        seeds = [at for at in arguments if at != Const(None) and not isinstance(at, Clock)]
        return Generator(frame.context.depth if seeds or arguments.is_open else 0)
    if name in library.SEEDERS and frame.context.staged:
        frame.context = frame.context._replace(is_seeded=True)
    if namespace in library.RANDOM_MODULES and function in library.DRAWS:
        if frame.context.staged and not _is_seeded(frame, node):
            frame.emit(Impure(frame.scope, node, depth=frame.context.staged))
        return UNKNOWN
    return None


def _is_seeded(frame: Frame, draw: n.Call) -> bool:
    """Whether the trace has seeded the global generator, perhaps through a helper."""
    if frame.context.is_seeded or not frame.scope.mentions(["seed"]):
        return frame.context.is_seeded
    effects = (at.value for at in statements(frame.scope.body) if isinstance(at, n.ExprStmt))
    return any(
        isinstance(at, n.Call) and at.start < draw.start and "seed" in (last_word(at.func) or "")
        for at in effects
    )
