"""What methods do to an instance after its construction: the attributes they set and read."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from jaxscan.analysis.facts import last_word
from jaxscan.analysis.project import Project
from jaxscan.analysis.pytree.following import Code
from jaxscan.analysis.pytree.journey import name_node
from jaxscan.analysis.pytree.symbolic.attributes import is_cached, is_property
from jaxscan.analysis.pytree.symbolic.classes import is_machinery
from jaxscan.analysis.pytree.symbolic.containers import MUTATORS
from jaxscan.analysis.resolver import External
from jaxscan.analysis.scopes import Class, Function
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, walk

_MAY_STORE = re.compile(
    r"setattr|__dict__|vars\(|\.\w+(?:\[.*\])?\s*(?:[-+*/|&@]|//)?=(?!=)|^\s*\w+\.\w+\s*:.*=|"
    r"^[ \t(]*\w+\.\w+, [\w., )]*=(?!=)|"
    rf"\w\.\w+(?:\[.*\])?\.(?:{'|'.join(sorted(MUTATORS))})\(",
    re.MULTILINE,
)
_LIFE_CYCLE = re.compile(r"__(?!call|setitem|i(add|sub|mul)_)\w+__|_?tree_(un)?flatten\w*")
_CACHE_NAME = re.compile(r"cache|memo(?!ry)|compiled|jitted|workspace", re.IGNORECASE)
_ABSTRACT_BASES = ("abc.ABC", "typing.Protocol")
_MAX_READERS = 32
_COPIERS = ("copy", "deepcopy", "replace", "_replace", "__new__")


class Store(NamedTuple):
    attribute: str
    method: Function
    code: Code
    is_in_place: bool  # it changes the object that the attribute holds
    is_memo: bool  # it keeps what could be computed again
    is_on_self: bool = True  # and not on a copy


class Methods:
    def __init__(self, project: Project) -> None:
        self.stores = cache(self._stores)
        self.readers = cache(self._readers)

    def _stores(self, cls: Class) -> tuple[Store, ...]:
        """The first of each kind for each attribute, in the methods that `cls` ends up with."""
        if is_machinery(cls):
            return ()
        own = [store for method in cls.methods for store in _method_stores(method)]
        inherited = (
            at for base in cls.bases if isinstance(base, Class) for at in self.stores(base)
        )
        found = [*own, *(at for at in inherited if not _hides(cls, at.method))]
        return tuple({(at.attribute, at.method.name, *at[3:]): at for at in found}.values())

    def _readers(self, cls: Class, attribute: str) -> tuple[Function, ...]:
        """Some of its methods that use the attribute, other than to build or flatten."""
        found = [
            method
            for method in cls.methods
            if method.mentions([attribute])
            and (method.name == "__getitem__" or not _LIFE_CYCLE.fullmatch(method.name))
            and _reads(method, attribute)
        ]
        for base in cls.bases:
            inherited = self.readers(base, attribute) if isinstance(base, Class) else ()
            found += [at for at in inherited if not _hides(cls, at)]
        return tuple(found[:_MAX_READERS])

    def matters(self, cls: Class, attribute: str) -> bool:
        """Whether anything could notice that the attribute has changed."""
        is_seen = not attribute.startswith("_") or bool(self.readers(cls, attribute))
        return is_seen and not self.is_cache(cls, attribute)

    def overrides_reader(self, cls: Class, attribute: str) -> bool:
        bases = (at for at in cls.bases if isinstance(at, Class))
        return any(_hides(cls, at) for base in bases for at in self.readers(base, attribute))

    def is_cache(self, cls: Class, attribute: str) -> bool:
        stores = (at for at in self.stores(cls) if at.attribute == attribute)
        return bool(_CACHE_NAME.search(attribute)) or any(at.is_memo for at in stores)


def is_abstract(cls: Class) -> bool:
    """Whether it is declared abstract, or is left with an abstract method."""
    if any(isinstance(at, External) and at.name in _ABSTRACT_BASES for at in cls.bases):
        return True
    declared = (
        method
        for ancestor in cls.mro
        if isinstance(ancestor, Class)
        for method in ancestor.methods
        if any("abstract" in (last_word(at) or "") for at in method.decorators)
    )
    return any((member := cls.find(at.name)) and member.owner is at.owner for at in declared)


def _hides(cls: Class, method: Function) -> bool:
    """Whether its body overrides an inherited method, and never calls it."""
    if method.name not in cls.bindings:
        return False
    body = cls.module.text[cls.start : cls.end]
    return f").{method.name}" not in body and f"{method.qualname}(" not in body


def _reads(method: Function, attribute: str) -> bool:
    nodes = list(walk(method.body, nested=True))
    targets = {target for at in nodes if isinstance(at, n.Assign) for target in at.targets}
    return any(_accessed(at) == attribute and at not in targets for at in nodes)


def _accessed(node: n.Node) -> str | None:
    match node:
        case n.Attribute(value=n.Name()):
            return node.attr
        case n.Call(
            func=n.Name(id="getattr" | "hasattr"), args=[_, n.Constant(value=str(name)), *_]
        ):
            return name
        case n.Call(func=n.Attribute(attr="get"), args=[n.Constant(value=str(name)), *_]):
            return name
        case n.Compare(left=n.Constant(value=str(name)), ops=["in" | "not in"]):
            return name
    return None


def _method_stores(method: Function) -> Iterator[Store]:
    if is_cached(method):
        yield Store(method.name, method, Code(method.parent, name_node(method)), False, True)
    elif not _LIFE_CYCLE.fullmatch(method.name) and method.mentions(_MAY_STORE):
        instances = _instances(method)
        for node in walk(method.body):
            for target, value in _writes(node):
                if (found := _attribute(target, instances)) and not _is_reset(value, found[1]):
                    is_memo = _is_memo(
                        method, *found, None if isinstance(node, n.AugAssign) else value
                    )
                    where = node if isinstance(node, n.Call) else target
                    is_on_self = (
                        method.kind != "classmethod"
                        and _attribute(target, {method.params[0].name}) is not None
                    )
                    yield Store(
                        found[0], method, Code(method, where), found[1], is_memo, is_on_self
                    )


def _instances(method: Function) -> set[str]:
    """The names of the receiver, and of the copies or new instances that the method makes."""
    if method.receiver is None:
        return set()
    receiver = method.receiver.name
    found = set() if method.kind == "classmethod" else {receiver}
    for statement in statements(method.body):
        match statement:
            case n.Assign(targets=[n.Name(id=name)], value=n.Call(func=callee) as call):
                subjects = [*call.args[:1], getattr(callee, "value", None)]
                is_own = any(isinstance(at, n.Name) and at.id == receiver for at in subjects)
                spelling = method.source(callee)
                makers = (f"type({receiver})", f"{receiver}.__class__")
                is_new = spelling in makers or (spelling == receiver and receiver not in found)
                if is_new or (is_own and last_word(callee) in _COPIERS):
                    found.add(name)
    return found


def _writes(node: n.Node) -> Iterator[tuple[n.Expr, n.Expr]]:
    """Each place that a node writes to, spelled as an assignment's target, and the value."""
    match node:
        case n.Assign():
            for target in node.targets:
                yield from ((at, node.value) for at in getattr(target, "elts", [target]))
        case n.AugAssign(value=value) | n.AnnAssign(value=n.Expr() as value):
            yield node.target, value
        case n.Call(args=[*owner, n.Constant(value=str(name)), value]) if owner and last_word(
            node.func
        ) in ("setattr", "__setattr__"):
            yield n.Attribute(node.start, node.end, owner[0], name), value
        # An `update` whose result is used is a function of some other object, as in Optax.
        case n.ExprStmt(value=n.Call(func=n.Attribute(value=owner, attr=word)) as call) | (
            n.Call(func=n.Attribute(value=owner, attr="pop" | "setdefault" as word)) as call
        ) if word in MUTATORS:
            yield n.Subscript(call.start, call.end, owner, call), call


def _attribute(target: n.Expr, instances: set[str]) -> tuple[str, bool] | None:
    """The attribute under a target, and whether the target lies within it."""
    is_within = False
    while isinstance(target, n.Attribute | n.Subscript):
        match target:
            case n.Subscript(
                value=n.Attribute(value=n.Name(id=name), attr="__dict__")
                | n.Call(func=n.Name(id="vars"), args=[n.Name(id=name)]),
                index=index,
            ):
                is_named = name in instances and isinstance(index, n.Constant)
                return (str(getattr(index, "value", "")), is_within) if is_named else None
            case n.Attribute(value=n.Name(id=name)) if name in instances:
                return None if target.attr.startswith("__") else (target.attr, is_within)
        target, is_within = target.value, True
    return None


def _is_reset(value: n.Expr, is_in_place: bool) -> bool:
    return not is_in_place and isinstance(value, n.Constant) and value.value is None


def _is_memo(method: Function, attribute: str, is_in_place: bool, value: n.Expr | None) -> bool:
    """It is set only when the method finds it absent, to something that the instance decides."""
    if value is None or isinstance(value, n.Constant):
        return False
    if is_property(method):
        return True
    nodes = list(walk(method.body))
    tests: list[n.Node] = [at.test for at in nodes if isinstance(at, n.If)]
    tests += [at.body[0] for at in nodes if isinstance(at, n.Try)]
    tests += [at for at in nodes if isinstance(at, n.Call) and tests]  # `getattr` and `get`
    is_tested = any(
        _accessed(at) == attribute
        for test in tests
        for at in ([test] if isinstance(test, n.Call) and not is_in_place else walk([test]))
    )
    params = {at.name for at in method.params[1:]}
    uses_params = any(isinstance(at, n.Name) and at.id in params for at in walk([value]))
    is_keyed = is_in_place and last_word(getattr(value, "func", value)) not in ("append", "add")
    return is_tested and (is_keyed or not (uses_params or is_in_place))
