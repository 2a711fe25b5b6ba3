"""Descriptors that tell when a constructor is looked up, and then hand over the real one.

So `cls.__init__` stays the same object, and nothing runs between a caller and the constructor.
"""

import functools
import operator
import sys
from collections.abc import Callable
from types import FrameType, FunctionType, MethodType
from typing import Any

Notify = Callable[["Hook", type, FrameType], None]
"""Takes the hook, the class that is about to be built, and the frame that builds it."""


class Hook:
    """Stands in a class's `__dict__` for its `__init__` or `__new__`."""

    __slots__ = ("__dict__", "_member", "_notify", "function", "name")

    def __init__(self, name: str, member: Any, function: Any, notify: Notify) -> None:
        functools.update_wrapper(self, function)
        self.name, self.function = name, function
        self._member, self._notify = member, notify

    def __get__(self, instance: object, cls: type) -> Any:
        if instance is not None or self.name == "__new__":
            self._notify(self, cls, sys._getframe(1))
        return self._member.__get__(instance, cls)

    # Mocks, doctest and pickling by value read a class's `__dict__`.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._member)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._member, name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._member(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ([self._member], 0)

    def remove_from(self, owner: type) -> None:
        type.__setattr__(owner, self.name, self._member)


class _AddedHook(Hook):
    """For a class whose constructor is not written in Python, such as `object`'s."""

    __slots__ = ()

    def __get__(self, instance: object, cls: type) -> Any:
        # The last, since a protocol copies the first `__init__` that it finds into its subclass.
        holders = (base for base in cls.__mro__[::-1] if vars(base).get("__init__") is self)
        owner = next(holders, None)
        if owner is None:  # `inspect.signature` binds the constructor to the class itself.
            return MethodType(lambda _: None, instance)
        inherited: Any = super(owner, cls).__init__  # type: ignore[arg-type]
        if instance is None:
            return inherited
        if isinstance(inherited, FunctionType) or cls.__init__ is not inherited:  # type: ignore[misc]
            return super(owner, instance).__init__  # type: ignore[arg-type]
        self._notify(self, cls, sys._getframe(1))
        return MethodType(_construct, instance)

    def remove_from(self, owner: type) -> None:
        type.__delattr__(owner, self.name)


def _construct(self: object, /, *args: Any, **kwargs: Any) -> None:
    """What Python does for the class without the hook."""
    cls: Any = type(self)
    if cls.__init__ is not object.__init__:
        cls.__init__(self, *args, **kwargs)
    elif (args or kwargs) and cls.__new__ is object.__new__:
        raise TypeError(f"{cls.__name__}() takes no arguments")


def hook_constructor(cls: type, notify: Notify) -> tuple[type, Hook] | None:
    """The hook that building `cls` meets, with the class that holds it; made if there is none."""
    for name in ("__init__", "__new__"):
        owner, member = _find(cls, name)
        if type(member) is Hook:
            return owner, member
        function = member.__func__ if type(member) is staticmethod else member
        # A protocol's stand-in for `__init__` looks for itself in the classes' `__dict__`.
        if type(function) is FunctionType and not vars(owner).get("_is_protocol"):
            return _install(owner, Hook(name, member, function, notify))
    return None


def add_hook(cls: type, notify: Notify) -> tuple[type, Hook] | None:
    """For a class in which `hook_constructor` finds nothing to stand for."""
    inherited = _find(cls, "__init__")[1]
    # A later call of `dataclass` would not write its `__init__` over the hook.
    if type(inherited) is not type(object.__init__) or vars(cls).get("__annotations__"):
        return None
    return _install(cls, _AddedHook("__init__", inherited, _construct, notify))


def _find(cls: type, name: str) -> tuple[type, Any]:
    members = ((base, vars(base)[name]) for base in cls.__mro__ if name in vars(base))
    return next(pair for pair in members if type(pair[1]) is not _AddedHook)


def _install(owner: type, hook: Hook) -> tuple[type, Hook]:
    type.__setattr__(owner, hook.name, hook)  # A metaclass may forbid or wrap assignments.
    return owner, hook
