"""Finds each class as soon as its `class` statement, decorators included, has run."""

import builtins
import dis
import itertools
import sys
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

_STORES = {code for name, code in dis.opmap.items() if name.startswith("STORE_")}


def all_classes() -> list[type]:
    found: dict[int, type] = {}
    level: list[type] = [object]
    while level:
        found.update(zip(map(id, level), level, strict=True))
        level = list(itertools.chain.from_iterable(map(type.__subclasses__, level)))
    return list(found.values())


def announce_class_statements(notify: Callable[[FrameType], None]) -> Callable[[], None]:
    """Call `notify` with each frame that is about to make a class. The result undoes that."""
    build_class = builtins.__build_class__

    class Announcer:
        # A property, since libraries read the frame above a metaclass and must find the user's.
        @property
        def __call__(self) -> Any:
            notify(sys._getframe(1))
            return build_class

    builtins.__build_class__ = Announcer()
    return lambda: setattr(builtins, "__build_class__", build_class)


class ClassStatement:
    """A listener that waits for the end of the statement which `frame` is running."""

    def __init__(self, frame: FrameType, on_defined: Callable[[type, str], None]) -> None:
        self._constants = frame.f_code.co_consts
        if frame.f_code.co_name.startswith("<generic parameters") and frame.f_back:
            frame = frame.f_back
        self._frame, self._on_defined = frame, on_defined
        self._body: CodeType | None = None
        self._met: list[type] = []
        code = frame.f_code.co_code
        store = next(
            offset for offset in range(frame.f_lasti, len(code), 2) if code[offset] in _STORES
        )
        self._instructions = range(frame.f_lasti, store)

    def __call__(self, frame: FrameType, event: str, value: Any) -> bool:
        if self._body is None and any(frame.f_code is code for code in self._constants):
            self._body = frame.f_code
        if event == "return" and self._body:
            self._note(frame, value, self._body)
        has_left = event == "return" and frame is self._frame
        if self._frame.f_lasti in self._instructions and not has_left:
            return True
        if self._body:
            for cls in self._classes(self._body):
                self._on_defined(cls, self._body.co_qualname)
        return False

    def _note(self, ending: FrameType, result: Any, body: CodeType) -> None:
        """A metaclass or a decorator returns the class, and a base's hook is given it."""
        code = ending.f_code
        if code.co_name == "__init_subclass__" and code.co_argcount:
            result = ending.f_locals.get(code.co_varnames[0])
        if issubclass(type(result), type) and self._is_made_by(body, result):
            self._met = [result]

    def _classes(self, body: CodeType) -> list[type]:
        """Reading a function's locals would keep them alive, so its classes are searched for."""
        named = self._frame.f_globals.get(body.co_qualname)
        if isinstance(named, type) and named.__name__ == body.co_name:
            return [named]
        newest = [cls for cls in object.__subclasses__()[-1:] if self._is_made_by(body, cls)]
        return self._met or newest or [cls for cls in all_classes() if self._is_made_by(body, cls)]

    def _is_made_by(self, body: CodeType, cls: type) -> bool:
        module = self._frame.f_globals.get("__name__")
        return cls.__qualname__ == body.co_qualname and cls.__module__ == module
