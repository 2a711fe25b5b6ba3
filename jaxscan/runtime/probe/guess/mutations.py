"""Changes the literals in a value's source, however deep in other objects they lie."""

import ast
import itertools
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from . import arrays, constraints
from .clues import Clues

_T = TypeVar("_T")
_MAX_PARTS = 8
_KINDS_PER_SHAPE = 3
_MAX_ELEMENTS = 4096
_USUAL_SHAPES = ((3,), (3, 3), (), (2,), (2, 2), (3, 1), (1, 3), (2, 3), (3, 2), (3, 3, 3), (4,))
_USUAL_INTEGERS = (2, 3, 4, 1, 8, 0, 6, 9, 16, 12, 64, -1)
_USUAL_FLOATS = (1.0, 0.5, 0.0, 0.01, 2.0, 10.0, 100.0, -1.0)


@dataclass(frozen=True)
class _Part:
    node: ast.expr
    value: Any
    """An array, a number, a string, or the source of each item of a tuple or list."""
    library: str = ""


def round_robin(streams: Iterable[Iterable[_T]]) -> Iterator[_T]:
    for row in itertools.zip_longest(*streams):
        yield from (item for item in row if item is not None)


def mutants(source: str, clues: Clues) -> Iterator[str]:
    """`source` with one literal changed, or with all of its arrays changed alike."""
    encoded = source.encode()
    parts = list(_parts(ast.parse(source, mode="eval").body, encoded))
    groups = [[part] for part in parts[:_MAX_PARTS]]
    alike = [part for part in parts if part.library]
    groups[:0] = [alike] if len(alike) > 1 else []
    return round_robin(_changed(encoded, group, clues) for group in groups)


def _changed(source: bytes, parts: list[_Part], clues: Clues) -> Iterator[str]:
    for texts in zip(*(_replacements(part, clues) for part in parts), strict=False):
        changed = source
        for part, text in reversed(list(zip(parts, texts, strict=True))):
            before, after = changed[: part.node.col_offset], changed[part.node.end_col_offset :]
            changed = before + text.encode() + after
        yield changed.decode()


def _parts(node: ast.AST, source: bytes) -> Iterator[_Part]:
    match node:
        case ast.Call(ast.Attribute(ast.Name("jnp" | "np" as library), "array"), [items]):
            try:
                array = np.asarray(eval(ast.unparse(items), {"np": np}))
            except Exception:
                return
            if array.dtype.kind in "bif":
                yield _Part(node, array, library)
            return
        case ast.Constant(int() | float() | str() as value) if not isinstance(value, bool):
            yield _Part(node, value)
        case ast.Tuple(items) | ast.List(items):
            yield _Part(
                node, [source[item.col_offset : item.end_col_offset].decode() for item in items]
            )
        case ast.Lambda():
            return
    for child in ast.iter_child_nodes(node):
        yield from _parts(child, source)


def _replacements(part: _Part, clues: Clues) -> Iterator[str]:
    value = part.value
    if part.library:
        return _other_arrays(value, part.library, clues)
    if isinstance(value, list):
        return _lengths(value, "({},)" if isinstance(part.node, ast.Tuple) else "[{}]", clues)
    if isinstance(value, str):
        return map(repr, clues.words)
    return (f"({number})" if number < 0 else str(number) for number in _numbers(value, clues))


def _other_arrays(old: Any, library: str, clues: Clues) -> Iterator[str]:
    shapes = list(_shapes(old.shape, clues))
    yield from round_robin(
        [
            (arrays.reshaped(old, shape, library) for shape in shapes),
            (arrays.spell(array, library) for array in constraints.like(old, clues.text)),
            # One test may ask for both a shape and a property.
            round_robin(
                (arrays.spell(array, library) for array in itertools.islice(both, _KINDS_PER_SHAPE))
                for both in (
                    constraints.like(np.ones(shape), clues.text) for shape in shapes[:_MAX_PARTS]
                )
            ),
            [arrays.spell(old, "np" if library == "jnp" else "jnp")],
        ]
    )


def _sizes(clues: Clues) -> list[int]:
    sizes = [size for size in clues.numbers if isinstance(size, int) and 0 < size <= 256][:6]
    return list(dict.fromkeys([*sizes, *(size + step for size in sizes for step in (1, -1))]))


def _shapes(shape: tuple[int, ...], clues: Clues) -> Iterator[tuple[int, ...]]:
    sizes = _sizes(clues)
    along = (
        (*shape[:axis], size, *shape[axis + 1 :]) for size in sizes for axis in range(len(shape))
    )
    wider = (grown for size in sizes for grown in ((*shape, size), (size, *shape), (size, size)))
    ranks = ((arrays.SIZE,) * rank for rank in sizes if rank <= 5)
    others = round_robin([along, _USUAL_SHAPES, wider, ranks])
    for other in dict.fromkeys([*clues.shapes, *others]):
        if other != shape and len(other) <= 5 and 0 < math.prod(other) <= _MAX_ELEMENTS:
            yield other


def _lengths(items: list[str], template: str, clues: Clues) -> Iterator[str]:
    if len(items) > 1:
        yield template.format(", ".join(reversed(items)))
        yield template.format(", ".join(items[:1] * len(items)))
    for length in dict.fromkeys([*_sizes(clues), 1, 2, 3, 4]):
        if 0 < length <= 16 and length != len(items):
            repeated = itertools.cycle(items or [str(arrays.SIZE)])
            yield template.format(", ".join(itertools.islice(repeated, length)))
    yield from (template.format(", ".join(map(str, shape))) for shape in clues.shapes if shape)


def _numbers(old: float, clues: Clues) -> Iterator[float]:
    """The bounds that the code names, what lies beside and between them, and the usual ones."""
    bounds = [number for number in clues.numbers if number != old and abs(number) <= 4096][:5]
    near = [number + step for number in bounds for step in (0, 1, -1)]
    between = [(low + high) / 2 for low, high in itertools.combinations(bounds, 2)]
    usual = _USUAL_INTEGERS if isinstance(old, int) else _USUAL_FLOATS
    numbers = map(type(old), round_robin([near, between, usual]))
    return (number for number in dict.fromkeys(numbers) if number != old)
