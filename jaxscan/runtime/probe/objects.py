"""Looks at Python objects and classes; knows nothing of pytrees."""

import contextlib
import dis
import functools
import inspect
import re
import sys
import types
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

USER_ERRORS = (Exception, SystemExit)
"""What the user's code may raise without ending the probe."""

_LONGEST_VALUE = 70
_LONGEST_ERROR = 160
_MAKES_INSTANCE = re.compile(r"^__(init|post_init|new|setstate)__$|unflatten")
_BOOKKEEPING = re.compile(r"^__(repr|str|eq|ne|hash|getstate|annotate_func)__$|flatten")
_READERS = {"getattr", "hasattr", "__dict__"}
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def is_array(value: object) -> bool:
    return isinstance(value, jax.Array | np.ndarray)


def is_numeric(value: object) -> bool:
    """Whether JAX can trace the value."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind not in "OSUMm"
    return isinstance(value, jax.Array | bool | int | float | complex)


def to_numpy(value: Any) -> Any:
    if isinstance(value, jax.Array) and jax.numpy.issubdtype(value.dtype, jax.dtypes.prng_key):
        value = jax.random.key_data(value)
    return np.asarray(value)


def show(value: Any) -> str:
    """A short one-line form of `value` that is the same in every run."""
    try:
        if is_array(value) and np.size(value) > 6:
            text = f"an array of shape {np.shape(value)} starting {show(to_numpy(value).flat[0])}"
        elif is_array(value) or isinstance(value, np.generic):
            text = np.array2string(to_numpy(value), precision=4, separator=", ")
            text = re.sub(r" +(?=[],])|(?<=\[) +", "", text)
        elif isinstance(value, types.FunctionType):
            text = "a lambda" if value.__name__ == "<lambda>" else f"the function {value.__name__}"
        elif repr(value) == object.__repr__(value):
            text = f"a {type(value).__name__} object"
        else:
            text = value.__name__ if isinstance(value, type) else repr(value)
    except USER_ERRORS:
        text = f"a {type(value).__name__}"
    return one_line(text, _LONGEST_VALUE)


def describe_error(error: BaseException) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return one_line(f"{type(error).__name__}: {first_line}".rstrip(": ."), _LONGEST_ERROR)


def one_line(text: str, limit: int) -> str:
    text = " ".join(_ADDRESS.sub("", text).split())
    return text if len(text) <= limit else text[: limit - 3] + "..."


def dotted_name(cls: type) -> str:
    return f"{_module_of(cls)}.{cls.__qualname__}"


def _module_of(cls: type) -> str:
    return getattr(cls, "__module__", None) or ""  # Some extension types have none.


def lookup(module: types.ModuleType, qualname: str) -> Any:
    return functools.reduce(getattr, qualname.split("."), module)


def is_abstract(cls: type) -> bool:
    """Abstract by `abc`, by Equinox's abstract variables, or as a protocol."""
    marks = ("__abstractvars__", "__abstractclassvars__", "_is_protocol")
    return inspect.isabstract(cls) or any(vars(cls).get(mark) for mark in marks)


def subclasses(cls: type) -> set[type]:
    direct: list[type] = type.__subclasses__(cls)
    return {*direct, *(deeper for child in direct for deeper in subclasses(child))}


def attributes(value: object) -> dict[str, Any]:
    """What an instance stores, in its `__dict__`, its slots or its named tuple fields."""
    names = list(getattr(value, "_fields", ())) if isinstance(value, tuple) else []
    for cls in type(value).__mro__:
        if "__slots__" in vars(cls):
            names += [n for n, member in vars(cls).items() if inspect.ismemberdescriptor(member)]
    found = {}
    for name in names:
        with contextlib.suppress(AttributeError):
            found[name] = getattr(value, name)
    with contextlib.suppress(AttributeError):
        found.update(object.__getattribute__(value, "__dict__"))
    return {name: item for name, item in found.items() if isinstance(name, str)}


def set_attribute(value: Any, name: str, item: Any) -> None:
    """Where `attributes` finds it, past the class's own `__setattr__` and properties."""
    if inspect.ismemberdescriptor(inspect.getattr_static(type(value), name, None)):
        object.__setattr__(value, name, item)
    else:
        object.__getattribute__(value, "__dict__")[name] = item


def parts(value: Any) -> dict[str, Any]:
    """What `value` holds, each under the source text that reaches it from `value`."""
    if isinstance(value, dict):
        literal = (key for key in value if isinstance(key, str | int | float | tuple))
        return {f"[{key!r}]": value[key] for key in literal}
    if isinstance(value, tuple | list):
        return {f"[{position}]": item for position, item in enumerate(value)}
    if isinstance(value, types.MethodType):
        return {".__self__": value.__self__, ".__func__": value.__func__}
    if isinstance(value, functools.partial):
        return {".func": value.func, ".args": value.args, ".keywords": value.keywords}
    if isinstance(value, types.FunctionType):
        held = {".__defaults__": value.__defaults__}
        for position, cell in enumerate(value.__closure__ or ()):
            with contextlib.suppress(ValueError):
                held[f".__closure__[{position}].cell_contents"] = cell.cell_contents
        return held
    library = _module_of(type(value)).partition(".")[0]
    if isinstance(value, type) or is_array(value) or library in sys.stdlib_module_names:
        return {f".{k}": v for k, v in vars(value).items()} if _is_namespace(value) else {}
    return {f".{name}": item for name, item in attributes(value).items() if name.isidentifier()}


def _is_namespace(value: object) -> bool:
    return isinstance(value, types.SimpleNamespace)


def is_property(cls: type, name: str) -> bool:
    """Libraries write their own lazy descriptors, and name them after `property`."""
    member = inspect.getattr_static(cls, name, None)
    return any("property" in base.__name__.lower() for base in type(member).__mro__)


def method_code(cls: type) -> Iterator[tuple[str, types.CodeType]]:
    """The code of every method and property of `cls`, inner functions included."""
    for base in cls.__mro__:
        yield from own_method_code(base)


def own_method_code(cls: type) -> Iterator[tuple[str, types.CodeType]]:
    for name, member in vars(cls).items():
        with contextlib.suppress(*USER_ERRORS):
            for holder in ("__func__", "fget", "func", "wrapped", "method"):
                member = getattr(member, holder, member)
            yield from ((name, code) for code in nested_code(inspect.unwrap(member).__code__))


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from nested_code(constant)


def users(cls: type, name: str) -> list[tuple[str, set[str]]]:
    """The methods that use an attribute once the instance is made, each with how it does."""
    later = (pair for pair in method_code(cls) if not _MAKES_INSTANCE.search(pair[0]))
    return [(method, use) for method, code in later if (use := uses(code, name))]


def is_acted_on(cls: type, name: str) -> bool:
    """Whether a method uses an attribute for more than to show, compare or flatten it."""
    return any(not is_bookkeeping(method) for method, _ in users(cls, name))


def is_bookkeeping(method: str) -> bool:
    return bool(_BOOKKEEPING.search(method))


def globals_read(code: types.CodeType) -> set[str]:
    return {step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"}


def uses(code: types.CodeType, name: str) -> set[str]:
    """Whether `code` may "read" and "write" an attribute called `name`."""
    found = {"read"} if name in code.co_consts else set()
    if found and {"setattr", "__setattr__", "__dict__"} & set(code.co_names):
        found = {"read", "write"} if _READERS & set(code.co_names) else {"write"}
    if name in code.co_names:
        steps = (step.opname for step in dis.get_instructions(code) if step.argval == name)
        found |= {"write" if step == "STORE_ATTR" else "read" for step in steps}
    return found
