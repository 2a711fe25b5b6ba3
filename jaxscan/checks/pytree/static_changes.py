"""Static attributes that change from call to call, so that no two calls share a structure."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.checks.pytree.concrete_uses import is_needed
from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.checks.pytree.simulation import constructor_slots
from jaxscan.checks.pytree.stores import LIFE_CYCLE
from jaxscan.infer.entry_points import is_transformed
from jaxscan.infer.library_calls import makes_arrays
from jaxscan.infer.names import public_name
from jaxscan.infer.types import annotation_hint
from jaxscan.models import jax, naming
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.arguments import bind_call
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
    """Where it counts up or down. One that a shape or a loop depends on is meant to be static."""
    cls, is_counter = pytree.cls, naming.COUNTER.search(attribute) is not None
    if naming.DIMENSION.search(attribute):
        return
    for change in _changes(cls, attribute, everywhere=is_counter):
        function = change.function
        step = function.assigned(change.value).expr
        wraps = False
        if isinstance(step, n.BinOp) and step.op == "%":
            if isinstance(step.right, n.Constant):
                continue  # a parity or a quarter turn, which has few values
            step, wraps = step.left, True
        is_step = change.is_augmented or _adds_to(cls, function, step, attribute)
        is_counted = is_step and (is_counter or wraps or is_transformed(function))
        is_fraction = any(type(getattr(node, "value", 0)) is float for node in walk([step]))
        if is_counted and not (is_fraction or _resizes(function) or is_needed(cls, attribute)):
            yield change


def arrays_stored(pytree: Pytree, attribute: str) -> Iterator[Change]:
    """Where a method leaves the result of a JAX function in it."""
    changes = _changes(pytree.cls, attribute, everywhere=False)
    for change in {change.function: change for change in changes}.values():
        scope, value = change.function.assigned(change.value)
        if isinstance(value, n.Call) and makes_arrays(public_name(scope, value.func)):
            yield change


def _changes(cls: Class, attribute: str, *, everywhere: bool) -> Iterator[Change]:
    """By its own methods, or `everywhere` by any function that is declared to get an instance."""
    passes = [terms.passes(attribute)]
    lineage = [base for base in cls.mro if isinstance(base, Class)]
    homes = cls.project.modules_using(passes) if everywhere else []
    functions = [one for home in (*lineage, *homes) for one in home.functions(passes)]
    # A call of the constructor may pass it by position.
    functions += [one for home in lineage if everywhere for one in home.functions([attribute])]
    for function in dict.fromkeys(functions):
        for node in function.nodes if not naming.is_test(function) else ():
            if isinstance(node, n.Call) and (value := _copied_with(cls, function, node, attribute)):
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


def _copied_with(cls: Class, function: Function, call: n.Call, attribute: str) -> n.Expr | None:
    """What the attribute is in the copy of an instance that the call makes."""
    callee = call.func
    if public_name(function, callee) in KNOWN.updates:
        originals = call.args[:1]
    elif isinstance(callee, n.Attribute) and callee.attr in KNOWN.update_methods:
        originals = (callee.value,)
    elif _constructs(cls, function, callee):
        return bind_call(constructor_slots(cls), call).get(attribute) or call.argument(
            None, attribute
        )
    else:
        return None
    is_copy = any(_is_instance(cls, function, original) for original in originals)
    return call.argument(None, attribute) if is_copy else None


def _constructs(cls: Class, function: Function, callee: n.Expr) -> bool:
    match callee:
        case (
            n.Attribute(value=original, attr="__class__")
            | n.Call(func=n.Name(id="type"), args=[original])
        ):
            return _is_instance(cls, function, original)
    return function.resolve(callee).target is cls and any(
        _is_instance_parameter(cls, function, param) for param in function.params
    )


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
    """Whether it may make an array or a sequence longer, which changes the structure anyway."""
    for node in walk(function.body, nested=True):
        match node:
            case n.Slice() | n.BinOp(op="+", right=n.Tuple() | n.List()):
                return True
            case n.Tuple(elts=[n.Starred(), *_]) | n.List(elts=[n.Starred(), *_]):
                return True
            case n.Call(func=callee) if last_word(callee) in jax.RESIZERS:
                return True
    return False
