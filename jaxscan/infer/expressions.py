"""Evaluates expressions, and notes where Python needs the value of a tracer."""

import re
from collections.abc import Sequence

from jaxscan.infer import operators
from jaxscan.infer.calls import call
from jaxscan.infer.frames import Frame
from jaxscan.infer.methods import method_call
from jaxscan.infer.objects import attribute, inherited_attribute, settled, store_inside
from jaxscan.infer.values import (
    NUMPY,
    UNKNOWN,
    Arguments,
    Closure,
    Const,
    Container,
    Data,
    Value,
    collect,
    combined,
    is_array,
    is_number,
    join,
    truth,
)
from jaxscan.models import jax
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, target_names

_NUMBER_FORMAT = re.compile(r"[\s)]*=?\s*:[<>^+ ]?[\d,]*(?:\.\d+)?[defg%]\}")


def evaluate(frame: Frame, expr: n.Expr) -> Value:
    match expr:
        case n.Name():
            return frame.get(expr.id) or frame.interpreter.named(frame, frame.scope.resolve(expr))
        case n.Attribute():
            return attribute(frame, expr, evaluate(frame, expr.value), expr.attr)
        case n.Constant():
            return Const(expr.value)
        case n.Call():
            return _call(frame, expr)
        case n.BinOp():
            left, right = evaluate(frame, expr.left), evaluate(frame, expr.right)
            if expr.op == "*" and isinstance(expr.left, n.List | n.Tuple):
                frame.concretize(expr.right, right, "count", "*")
            return binary(frame, left, expr.op, right)
        case n.Subscript():
            return _subscript(frame, expr)
        case n.Tuple() | n.List() | n.Set():
            items = [evaluate(frame, item) for item in expr.elts]
            is_exact = type(expr) is n.Tuple and not any(
                type(element) is n.Starred for element in expr.elts
            )
            return collect("tuple" if is_exact else "list", items, frame.context.depth)
        case n.Compare():
            return _compare(frame, expr)
        case n.UnaryOp(op="not"):
            tested = test(frame, expr.operand, "not")
            known = truth(tested)
            return operators.inherited(tested) if known is None else Const(not known)
        case n.UnaryOp():
            return operators.unary(expr.op, evaluate(frame, expr.operand))
        case n.BoolOp():
            return _short_circuit(frame, expr.op, expr.values)
        case n.IfExp():
            return _conditional(frame, expr)
        case n.Dict():
            items = [evaluate(frame, item) for item in expr.values]
            keys = tuple(key.value for key in expr.keys if isinstance(key, n.Constant))
            is_exact = len(set(keys)) == len(items)
            return collect("dict", items, frame.context.depth, keys if is_exact else None)
        case n.Lambda():
            function = frame.scope.child(expr)
            frame.nested[function] = None
            return Closure(function, frame)
        case n.Comprehension():
            return _comprehension(frame, expr)
        case n.FormattedString():
            for part in expr.values:
                value = evaluate(frame, part)
                if isinstance(value, Data) and _NUMBER_FORMAT.match(
                    frame.scope.module.text, part.end
                ):
                    frame.concretize(part, value, "text", "")
            return UNKNOWN
        case n.NamedExpr(target=n.Name(id=name)):
            value = evaluate(frame, expr.value)
            frame.set(name, value)
            return value
    for child in children(expr):
        if isinstance(child, n.Expr):
            evaluate(frame, child)
    return UNKNOWN


def binary(frame: Frame, left: Value, op: str, right: Value) -> Value:
    result = operators.binary(left, op, right)
    if isinstance(result, Data):
        frame.use(left, right)
    return result


def test(frame: Frame, expr: n.Expr, keyword: str) -> Value:
    """Evaluates an expression whose truth Python asks for."""
    value = evaluate(frame, expr)
    frame.use(value)
    if is_array(value):
        frame.concretize(expr, value, "branch", keyword)
    return value


def _short_circuit(frame: Frame, op: str, operands: Sequence[n.Expr]) -> Value:
    undecided: list[Value] = []
    is_doubtful = False
    for operand in operands:
        is_last = operand is operands[-1]
        with frame.quietly(is_doubtful):
            value = evaluate(frame, operand) if is_last else test(frame, operand, op)
        known = truth(value)
        if is_last or known is (op == "or"):
            break
        if known is None:
            undecided.append(value)
            is_doubtful = is_doubtful or frame.doubts(value)
    if not undecided:
        return value
    # `flag and x > 0` is tested as a tracer whenever the flag is set.
    is_tested = op == "and" and isinstance(value, Data) and value.form == "mask"
    return value if is_tested and not is_doubtful else operators.inherited(*undecided, value)


def _conditional(frame: Frame, expr: n.IfExp) -> Value:
    tested = test(frame, expr.test, "if")
    if (known := truth(tested)) is not None:
        return evaluate(frame, expr.body if known else expr.orelse)
    with frame.quietly(frame.doubts(tested)):
        return join(evaluate(frame, expr.body), evaluate(frame, expr.orelse))


def _compare(frame: Frame, expr: n.Compare) -> Value:
    operands = [evaluate(frame, operand) for operand in (expr.left, *expr.comparators)]
    results = list(map(operators.compare, operands, expr.ops, operands[1:]))
    if len(results) > 1:
        if is_array(results[0]):
            frame.concretize(expr, results[0], "branch", "and")
        return operators.inherited(*results)
    left, right = operands
    if "in" in expr.ops[0] and isinstance(left, Data) and isinstance(right, Container):
        if right.kind in ("tuple", "list") and any(map(is_number, right.items)):
            frame.concretize(expr.left, left, "branch", "in")
    elif isinstance(results[0], Data):
        frame.use(left, right)
    return results[0]


def _comprehension(frame: Frame, expr: n.Comprehension) -> Value:
    outside, frame.variables = frame.variables, frame.variables.fork()
    with frame.quietly(False):
        for clause in expr.clauses:
            bind_loop_target(frame, clause.target, evaluate(frame, clause.iter))
            for condition in clause.ifs:
                frame.is_quiet |= frame.doubts(test(frame, condition, "if"))
        item = evaluate(frame, expr.element)
    frame.variables = outside
    if expr.kind == "generator":
        return collect("iterator", [item], frame.context.depth)
    return collect("list" if expr.kind == "list" else "dict", [item], frame.context.depth)


def bind_loop_target(frame: Frame, target: n.Expr, iterable: Value) -> None:
    item = operators.element(iterable)
    for name in target_names(target):
        frame.set(name.id, item if name is target else UNKNOWN)
    if isinstance(target, n.Tuple) and not any(
        type(element) is n.Starred for element in target.elts
    ):
        for part, value in zip(
            target.elts, operators.unpacked(item, len(target.elts)), strict=True
        ):
            if isinstance(part, n.Name):
                frame.set(part.id, value)


def index(frame: Frame, owner: Value, expr: n.Expr) -> Value:
    """Evaluates what stands between the brackets."""
    parts: list[Value] = []
    for part in expr.elts if isinstance(expr, n.Tuple) else (expr,):
        if isinstance(part, n.Slice):
            for bound in filter(None, (part.lower, part.upper, part.step)):
                value = evaluate(frame, bound)
                # Unlike an array, an object of unknown type may accept a traced slice.
                if isinstance(owner, Data | Container) or owner is NUMPY:
                    frame.concretize(bound, value, "shape", "a slice")
            continue
        value = evaluate(frame, part)
        parts.append(value)
        if not (isinstance(value, Data) and value.hidden):
            continue
        owner = settled(owner)
        if owner is NUMPY:
            frame.concretize(part, value, "index", "a NumPy array")
        elif isinstance(owner, Container) and owner.kind != "iterator":
            frame.concretize(part, value, "index", f"a {owner.kind}")
        elif isinstance(owner, Data) and value.form == "mask":
            frame.concretize(part, value, "mask", "indexing")
    return parts[0] if parts and not isinstance(expr, n.Tuple) else combined(parts) or UNKNOWN


def _subscript(frame: Frame, expr: n.Subscript) -> Value:
    owner = evaluate(frame, expr.value)
    position = index(frame, owner, expr.index)
    match owner, position:
        case Container(kind="tuple", items=items), Const(value=int(at)):
            return items[at] if -len(items) <= at < len(items) else UNKNOWN
        # Outside a trace, and for a constant, code that is not in sight may well have changed it.
        case Container(keys=tuple(keys), items=items), Const(value=key) if (
            owner.depth and key in keys
        ):
            entry = items[keys.index(key)]
            return UNKNOWN if isinstance(entry, Const) else entry
        case Data(), Data():
            return combined([owner, position], "array" if position.is_array else "tree") or UNKNOWN
        case Data(), _:
            return owner
    return operators.inherited(owner)


def updates(expr: n.Expr) -> tuple[n.Expr, tuple[str, ...]]:
    """The array and the methods in a chain such as `x.at[i].set(a).at[j].add(b)`."""
    methods: list[str] = []
    while isinstance(expr, n.Call):
        match expr.func:
            case n.Attribute(value=n.Subscript(value=n.Attribute(attr="at") as at), attr=name):
                if name not in jax.UPDATES:
                    break
                methods.append(name)
                expr = at.value
            case _:
                break
    return expr, tuple(methods)


def _arguments(frame: Frame, expr: n.Call) -> Arguments:
    positional: list[Value] = []
    keywords: list[tuple[str, Value]] = []
    is_open = False
    for arg in expr.args:
        value = evaluate(frame, arg.value if isinstance(arg, n.Starred) else arg)
        if not isinstance(arg, n.Starred):
            positional += () if is_open else [value]
        elif isinstance(value, Container) and value.kind == "tuple" and not is_open:
            positional += value.items
        else:
            is_open = True
    for keyword in expr.keywords:
        value = evaluate(frame, keyword.value)
        if keyword.name:
            keywords.append((keyword.name, value))
        elif isinstance(value, Container) and value.keys is not None and value.depth:
            keywords += zip(map(str, value.keys), value.items, strict=True)
        else:
            is_open = True
    return Arguments(tuple(positional), tuple(keywords), is_open)


def _call(frame: Frame, expr: n.Call) -> Value:
    func = expr.func
    if not isinstance(func, n.Attribute):
        return call(frame, expr, evaluate(frame, func), _arguments(frame, expr))
    match func.value:
        case n.Subscript(value=n.Attribute(attr="at", value=array), index=position):
            owner = evaluate(frame, array)
            operands = [owner, index(frame, owner, position), *_arguments(frame, expr)]
            is_update = func.attr in jax.UPDATES and isinstance(owner, Data)
            frame.use(*operands)
            return (is_update and combined(operands)) or UNKNOWN
        case n.Call(func=n.Name(id="super"), args=[]):
            return call(frame, expr, inherited_attribute(frame, func), _arguments(frame, expr))
        case n.Subscript(value=container) if func.attr in ("append", "extend"):
            stored = combined(_arguments(frame, expr)) or UNKNOWN
            store_inside(frame, container, evaluate(frame, container), stored)
            return UNKNOWN
    owner = evaluate(frame, func.value)
    arguments = _arguments(frame, expr)
    result = method_call(frame, expr, func, owner, arguments)
    return result or call(frame, expr, attribute(frame, func, owner, func.attr), arguments)
