"""`todense` must undo `fromdense`, eagerly and under `jit`."""

from typing import Any

import numpy as np

from .. import objects
from ..subject import Inconclusive, Problem, Subject

_DIAGONAL = [[1.0, 0.0], [0.0, 2.0]]
_INPUTS = (
    [[1.0, 2.0], [0.0, -3.0]],
    [[0.0, 1.0, 2.0], [-3.0, 0.0, 0.0]],
    [[0.0, 4.0], [0.0, 0.0], [5.0, 6.0]],
    [[4.0, 1.0], [1.0, 3.0]],
    _DIAGONAL,
)
_CONVERT = "dense = jnp.array({matrix})\nsparse = type(obj).{pack}(dense)\nout = sparse.{unpack}()"
_TOLERANCE = 0.05  # A format may quantise.
_ASSERT = f"np.testing.assert_allclose(out, dense, atol={_TOLERANCE})"


def gives_input_back(subject: Subject) -> Problem | None:
    cls = type(subject.obj)
    pack = next((name for name in ("fromdense", "from_dense") if hasattr(cls, name)), None)
    unpack = next((name for name in ("todense", "to_dense") if hasattr(cls, name)), None)
    if pack is None or unpack is None:
        return None
    exact, lossy = 0, 0
    for matrix in _INPUTS:
        trial = subject.run(_CONVERT.format(matrix=matrix, pack=pack, unpack=unpack))
        if trial.error or _has_nan(trial.names["out"]):
            continue  # The format may be for square, banded or positive matrices only.
        out = trial.names["out"]
        if _close(out, matrix):
            exact += 1
            problem = _under_jit(subject, trial.code, unpack)
            if problem:
                return problem
        elif matrix is not _DIAGONAL and _is_projection(cls, pack, unpack, out):
            lossy += 1
        elif exact or not lossy:
            message = f"is given {matrix} by `{pack}`, and `{unpack}` returns {objects.show(out)}"
            return Problem("dense-mismatch", message, f"{trial.code}\n{_ASSERT}")
    if lossy or not exact:
        how = "keeps only part of a general matrix" if lossy else "failed on every test matrix"
        raise Inconclusive(f"`{pack}` then `{unpack}` {how}, which may be the format's design")
    return None


def _under_jit(subject: Subject, setup: str, unpack: str) -> Problem | None:
    trial = subject.run(f"{setup}\nout = jax.jit(lambda x: x.{unpack}())(sparse)")
    if trial.error:
        message = f"cannot run `{unpack}` under `jit`: {trial.reason}"
        return Problem("dense-mismatch", message, trial.code, "warning")
    dense, out = trial.names["dense"], trial.names["out"]
    if _close(out, dense):
        return None
    message = f"gives {objects.show(dense)} from `{unpack}`, but {objects.show(out)} under `jit`"
    return Problem("dense-mismatch", message, f"{trial.code}\n{_ASSERT}")


def _is_projection(cls: type, pack: str, unpack: str, out: Any) -> bool:
    """A triangular or low-rank format drops entries once, and then keeps what is left."""
    try:
        return _close(getattr(getattr(cls, pack)(out), unpack)(), out)
    except objects.USER_ERRORS:
        return False


def _has_nan(out: Any) -> bool:
    return objects.is_array(out) and bool(np.isnan(out).any())


def _close(out: Any, expected: Any) -> bool:
    same_shape = objects.is_array(out) and np.shape(out) == np.shape(expected)
    return same_shape and np.allclose(out, expected, atol=_TOLERANCE)
