"""Evaluating expressions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from jaxscan.checks.pytree.symbolic import attributes, calls, conditions, containers, names
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Unfollowable
from jaxscan.infer.types import ARRAY, CONTAINERS, NOTHING, NUMERIC, Hint
from jaxscan.syntax import nodes as n

_EXACT: dict[str, Callable[[Any, Any], Hashable]] = {
    "+": operator.add,
    "-": operator.sub,
    "//": operator.floordiv,
}
_SET_OPERATORS = {"|": "union", "-": "difference", "&": "intersection"}
_DISPLAYS: dict[type, v.SeqKind] = {n.Tuple: "tuple", n.List: "list", n.Set: "set"}


def evaluate(frame: Frame, node: n.Expr) -> v.Value:
    frame.run.step()
    match node:
        case n.Name():
            return frame.find(node.id) or names.outer(frame, node)
        case n.Attribute():
            return attributes.load(frame, node, evaluate(frame, node.value), node.attr)
        case n.Constant():
            return v.Const(node.value)
        case n.Call():
            return _call(frame, node)
        case n.Tuple() | n.List() | n.Set():
            return containers.sequence(frame, node, _DISPLAYS[type(node)], spread(frame, node.elts))
        case n.Subscript():
            owner = evaluate(frame, node.value)
            return containers.get_item(frame, node, owner, evaluate(frame, node.index))
        case n.Compare():
            return conditions.compare(frame, node)
        case n.BinOp():
            return operate(frame, node, evaluate(frame, node.left), evaluate(frame, node.right))
        case n.IfExp():
            return evaluate(frame, node.body if conditions.test(frame, node.test) else node.orelse)
    return _rarer(frame, node)


def _rarer(frame: Frame, node: n.Expr) -> v.Value:
    match node:
        case n.BoolOp():
            for operand in node.values[:-1]:
                value = evaluate(frame, operand)
                if conditions.truth(frame, operand, value) == (node.op == "or"):
                    return value
            return evaluate(frame, node.values[-1])
        case n.UnaryOp(op="not"):
            return v.Const(not conditions.test(frame, node.operand))
        case n.UnaryOp():
            return _negate(frame, node, evaluate(frame, node.operand))
        case n.Dict():
            return _dictionary(frame, node)
        case n.Comprehension():
            return _comprehension(frame, node)
        case n.Lambda():
            made = close(frame, node)
            made.origin = frame.origin(node)
            return made
        case n.Slice():
            bounds = (node.lower, node.upper, node.step)
            limits = [evaluate(frame, bound) if bound else v.Const(None) for bound in bounds]
            return frame.term(node, "slice", limits)
        case n.FormattedString():
            shown = [evaluate(frame, value) for value in node.values]
            return frame.term(node, f"?{id(node)}", shown, Hint("str"))
        case n.NamedExpr():
            value = evaluate(frame, node.value)
            assign(frame, node.target, value)
            return value
        case n.Yield(value=n.Expr() as expr) if isinstance(out := frame.find("yield"), v.Seq):
            value = evaluate(frame, expr)
            out.items += containers.elements(frame, expr, value) if node.is_from else [value]
            return v.Const(None)
    raise Unfollowable


def spread(frame: Frame, exprs: Sequence[n.Expr]) -> list[v.Value]:
    found = []
    for expr in exprs:
        if isinstance(expr, n.Starred):
            found += containers.elements(frame, expr, evaluate(frame, expr.value))
        else:
            found.append(evaluate(frame, expr))
    return found


def close(frame: Frame, node: n.Lambda | n.FunctionDef) -> v.Closure:
    defaults = {
        param.name: evaluate(frame, param.default) for param in node.params if param.default
    }
    return v.Closure(frame.scope.child(node), frame, defaults)


def _negate(frame: Frame, node: n.UnaryOp, operand: v.Value) -> v.Value:
    if isinstance(operand, v.Const) and isinstance(operand.value, int | float) and node.op == "-":
        return v.Const(-operand.value)
    frame.touch(node, [operand])
    return frame.term(node, node.op, [operand], Hint(frame.run.hint(operand).kind))


def operate(frame: Frame, node: n.BinOp, left: v.Value, right: v.Value) -> v.Value:
    run, op = frame.run, node.op
    left, right = run.known(left), run.known(right)
    match left, right:
        case v.Const(value=int(a)), v.Const(value=int(b)) if op in _EXACT and b:
            return v.Const(_EXACT[op](a, b))
        case v.Const(value=str(head)), v.Const(value=str(tail)) if op == "+":
            run.step(len(head) // 20)
            return v.Const(head + tail)
        case v.Seq(kind="set"), v.Seq() if op in _SET_OPERATORS:
            return containers.call_method(frame, node, left, _SET_OPERATORS[op], [right], v.Map())
        case v.Seq(kind="list"), v.Seq() if op in _SET_OPERATORS:  # a dict's keys
            keys = v.Seq("set", left.items)
            return containers.call_method(frame, node, keys, _SET_OPERATORS[op], [right], v.Map())
        case v.Map(), v.Map() if op == "|":
            return v.Map(left.entries | right.entries, origin=frame.origin(node))
        case (v.Seq(kind=kind), _) | (_, v.Seq(kind=kind)) if op == "+":
            items = [
                value for side in (left, right) for value in containers.elements(frame, node, side)
            ]
            return containers.sequence(frame, node, kind, items)
    kinds = {run.hint(left).kind, run.hint(right).kind}
    if kinds.intersection([*CONTAINERS, "str"]):
        return frame.term(node, "join", [left, right])
    frame.touch(node, [left, right])
    hint = Hint("number") if kinds <= set(NUMERIC) else NOTHING
    if arrays := [hint for hint in map(run.hint, (left, right)) if hint.kind == "array"]:
        hint = ARRAY._replace(is_numpy=all(hint.is_numpy for hint in arrays))
    return frame.term(node, op, [left, right], hint)


def _dictionary(frame: Frame, node: n.Dict) -> v.Map:
    made = v.Map(origin=frame.origin(node))
    for key, expr in zip(node.keys, node.values, strict=True):
        if key is None:
            made.entries |= containers.entries(frame, expr, evaluate(frame, expr))
        else:
            made.entries[containers.as_key(frame, key, evaluate(frame, key))] = evaluate(
                frame, expr
            )
    return made


def _turns(frame: Frame, clauses: Sequence[n.ForClause]) -> Iterator[None]:
    if not clauses:
        yield None
        return
    first = clauses[0]
    for item in containers.elements(frame, first.iter, evaluate(frame, first.iter)):
        assign(frame, first.target, item)
        if all(conditions.test(frame, condition) for condition in first.ifs):
            yield from _turns(frame, clauses[1:])


def _comprehension(frame: Frame, node: n.Comprehension) -> v.Value:
    inner = Frame(frame.run, frame.scope, {}, frame, frame.receiver)
    turns = _turns(inner, node.clauses)
    if node.key is not None:
        made = v.Map(origin=frame.origin(node))
        for _ in turns:
            key = containers.as_key(inner, node.key, evaluate(inner, node.key))
            made.entries[key] = evaluate(inner, node.element)
        return made
    kind: v.SeqKind = "list" if node.kind == "list" else "set" if node.kind == "set" else "iterator"
    return containers.sequence(frame, node, kind, [evaluate(inner, node.element) for _ in turns])


def _call(frame: Frame, node: n.Call) -> v.Value:
    if isinstance(node.func, n.Attribute):
        owner = frame.run.known(evaluate(frame, node.func.value))
        if isinstance(owner, (v.Seq, v.Map, v.Symbol)) or frame.run.hint(owner).kind == "str":
            callee: v.Value = v.Builtin(owner, node.func.attr)
        else:
            callee = attributes.load(frame, node.func, owner, node.func.attr)
    else:
        callee = evaluate(frame, node.func)
    args = spread(frame, node.args)
    keywords = v.Map()
    for keyword in node.keywords:
        value = evaluate(frame, keyword.value)
        if keyword.name is None:
            if isinstance(value, v.Map) and value.copies:
                keywords.copies, keywords.taken = value.copies, value.taken
            if isinstance(value, v.Seq) or frame.run.key(value) == frame.run.key(v.Const(None)):
                raise frame.fail(keyword.value, "type", "what follows `**` is no mapping")
            given = containers.entries(frame, keyword.value, value)
        else:
            given = {keyword.name: value}
        for key in given.keys() & keywords.entries.keys():
            raise frame.fail(node, "keyword", f"it passes `{key}` twice", str(key))
        keywords.entries |= given
    return calls.call(frame, node, callee, args, keywords)


def assign(frame: Frame, target: n.Expr, value: v.Value) -> None:
    match target:
        case n.Name():
            if frame.run.bound.get((frame.scope, target.id), target) is not None:
                frame.locals[target.id] = value
        case n.Attribute():
            owner = evaluate(frame, target.value)
            attributes.store(frame, target, owner, target.attr, value)
        case n.Subscript():
            owner = evaluate(frame, target.value)
            index = evaluate(frame, target.index)
            containers.set_item(frame, target, owner, index, value)
        case n.Tuple() | n.List():
            _unpack(frame, target, value)
        case _:
            raise Unfollowable


def _unpack(frame: Frame, target: n.Tuple | n.List, value: v.Value) -> None:
    parts = target.elts
    star = next((i for i, part in enumerate(parts) if isinstance(part, n.Starred)), None)
    items = containers.elements(frame, target, value, len(parts) if star is None else None)
    if len(items) != len(parts) if star is None else len(items) < len(parts) - 1:
        detail = f"it unpacks {len(parts)} from {len(items)} value{'s' * (len(items) != 1)}"
        raise frame.fail(target, "count", detail)
    if star is not None:
        end = len(items) - (len(parts) - star - 1)
        items = [*items[:star], v.Seq("list", items[star:end]), *items[end:]]
    for name, item in zip(parts, items, strict=True):
        assign(frame, name.value if isinstance(name, n.Starred) else name, item)
