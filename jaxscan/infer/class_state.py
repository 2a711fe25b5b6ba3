"""Where the attributes of a class are written, and what they hold."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Literal, NamedTuple

from jaxscan.infer import library
from jaxscan.infer.declared import is_copied
from jaxscan.infer.library_calls import CONTAINERS, LISTS, makes_arrays
from jaxscan.infer.names import public_name
from jaxscan.infer.values import NUMPY, UNKNOWN, Collection, Data, Generator, Value
from jaxscan.semantic.hierarchy import Ancestor, descendants
from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Class, Function, Module, Scope, Variable
from jaxscan.semantic.text import code_of, words_in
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


class Family:
    """The classes whose methods may run on one instance: its own, and those above and below."""

    def __init__(self, state: "State", cls: Class) -> None:
        self._state = state
        above = (at for at in cls.mro if isinstance(at, Class))
        self.classes = dict.fromkeys((*above, *descendants(cls)))
        self.writes = cache(self._writes)
        self.later_writes = cache(self._later_writes)
        self.contents = cache(self._contents)

    @cached_property
    def methods_by_name(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = {}
        for method in (method for cls in self.classes for method in cls.methods):
            found.setdefault(method.name, []).append(method)
        return found

    @cached_property
    def _methods_by_word(self) -> dict[bytes, list[Function]]:
        found: dict[bytes, list[Function]] = {}
        for method in (method for cls in self.classes for method in cls.methods):
            for word in words_in(method.module.text[method.start : method.end]):
                found.setdefault(word, []).append(method)
        return found

    def _mentioning(self, name: str) -> list[Function]:
        return self._methods_by_word.get(name.encode(), [])

    def _writes(self, name: str) -> list[Write]:
        by_method = map(self._state.own_writes, self._mentioning(name))
        return [write for writes in by_method for write in writes.get(name, ())]

    def _later_writes(self, name: str) -> list[Write]:
        return [at for at in self.writes(name) if at.scope not in self.constructors]

    def _contents(self, name: str) -> frozenset[Value]:
        writes = (at for at in self.writes(name) if at.kind == "assign")
        return frozenset(
            _made(at.scope, at.value) for at in writes if not _updates_itself(at, name)
        )

    @cached_property
    def constructors(self) -> frozenset[Function]:
        """Its constructors, and the private methods that nothing else calls."""
        found: set[Function] = set()
        named, uses = self.methods_by_name, self._state.uses
        latest = {method for name in CONSTRUCTORS for method in named.get(name, ())}
        while latest:
            found |= latest
            called = {name for method in latest for name in uses(method) if name in named}
            latest = {
                helper
                for name in called
                if all(at in found or name not in uses(at) for at in self._mentioning(name))
                for helper in named[name]
                if helper not in found and name not in self._state.foreign_calls(helper.module)
            }
        return frozenset(found)


class State:
    def __init__(self, project: Project) -> None:
        self.family = cache(self._family)
        self.content = cache(self._content)
        self.has_pytree_below = cache(self._has_pytree_below)
        self.foreign_bases = cache(self._foreign_bases)
        self.own_writes = cache(_own_writes)
        self.uses = cache(_self_uses)
        self.foreign_calls = cache(lambda module: set(_FOREIGN_CALL.findall(module.text)))
        self._foreign_stores = cache(lambda module: set(_FOREIGN_STORE.findall(code_of(module))))
        self._uses_setattr = cache(lambda module: b"setattr" in words_in(code_of(module)))
        self._outside_writes = cache(_outside_writes)

    def _family(self, cls: Class) -> Family:
        """An only child has the same relatives as its parent, so a long line shares one."""
        match [at for at in cls.bases if isinstance(at, Class)]:
            case [parent] if parent.subclasses == [cls]:
                return self.family(parent)
        return Family(self, cls)

    def _foreign_bases(self, cls: Class) -> frozenset[Ancestor]:
        """Its ancestors that are not classes of the project."""
        above = (self.foreign_bases(at) if isinstance(at, Class) else {at} for at in cls.bases)
        return frozenset[Ancestor]().union(*above)

    def outside_writes(self, cls: Class, name: str) -> list[tuple[n.Expr, Write]]:
        """Those in its module, to a variable that was given a new instance."""
        found, relatives = self._outside_writes(cls.module).get(name, {}), self.family(cls).classes
        return [at for made, writes in found.items() if made in relatives for at in writes]

    def may_be_set_from_outside(self, cls: Class, name: str) -> bool:
        return name in self._foreign_stores(cls.module) or self._uses_setattr(cls.module)

    def _has_pytree_below(self, cls: Class) -> bool:
        """Whether it or a descendant may be a pytree."""
        return is_copied(cls) or any(map(self.has_pytree_below, cls.subclasses))

    def _content(self, cls: Class, name: str) -> Value:
        values = set(self.family(cls).contents(name))
        if member := cls.find(name):
            shared = (_made(member.owner, binding.value) for binding in member.bindings)
            values.update(UNKNOWN if isinstance(at, Data) else at for at in shared)
        return values.pop() if len(values) == 1 else UNKNOWN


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
    """After `self = copy(self)`, the name stands for another object."""
    if not (isinstance(expr, n.Name) and method.receiver and method.receiver.name == expr.id):
        return False
    return method.name in CONSTRUCTORS or not any(
        at.kind == "assignment" and at.at <= expr.start for at in method.bindings[expr.id]
    )


def _self_uses(method: Function) -> frozenset[str]:
    """The attributes of its instance that it touches, the methods that it calls among them."""
    found = (at for at in walk(method.body, nested=True) if isinstance(at, n.Attribute))
    return frozenset(at.attr for at in found if _is_receiver(method, at.value))


def _own_writes(method: Function) -> dict[str, list[Write]]:
    found: dict[str, list[Write]] = {}
    for scope in (method, *method.functions()):
        for target, write in _attribute_writes(scope):
            if _is_receiver(method, target.value):
                found.setdefault(target.attr, []).append(write)
    return found


def _outside_writes(module: Module) -> dict[str, dict[object, list[tuple[n.Expr, Write]]]]:
    """By attribute, and by what made the object."""
    found: dict[str, dict[object, list[tuple[n.Expr, Write]]]] = {}
    for scope in (module, *module.functions(mentioning=_FOREIGN_WRITE)):
        for target, write in _attribute_writes(scope):
            match scope.resolve(target.value).target:
                case Variable(scope=home, binding=binding) if isinstance(binding.value, n.Call):
                    made = home.resolve(binding.value.func).target
                    by_maker = found.setdefault(target.attr, {})
                    by_maker.setdefault(made, []).append((target.value, write))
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
