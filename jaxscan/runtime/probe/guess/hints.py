"""Reads annotations as they are at run time, strings and `TYPE_CHECKING` imports included."""

import ast
import builtins
import contextlib
import functools
import inspect
import re
import sys
import types
import typing
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

_ARRAY_NAME = re.compile(r"(Array|ndarray|Tensor)(Like)?\b")
_WRAPPERS = ("Annotated", "Final", "Required", "NotRequired")
_MAX_DEPTH = 8


@dataclass(frozen=True)
class Unresolved:
    """An annotation that names something which cannot be found."""

    text: str


def options(hint: Any, module: str, depth: int = 0) -> list[Any]:
    """The alternatives that `hint` allows, with unions, aliases and wrappers taken apart."""
    if hint is inspect.Parameter.empty or hint is object or depth > _MAX_DEPTH:
        return [Any]
    inner = _unwrap(hint, module)
    if inner is None:
        return [type(None) if hint is None else hint]
    return [option for part in inner for option in options(part, module, depth + 1)]


def _unwrap(hint: Any, module: str) -> tuple[Any, ...] | None:
    origin = typing.get_origin(hint)
    if isinstance(hint, typing.ForwardRef):
        return (hint.__forward_arg__,)
    if isinstance(hint, str):
        return (_evaluate(hint, module),)
    if origin in (typing.Union, types.UnionType):
        return typing.get_args(hint)
    if getattr(origin, "__name__", None) in _WRAPPERS:
        return typing.get_args(hint)[:1]
    if (
        isinstance(hint, type)
        and hasattr(hint, "dtypes")
        and hint.__module__.startswith("jaxtyping")
    ):
        # A bare `Float` or `Key`, without its array type and shape.
        return None if is_jaxtyping(hint) else (hint[jax.Array, "..."],)  # type: ignore[index]
    if not (origin or callable(hint) or hint is None or _is_typing_construct(hint)):
        return (Any,)  # an object that was written where a type belongs
    if isinstance(hint, typing.TypeVar):
        return hint.__constraints__ or (hint.__bound__ or Any,)
    for alias in (hint, origin):
        field = {"TypeAliasType": "__value__", "NewType": "__supertype__", "InitVar": "type"}.get(
            type(alias).__name__
        )
        if field:
            return (getattr(alias, field),)
    return None


def _is_typing_construct(hint: Any) -> bool:
    return isinstance(hint, Unresolved) or type(hint).__module__.startswith(
        ("typing", "dataclasses")
    )


def _evaluate(text: str, module: str) -> Any:
    known = {**vars(typing), **vars(builtins), **getattr(sys.modules.get(module), "__dict__", {})}
    with contextlib.suppress(Exception):
        return eval(text, known)
    with contextlib.suppress(Exception):
        return eval(text, {**known, **_checker_imports(module)})
    if "|" in text and "[" not in text:
        return typing.Union[tuple(part.strip() for part in text.split("|"))]  # noqa: UP007
    return jax.Array if _ARRAY_NAME.search(text.partition("[")[0]) else Unresolved(text)


@functools.cache
def _checker_imports(module: str) -> dict[str, Any]:
    """What the module imports under `if TYPE_CHECKING:`."""
    names: dict[str, Any] = {"__name__": module, "__package__": sys.modules[module].__package__}
    for block in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(block, ast.If) and "TYPE_CHECKING" in ast.unparse(block.test):
            for statement in block.body:
                if isinstance(statement, ast.Import | ast.ImportFrom):
                    with contextlib.suppress(Exception):
                        exec(ast.unparse(statement), names)
    return names


def is_jaxtyping(hint: Any) -> bool:
    return isinstance(hint, type) and hasattr(hint, "dim_str") and hasattr(hint, "dtypes")


def is_array(hint: Any) -> bool:
    # `jnp.array`, the function, is a common slip for the type.
    kind = typing.get_origin(hint) or hint
    return any(kind is array for array in (jax.Array, np.ndarray, jax.numpy.array, np.array))


def is_open(hint: Any) -> bool:
    """Whether the annotation leaves the kind of value open."""
    return hint in (Any, typing.NamedTuple) or getattr(hint, "__name__", "").startswith(
        ("PyTree", "Hashable")
    )
