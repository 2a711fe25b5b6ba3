"""Phrases that the messages of several checks share."""

import functools
import linecache
import sys
import traceback
import types
from typing import Any

from . import objects

_LONGEST_LINE = 70


def kind_of(value: Any) -> str:
    """What a function or an object is, as its author would call it."""
    if isinstance(value, types.MethodType):
        return "bound method"
    if isinstance(value, functools.partial):
        return "`partial`"
    if isinstance(value, types.FunctionType):
        plain = "lambda" if value.__name__ == "<lambda>" else "function"
        return "closure" if value.__closure__ else plain
    return f"`{type(value).__name__}` object"


def failure(error: BaseException, cls: type) -> str:
    """The error, with the last line of the class's own modules that led to it."""
    files = {getattr(sys.modules.get(base.__module__), "__file__", None) for base in cls.__mro__}
    steps = traceback.walk_tb(error.__traceback__)
    own = [(frame.f_code, line) for frame, line in steps if frame.f_code.co_filename in files]
    reason = objects.describe_error(error)
    if not own:
        return reason
    code, line = own[-1]
    text = objects.one_line(linecache.getline(code.co_filename, line), _LONGEST_LINE)
    return f"`{text}` in `{code.co_name}` raises {reason}" if text else reason
