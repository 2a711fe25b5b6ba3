"""Whether an array holds integers or floats. Python's numbers adapt to the arrays beside them."""

from jaxscan.infer.values import Arguments, Const, Container, Data, Dtype, Named, Value, contents
from jaxscan.models import jax

_CLOSED = ("+", "-", "*", "//", "%", "@")  # over the integers


def dtype_of(value: Value | None) -> Dtype:
    if isinstance(value, Const):
        return "int" if type(value.value) is int else "float" if type(value.value) is float else ""
    return value.dtype if isinstance(value, Data) else ""


def named_dtype(name: str) -> Dtype:
    package, _, word = name.rpartition(".")
    if package not in ("builtins", "numpy", "jax.numpy"):
        return ""
    return "int" if word in jax.INTEGER_TYPES else "float" if word in jax.FLOAT_TYPES else ""


def of_operation(left: Value, op: str, right: Value) -> Dtype:
    kinds = {dtype_of(left), dtype_of(right)}
    if op == "/" or "float" in kinds:
        return "float"
    return "int" if kinds == {"int"} and op in _CLOSED else ""


def of_call(word: str, given: Arguments) -> Dtype:
    """Of an array function, or of a method with its array as the first argument."""
    first = given.get(0)
    position = 1 if word == "astype" else jax.DTYPE_POSITIONS.get(word)
    if given.is_open or any(name in jax.ADD_RESULTS for name, _ in given.keywords):
        return ""
    named = (value for value in given.positional[1:] if isinstance(value, Named))
    if dtype := given.get(position, "dtype") or next(named, None):
        return named_dtype(dtype.name) if isinstance(dtype, Named) else ""
    if word in jax.GIVE_FLOATS or word in jax.GIVE_INTEGERS:
        return "float" if word in jax.GIVE_FLOATS else "int"
    if word in jax.KEEP_DTYPE:
        return first.dtype if isinstance(first, Data) else ""
    is_listed = word in ("array", "asarray") and isinstance(first, Container)
    kinds = set(map(dtype_of, contents(given))) if is_listed or word == "arange" else set()
    return "float" if "float" in kinds else "int" if kinds == {"int"} else ""
