"""Methods that no `def` shows: in a subclass made by a call, or under a computed name."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.checks.selftype.classes import class_hooks, is_metaclass
from jaxscan.infer.pytrees.fields import strings
from jaxscan.models import python
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.index import calls_of, last_words, may_call, nodes_using
from jaxscan.semantic.reads import memo_property, memoised
from jaxscan.semantic.scopes import Class, Code, Function, Project, Scope, Variable
from jaxscan.semantic.writes import is_changed_in_place, writes
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, last_word, walk

_OWN_NAMESPACE = ("locals", "vars")
_MAKING = ("__new__", "__init__", "__prepare__")
_MAX_STEPS = 3  # through loops and helpers, on the way to a class


class _Computed(NamedTuple):
    cls: Class | None  # that gets the methods, or is a base of what does. None if it may be any.
    names: frozenset[str] | None  # None if they may be any
    code: Code
    is_subclass: bool = False


class ComputedMembers:
    def __init__(self, project: Project) -> None:
        self._project = project

    def overriding(self, cls: Class, name: str) -> Code | None:
        """Code that may give `name` another meaning on the class or on a subclass."""
        member = cls.find(name)
        for found in self._all:
            if found.names is None or name in found.names:
                is_inherited = found.cls in cls.mro and not found.is_subclass
                # A class on the way down may define it again.
                if found.cls and is_inherited and member:
                    is_inherited = cls.mro.index(found.cls) <= cls.mro.index(member.owner)
                if found.cls is None or cls in found.cls.mro or is_inherited:
                    return found.code
        return None

    @memo_property
    def _all(self) -> list[_Computed]:
        makers = self._project.spellings(*last_words(python.CLASS_MAKERS))
        wanted = [terms.MAKES_CLASS, terms.COMPUTED_NAME, *map(terms.calls, makers)]
        found: list[_Computed] = []
        for module in self._project.modules_using(wanted):
            for scope, node in nodes_using(module, wanted):
                if isinstance(node, n.Call):
                    found += (*_made_by_call(scope, node), *_set_by_call(scope, node))
        own = list(map(terms.calls, _OWN_NAMESPACE))
        for module in self._project.modules_using(own):
            for scope, statement in module.statements_using(own, in_functions=False):
                found += _set_in_body(scope, statement) if isinstance(scope, Class) else ()
        for module in self._project.modules_using(["metaclass"]):
            found += (one for cls in module.classes for one in _set_by_metaclass(cls))
        return [one for one in found if one.cls or one.names]


def _is_metaclass(scope: Scope, expr: n.Expr) -> bool:
    target = scope.resolve(expr).target
    is_own = isinstance(target, Class) and is_metaclass(target)
    return is_own or scope.which(expr, python.METACLASSES) is not None


def _set_by_metaclass(cls: Class) -> Iterator[_Computed]:
    """As attributes of the new class, or as entries of its namespace."""
    for hook in class_hooks(cls) if cls.metaclass else ():
        for write in writes(hook) if hook.name in _MAKING else ():
            match write.place:
                case n.Attribute(attr=name) | n.Subscript(index=n.Constant(value=str(name))):
                    yield _Computed(cls, frozenset({name}), Code(hook, write.node))


def _made_by_call(scope: Scope, call: n.Call) -> Iterator[_Computed]:
    """As by `type("Sub", (Base,), {...})`."""
    callee = call.func.func if isinstance(call.func, n.Call) else call.func  # `type(Base)(...)`
    if maker := scope.which(call.func, frozenset(python.CLASS_MAKERS)):
        bases, members = (call.argument(*place) for place in python.CLASS_MAKERS[maker])
    elif len(call.args) == 3 and _is_metaclass(scope, callee):
        _, bases, members = call.args
    else:
        return
    # A dict in a variable may have been added to.
    names = _keys(members) if members else frozenset()
    home, listed = scope.assigned(bases) if bases else (scope, None)
    for base in listed.elts if isinstance(listed, n.Tuple | n.List) else [listed] if listed else ():
        own = receiver_class(home, base)
        classes = [own] if own else list(_classes(home, base))
        if not home.resolve(base).external:
            for cls in classes or (None,):
                yield _Computed(cls, names, Code(scope, call), is_subclass=True)
        if names is not None:  # a mixin's methods come before those of the later bases
            lineage = (one for cls in classes for one in cls.mro if isinstance(one, Class))
            names = names.union(*(ancestor.bindings for ancestor in lineage))


def _keys(members: n.Expr) -> frozenset[str] | None:
    match members:
        case n.Dict(keys=keys) if all(isinstance(key, n.Constant) for key in keys):
            return frozenset(str(key.value) for key in keys if isinstance(key, n.Constant))
        case n.Call(func=n.Name(id="dict"), args=[]) if all(one.name for one in members.keywords):
            return frozenset(one.name or "" for one in members.keywords)
    return None


def _set_by_call(scope: Scope, call: n.Call) -> Iterator[_Computed]:
    if last_word(call.func) == "setattr" and len(call.args) == 3:
        owner, name, _ = call.args
        for cls in () if isinstance(name, n.Constant) else _classes(scope, owner):
            yield _Computed(cls, _names(scope, name), Code(scope, call))


def _names(scope: Scope, name: n.Expr) -> frozenset[str] | None:
    """Those of a loop over a list of strings, or over a dict that is written out."""
    variable = scope.resolve(name).target
    match variable.binding.node if isinstance(variable, Variable) else None:
        case n.For(target=n.Name(), iter=iterable) if listed := strings(Code(scope, iterable)):
            return frozenset(listed)
        case n.For(
            target=n.Tuple(elts=[n.Name(id=key), _]),
            iter=n.Call(func=n.Attribute(value=table, attr="items")),
        ) if key == last_word(name):
            home, members = scope.assigned(table)
            return None if is_changed_in_place(home, last_word(table) or "") else _keys(members)
    return None


def _classes(scope: Scope, expr: n.Expr, steps: int = _MAX_STEPS) -> Iterator[Class]:
    """Those that it names or lists, runs through in a loop, or stands for as a parameter."""
    match expr:
        case n.Attribute(value=one, attr="__class__") | n.Call(func=n.Name(id="type"), args=[one]):
            yield from filter(None, [receiver_class(scope, one)])
        case n.Tuple() | n.List() | n.Set() | n.Starred() | n.BinOp():
            parts = (part for part in children(expr) if isinstance(part, n.Expr))
            yield from (cls for part in parts for cls in _classes(scope, part, steps))
    match target := scope.resolve(expr).target:
        case Class():
            yield target
        case Variable(scope=home, binding=binding) if isinstance(binding.node, n.For) and steps:
            for part in walk([home.assigned(binding.node.iter).expr]):
                yield from _classes(home, part, steps - 1) if isinstance(part, n.Expr) else ()
        case Variable(scope=Function() as method, binding=binding) if (
            binding.node is method.receiver
        ):
            yield from [method.owner] if method.owner and method.kind == "classmethod" else ()
        case Variable(scope=Function() as helper, binding=binding) if binding.node in helper.params:
            outer = helper.parent if isinstance(helper.parent, Function) else helper
            if steps and outer.kind != "method":  # the calls of a method do not resolve to it
                yield from _handed_to(outer, steps - 1)


@memoised
def _handed_to(helper: Function, steps: int) -> list[Class]:
    words, found = helper.project.spellings(helper.name), []
    for module in helper.project.modules_using(words):
        for cls in module.classes_using(words):
            if helper in (cls.parent.resolve(one).target for one in cls.decorator_names):
                found.append(cls)
        for scope, call in calls_of(module, words) if may_call(module, helper, words) else ():
            for arg in call.args if scope.resolve(call.func).target is helper else ():
                found += _classes(scope, arg, steps)
    return found


def _set_in_body(cls: Class, statement: n.Stmt) -> Iterator[_Computed]:
    """As by `locals()[name] = ...`."""
    for node in walk([statement]) if isinstance(statement, n.Assign | n.ExprStmt) else ():
        if isinstance(node, n.Call) and not node.args and last_word(node.func) in _OWN_NAMESPACE:
            yield _Computed(cls, None, Code(cls, node))
