"""What about a class bears on Self: its bases, its metaclass, and the framework behind it."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from jaxscan.analysis.annotations import type_variable
from jaxscan.analysis.hierarchy import UnknownBase
from jaxscan.analysis.project import Project
from jaxscan.analysis.resolver import External
from jaxscan.analysis.scopes import Class, Function
from jaxscan.analysis.selftype.decorators import is_harmless, reader_in, reader_of
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk

_METACLASSES = frozenset({"builtins.type", "abc.ABCMeta", "enum.EnumMeta", "enum.EnumType"})
_ENUMS = frozenset(f"enum.{name}" for name in ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"))
_FINAL = frozenset({"typing.final"})
_PROTOCOL = External("typing.Protocol")
_GENERIC = frozenset({"typing.Generic", "typing.Protocol"})
_NAMED_TUPLES = frozenset({"typing.NamedTuple", "collections.namedtuple"})
_TRAIN_STATE = "flax.training.train_state.TrainState"
_STRUCT_BASES = frozenset({"flax.struct.PyTreeNode", _TRAIN_STATE})
# Subclassing these was checked to leave annotations and results alone.
_KNOWN_PACKAGES = sys.stdlib_module_names | {
    "equinox", "flax", "jax", "numpy", "pydantic", "quax", "typing_extensions",
}  # fmt: skip
_INSTANCE_METHODS = {
    "_replace": _NAMED_TUPLES,
    "replace": _STRUCT_BASES,
    "apply_gradients": frozenset({_TRAIN_STATE}),
    "clone": frozenset({"flax.linen.Module"}),
    "copy": frozenset({"flax.linen.Module"}),
    "model_copy": frozenset({"pydantic.BaseModel"}),
}
_CLASSMETHODS = {"_make": _NAMED_TUPLES, "create": frozenset({_TRAIN_STATE})}
FRAMEWORK_METHODS = frozenset({*_INSTANCE_METHODS, *_CLASSMETHODS})
_ADDING_REPLACE = frozenset({"flax.struct.dataclass", "chex.dataclass"})


class FrameworkMethod(NamedTuple):
    doubt: str | None = None


def framework_method(cls: Class, name: str, *, on_instance: bool) -> FrameworkMethod | None:
    """A method that the class has from a framework, and that returns Self."""
    bases = _CLASSMETHODS.get(name) or (_INSTANCE_METHODS.get(name) if on_instance else None)
    if bases and cls.inherits(bases):
        return FrameworkMethod()
    if name == "replace" and on_instance and cls.has_decorator(_ADDING_REPLACE):
        return FrameworkMethod("calls a `replace` that type checkers cannot see on this class")
    return None


def is_metaclass(cls: Class) -> bool:
    return cls.inherits(_METACLASSES) is not None


def is_protocol(cls: Class) -> bool:
    return _PROTOCOL in cls.bases


def is_final(cls: Class) -> bool:
    """An enum with members cannot be subclassed either."""
    has_members = any(isinstance(statement, n.Assign) for statement in cls.body)
    return cls.has_decorator(_FINAL) or (has_members and cls.inherits(_ENUMS) is not None)


def type_parameters(cls: Class) -> list[str]:
    """Their names, in the order in which the class takes them."""
    if cls.node.type_params:
        return [name.id for name in cls.node.type_params]
    subscripts = [base for base in cls.node.bases if isinstance(base, n.Subscript)]
    declaring = [base for base in subscripts if cls.parent.which(base.value, _GENERIC)]
    names = [
        node.id
        for base in declaring or subscripts
        for node in walk([base.index])
        if isinstance(node, n.Name) and (declaring or type_variable(cls.parent, node))
    ]
    return list(dict.fromkeys(names))


def is_generic(cls: Class) -> bool:
    return bool(type_parameters(cls))


def _metaclass_keywords(cls: Class) -> Iterator[n.Expr]:
    return (keyword.value for keyword in cls.node.keywords if keyword.name == "metaclass")


def _is_known(name: str) -> bool:
    return name.partition(".")[0] in _KNOWN_PACKAGES


class Traits:
    """Each answer is built on that of the bases, so a deep hierarchy costs little."""

    def __init__(self, project: Project) -> None:
        self.unknown_ancestor = cache(self._unknown_ancestor)
        self.construction_doubt = cache(self._construction_doubt)
        self.hook_reader = cache(self._hook_reader)

    def _unknown_ancestor(self, cls: Class) -> str | None:
        """A base or metaclass that could make it a metaclass, or wrap its methods."""
        for base in cls.bases:
            if isinstance(base, UnknownBase):
                return " ".join(base.scope.source(base.expr).split())
            if isinstance(base, External):
                if not _is_known(base.name) or re.search(r"Meta(class)?$", base.name):
                    return base.name
            elif found := self.unknown_ancestor(base):
                return found
        for metaclass in _metaclass_keywords(cls):
            reference = cls.parent.resolve(metaclass)
            if not (isinstance(reference.target, Class) or _is_known(reference.external or "")):
                return cls.parent.source(metaclass)
        return None

    def _construction_doubt(self, cls: Class) -> str | None:
        for metaclass in _metaclass_keywords(cls):
            target = cls.parent.resolve(metaclass).target
            if isinstance(target, Class) and target.find("__call__"):
                return f"calls its class, whose metaclass `{target.name}` decides what that gives"
        found = (self.construction_doubt(base) for base in cls.bases if isinstance(base, Class))
        return next(filter(None, found), None)

    def _hook_reader(self, cls: Class) -> str | None:
        """A library that a metaclass or `__init_subclass__` applies, perhaps to each method."""
        hooks = [method for method in cls.methods if method.name == "__init_subclass__"]
        for metaclass in _metaclass_keywords(cls):
            target = cls.parent.resolve(metaclass).target
            hooks += target.methods if isinstance(target, Class) else []
        inherited = (self.hook_reader(base) for base in cls.bases if isinstance(base, Class))
        return next(filter(None, (*map(reader_in, hooks), *inherited)), None)

    def reader(self, cls: Class) -> str | None:
        """beartype's own class decorator knows Self. A project's may apply it method by method."""
        for decorator in cls.decorators:
            name = decorator.func if isinstance(decorator, n.Call) else decorator
            is_own = isinstance(cls.parent.resolve(name).target, Function)
            if is_own and (found := reader_of(cls.parent, decorator)):
                return found
        return self.hook_reader(cls)

    def doubt(self, cls: Class) -> str | None:
        if is_protocol(cls):
            return "is in a protocol, where Self asks more of every implementer"
        if ancestor := self.unknown_ancestor(cls):
            return f"is in a class derived from `{ancestor}`, which jaxscan cannot read"
        for decorator in cls.decorators:
            if not is_harmless(cls.parent, decorator):
                return f"is in a class with the unknown decorator {cls.parent.quote(decorator)}"
        return None
