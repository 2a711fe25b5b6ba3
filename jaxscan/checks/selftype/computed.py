"""Methods that no `def` shows: in a subclass made by a call, or under a computed name."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.infer.pytrees.fields import strings
from jaxscan.models import python
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.index import calls_of, last_words, nodes_using
from jaxscan.semantic.reads import memo_property
from jaxscan.semantic.scopes import Class, Code, Function, Project, Scope, Variable
from jaxscan.semantic.writes import is_changed_in_place
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk

_TYPE = frozenset({"builtins.type"})
_OWN_NAMESPACE = ("locals", "vars")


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
        return [one for one in found if one.cls or one.names]


def _made_by_call(scope: Scope, call: n.Call) -> Iterator[_Computed]:
    """As by `type("Sub", (Base,), {...})`."""
    callee = call.func.func if isinstance(call.func, n.Call) else call.func  # `type(Base)(...)`
    if maker := scope.which(call.func, frozenset(python.CLASS_MAKERS)):
        bases, members = (call.argument(*place) for place in python.CLASS_MAKERS[maker])
    elif len(call.args) == 3 and scope.which(callee, _TYPE):
        _, bases, members = call.args
    else:
        return
    # A dict in a variable may have been added to.
    names = _keys(members) if members else frozenset()
    home, listed = scope.assigned(bases) if bases else (scope, None)
    for base in listed.elts if isinstance(listed, n.Tuple | n.List) else [listed] if listed else ():
        reference = home.resolve(base)
        cls = (
            reference.target if isinstance(reference.target, Class) else receiver_class(home, base)
        )
        if not reference.external:
            yield _Computed(cls, names, Code(scope, call), is_subclass=True)
        if cls and names is not None:  # a mixin's methods come before those of the later bases
            lineage = (ancestor for ancestor in cls.mro if isinstance(ancestor, Class))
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


def _classes(scope: Scope, expr: n.Expr) -> Iterator[Class]:
    """Those that it names, runs through in a loop, or stands for as a helper's parameter."""
    match target := scope.resolve(expr).target:
        case Class():
            yield target
        case Variable(scope=home, binding=binding) if isinstance(binding.node, n.For):
            parts = walk([home.assigned(binding.node.iter).expr])
            named = (home.resolve(part).target for part in parts if isinstance(part, n.Expr))
            yield from (cls for cls in named if isinstance(cls, Class))
        case Variable(scope=Function() as method, binding=binding) if (
            binding.node is method.receiver
        ):
            yield from [method.owner] if method.owner and method.kind == "classmethod" else ()
        case Variable(scope=Function() as helper, binding=binding) if binding.node in helper.params:
            yield from _handed_to(helper.parent if isinstance(helper.parent, Function) else helper)


def _handed_to(helper: Function) -> Iterator[Class]:
    words = helper.project.spellings(helper.name)
    for module in helper.project.modules_using(words):
        for cls in module.definitions_using(words):
            if isinstance(cls, Class) and helper in (
                cls.parent.resolve(one).target for one in cls.decorator_names
            ):
                yield cls
        for scope, call in calls_of(module, words):
            given = (scope.resolve(arg).target for arg in call.args)
            is_called = scope.resolve(call.func).target is helper
            yield from (cls for cls in given if is_called and isinstance(cls, Class))


def _set_in_body(cls: Class, statement: n.Stmt) -> Iterator[_Computed]:
    """As by `locals()[name] = ...`."""
    for node in walk([statement]) if isinstance(statement, n.Assign | n.ExprStmt) else ():
        if isinstance(node, n.Call) and not node.args and last_word(node.func) in _OWN_NAMESPACE:
            yield _Computed(cls, None, Code(cls, node))
