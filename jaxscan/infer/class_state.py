"""Where the attributes of a class are written, and what they hold."""

from dataclasses import replace
from typing import Literal

from jaxscan.infer.declared import is_copied
from jaxscan.infer.library_calls import makes_arrays
from jaxscan.infer.names import public_name
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.values import NUMPY, UNKNOWN, Container, Data, Generator, Value
from jaxscan.models import jax, linen, numpy, python
from jaxscan.models.library import words
from jaxscan.semantic.attributes import instance_class
from jaxscan.semantic.hierarchy import descendants
from jaxscan.semantic.index import calls_of, mentions
from jaxscan.semantic.reads import memo, memo_property
from jaxscan.semantic.scopes import Ancestor, Class, Function, Module, Project, Scope, Variable
from jaxscan.semantic.writes import Write, settings, writes, writes_of
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, walk

CONSTRUCTORS = words("__init__ __post_init__ __new__ __setstate__ __attrs_post_init__")


class Family:
    """The classes whose methods may run on one instance: its own, and those above and below."""

    def __init__(self, state: "State", cls: Class) -> None:
        self._state = state
        above = (ancestor for ancestor in cls.mro if isinstance(ancestor, Class))
        self.classes = dict.fromkeys((*above, *descendants(cls)))
        self.writes = memo(self._writes)
        self.later_writes = memo(self._later_writes)
        self.contents = memo(self._contents)

    @memo_property
    def methods_by_name(self) -> dict[str, list[Function]]:
        found: dict[str, list[Function]] = {}
        for method in (method for cls in self.classes for method in cls.methods):
            found.setdefault(method.name, []).append(method)
        return found

    def _mentioning(self, name: str) -> list[Function]:
        return [
            method
            for cls in self.classes
            for method in cls.functions([name])
            if method.parent is cls
        ]

    def _writes(self, name: str) -> list[Write]:
        by_method = map(self._state.own_writes, self._mentioning(name))
        return [write for writes in by_method for write in writes.get(name, ())]

    def _later_writes(self, name: str) -> list[Write]:
        return [write for write in self.writes(name) if write.scope not in self.constructors]

    def _contents(self, name: str) -> frozenset[Value]:
        return frozenset(
            _made(write.scope, write.value if write.how == "assign" else None)
            for write in self.writes(name)
            if not (write.is_in_place or write.how == "augment" or _updates_itself(write, name))
        )

    @memo_property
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
                if all(
                    function in found or name not in uses(function)
                    for function in self._mentioning(name)
                )
                for helper in named[name]
                if helper not in found and not _is_called_from_outside(helper)
            }
        return frozenset(found)


class State:
    def __init__(self, project: Project) -> None:
        self.family = memo(self._family)
        self.content = memo(self._content)
        self.has_pytree_below = memo(self._has_pytree_below)
        self.foreign_bases = memo(self._foreign_bases)
        self.own_writes = memo(_own_writes)
        self.uses = memo(_self_uses)
        self._outside_writes = memo(_outside_writes)

    def _family(self, cls: Class) -> Family:
        """An only child has the same relatives as its parent, so a long line shares one."""
        match [base for base in cls.bases if isinstance(base, Class)]:
            case [parent] if parent.subclasses == [cls]:
                return self.family(parent)
        return Family(self, cls)

    def _foreign_bases(self, cls: Class) -> frozenset[Ancestor]:
        """Its ancestors that are not classes of the project."""
        above = (
            self.foreign_bases(base) if isinstance(base, Class) else {base} for base in cls.bases
        )
        return frozenset[Ancestor]().union(*above)

    def is_plain_linen(self, cls: Class) -> bool:
        """Unlike the modules of NNX and Equinox, those of Linen are no pytrees."""
        registry = cls.project.analysis(Registry)
        return (
            cls.inherits(linen.MODULE) is not None
            and len(self.foreign_bases(cls)) == 1
            and not (cls.decorators or cls.subclasses or registry.registration(cls))
        )

    def is_run_early(self, method: Function) -> bool:
        """Whether a constructor uses it, or a statement does only to fill its cache."""
        constructors = self.family(method.owner).constructors if method.owner else ()
        dropping = terms.discards(method.name)
        return any(method.name in self.uses(constructor) for constructor in constructors) or any(
            isinstance(statement, n.ExprStmt)
            and last_word(getattr(statement.value, "func", statement.value)) == method.name
            for module in method.project.modules_using([dropping])
            for _, statement in module.statements_using([dropping])
        )

    def outside_writes(self, cls: Class, name: str) -> list[tuple[n.Expr, Write]]:
        """Those in its module, to a variable that was given a new instance."""
        found, relatives = self._outside_writes(cls.module, name), self.family(cls).classes
        return [write for made, writes in found.items() if made in relatives for write in writes]

    @staticmethod
    def may_be_set_from_outside(cls: Class, name: str) -> bool:
        owners = (owner for _, owner in settings(cls.module, name, on_self=False))
        return any(dotted(owner) != "self" for owner in owners) or any(
            mentions(cls.module, ["setattr"])
        )

    def _has_pytree_below(self, cls: Class) -> bool:
        """Whether it or a descendant may be a pytree."""
        return is_copied(cls) or any(map(self.has_pytree_below, cls.subclasses))

    def _content(self, cls: Class, name: str) -> Value:
        values = set(self.family(cls).contents(name))
        if member := cls.find(name):
            shared = (_made(member.owner, binding.value) for binding in member.bindings)
            values.update(UNKNOWN if isinstance(content, Data) else content for content in shared)
        if len(values) > 1:  # they may differ only in how sure their type is
            values = {
                replace(one, builtin="") if isinstance(one, Container) else one for one in values
            }
        return values.pop() if len(values) == 1 else UNKNOWN


def _updates_itself(write: Write, name: str) -> bool:
    """As `self.x = self.x.at[0].set(1)` does."""
    indexers = (
        node for node in walk([write.value]) if isinstance(node, n.Attribute) and node.attr == "at"
    )
    return any(last_word(indexer.value) == name for indexer in indexers)


def _is_called_from_outside(method: Function) -> bool:
    """Whether its module calls a method of that name other than on `self` or `super()`."""
    callees = (call.func for _, call in calls_of(method.module, [method.name]))
    owners = (callee.value for callee in callees if isinstance(callee, n.Attribute))
    return any(dotted(owner) != "self" and not isinstance(owner, n.Call) for owner in owners)


def _made(scope: Scope, expr: n.Expr | None) -> Value:
    """The kind of object that an expression plainly makes."""
    if isinstance(expr, n.List | n.Dict):
        kind: Literal["list", "dict"] = "list" if isinstance(expr, n.List) else "dict"
        return Container(kind, (UNKNOWN,), 0, None, kind)
    if isinstance(expr, n.Comprehension) and expr.kind == "list":
        return Container("list", (UNKNOWN,), 0, None, "list")
    name = public_name(scope, expr.func) if isinstance(expr, n.Call) else ""
    if name == "dataclasses.field" and isinstance(expr, n.Call):
        factory = expr.argument(None, "default_factory")
        name = public_name(scope, factory) if factory else ""
    if name in python.DICT_MAKERS or name in python.LIST_MAKERS:
        return Container("list" if name in python.LIST_MAKERS else "dict", (UNKNOWN,), 0)
    if name in python.GENERATORS:
        return Generator(0)
    if makes_arrays(name) and name.rpartition(".")[2] not in jax.SEVERAL_ARRAYS:
        return UNKNOWN if name.startswith(("jax.lax.", "jax.device_put")) else Data("array")
    return NUMPY if name in numpy.MAKERS else UNKNOWN


def _is_receiver(method: Function, expr: n.Expr) -> bool:
    """After `self = copy(self)`, the name stands for another object."""
    if not (isinstance(expr, n.Name) and method.receiver and method.receiver.name == expr.id):
        return False
    return method.name in CONSTRUCTORS or not any(
        binding.kind == "assignment" and binding.at <= expr.start
        for binding in method.bindings[expr.id]
    )


def _self_uses(method: Function) -> frozenset[str]:
    """The attributes of its instance that it touches, the methods that it calls among them."""
    found = (node for node in walk(method.body, nested=True) if isinstance(node, n.Attribute))
    return frozenset(attribute.attr for attribute in found if _is_receiver(method, attribute.value))


def _own_writes(method: Function) -> dict[str, list[Write]]:
    found: dict[str, list[Write]] = {}
    for scope in (method, *method.functions([terms.INNER_DEF])):
        for write in writes(scope):
            if (target := write.attribute) and _is_receiver(method, target.value):
                found.setdefault(target.attr, []).append(write)
    return found


def _outside_writes(module: Module, name: str) -> dict[Class | None, list[tuple[n.Expr, Write]]]:
    """The writes to an attribute of a variable, by the class that the variable was made from."""
    found: dict[Class | None, list[tuple[n.Expr, Write]]] = {}
    for scope, statement in module.statements_using([name]):
        for write in writes_of(scope, statement):
            if (target := write.attribute) and target.attr == name:
                variable = scope.resolve(target.value).target
                if isinstance(variable, Variable):
                    found.setdefault(instance_class(variable), []).append((target.value, write))
    return found
