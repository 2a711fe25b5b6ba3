"""Candidate values for one parameter, likeliest first, from its annotation, default and name."""

import collections.abc as abc
import enum
import inspect
import itertools
import math
import re
import types
import typing
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Protocol

import jax
import numpy as np

from . import arrays, hints
from .parameters import Parameter
from .recipe import Value

_FUNCTIONS = ("jnp.tanh", "jnp.sin", "jnp.cos", "jnp.exp")
_TYPES_BY_NAME: tuple[tuple[str, Any], ...] = (
    (r"dtype$", np.dtype),
    (r"(^|_)(shape|dims|axes|sizes)$", tuple[int, ...]),
    (r"^(n|num)(_|$)|(^|_)(dim|ndims?|dimension|size|axis|rank|order|degree|seed)$", int),
    (r"(^|_)(width|depth|features|channels|length|[kmd])$", int),
    (r"(^|_)(name|mode|label|kind|method|units?|tag)$", str),
    (r"(^|_)(names|tags)$", tuple[str, ...]),
    (r"^(is|use|has|with)_", bool),
    (r"(^|_)(f|fn|fun|func|function|activation|callback)$", abc.Callable),
    (r"(^|_)(kwargs|kw|options|config|meta|metadata)$", dict[str, int]),
)
_ANYTHING = (jax.Array, int, list[jax.Array], dict[str, jax.Array], tuple[int, ...], str, float)
_FILE_NAME = re.compile(r"path|file|(^|_)(dir|directory|folder|url|uri|host)$")
_MAX_NESTING = 3
_MESH = "jax.sharding.Mesh(jax.devices()[:1], ('x',))"
_SHARDING = f"jax.sharding.NamedSharding({_MESH}, jax.sharding.PartitionSpec())"


class Classes(Protocol):
    """What the builder knows about the user's classes."""

    def instances(self, cls: type, serial: int) -> Iterator[Value]: ...
    def named_like(self, parameter: Parameter) -> list[type]: ...
    def name(self, value: Any) -> str | None: ...
    def words(self) -> list[str]: ...


def is_blind(parameter: Parameter) -> bool:
    """Whether nothing but its name says what kind of value the parameter takes."""
    return not parameter.has_telling_default and any(map(_says_little, parameter.options()))


def names_a_file(parameter: Parameter) -> bool:
    return bool(_FILE_NAME.search(parameter.name))


def _says_little(hint: Any) -> bool:
    kind = typing.get_origin(hint) or hint
    is_builtin = isinstance(kind, type) and kind.__module__ in ("builtins", "collections.abc")
    if is_builtin and issubclass(kind, abc.Iterable) and kind not in (str, bytes):
        items = typing.get_args(hint)
        return not items or any(map(_says_little, items))
    return hints.is_open(hint)


def candidates(parameter: Parameter, serial: int, classes: Classes) -> Iterator[Value]:
    """Values for `parameter` that differ from its default."""
    guesser = _Guesser(parameter, serial, classes)
    if parameter.kind is inspect.Parameter.VAR_POSITIONAL:
        return guesser.for_type(tuple[parameter.hint, ...])  # type: ignore[name-defined]
    if parameter.kind is inspect.Parameter.VAR_KEYWORD:
        return guesser.for_type(dict[str, parameter.hint])  # type: ignore[name-defined]
    default = repr(parameter.default) if isinstance(parameter.default, int | float | str) else None
    return (value for value in guesser.all() if value.source != default)


class _Guesser:
    def __init__(self, parameter: Parameter, serial: int, classes: Classes, depth: int = 0) -> None:
        self.parameter = parameter
        self.serial = serial
        self.classes = classes
        self.depth = depth

    def all(self) -> Iterator[Value]:
        if self.depth > _MAX_NESTING:
            return
        options = self.parameter.options()
        if self.parameter.has_telling_default:
            yield from self._near_default(options)
        if jax.Array in options and np.ndarray in options:
            options.remove(np.ndarray)
            options = [option for option in options if option not in (bool, complex)]
        # Arrays come first: a union such as `ArrayLike` lists `bool` before `float`.
        yield from in_turns(
            self._from_name() if hints.is_open(option) else self.for_type(option)
            for option in sorted(options, key=_preference)
            if not (hints.is_open(option) and self.parameter.has_telling_default)
        )

    def for_type(self, hint: Any) -> Iterator[Value]:
        kind = typing.get_origin(hint) or hint
        if kind is typing.Literal:
            yield from filter(None, map(self._constant, self._rotated(typing.get_args(hint))))
        elif hints.is_jaxtyping(hint):
            yield from arrays.from_jaxtyping(hint, self.serial)
        elif hints.is_array(hint):
            library = "np" if kind is np.ndarray else "jnp"
            yield from arrays.guesses(self.parameter.name, self.serial, library)
        elif kind is type:
            yield from self._types(typing.get_args(hint))
        elif isinstance(kind, type):
            yield from self._of_class(kind, typing.get_args(hint))

    def _of_class(self, kind: type, items: tuple[Any, ...]) -> Iterator[Value]:
        if vars(kind).get("_is_protocol") and "__call__" in vars(kind):
            kind = abc.Callable  # type: ignore[assignment]
        plain = self._plain(kind)
        if plain is not None:
            yield from (Value(source, kind.__name__) for source in plain)
        elif issubclass(kind, enum.Enum):
            yield from filter(None, map(self._constant, self._rotated(tuple(kind))))
        elif typing.is_typeddict(kind):
            yield from self._typed_dict(kind)
        elif kind.__module__ not in ("builtins", "collections", "collections.abc"):
            yield from self.classes.instances(kind, self.serial)
        elif issubclass(kind, abc.Mapping):
            yield from self._mappings(items or (str, Any))
        elif issubclass(kind, abc.Iterable):
            yield from self._sequences(kind, items)

    def _plain(self, kind: type) -> list[str] | None:
        fraction, turn = arrays.fraction(self.serial), self.serial
        function = _FUNCTIONS[turn % len(_FUNCTIONS)]
        if kind is bool:
            return list(self._rotated(("True", "False")))
        if kind is int:
            return [str(number) for number in dict.fromkeys((3, 2, 4, 5, 6, 7, 8, 1, 0, 32))]
        if kind is float or kind.__module__ == "numbers":
            return [str(round(number, 3)) for number in (fraction, fraction + 4, -fraction)]
        if kind is str and names_a_file(self.parameter):
            return []
        if kind is str:
            return [repr(word) for word in (f"{self.parameter.name}{turn}", *self.classes.words())]
        table: dict[Any, list[str]] = {
            complex: [f"{fraction}j"],
            bytes: [repr(f"bytes{turn}".encode())],
            slice: [f"slice({turn + 1})"],
            range: [f"range({turn + 1})"],
            np.dtype: ["np.dtype('float16')", "np.dtype('float32')", "np.dtype('int32')"],
            jax.tree_util.Partial: [f"jax.tree_util.Partial({function})"],
            jax.tree_util.PyTreeDef: ["jax.tree_util.tree_structure(0)"],
            jax.ShapeDtypeStruct: ["jax.ShapeDtypeStruct((3,), 'float32')"],
            jax.sharding.PartitionSpec: ["jax.sharding.PartitionSpec('x')"],
            jax.sharding.Mesh: [_MESH],
            jax.sharding.NamedSharding: [_SHARDING],
            jax.sharding.Sharding: [_SHARDING],
            jax.Device: ["jax.devices()[0]"],
            np.random.Generator: [f"np.random.default_rng({turn})"],
            np.random.RandomState: [f"np.random.RandomState({turn})"],
            types.ModuleType: ["jnp"],
            types.FunctionType: ["(lambda x, *_, **__: x)"],
            abc.Callable: [function, "(lambda x, *_, **__: x)", "jax.nn.initializers.ones"],
        }
        if issubclass(kind, np.generic) or kind.__module__ == "jax.numpy":
            return [f"jnp.array({turn + 2 if 'int' in kind.__name__ else fraction})"]
        return table.get(kind)

    def _near_default(self, options: list[Any]) -> Iterator[Value]:
        default = self.parameter.default
        has_choices = any(typing.get_origin(option) is typing.Literal for option in options)
        if has_choices and isinstance(default, str | int):
            return
        if isinstance(default, jax.Array | np.ndarray):
            yield arrays.like(default, self.serial)
        elif isinstance(default, enum.Enum | str):
            yield from self.for_type(type(default))
        elif isinstance(default, np.dtype | type) and "dtype" in self.parameter.name:
            yield from self.for_type(np.dtype)
        elif not any(map(hints.is_jaxtyping, options)):
            yield from (Value(repr(other), type(default).__name__) for other in _near(default))
            if options == [Any] and not isinstance(default, type):
                yield from self.for_type(abc.Callable if callable(default) else type(default))

    def _from_name(self) -> Iterator[Value]:
        name = self.parameter.name
        if names_a_file(self.parameter):
            return
        suggested = [kind for pattern, kind in _TYPES_BY_NAME if re.search(pattern, name)]
        kinds = (*suggested, *self.classes.named_like(self.parameter), *_ANYTHING, abc.Callable)
        yield from in_turns(map(self.for_type, kinds[: 2 if self.depth else None]))

    def _items(self, hint: Any, position: int) -> Iterator[Value]:
        item = replace(self.parameter, hint=hint, default=inspect.Parameter.empty)
        values = _Guesser(item, self.serial + 5 * position, self.classes, self.depth + 1).all()
        # Integers do not depend on the serial, so later positions start further on.
        return itertools.islice(values, position if hint is int else 0, 8)

    def _sequences(self, kind: type, items: tuple[Any, ...]) -> Iterator[Value]:
        fixed = kind is tuple and items and items[-1] is not ...
        item = items[0] if items else Any
        lengths = (len(items),) if fixed else (2, 1, 3)
        streams = [
            zip(*(self._items(items[n] if fixed else item, n) for n in range(length)), strict=False)
            for length in lengths
        ]
        for row in itertools.chain(*itertools.zip_longest(*streams)):
            if row:
                yield _collection(kind, [value.source for value in row], row[0].form)
        if not fixed:
            yield _collection(kind, [], "empty")

    def _mappings(self, items: tuple[Any, ...]) -> Iterator[Value]:
        # Out of order on purpose: JAX sorts the keys of a dict.
        keys = ["'b'", "'a'"]
        if items[0] not in (str, Any):
            keys = [
                key.source for n in (0, 1) for key in itertools.islice(self._items(items[0], n), 1)
            ]
        is_passed_on = re.search(r"kwargs|(^|_)kw$", self.parameter.name)
        if not is_passed_on or self.parameter.required or self.parameter.forwarded:
            for row in zip(self._items(items[-1], 0), self._items(items[-1], 1), strict=False):
                pairs = (f"{key}: {value.source}" for key, value in zip(keys, row, strict=False))
                yield Value("{" + ", ".join(pairs) + "}", f"dict of {row[0].form}")
        yield Value("{}", "dict of empty")

    def _typed_dict(self, kind: type) -> Iterator[Value]:
        fields = kind.__annotations__
        columns = (self._items(hint, n) for n, hint in enumerate(fields.values()))
        for row in zip(*columns, strict=False):
            pairs = (f"{key!r}: {value.source}" for key, value in zip(fields, row, strict=True))
            yield Value("{" + ", ".join(pairs) + "}", "dict")

    def _types(self, bounds: tuple[Any, ...]) -> Iterator[Value]:
        name = self.classes.name(bounds[0]) if bounds and bounds[0] is not Any else "jnp.float32"
        if name:
            yield Value(name, "type")

    def _constant(self, constant: Any) -> Value | None:
        if constant is self.parameter.default:
            return None
        if isinstance(constant, enum.Enum):
            owner = self.classes.name(type(constant))
            return Value(f"{owner}.{constant.name}", "enum") if owner else None
        return Value(repr(constant), type(constant).__name__)

    def _rotated(self, choices: tuple[Any, ...]) -> tuple[Any, ...]:
        turn = self.serial % max(len(choices), 1)
        return choices[turn:] + choices[:turn]


def in_turns(kinds: Iterable[Iterator[Value]]) -> Iterator[Value]:
    """A few values of each kind, before the many shapes of an array use up the search."""
    streams = list(kinds)
    for stream in streams:
        yield from itertools.islice(stream, 3)
    yield from itertools.chain(*streams)


def _preference(hint: Any) -> int:
    if hints.is_array(hint) or hints.is_jaxtyping(hint):
        return 1 if hint is np.ndarray else 0
    return next((2 + n for n, kind in enumerate((np.dtype, float, int)) if hint is kind), 5)


def _near(default: Any) -> list[Any]:
    """Literals of the default's type and size, which a constructor is likely to accept."""
    if isinstance(default, bool):
        return [not default]
    if isinstance(default, int):
        return [default + 1, default * 2, default + 2, default + 3, default - 1]
    if isinstance(default, float) and default and math.isfinite(default):
        return [float(f"{default * factor:.3g}") for factor in (0.75, 0.6, 0.45, 1.5)]
    if isinstance(default, str):
        return [default + "2"]
    if type(default) in (tuple, list) and default and all(map(_near, default)):
        return [type(default)(_near(item)[0] for item in default)]
    return []


def _collection(kind: type, items: list[str], form: str) -> Value:
    listed = ", ".join(items)
    if kind is list or kind is abc.MutableSequence:
        source = f"[{listed}]"
    elif issubclass(kind, abc.Set):
        source = f"{'set' if kind is set else 'frozenset'}([{listed}])"
    else:
        source = f"({listed}{',' if len(items) == 1 else ''})"
    return Value(source, f"sequence of {form}")
