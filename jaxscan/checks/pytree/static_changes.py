"""Static attributes that change from call to call, so that no two calls share a structure."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.stores import LIFE_CYCLE
from jaxscan.infer.entry_points import is_transformed
from jaxscan.infer.library_calls import makes_arrays
from jaxscan.infer.names import public_name
from jaxscan.infer.types import annotation_hint
from jaxscan.models import jax, naming
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.scopes import Class, Code, Function, Variable
from jaxscan.semantic.writes import settings
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk


class Change(NamedTuple):
    function: Function
    code: Code
    value: n.Expr
    is_augmented: bool = False  # as by `+=`


def advances(pytree: Pytree, attribute: str) -> Iterator[Change]:
    """Where it counts up or down. One that follows the shape of an array is meant to be static."""
    is_counter = naming.COUNTER.search(attribute) is not None
    if naming.DIMENSION.search(attribute):
        return
    for change in _changes(pytree.cls, attribute, everywhere=is_counter):
        function = change.function
        value = function.assigned(change.value).expr
        wraps = isinstance(value, n.BinOp) and value.op == "%"
        step = value.left if isinstance(value, n.BinOp) and wraps else value
        is_step = change.is_augmented or _adds_to(pytree.cls, function, step, attribute)
        if is_step and (is_counter or wraps or is_transformed(function)) and not _resizes(function):
            yield change


def arrays_stored(pytree: Pytree, attribute: str) -> Iterator[Change]:
    """Where a method gives it the result of a JAX function."""
    for change in _changes(pytree.cls, attribute, everywhere=False):
        scope, value = change.function.assigned(change.value)
        if isinstance(value, n.Call) and makes_arrays(public_name(scope, value.func)):
            yield change


def _changes(cls: Class, attribute: str, *, everywhere: bool) -> Iterator[Change]:
    """By its own methods, or `everywhere` by any function that is declared to get an instance."""
    passes = [terms.passes(attribute)]
    lineage = [base for base in cls.mro if isinstance(base, Class)]
    homes = cls.project.modules_using(passes) if everywhere else []
    for function in dict.fromkeys(
        one for home in (*lineage, *homes) for one in home.functions(passes)
    ):
        for node in walk(function.body) if not naming.is_test(function) else ():
            if (
                isinstance(node, n.Call)
                and (value := node.argument(None, attribute))
                and _makes_copy(cls, function, node)
            ):
                yield Change(function, Code(function, value), value)
    for home in lineage:
        for write, owner in settings(home, attribute, on_self=True):
            method, statement = write.scope, write.statement
            is_later = isinstance(method, Function) and not LIFE_CYCLE.fullmatch(method.name)
            if (
                isinstance(method, Function)
                and is_later
                and write.how != "unpack"
                and _is_instance(cls, method, owner)
            ):
                adds = isinstance(statement, n.AugAssign) and statement.op in ("+", "-")
                yield Change(method, Code(method, write.node), write.value, adds)


def _makes_copy(cls: Class, function: Function, call: n.Call) -> bool:
    callee = call.func
    if public_name(function, callee) in KNOWN.updates:
        return any(_is_instance(cls, function, arg) for arg in call.args[:1])
    if isinstance(callee, n.Attribute) and (
        callee.attr in KNOWN.update_methods or callee.attr == "__class__"
    ):
        return _is_instance(cls, function, callee.value)
    if isinstance(callee, n.Call) and last_word(callee.func) == "type":
        return any(_is_instance(cls, function, arg) for arg in callee.args)
    has_instance = any(_is_instance_parameter(cls, function, param) for param in function.params)
    return has_instance and function.resolve(callee).target is cls


def _is_instance(cls: Class, function: Function, expr: n.Expr) -> bool:
    target = function.resolve(expr).target
    home = target.scope if isinstance(target, Variable) else None
    if not (isinstance(home, Function) and isinstance(expr, n.Name)):
        return False
    return any(
        _is_instance_parameter(cls, home, param) for param in home.params if param.name == expr.id
    )


def _is_instance_parameter(cls: Class, function: Function, param: n.Param) -> bool:
    if param is function.receiver:
        return function.kind == "method" and function.owner in cls.mro
    return annotation_hint(function.parent, param.annotation).cls is cls


def _adds_to(cls: Class, function: Function, value: n.Expr, attribute: str) -> bool:
    """Whether it is the old value plus or minus something other than another instance's."""
    if not (isinstance(value, n.BinOp) and value.op in ("+", "-")):
        return False
    sides = (value.left, value.right) if value.op == "+" else (value.left,)
    old = [side for side in sides if isinstance(side, n.Attribute) and side.attr == attribute]
    is_number = not any(
        isinstance(side, n.Tuple | n.List) or isinstance(getattr(side, "value", 0), str)
        for side in sides
    )
    return is_number and len(old) == 1 and _is_instance(cls, function, old[0].value)


def _resizes(function: Function) -> bool:
    """Whether it may give an array another shape, which changes the structure's type anyway."""
    return any(
        (isinstance(node, n.Call) and last_word(node.func) in jax.RESIZERS)
        or isinstance(node, n.Slice)
        for node in walk(function.body, nested=True)
    )
