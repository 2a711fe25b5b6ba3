"""Follows one call of a constructor, from its arguments to the finished instance."""

import dis
import inspect
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import Any

from jaxscan.plugin.events import Events
from jaxscan.plugin.hooks import Hook

Finish = Callable[[Any], None]
"""Takes the instance. It is not called if the constructor raises."""
Begin = Callable[[tuple[Any, ...], dict[str, Any]], Finish | None]
"""Takes the arguments, `self` among them, and says what to do with the instance, if anything."""

_RETURNS = {code for name, code in dis.opmap.items() if name.startswith("RETURN_")}
_FRAMES_IN_METACLASS = 6
_STRAY_EVENTS = 30
"""Between the look-up and the call, the hook returns, and a finalizer may run."""


def metaclass_frame(cls: type, caller: FrameType) -> FrameType | None:
    """The `__call__` of a metaclass, which may convert or reject what `__init__` made."""
    if type(cls) is type:
        return None
    calls = (vars(meta).get("__call__") for meta in inspect.getmro(type(cls)))
    codes = [call.__code__ for call in calls if isinstance(call, FunctionType)]
    found = None
    frame: FrameType | None = caller
    for _ in range(_FRAMES_IN_METACLASS if codes else 0):
        if frame is None or frame.f_code.co_name in ("__init__", "__post_init__"):
            break
        if any(frame.f_code is code for code in codes):
            found = frame
            codes.remove(frame.f_code)  # Met again, it is building another instance.
        frame = frame.f_back
    return found


class Construction:
    """A listener that waits for the call which follows the look-up of a constructor."""

    def __init__(
        self,
        events: Events,
        hook: Hook,
        cls: type,
        metaclass: FrameType | None,
        begin: Begin,
        patience: int = _STRAY_EVENTS,
    ) -> None:
        self._events, self._hook, self._cls = events, hook, cls
        self._metaclass, self._begin = metaclass, begin
        self._patience = patience

    def __call__(self, frame: FrameType, event: str, value: Any) -> bool:
        if event != "call" or frame.f_code is not self._hook.function.__code__:
            self._patience -= 1
            return self._patience > 0
        args, kwargs = _arguments(frame)
        is_new = self._hook.name == "__new__"
        if args and (args[0] if is_new else type(args[0])) is self._cls:
            self._follow(frame, None if is_new else args[0], self._begin(args, kwargs))
        return False

    def _follow(self, frame: FrameType, instance: Any, finish: Finish | None) -> None:
        if finish is None:
            return

        def on_exit(ending: FrameType, result: Any) -> None:
            made = instance if result is None else result
            if ending.f_code.co_code[ending.f_lasti] in _RETURNS and type(made) is self._cls:
                finish(made)

        self._events.exits[self._metaclass or frame] = on_exit


def _arguments(frame: FrameType) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """Arguments that would give the parameters of `frame` the values that they have."""
    names, starred, keywords, values = inspect.getargvalues(frame)
    count = frame.f_code.co_argcount
    args = (*(values[name] for name in names[:count]), *(values[starred] if starred else ()))
    kwargs = {name: values[name] for name in names[count:]}
    return args, kwargs | (values[keywords] if keywords else {})
