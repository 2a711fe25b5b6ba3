"""Lists what a constructor or factory takes, forwarded `**kwargs` included."""

import dataclasses
import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..objects import method_code
from . import hints

_Kind = inspect.Parameter
_TEMPLATES: dict[Any, str] = {
    _Kind.POSITIONAL_ONLY: "{}",
    _Kind.VAR_POSITIONAL: "*{}",
    _Kind.VAR_KEYWORD: "**{}",
}
_VARIADIC = (_Kind.VAR_POSITIONAL, _Kind.VAR_KEYWORD)


@dataclass(frozen=True)
class Parameter:
    name: str
    hint: Any
    module: str
    """Where the names in `hint` are looked up."""
    default: Any = _Kind.empty
    kind: inspect._ParameterKind = _Kind.KEYWORD_ONLY
    forwarded: bool = False

    @property
    def required(self) -> bool:
        return self.default is _Kind.empty and self.kind not in _VARIADIC

    @property
    def has_telling_default(self) -> bool:
        """Whether the default is a real value, as opposed to None or a sentinel."""
        blank = (_Kind.empty, None, NotImplemented, ...)
        return not any(self.default is v for v in blank) and type(self.default) is not object

    @property
    def template(self) -> str:
        return _TEMPLATES.get(self.kind, self.name + "={}")

    def options(self) -> list[Any]:
        found = hints.options(self.hint, self.module)
        return [option for option in found if option is not type(None)] or [Any]


def of_class(cls: type) -> list[Parameter]:
    constructors = list(_constructors(cls))
    if not constructors:
        return []
    found = _declared(*constructors[0], skip=1)
    for constructor in constructors[1:]:
        if not any(parameter.kind is _Kind.VAR_KEYWORD for parameter in found):
            break
        found = _forward(found, _declared(*constructor, skip=1))
    if found and all(parameter.kind in _VARIADIC for parameter in found):
        found = _fields(cls) or found
    return _usable(found, cls)


def of_function(function: Callable[..., Any], owner: type) -> list[Parameter]:
    return _usable(_declared(function, owner, skip=0), owner)


def _constructors(cls: type) -> Iterator[tuple[Any, type]]:
    for method in ("__init__", "__new__"):
        for owner in cls.__mro__:
            function = getattr(owner, method) if method in vars(owner) else None
            if (inspect.isfunction(function) and owner.__module__ != "typing") or (
                method == "__init__" and hasattr(function, "__wrapped__")
            ):
                yield function, owner


def _declared(function: Callable[..., Any], owner: type, skip: int) -> list[Parameter]:
    try:
        declared = list(inspect.signature(function).parameters.values())[skip:]
    except (TypeError, ValueError, NameError):
        return []
    return [
        Parameter(p.name, p.annotation, _home(function, owner, p.name), _default(p), p.kind)
        for p in declared
    ]


def _fields(cls: type) -> list[Parameter]:
    """Of a dataclass whose constructor has been wrapped in one that hides them."""
    found = []
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        default = field.default if field.default_factory is dataclasses.MISSING else None
        default = _Kind.empty if default is dataclasses.MISSING else default
        if field.init and not field.name.startswith("__"):
            home = _home(cls, cls, field.name)
            kind = _Kind.POSITIONAL_OR_KEYWORD
            found.append(Parameter(field.name, field.type, home, default, kind))
    return found


def _home(function: Callable[..., Any], owner: type, name: str) -> str:
    """The module that wrote the annotation: a dataclass inherits fields from other modules."""
    if name in getattr(owner, "__dataclass_fields__", ()):
        for base in owner.__mro__:
            if name in getattr(base, "__annotations__", ()):
                return base.__module__
    module = getattr(function, "__module__", None)
    return module if module in sys.modules else owner.__module__


def _default(parameter: inspect.Parameter) -> Any:
    # A dataclass shows a marker in place of what its `default_factory` makes.
    return None if "DEFAULT_FACTORY" in type(parameter.default).__name__ else parameter.default


def _forward(own: list[Parameter], inherited: list[Parameter]) -> list[Parameter]:
    """Put a base's parameters in place of `**kwargs`."""
    kept = [parameter for parameter in own if parameter.kind is not _Kind.VAR_KEYWORD]
    if all(parameter.kind in _VARIADIC for parameter in own) and inherited:
        return inherited
    names = {parameter.name for parameter in kept}
    # The subclass may pass a required argument itself, so none of these is required.
    return kept + [
        replace(p, forwarded=True, default=None if p.required else p.default)
        for p in inherited
        if p.name not in names and p.kind not in (_Kind.VAR_POSITIONAL, _Kind.POSITIONAL_ONLY)
    ]


def _usable(found: list[Parameter], owner: type) -> list[Parameter]:
    """Beside named parameters, `**kwargs` gets made-up settings, and only if it is stored."""
    if len(found) > 1 and found[-1].kind is _Kind.VAR_KEYWORD:
        *found, rest = found
        stored = {name.lstrip("_") for _, code in method_code(owner) for name in code.co_names}
        if rest.name in stored:
            found.append(replace(rest, hint=int, forwarded=True))
    if any(p.kind is _Kind.VAR_POSITIONAL for p in found):
        named = _Kind.POSITIONAL_OR_KEYWORD
        found = [replace(p, kind=_Kind.POSITIONAL_ONLY) if p.kind is named else p for p in found]
    return found
