"""Arrays of a given shape that have the properties which constructors insist on."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


def _summing_to_one(array: Any) -> Any:
    """Powers of two, whose sum is exact in any precision."""
    powers = np.minimum(np.arange(array.shape[-1]) + 1, array.shape[-1] - 1)
    return np.broadcast_to(0.5**powers, array.shape)


def _of_unit_length(array: Any) -> Any:
    size = array.shape[-1]
    return np.broadcast_to([0.6, 0.8, *[0.0] * (size - 2)] if size > 1 else 1.0, array.shape)


def _identity(array: Any) -> Any:
    return np.broadcast_to(np.eye(*array.shape[-2:]), array.shape)


def _rotation(array: Any) -> Any:
    turned = _identity(array).copy()
    turned[..., :2, :2] = [[0.6, -0.8], [0.8, 0.6]]
    return turned


def _counting(array: Any) -> Any:
    return np.broadcast_to(np.arange(array.shape[-1]), array.shape)


_KINDS: tuple[tuple[str, int, Callable[[Any], Any]], ...] = (
    # Words that call for it, the axes that it needs, and how it is made from another array.
    (r"sum|normali[sz]|simplex|stochastic|probab", 1, _summing_to_one),
    (r"sum|normali[sz]|trace", 2, lambda array: _identity(array) * _summing_to_one(array)),
    (
        r"sum|normali[sz]|stochastic",
        2,
        lambda array: _summing_to_one(array.swapaxes(-1, -2)).swapaxes(-1, -2),
    ),
    (r"sum|normali[sz]", 2, lambda array: _summing_to_one(array.ravel()).reshape(array.shape)),
    (r"unit|norm|quatern", 1, _of_unit_length),
    (r"orthog|orthon|unitary|rotation|det", 2, _rotation),
    (r"identity|diag|definite|hermit|symmetric", 2, _identity),
    (r"triang|tril", 2, np.tril),
    (r"triang|triu", 2, np.triu),
    (r"skew|anti", 2, lambda array: np.triu(array, 1) - np.triu(array, 1).swapaxes(-1, -2)),
    (r"int|ind(ex|ices)|permut", 1, _counting),
    (r"int|count", 0, lambda array: np.ones(array.shape, int) + 1),
    (r"bool|mask|binary", 0, lambda array: np.arange(array.size).reshape(array.shape) % 2 == 0),
    (r"complex", 0, lambda array: array + 0.5j),
    (r"decreas|descend|sort", 1, lambda array: array[..., ::-1]),
    (
        r"increas|start|end|span|\[-?[01]\]",
        1,
        lambda array: _counting(array) / max(array.shape[-1] - 1, 1),
    ),
    (r"greater|larger|least|exceed|[<>]", 0, lambda array: array + 10),
    (r"negative|less|[<>]", 0, lambda array: -array),
    (r"small|less|[<>]", 0, lambda array: array / 100),
    (r"zero|mean|cent", 0, lambda array: np.zeros(array.shape)),
    (r"one|equal|same", 0, lambda array: np.ones(array.shape)),
)


def like(array: Any, complaint: str) -> Iterator[Any]:
    """First the kinds that the words of `complaint` call for."""
    kinds = sorted(_KINDS, key=lambda kind: not re.search(kind[0], complaint, re.IGNORECASE))
    for _, axes, make in kinds:
        if array.ndim >= axes and array.size:
            try:
                made = np.asarray(make(array.astype(float)))
            except ValueError:  # An axis is too short, or the matrix is not square.
                continue
            yield made
