"""What about a class bears on Self: its bases, its metaclass, and the framework behind it."""

import builtins
import collections
import re
from itertools import chain
from typing import NamedTuple

from jaxscan.checks.selftype.decorators import is_harmless, replaces_members
from jaxscan.models import ecosystem, python
from jaxscan.models.catalog import KNOWN
from jaxscan.models.library import Names
from jaxscan.semantic.annotations import type_variable
from jaxscan.semantic.hierarchy import NAMED_TUPLES
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, External, Function, Member, Project, UnknownBase
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk

_ENUMS = frozenset(f"enum.{name}" for name in ("Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"))
_FINAL = frozenset({"typing.final"})
_PROTOCOL = External("typing.Protocol")
_GENERIC = frozenset({"typing.Generic", "typing.Protocol"})
CONTAINERS = NAMED_TUPLES | {
    "builtins.list", "builtins.tuple", "builtins.dict", "builtins.set", "collections.deque",
    "collections.OrderedDict", "collections.UserDict", "collections.UserList",
}  # fmt: skip
_STANDARD_HOMES = {"builtins": builtins, "collections": collections}


def _bases_by_method(methods_by_base: dict[str, Names]) -> dict[str, Names]:
    return {
        method: frozenset(base for base, own in methods_by_base.items() if method in own)
        for method in chain(*methods_by_base.values())
    }


_INSTANCE_METHODS = _bases_by_method(KNOWN.self_methods)
_CLASSMETHODS = _bases_by_method(KNOWN.self_classmethods)
FRAMEWORK_METHODS = frozenset({*_INSTANCE_METHODS, *_CLASSMETHODS})


class FrameworkMethod(NamedTuple):
    doubt: str | None = None


def framework_method(cls: Class, name: str, *, on_instance: bool) -> FrameworkMethod | None:
    """A method that the class has from a framework, and that returns Self."""
    bases = _CLASSMETHODS.get(name) or (_INSTANCE_METHODS.get(name) if on_instance else None)
    if bases and cls.inherits(bases):
        return FrameworkMethod()
    if name == "replace" and on_instance and cls.has_decorator(KNOWN.adds_replace):
        return FrameworkMethod("calls a `replace` that type checkers cannot see on this class")
    return None


def is_metaclass(cls: Class) -> bool:
    return cls.inherits(python.METACLASSES) is not None


def is_protocol(cls: Class) -> bool:
    return _PROTOCOL in cls.bases


def is_final(cls: Class) -> bool:
    """Nor can an enum with members be subclassed, or a class whose hook only raises."""
    hooks = (method for method in cls.methods if method.name == "__init_subclass__")
    if cls.has_decorator(_FINAL) or any(isinstance(method.body[-1], n.Raise) for method in hooks):
        return True
    has_members = any(
        isinstance(statement, n.Assign | n.AnnAssign) and statement.value for statement in cls.body
    )
    return has_members and cls.inherits(_ENUMS) is not None


def may_make_enum(cls: Class, call: n.Call) -> bool:
    """Given names beside a value, an enum makes a new class, as in `cls("Colour", "RED BLUE")`."""
    is_lookup = (
        len(call.args) + len(call.keywords) == 1
        and not isinstance(next(iter(call.args), None), n.Starred)
        and all(keyword.name for keyword in call.keywords)
    )
    return not is_lookup and any(one.inherits(_ENUMS) for one in (cls, *cls.subclasses))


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


def _metaclass(cls: Class) -> Class | None:
    target = cls.metaclass and cls.metaclass.target
    return target if isinstance(target, Class) else None


def class_hooks(cls: Class) -> list[Function]:
    """Its `__init_subclass__` and its metaclass's methods, which get to see whole classes."""
    hooks = [method for method in cls.methods if method.name == "__init_subclass__"]
    lineage = metaclass.mro if (metaclass := _metaclass(cls)) else ()
    return hooks + [hook for meta in lineage if isinstance(meta, Class) for hook in meta.methods]


def is_private(name: str) -> bool:
    """Python mangles such a name, so that each class has its own."""
    return name.startswith("__") and not name.endswith("__")


def hiding_base(cls: Class, member: Member, after: Class | None = None) -> str | None:
    """A base from outside the project that defines the member's name, and comes before it."""
    if member.owner is cls or len(cls.bases) < 2:
        return None
    order = cls.mro
    for base in order[order.index(after) if after in order else 0 : order.index(member.owner)]:
        if isinstance(base, External):
            package, _, name = base.name.rpartition(".")
            real = getattr(_STANDARD_HOMES.get(package), name, None)
            is_standard = real and not hasattr(object, member.name) and hasattr(real, member.name)
            if is_standard or base.name in _INSTANCE_METHODS.get(member.name, ()):
                return name
    return None


def is_known(name: str) -> bool:
    return name.partition(".")[0] in ecosystem.HARMLESS_BASES


class Ancestry:
    """Each answer is built on that of the bases, so a deep hierarchy costs little."""

    def __init__(self, project: Project) -> None:
        self.unknown_ancestor = memo(self._unknown_ancestor)
        self.construction_doubt = memo(self._construction_doubt)
        self.rewriting_hook = memo(self._rewriting_hook)

    def _unknown_ancestor(self, cls: Class) -> str | None:
        """A base or metaclass that could make it a metaclass, or wrap its methods."""
        for base in cls.bases:
            if isinstance(base, UnknownBase):
                return " ".join(base.scope.source(base.expr).split())
            if isinstance(base, External):
                if not is_known(base.name) or re.search(r"Meta(class)?$", base.name):
                    return base.name
            elif found := self.unknown_ancestor(base):
                return found
        if _metaclass(cls):
            return None
        named = (keyword.value for keyword in cls.node.keywords if keyword.name == "metaclass")
        is_unknown = cls.metaclass and not is_known(cls.metaclass.external or "")
        return cls.parent.source(next(named)) if is_unknown else None

    def _construction_doubt(self, cls: Class) -> str | None:
        if (metaclass := _metaclass(cls)) and metaclass.find("__call__"):
            return f"calls its class, whose metaclass `{metaclass.name}` decides what that gives"
        found = (self.construction_doubt(base) for base in cls.bases if isinstance(base, Class))
        return next(filter(None, found), None)

    def _rewriting_hook(self, cls: Class) -> Function | None:
        inherited = (self.rewriting_hook(base) for base in cls.bases if isinstance(base, Class))
        return next(
            chain(filter(replaces_members, class_hooks(cls)), filter(None, inherited)), None
        )

    def doubt(self, cls: Class) -> str | None:
        if is_protocol(cls):
            return "is in a protocol, where Self asks more of every implementer"
        if ancestor := self.unknown_ancestor(cls):
            return f"is in a class derived from `{ancestor}`, which jaxscan cannot read"
        if hook := self.rewriting_hook(cls):
            return f"is in a class whose methods `{hook.qualname}` may replace"
        for decorator in cls.decorators:
            if not is_harmless(cls.parent, decorator, on_class=True):
                return f"is in a class with the unknown decorator {cls.parent.quote(decorator)}"
        return None
