"""What the stack says about an instance: who made it, and whether in earnest."""

import os
import re
from collections.abc import Callable
from types import FrameType
from typing import NamedTuple

_PYTEST = ("_pytest.", "pluggy.")
_EXPECTS_FAILURE = re.compile(r"(?i)^(assert_?)?(raises|warns)|^deprecated_call$")
_JAX = os.path.join("jax", "_src", "")


class Callers(NamedTuple):
    line: tuple[str, int] | None
    """In the test, fixture or module that started the call."""
    is_unflatten: bool
    is_under_jax: bool
    expects_failure: bool


def read_stack(frame: FrameType | None, source_of: Callable[[str], str | None]) -> Callers:
    line = None
    is_unflatten = is_under_jax = expects_failure = False
    while frame and not str(frame.f_globals.get("__name__")).startswith(_PYTEST):
        code = frame.f_code
        is_unflatten |= "unflatten" in code.co_name and not code.co_name.startswith("test")
        if _JAX in code.co_filename:
            is_under_jax = True
            is_unflatten |= code.co_filename.endswith("tree_util.py")
        if path := source_of(code.co_filename):
            line = path, frame.f_lineno
            expects_failure |= any(map(_EXPECTS_FAILURE.search, code.co_names))
        if code.co_name == "<module>":
            break
        frame = frame.f_back
    return Callers(line, is_unflatten, is_under_jax, expects_failure)
