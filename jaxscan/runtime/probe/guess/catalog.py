"""Finds the classes that a parameter may want, among those that have been imported."""

import collections
import functools
import inspect
import re
import sys
import types
import unittest
from collections.abc import Iterable, Iterator
from typing import Any

from .. import objects, trees
from . import hints, parameters
from .parameters import Parameter

_DOES_MORE_THAN_HOLD = re.compile(r"Trainer|Runner|Loader|Reader|Writer|Server|Client|Dataset$")
_MAX_CLASSES = 8


def visible_classes(module: str) -> list[type]:
    """The classes that a module and the packages above it define or import."""
    parts = module.split(".")
    return _classes_in(sys.modules.get(".".join(parts[:end])) for end in range(len(parts), 0, -1))


def _classes_in(modules: Iterable[types.ModuleType | None]) -> list[type]:
    members = (member for module in modules if module for member in list(vars(module).values()))
    return list(dict.fromkeys(member for member in members if issubclass(type(member), type)))


class Catalog:
    """The classes of one package, and of the libraries that it imports by name."""

    def __init__(self, module: str) -> None:
        self._module = module
        self._package = module.partition(".")[0]

    @functools.cached_property
    def _modules(self) -> list[types.ModuleType]:
        names = sorted(name for name in sys.modules if name.partition(".")[0] == self._package)
        return [sys.modules[name] for name in (self._module, *names) if sys.modules[name]]

    @functools.cached_property
    def _own(self) -> list[type]:
        return [cls for cls in _classes_in(self._modules) if _may_be_built(cls)]

    @functools.cached_property
    def _all(self) -> list[type]:
        members = (member for module in self._modules for member in list(vars(module).values()))
        libraries = dict.fromkeys(member for member in members if type(member) is types.ModuleType)
        return list(dict.fromkeys([*self._own, *filter(_may_be_built, _classes_in(libraries))]))

    @functools.cached_property
    def _annotated(self) -> dict[str, list[Parameter]]:
        by_name = collections.defaultdict(list)
        for cls in self._own:
            for parameter in parameters.of_class(cls):
                by_name[parameter.name].append(parameter)
        return by_name

    def named_in(self, text: str) -> list[type]:
        words = set(re.findall(r"\w+", text))
        return [cls for cls in self._all if cls.__name__ in words][:_MAX_CLASSES]

    def having(self, attributes: list[str]) -> list[type]:
        """Those with the first of the attributes; ahead are those with most of the others."""
        found = [cls for cls in self._own if attributes and _has(cls, attributes[0])]
        found.sort(key=lambda cls: sum(not _has(cls, name) for name in set(attributes)))
        return found[:_MAX_CLASSES]

    def implementing(self, protocol: type) -> list[type]:
        bases = (base for base in protocol.__mro__ if vars(base).get("_is_protocol"))
        declared = {
            name
            for base in bases
            for name in (*vars(base), *getattr(base, "__annotations__", ()))
            if not name.startswith("_")
        }
        found = self.having(sorted(declared))
        return [cls for cls in found if all(_has(cls, name) for name in declared)]

    def constants(self, cls: type) -> Iterator[tuple[str, str, Any]]:
        """The instances that modules keep under a name, each with the module and the name."""
        for module in self._modules:
            members = list(vars(module).items())
            yield from (
                (module.__name__, name, member) for name, member in members if type(member) is cls
            )

    def suggested(self, parameter: Parameter, owner: type) -> Iterator[Any]:
        """Types for a parameter that has none: from documentation, namesakes and its name."""
        name = parameter.name
        for option in parameter.options():
            if isinstance(option, hints.Unresolved):
                yield from self.named_in(option.text)
        for base in owner.__mro__[:-1]:
            declared = getattr(base, "__annotations__", {})
            for attribute in declared.keys() & {name, f"_{name}"}:
                yield from hints.options(declared[attribute], base.__module__)
            documentation = f"{base.__doc__}\n{inspect.getattr_static(base, '__init__').__doc__}"
            for line in re.findall(rf"^\W*(?:(?:param|type) )?{name}\W.*", documentation, re.M):
                yield from self.named_in(line)
        namesakes = (option for other in self._annotated[name] for option in other.options())
        counts = collections.Counter(
            namesake for namesake in namesakes if isinstance(namesake, type)
        )
        yield from (hint for hint, _ in counts.most_common(3))
        wanted = name.replace("_", "").lower()
        alike = [cls for cls in self._all if cls.__name__.lower().endswith(wanted)]
        plural = [cls for cls in self._own if f"{cls.__name__.lower()}s".endswith(wanted)]
        if len(wanted) > 2:
            yield from sorted(alike, key=lambda cls: len(cls.__name__))[:_MAX_CLASSES]
            yield from (types.GenericAlias(list, cls) for cls in plural[:2] if cls not in alike)


def _may_be_built(cls: type) -> bool:
    package = objects.dotted_name(cls).partition(".")[0]
    if package in (*sys.stdlib_module_names, "jax", "jaxlib", "numpy", "jaxtyping", ""):
        return False
    is_suspect = _DOES_MORE_THAN_HOLD.search(cls.__name__) and not trees.is_registered(cls)
    return not (is_suspect or issubclass(cls, BaseException | unittest.TestCase))


def _has(cls: type, name: str) -> bool:
    return name in _attribute_names(cls)


@functools.cache
def _attribute_names(cls: type) -> set[str]:
    declared = (name for base in cls.__mro__ for name in getattr(base, "__annotations__", ()))
    constructors = (code for method, code in objects.method_code(cls) if "init" in method)
    stored = (
        name
        for code in constructors
        for name in code.co_names
        if "write" in objects.uses(code, name)
    )
    return {*dir(cls), *declared, *stored}
