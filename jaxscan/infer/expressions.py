"""Evaluates expressions, and notes where Python needs the value of a tracer."""

import re
from collections.abc import Sequence

from jaxscan.infer import operators
from jaxscan.infer.arms import is_filled_here, unless_switched
from jaxscan.infer.calls import call
from jaxscan.infer.dtypes import dtype_of
from jaxscan.infer.frames import Frame
from jaxscan.infer.joins import either, join
from jaxscan.infer.methods import method_call
from jaxscan.infer.objects import (
    as_code,
    attribute,
    forget_contents,
    inherited_attribute,
    settled,
    simplified,
    store_inside,
)
from jaxscan.infer.operands import note_index
from jaxscan.infer.outer_reads import note_outer_read
from jaxscan.infer.parameter_use import has_axes
from jaxscan.infer.values import (
    DERIVED,
    NUMPY,
    TRACER_TEST,
    UNKNOWN,
    Arguments,
    Builtin,
    Closure,
    Const,
    Container,
    Data,
    Form,
    Held,
    Instance,
    Opaque,
    Pending,
    Value,
    collect,
    combined,
    is_array,
    is_code,
    is_mask,
    is_number,
    truth,
)
from jaxscan.models import jax
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, dotted, target_names

_NUMBER_FORMAT = re.compile(r"[\s)]*=?\s*:[<>^+ ]?[\d,]*(?:\.\d+)?[defg%]\}")
_DISPLAYS: dict[type, Builtin] = {n.List: "list", n.Set: "set"}


def evaluate(frame: Frame, expr: n.Expr) -> Value:
    match expr:
        case n.Name():
            if frame.context.staged and expr.id not in frame.scope.bindings:
                note_outer_read(frame, expr)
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
            builtin = _DISPLAYS.get(type(expr), "")
            return collect("tuple" if is_exact else "list", items, frame.depth, None, builtin)
        case n.Compare():
            return _compare(frame, expr)
        case n.UnaryOp(op="not"):
            tested = test(frame, expr.operand, "not")
            known = truth(tested)
            return operators.inherited(tested) if known is None else Const(not known)
        case n.UnaryOp():
            return _computed(frame, operators.unary(expr.op, evaluate(frame, expr.operand)))
        case n.BoolOp():
            return _short_circuit(frame, expr.op, expr.values)
        case n.IfExp():
            return _conditional(frame, expr)
        case n.Dict():
            items = [evaluate(frame, item) for item in expr.values]
            keys = tuple(key.value for key in expr.keys if isinstance(key, n.Constant))
            is_exact = len(set(keys)) == len(items)
            return collect("dict", items, frame.context.depth, keys if is_exact else None, "dict")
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
            return Opaque.TEXT
        case n.NamedExpr(target=n.Name(id=name)):
            value = evaluate(frame, expr.value)
            frame.set(name, value)
            return value
    for child in children(expr):
        if isinstance(child, n.Expr):
            evaluate(frame, child)
    return UNKNOWN


def binary(frame: Frame, left: Value, op: str, right: Value) -> Value:
    result = operators.binary(_operand(frame, left), op, _operand(frame, right))
    if isinstance(result, Data):
        frame.use(left, right)
    return _computed(frame, result)


def _operand(frame: Frame, value: Value) -> Value:
    """An attribute matters to an operation only if it holds a JAX array, which is then staged."""
    held = settled(value) if isinstance(value, Held) and frame.context.staged else value
    return held if isinstance(held, Data) else value


def _computed(frame: Frame, result: Value) -> Value:
    return result.computed(frame.context.staged) if isinstance(result, Data) else result


def test(frame: Frame, expr: n.Expr, keyword: str) -> Value:
    """Evaluates an expression whose truth Python asks for."""
    value = evaluate(frame, expr)
    frame.use(value)
    if isinstance(value, Data) and (value.is_array or value.form == "optional"):
        frame.concretize(expr, value, "branch", keyword)
    return value


def sure_arm(frame: Frame, condition: n.Expr) -> int | None:
    """The number of an arm that traced code reaches, though the test's result is not known.

    That is where a traced argument is not None, and where a memo is still empty.
    """
    match condition:
        case n.Compare(
            left=subject, ops=["is" | "is not" as op], comparators=[n.Constant(value=None)]
        ):
            if is_filled_here(frame.scope, subject):
                return int(op == "is not")
            with frame.quietly():
                value = evaluate(frame, subject) if dotted(subject) else UNKNOWN
            return int(op == "is") if isinstance(value, Data) else None
        case n.Compare(ops=["in" | "not in" as op], comparators=[memo]):
            return int(op == "in") if is_filled_here(frame.scope, memo) else None
    return None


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
    if is_tested and not is_doubtful:
        return value
    code = either([*undecided, value, UNKNOWN]) if op == "or" else UNKNOWN
    return code if is_code(code) else operators.inherited(*undecided, value)


def _conditional(frame: Frame, expr: n.IfExp) -> Value:
    tested = test(frame, expr.test, "if")
    if (known := truth(tested)) is not None:
        return evaluate(frame, expr.body if known else expr.orelse)
    sure, arms = sure_arm(frame, expr.test), []
    for number, arm in enumerate((expr.body, expr.orelse)):
        with frame.quietly(frame.doubts(tested) and number != sure):
            arms.append(unless_switched(frame, expr.test, evaluate(frame, arm)))
    # What a tracer selects is traced, once the code is mended to do so.
    if isinstance(tested, Data) and tested.hidden and (selected := combined(arms)):
        return (
            combined([selected, tested], "array" if any(map(is_array, arms)) else "tree") or UNKNOWN
        )
    return join(*arms)


def _compare(frame: Frame, expr: n.Compare) -> Value:
    operands = [evaluate(frame, operand) for operand in (expr.left, *expr.comparators)]
    operands = [_operand(frame, operand) for operand in operands]
    compared = map(operators.compare, operands, expr.ops, operands[1:])
    results = [_computed(frame, result) for result in compared]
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
    return collect("list" if expr.kind == "list" else "dict", [item], frame.depth, None, expr.kind)


def bind_loop_target(frame: Frame, target: n.Expr, iterable: Value) -> None:
    item = operators.element(as_code(frame, iterable) if frame.depth else iterable)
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
                if isinstance(owner, (Data, Container)) or owner is NUMPY:
                    frame.concretize(bound, value, "shape", "a slice")
            continue
        value = evaluate(frame, part)
        parts.append(value)
        if not (isinstance(value, Data) and value.hidden):
            continue
        owner = settled(owner)
        if owner is NUMPY:
            frame.concretize(part, value, "index", "a NumPy array")
        elif isinstance(owner, Container) and owner.kind in ("tuple", "list", "dict"):
            frame.concretize(part, value, "index", f"a {owner.kind}")
        elif is_mask(value) and (isinstance(owner, Data) or owner in (DERIVED, TRACER_TEST)):
            frame.concretize(part, value, "mask", "indexing")
    return parts[0] if parts and not isinstance(expr, n.Tuple) else combined(parts) or UNKNOWN


def _subscript(frame: Frame, expr: n.Subscript) -> Value:
    owner = evaluate(frame, expr.value)
    if frame.context.staged and owner in (DERIVED, TRACER_TEST) and has_axes(expr.index):
        owner = Data("array")
    position = index(frame, owner, expr.index)
    owner = as_code(frame, _operand(frame, owner))
    note_index(frame, owner, expr.index, position)
    if isinstance(owner, Container) and not owner.depth and not is_code(owner):
        # What is taken out of it is unknown from here on, so a change to that would go unseen.
        for inner in owner.items if owner.kind in ("list", "dict") else ():
            forget_contents(frame, inner)
    match owner, position:
        case Container(builtin="list"), _ if isinstance(expr.index, n.Slice) and not is_code(owner):
            return owner.emptied()
        case Container(kind="tuple", items=items), Const(value=int(at)):
            return items[at] if -len(items) <= at < len(items) else UNKNOWN
        case Container(kind="prefix", items=items), Const(value=int(at)) if 0 <= at < len(items):
            return items[at]
        case Container(kind="record", keys=("value",), items=[array]), _:
            return _computed(frame, array)
        case Container(kind="tuple" | "list" | "dict", items=items), _ if is_code(owner) and not (
            isinstance(expr.index, n.Slice)
            or (isinstance(position, Const) and owner.depth and owner.keys)
        ):
            entry = owner.entry(position.value) if isinstance(position, Const) else None
            return either([*([entry] if entry else items), UNKNOWN])
        # Outside a trace, and for a constant, code that is not in sight may well have changed it.
        case Container(keys=tuple(keys), items=items), Const(value=key) if (
            owner.depth and key in keys
        ):
            entry = items[keys.index(key)]
            return UNKNOWN if isinstance(entry, Const) else entry
        case Data(), Data():
            form: Form = "mask" if is_mask(owner) else "array" if position.is_array else "tree"
            return _computed(frame, combined([owner, position], form) or UNKNOWN)
        case Data(), _:
            is_sure = owner.form == "optional" or (owner.form == "tree" and has_axes(expr.index))
            return _computed(frame, owner.shaped("array") if is_sure else owner)
        case _, Data() if (
            position.is_array and position.hidden and not isinstance(owner, Container | Instance)
        ):
            return position.shaped("tree")  # only a JAX array takes such an index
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
        value = simplified(frame, evaluate(frame, arg.value if isinstance(arg, n.Starred) else arg))
        if not isinstance(arg, n.Starred):
            positional += () if is_open else [value]
            continue
        value = as_code(frame, value) if isinstance(value, Pending) else value
        if isinstance(value, Container) and value.kind in ("tuple", "prefix") and not is_open:
            positional += value.items
            is_open = value.kind == "prefix"
        else:
            is_open = True
    for keyword in expr.keywords:
        value = simplified(frame, evaluate(frame, keyword.value))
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
            dtype = "" if func.attr in ("divide", "power") else dtype_of(owner)
            note_index(frame, owner, position, operands[1])
            frame.use(*operands)
            updated = is_update and combined(operands, "mask" if is_mask(owner) else "array")
            return _computed(frame, updated.typed(dtype) if updated else UNKNOWN)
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
