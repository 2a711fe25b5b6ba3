"""The attributes that one method sets or changes, and whether it only fills a cache."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.models import python
from jaxscan.semantic.attributes import is_cached_property, is_property
from jaxscan.semantic.index import last_words, section_of
from jaxscan.semantic.scopes import Code, Function
from jaxscan.semantic.writes import writes
from jaxscan.source import terms
from jaxscan.source.terms import MUTATORS
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, statements, walk

# A mutator on an item, as in `self.rows[i].append(x)`, is at the end of no chain.
_HIDDEN_STORES = (terms.STORE, terms.MUTATED_ITEM)
LIFE_CYCLE = re.compile(r"__(?!call|setitem|i(add|sub|mul)_)\w+__|_?tree_(un)?flatten\w*")
_COPIERS = ("copy", "deepcopy", "replace", "_replace", "__new__")


class Store(NamedTuple):
    attribute: str
    method: Function
    code: Code
    is_in_place: bool  # it changes the object that the attribute holds
    is_memo: bool  # it keeps what could be computed again
    is_on_self: bool = True  # and not on a copy

    @property
    def resizes(self) -> bool:
        call = self.code.expr
        return isinstance(call, n.Call) and last_word(call.func) in python.RESIZERS


class _Write(NamedTuple):
    attribute: str
    is_in_place: bool
    is_on_self: bool
    node: n.Expr
    value: n.Expr | None  # None if it builds on the old value


def accessed(node: n.Node) -> str | None:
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


def _may_store(method: Function) -> bool:
    """Spares parsing a method that calls such as `append` on its local lists only."""
    section = section_of(method)
    changed = (chain for chain in (section.chains if section else ()) if chain.count(".") > 1)
    is_local_only = MUTATORS.isdisjoint(last_words(changed)) and not method.uses(*_HIDDEN_STORES)
    return section is None or not is_local_only


def method_stores(method: Function) -> Iterator[Store]:
    if is_cached_property(method):
        yield Store(method.name, method, method.heading, False, True)
    elif not LIFE_CYCLE.fullmatch(method.name) and _may_store(method):
        own = list(_attribute_writes(method))
        is_filler = _is_filler(method, own)
        for write in own:
            is_memo = _is_keyed_memo(method, write) or (is_filler and _is_derived(method, write))
            code = Code(method, write.node)
            yield Store(write.attribute, method, code, write.is_in_place, is_memo, write.is_on_self)


def _attribute_writes(method: Function) -> Iterator[_Write]:
    instances = _instances(method)
    own = {method.receiver.name} if method.receiver and method.kind != "classmethod" else set()
    rebound = set()
    for write in writes(method):
        target, value = write.place, write.value
        name, is_in_place = _attribute(method, target, instances) or ("", False)
        is_reset = not is_in_place and isinstance(value, n.Constant) and value.value is None
        if name and not is_reset and not (is_in_place and name in rebound):
            rebound |= set() if is_in_place else {name}
            is_on_self = _attribute(method, target, own) is not None
            if is_on_self or not _carries_over(method, name, value):
                new = None if write.how == "augment" else value
                yield _Write(name, is_in_place, is_on_self, write.node, new)


def _carries_over(method: Function, attribute: str, value: n.Expr) -> bool:
    """Whether a copy only gets what the original has there, perhaps converted."""
    nodes = method.nodes
    targets = {target for node in nodes if isinstance(node, n.Assign) for target in node.targets}
    reads = (accessed(node) for node in nodes if node not in targets)
    is_read = not {attribute, attribute.lstrip("_")}.isdisjoint(reads)
    return is_read and not isinstance(value, n.BinOp | n.UnaryOp | n.Constant)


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
                is_own = any(
                    isinstance(subject, n.Name) and subject.id == receiver for subject in subjects
                )
                spelling = dotted(callee)
                if isinstance(callee, n.Call) and [*map(dotted, [callee.func, *callee.args])] == [
                    "type",
                    receiver,
                ]:
                    spelling = f"{receiver}.__class__"
                makers = (f"{receiver}.__class__", method.parent.name)
                is_new = spelling in makers or (spelling == receiver and receiver not in found)
                if is_new or (is_own and last_word(callee) in _COPIERS):
                    found.add(name)
    return found


def _attribute(method: Function, target: n.Expr, instances: set[str]) -> tuple[str, bool] | None:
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
        if isinstance(target, n.Name) and len(bindings := method.bindings.get(target.id, [])) == 1:
            alias = bindings[0].value  # `items = self.items`
            target = (
                alias if isinstance(alias, n.Attribute) and alias.end < target.start else target
            )
    return None


def _is_derived(method: Function, write: _Write) -> bool:
    """Whether the rest of the instance decides the value."""
    params = {param.name for param in method.params[1:]}
    if write.value is None or write.is_in_place:
        return False
    return not any(
        accessed(node) == write.attribute or (isinstance(node, n.Name) and node.id in params)
        for node in walk([write.value])
    )


def _tested(method: Function) -> set[str | None]:
    """The attributes whose presence or value it may branch on."""
    tests: list[n.Node] = [
        statement.test for statement in statements(method.body) if isinstance(statement, n.If)
    ]
    tests += [
        statement.body[0] for statement in statements(method.body) if isinstance(statement, n.Try)
    ]
    lookups = (node for node in method.nodes if isinstance(node, n.Assign) and tests)
    return (
        set(map(accessed, walk([*tests, *(statement.value for statement in lookups)])))
        if tests
        else set()
    )


def _is_keyed_memo(method: Function, write: _Write) -> bool:
    is_item = write.is_in_place and write.value is not None
    word = last_word(write.value.func) if isinstance(write.value, n.Call) else None
    return (
        is_item and word not in MUTATORS and write.attribute in _tested(method) and _returns(method)
    )


def _returns(method: Function) -> bool:
    """Whether it gives something other than its receiver, as one that looks a value up does."""
    given = method.returned
    return any(dotted(expr) != method.params[0].name for expr in given)


def _is_filler(method: Function, writes: list[_Write]) -> bool:
    """Whether it computes attributes on demand, so that losing them loses nothing."""
    computed = [
        write
        for write in writes
        if _is_derived(method, write) and not isinstance(write.value, n.Constant)
    ]
    if not computed or is_property(method):
        return bool(computed)
    if not _tested(method).isdisjoint(write.attribute for write in writes):
        return True
    is_internal = _returns(method) or (method.name.startswith("_") and len(method.params) == 1)
    is_scratch = is_internal and all(write.attribute.startswith("_") for write in computed)
    has_fallback = all(_has_fallback(method, write.attribute) for write in computed)
    return is_scratch or has_fallback or _is_called_on_demand(method)


def _has_fallback(method: Function, attribute: str) -> bool:
    """Whether another method does without the attribute when it is None."""
    readers = (
        function for function in method.parent.functions([attribute]) if function is not method
    )
    return any(
        isinstance(node, n.Compare)
        and accessed(node.left) == attribute
        and node.ops[0].startswith("is")
        for reader in readers
        if not any(
            isinstance(statement, n.Raise | n.Assert) for statement in statements(reader.body)
        )
        for node in walk(reader.body)
    )


def _is_called_on_demand(method: Function) -> bool:
    callers = (
        function
        for function in method.parent.functions([terms.calls(method.name)])
        if function is not method
    )
    branches = (
        statement
        for caller in callers
        for statement in statements(caller.body)
        if isinstance(statement, n.If)
    )
    return any(
        isinstance(node, n.Call) and last_word(node.func) == method.name
        for branch in branches
        if any(map(accessed, walk([branch.test])))
        for node in walk(branch.body)
    )
