"""Where the attributes of a class are written, and what they hold."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

from jaxscan.analysis.hierarchy import descendants
from jaxscan.analysis.project import Project
from jaxscan.analysis.scopes import Class, Function, Module, Scope, Variable
from jaxscan.analysis.tracing import library
from jaxscan.analysis.tracing.declared import is_copied
from jaxscan.analysis.tracing.intrinsics import CONTAINERS, LISTS, makes_arrays
from jaxscan.analysis.tracing.names import public_name
from jaxscan.analysis.tracing.text import words_of
from jaxscan.analysis.tracing.values import NUMPY, UNKNOWN, Collection, Data, Generator, Value
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, walk

CONSTRUCTORS = library.words("__init__ __post_init__ __new__ __setstate__ __attrs_post_init__")
_CHANGING = library.MUTATORS | library.words("clear pop popleft remove reverse sort fill")
_FOREIGN_CALL = re.compile(r"\.(?<!\bself\.)(?<!\)\.)(\w+)\(")
_FOREIGN_STORE = re.compile(r"\.(?<!\bself\.)(\w++)(?=[\w., ]*=[^=])")
_FOREIGN_WRITE = re.compile(r"\.(?<!\bself\.)\w++(?:[^\n(]*=|[\[.])")


class Write(NamedTuple):
    scope: Scope
    statement: n.Stmt
    kind: Literal["assign", "augment", "mutate"]
    value: n.Expr | None = None


class State:
    def __init__(self, project: Project) -> None:
        self.family = cache(_family)
        self.writes = cache(self._writes)
        self.content = cache(self._content)
        self.constructors = cache(self._constructors)
        self._outside_writes = cache(_outside_writes)
        self._foreign_calls = cache(lambda module: set(_FOREIGN_CALL.findall(module.text)))
        self._foreign_stores = cache(lambda module: set(_FOREIGN_STORE.findall(module.text)))
        self.has_pytree_below = cache(self._has_pytree_below)
        self._own_writes = cache(_own_writes)
        self._self_uses = cache(_self_uses)

    def methods(self, cls: Class) -> Iterator[Function]:
        """Those that may run on an instance of the class."""
        return (method for relative in self.family(cls) for method in relative.methods)

    def _writes(self, cls: Class, name: str) -> list[Write]:
        """Those by its own methods."""
        methods = (method for method in self.methods(cls) if method.mentions([name]))
        return [write for method in methods for write in self._own_writes(method).get(name, ())]

    def outside_writes(self, cls: Class, name: str) -> list[tuple[n.Expr, Write]]:
        """Those in its module, to a variable that was given a new instance."""
        found = self._outside_writes(cls.module)
        return [at for relative in self.family(cls) for at in found.get((relative, name), ())]

    def may_be_set_from_outside(self, cls: Class, name: str) -> bool:
        return name in self._foreign_stores(cls.module) or b"setattr" in words_of(cls.module)

    def _has_pytree_below(self, cls: Class) -> bool:
        """Whether it or a descendant may be a pytree."""
        return is_copied(cls) or any(map(self.has_pytree_below, cls.subclasses))

    def uses(self, method: Function) -> frozenset[str]:
        """The attributes of its instance that it touches, the methods that it calls among them."""
        return self._self_uses(method)

    def _constructors(self, cls: Class) -> frozenset[Function]:
        """Its constructors, and the private methods that nothing else calls."""
        methods = list(self.methods(cls))
        found = {method for method in methods if method.name in CONSTRUCTORS}
        while True:
            called = {name for method in found for name in self.uses(method)}
            helpers = {
                helper
                for helper in methods
                if helper.name in called
                and helper not in found
                and not self._is_called_later(cls, helper, found)
            }
            if not helpers:
                return frozenset(found)
            found |= helpers

    def _is_called_later(self, cls: Class, helper: Function, early: set[Function]) -> bool:
        callers = (at for at in self.methods(cls) if at not in early and at.mentions([helper.name]))
        is_called_from_outside = helper.name in self._foreign_calls(helper.module)
        return is_called_from_outside or any(helper.name in self.uses(at) for at in callers)

    def _content(self, cls: Class, name: str) -> Value:
        writes = (at for at in self.writes(cls, name) if at.kind == "assign")
        values = {_made(at.scope, at.value) for at in writes if not _updates_itself(at, name)}
        if member := cls.find(name):
            shared = (_made(member.owner, binding.value) for binding in member.bindings)
            values.update(UNKNOWN if isinstance(at, Data) else at for at in shared)
        return values.pop() if len(values) == 1 else UNKNOWN


def _family(cls: Class) -> list[Class]:
    return [*(at for at in cls.mro if isinstance(at, Class)), *descendants(cls)]


def _updates_itself(write: Write, name: str) -> bool:
    return write.value is not None and f".{name}.at[" in write.scope.source(write.value)


def _made(scope: Scope, expr: n.Expr | None) -> Value:
    """The kind of object that an expression plainly makes."""
    if isinstance(expr, n.List | n.Dict):
        return Collection("list" if isinstance(expr, n.List) else "dict", (UNKNOWN,), 0)
    name = public_name(scope, expr.func) if isinstance(expr, n.Call) else ""
    if name == "dataclasses.field" and isinstance(expr, n.Call):
        factory = expr.argument(None, "default_factory")
        name = public_name(scope, factory) if factory else ""
    if name in CONTAINERS or name in LISTS:
        return Collection("list" if name in LISTS else "dict", (UNKNOWN,), 0)
    if name in library.GENERATORS:
        return Generator(0)
    if makes_arrays(name) and name.rpartition(".")[2] not in library.SEVERAL_ARRAYS:
        return UNKNOWN if name.startswith(("jax.lax.", "jax.device_put")) else Data("array")
    return NUMPY if name in library.NUMPY_MAKERS else UNKNOWN


def _is_receiver(method: Function, expr: n.Expr) -> bool:
    return isinstance(expr, n.Name) and bool(method.receiver and method.receiver.name == expr.id)


def _self_uses(method: Function) -> frozenset[str]:
    found = (at for at in walk(method.body, nested=True) if isinstance(at, n.Attribute))
    return frozenset(at.attr for at in found if _is_receiver(method, at.value))


def _own_writes(method: Function) -> dict[str, list[Write]]:
    found: dict[str, list[Write]] = {}
    for scope in (method, *method.functions()):
        for target, write in _attribute_writes(scope):
            if _is_receiver(method, target.value):
                found.setdefault(target.attr, []).append(write)
    return found


def _outside_writes(module: Module) -> dict[tuple[object, str], list[tuple[n.Expr, Write]]]:
    found: dict[tuple[object, str], list[tuple[n.Expr, Write]]] = {}
    for scope in (module, *module.functions(mentioning=_FOREIGN_WRITE)):
        for target, write in _attribute_writes(scope):
            match scope.resolve(target.value).target:
                case Variable(scope=home, binding=binding) if isinstance(binding.value, n.Call):
                    made = home.resolve(binding.value.func).target
                    found.setdefault((made, target.attr), []).append((target.value, write))
    return found


def _attribute_writes(scope: Scope) -> Iterator[tuple[n.Attribute, Write]]:
    for at in statements(scope.body):
        match at:
            case n.Assign():
                for target in at.targets:
                    yield from _targets(target, Write(scope, at, "assign", at.value))
            case n.AnnAssign(value=n.Expr()):
                yield from _targets(at.target, Write(scope, at, "assign", at.value))
            case n.AugAssign():
                yield from _targets(at.target, Write(scope, at, "augment"))
            case n.ExprStmt(value=n.Call(func=n.Attribute(value=n.Attribute() as held, attr=name))):
                if name in _CHANGING:
                    yield held, Write(scope, at, "mutate")


def _targets(target: n.Expr, write: Write) -> Iterator[tuple[n.Attribute, Write]]:
    match target:
        case n.Attribute():
            yield target, write
        case n.Subscript():
            yield from _targets(target.value, write._replace(kind="mutate", value=None))
        case n.Tuple() | n.List():
            for part in target.elts:
                yield from _targets(part, write._replace(value=None))
