"""Source text for small arrays. `serial` makes each differ from every other."""

import math
import re
from typing import Any

import jax
import numpy as np

from .recipe import Value

SIZE = 3
"""The length of every axis that nothing else fixes."""

_SHAPES = {
    "vector": (SIZE,),
    "matrix": (SIZE, SIZE),
    "scalar": (),
    "tall": (SIZE, 2),
    "pair": (2,),
    "four": (4,),
    "stack": (SIZE, SIZE, SIZE),
    "six": (6,),
    "table": (SIZE, 6),
    "matrix4": (4, 4),
    "matrix2": (2, 2),
    "single": (1,),
}
_FORMS_BY_NAME = (
    (r"(^|_)(keys?|rng|prng)(_key)?$", "key"),
    (r"tril|chol", "triangle"),
    (r"corr.*mat", "correlation"),
    (r"matrix|(^|_)(mat|cov|covariance|hessian|kernel|points|dense)$|^[A-Z]$", "matrix"),
    (r"probs|probabilities|simplex", "simplex"),
    (r"ind(ex|ices|ptr)|(^|_)(ids?|idx|perm|permutation|rows?|cols?|labels)$", "indices"),
    (r"count$|(^|_)steps?$|^n(um)?_", "count"),
    (r"mask|(^|_)(is|done)(_|$)", "mask"),
)
_LONGEST_LITERAL = 16


def fraction(serial: int) -> float:
    """A number between 0 and 1, where most parameters are valid, that grows with `serial`."""
    return round(0.15 + 0.05 * (serial % 14) + 0.003 * (serial // 14 % 16), 3)


def guesses(name: str, serial: int, library: str = "jnp") -> list[Value]:
    """Arrays of many forms, the one that `name` suggests first."""
    start = fraction(serial)
    sources = {form: _floats(shape, start, library) for form, shape in _SHAPES.items()}
    special: dict[str, Any] = {
        "large": round(start + SIZE + 1, 3),
        "simplex": [round(start / 2, 4), 0.25, round(0.75 - start / 2, 4)],
        "triangle": np.tril(_numbers((SIZE, SIZE), start)).tolist(),
        "correlation": np.where(np.eye(SIZE), 1.0, round(start / 2, 4)).tolist(),
        "indices": np.roll(np.arange(SIZE), serial).tolist(),
        "count": serial + 2,
        "mask": np.roll([True, False, True], serial).tolist(),
        "adjacency": (1 - np.eye(SIZE)).tolist(),
    }
    sources |= {form: f"{library}.array({items})" for form, items in special.items()}
    preferred = next((form for pattern, form in _FORMS_BY_NAME if re.search(pattern, name)), None)
    if preferred == "key":
        sources["key"] = f"jax.random.PRNGKey({serial})"
    values = [Value(source, form) for form, source in sources.items()]
    return sorted(values, key=lambda value: value.form != preferred)


def from_jaxtyping(hint: Any, serial: int) -> list[Value]:
    """Arrays that fit an annotation such as `Float[Array, "batch 3"]`."""
    library = "np" if hint.array_type is np.ndarray else "jnp"
    dtypes = hint.dtypes if isinstance(hint.dtypes, tuple | list) else ("float32",)
    if "prng_key" in dtypes:
        return [Value(f"jax.random.key({serial})", "key")]
    dtype = next((name for name in ("float32", "int32") if name in dtypes), str(dtypes[0]))
    shapes = dict.fromkeys(_shape(hint.dim_str, *sizes) for sizes in ((SIZE, 1), (2, 0), (4, 2)))
    values = []
    for shape, form in zip(shapes, ("vector", "pair", "four"), strict=False):
        if "float" in dtype or "complex" in dtype:
            source = _floats(shape, fraction(serial), library)
        else:
            numbers = (np.arange(math.prod(shape)) + serial) % SIZE
            source = spell(numbers.reshape(shape), library)
        suffix = "" if dtype in ("float32", "int32") else f".astype({dtype!r})"
        values.append(Value(source + suffix, form))
    return values


def resized(value: Value, size: int, serial: int) -> Value:
    """An integer `size`, or a vector of that length, in place of `value`."""
    if value.form == "int":
        return Value(str(size), value.form)
    library = "np" if value.source.startswith("np") else "jnp"
    is_free = re.fullmatch(r"j?np\.array\(\[[^\[]*\]\)", value.source)
    return Value(_floats((size,), fraction(serial), library), "sized") if is_free else value


def reshaped(old: Any, shape: tuple[int, ...], library: str) -> str:
    """An array of another shape, with entries of the kind that `old` has."""
    if old.dtype.kind == "f":
        return _floats(shape, round(abs(float(old.flat[0])) % 1, 3) if old.size else 0.5, library)
    return spell(np.resize(old, shape), library)


def like(default: Any, serial: int) -> Value:
    """An array with the shape and dtype of `default`, and other entries."""
    library = "np" if isinstance(default, np.ndarray) else "jnp"
    if jax.numpy.issubdtype(default.dtype, jax.dtypes.prng_key):
        split = f"jax.random.split(jax.random.key({serial + 1}), {default.shape})"
        return Value(split, "key")
    old = np.asarray(default)
    if old.dtype.kind == "f":
        return Value(_floats(old.shape, fraction(serial), library), "vector")
    return Value(spell(~old if old.dtype.kind == "b" else old + 1, library), "indices")


def _shape(dims: str, size: int, batch_axes: int) -> tuple[int, ...]:
    shape: list[int] = []
    for dim in dims.split():
        if dim == "..." or ("*" in dim[:2] and not dim[0].isalnum()):
            shape += [size] * batch_axes
            continue
        formula = re.sub(r"\{.*?\}|[A-Za-z_]\w*", str(size), dim.rpartition("=")[2].lstrip("#?"))
        shape.append(int(eval(formula, {})))
    return tuple(shape)


def _numbers(shape: tuple[int, ...], start: float) -> Any:
    """Increasing entries; a square matrix is symmetric and positive definite."""
    if len(shape) == 2 and shape[0] == shape[1]:
        return np.round(np.diag(start + 1 + np.arange(shape[0])) + 0.1, 3)
    return np.round(start + 0.02 * np.arange(math.prod(shape)).reshape(shape), 3)


def _floats(shape: tuple[int, ...], start: float, library: str) -> str:
    count = math.prod(shape)
    if count > _LONGEST_LITERAL:
        return f"{library}.array(np.linspace({start}, 1, {count}).reshape{shape})"
    return spell(_numbers(shape, start), library)


def spell(numbers: Any, library: str) -> str:
    return f"{library}.array({numbers.tolist()})"
