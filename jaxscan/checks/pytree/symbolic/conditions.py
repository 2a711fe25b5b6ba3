"""Truth, comparisons and type tests: the places where a path decides."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from jaxscan.checks.pytree.symbolic import containers
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Run, equal
from jaxscan.infer.pytrees.fields import literal
from jaxscan.infer.types import NUMERIC, Hint, type_hint
from jaxscan.semantic.scopes import Class
from jaxscan.syntax import nodes as n

_ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_NEGATED = {"is not": "is", "!=": "==", "not in": "in"}
_PYTHON_TYPES = {"tuple": "builtins.tuple", "list": "builtins.list", "set": "builtins.set"}


def test(frame: Frame, node: n.Expr, safe: bool | None = None) -> bool:
    """`safe` is the outcome that does not raise, which an unknown condition is taken to have."""
    match node:
        case n.UnaryOp(op="not"):
            return not test(frame, node.operand, None if safe is None else not safe)
        case n.BoolOp(op="and"):
            return all(test(frame, value, safe) for value in node.values)
        case n.BoolOp():
            return any(test(frame, value, safe) for value in node.values)
    return truth(frame, node, frame.evaluate(node), safe)


def truth(frame: Frame, node: n.Expr, value: v.Value, safe: bool | None = None) -> bool:
    run = frame.run
    match value := run.known(value):
        case v.Const():
            return bool(value.value)
        case v.Seq() | v.Map():
            return bool(v.parts(value))
        case v.Leaf():
            frame.touch(node, [value] if value.hint.kind else [])
            return truth(frame, node, value.original, safe)
        case v.Term(op="not"):
            return not truth(frame, node, value.operands[0], None if safe is None else not safe)
        case v.Term() if safe is not None:
            return run.facts.setdefault(value, safe)
        case v.Symbol(hint=Hint(kind="object" | "function")):
            return not is_none(run, value)
        case v.Symbol():
            holds = run.decide(value, value, usual=safe is not False)
            _learn(run, value, holds)
            return holds
    return True


def _learn(run: Run, value: v.Symbol, holds: bool) -> None:
    if isinstance(value, v.Argument) and value.hint == Hint("bool"):
        run.pinned[value] = v.Const(holds)
    elif holds and isinstance(value, v.Term) and value.op == "==":
        left, right = value.operands
        if isinstance(left, v.Argument) and isinstance(right, v.Const):
            run.pinned[left] = right
    if holds:
        run.facts["none", value] = False


def is_none(run: Run, value: v.Value) -> bool:
    match value := run.known(value):
        case v.Const():
            return value.value is None
        case v.Symbol() if not isinstance(value, v.Leaf):
            is_open = run.phase == "construct" and value.hint.kind is None
            if isinstance(value, v.Argument) and (is_open or value.hint.is_optional):
                is_left_out = run.prefers_defaults and value.default is not None
                if run.decide(
                    ("none", value), value, usual=is_left_out and literal(value.default) is None
                ):
                    run.pinned[value] = v.Const(None)
                    return True
            # What is not followed may be None, so that the path may not exist.
            run.has_guessed |= not value.sources and value.origin is None
            return run.facts.setdefault(("none", value), False)
    return False


def compare(frame: Frame, node: n.Compare) -> v.Value:
    left = frame.evaluate(node.left)
    results: list[v.Value] = []
    for op, expr in zip(node.ops, node.comparators, strict=True):
        right = frame.evaluate(expr)
        result = _compare(frame, node, _NEGATED.get(op, op), left, right)
        if isinstance(result, bool):
            results.append(v.Const(result != (op in _NEGATED)))
        else:
            results.append(frame.term(node, "not", [result]) if op in _NEGATED else result)
        left = right
    if len(results) == 1:
        return results[0]
    if all(isinstance(result, v.Const) for result in results):
        return v.Const(all(truth(frame, node, result) for result in results))
    return frame.term(node, "and", results)


def _compare(frame: Frame, node: n.Expr, op: str, left: v.Value, right: v.Value) -> bool | v.Value:
    run = frame.run
    left, right = run.known(left), run.known(right)
    if op in _ORDERINGS:
        match left, right:
            case v.Const(value=int(a) | float(a)), v.Const(value=int(b) | float(b)):
                return _ORDERINGS[op](a, b)
        frame.touch(node, [operand for operand in (left, right) if isinstance(operand, v.Leaf)])
        arrays = (hint for hint in map(run.hint, (left, right)) if hint.kind == "array")
        return frame.term(node, op, [left, right], next(arrays, Hint()))
    if op == "in":
        return _contains(frame, node, right, left)
    if isinstance(right, v.Const) and right.value is None:
        return is_none(run, left)
    if isinstance(left, v.Term) and left.op == "type" and isinstance(right, v.Named):
        is_object = right.reference.external == "builtins.object"
        return not is_object and is_instance(frame, node, left.operands[0], right)
    if isinstance(left, v.Leaf) and op == "==" and run.hint(right).kind in NUMERIC:
        frame.touch(node, [left])
    elif isinstance(left, v.Leaf):
        left = left.original
    known = equal(run, left, right)
    if known is None and op == "is" and isinstance(left, v.Argument) and not v.sources(right):
        return run.decide(("is", left, run.key(right)), left, usual=False)  # a sentinel
    return frame.term(node, op, [left, right]) if known is None else known


def _contains(frame: Frame, node: n.Expr, owner: v.Value, item: v.Value) -> bool | v.Value:
    run = frame.run
    item = item.original if isinstance(item, v.Leaf) else item
    if isinstance(owner, v.Seq | v.Map):
        members = owner.items if isinstance(owner, v.Seq) else map(v.key_value, owner.entries)
        answers = {equal(run, item, member) for member in members}
        if True in answers or None not in answers:
            return True in answers
        if isinstance(item, v.Term) and item.op == "type" and isinstance(owner, v.Seq):
            return any(
                _compare(frame, node, "is", item, element) is True for element in owner.items
            )
    if isinstance(owner, v.Const) and isinstance(item, v.Const):
        return str(item.value) in str(owner.value)
    if item in run.elements.get(owner, ()):
        return True
    return frame.term(node, "in", [item, owner])


def _types(frame: Frame, node: n.Expr, value: v.Value) -> list[v.Value]:
    if isinstance(value, v.Term) and value.op == "|":
        return [wanted for side in value.operands for wanted in _types(frame, node, side)]
    if isinstance(value, v.Seq):
        items = containers.elements(frame, node, value)
        return [wanted for item in items for wanted in _types(frame, node, item)]
    return [value]


def is_instance(frame: Frame, node: n.Expr, value: v.Value, wanted: v.Value) -> bool:
    types = _types(frame, node, wanted)
    hints = [
        type_hint(frame.scope, wanted.reference) if isinstance(wanted, v.Named) else Hint()
        for wanted in types
    ]
    value = frame.run.known(value)
    is_for_arrays = any(hint.kind == "array" for hint in hints)
    if isinstance(value, v.Leaf) and value.hint.kind in (None, *NUMERIC):
        # A test that names some other type may be the one that lets JAX's placeholders by.
        if not is_for_arrays and any(hint.kind is None for hint in hints):
            frame.run.is_guarded = True
        if is_for_arrays or all(hint.kind in NUMERIC for hint in hints):
            return is_array(frame, node, value)
    if is_for_arrays and isinstance(value, v.Symbol) and frame.run.phase == "flatten":
        return is_array(frame, node, value)
    is_for_numbers = all(hint.kind in NUMERIC for hint in hints)
    is_open = isinstance(value, v.Argument) and value.hint.kind in (None, "number")
    if is_for_numbers and is_open and frame.run.phase == "flatten":
        return not is_array(frame, node, value)
    subject = value.original if isinstance(value, v.Leaf) else value
    pairs = zip(types, hints, strict=True)
    holds = any(_is_one(frame.run, subject, wanted, hint) for wanted, hint in pairs)
    if holds and isinstance(value, v.Leaf):
        frame.run.is_guarded = True  # no placeholder is of that type
    return holds


def is_array(frame: Frame, node: n.Expr, value: v.Value) -> bool:
    """A test that arrays pass, and what JAX puts in their place may not."""
    run = frame.run
    kind = run.hint(value).kind
    if isinstance(value, v.Leaf):
        holds = run.decide(("array", value), value, usual=False)
        if holds:
            run.is_guarded = True
        run.refused = None if holds else value
        return holds
    if run.phase == "flatten" and kind in (None, "array", "number") and isinstance(value, v.Symbol):
        run.tests_array = frame.code(node)
        if run.hides_arrays:
            return False
    if kind in (None, "number") and isinstance(value, v.Symbol):
        return run.decide(("array", value), value)
    return kind == "array"


def _is_one(run: Run, value: v.Value, wanted: v.Value, hint: Hint) -> bool:
    own = run.hint(value)
    name = wanted.reference.external if isinstance(wanted, v.Named) else None
    match value:
        case v.Instance() if hint.cls:
            return hint.cls in value.cls.mro
        case v.Named() if hint.cls:
            return _is_descriptor(value, hint.cls)
        case v.Const() if name and name.startswith("builtins."):
            return name.removeprefix("builtins.") in [
                ancestor.__name__ for ancestor in type(value.value).mro()
            ]
        case v.Seq() if name in _PYTHON_TYPES.values():
            return _PYTHON_TYPES.get(value.kind) == name
        case v.Const(value=None):
            return False
    if own.kind and hint.kind:
        overlaps = own.kind == hint.kind or (own.kind == "number" and hint.kind in NUMERIC)
        is_loose = "object" in (own.kind, hint.kind) and isinstance(value, v.Symbol)
        if not overlaps and not is_loose and {own.kind, hint.kind} != {"int", "number"}:
            return False
        is_exact = own.kind not in ("number", "sequence", "object") or isinstance(value, v.Seq)
        if overlaps and (is_exact or (own.cls and hint.cls in own.cls.mro)):
            return True
    fact = ("array", value) if hint.kind == "array" else ("type", value, run.key(wanted))
    return run.decide(fact, value, usual=hint.kind in NUMERIC or own.kind == hint.kind)


def _is_descriptor(value: v.Named, wanted: Class) -> bool:
    """A method read from its class is an instance of the class that decorates it."""
    method = value.reference.target
    scope, decorators = getattr(method, "parent", None), getattr(method, "decorators", ())
    return scope is not None and any(
        scope.resolve(decorator).target is wanted for decorator in decorators
    )
