"""Executing statements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from jaxscan.checks.pytree.symbolic import attributes, conditions, containers, expressions
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Raised, Unfollowable
from jaxscan.semantic.facts import last_word
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk

# How a suite is left: with a returned value, by a jump, or at its end.
Exit = v.Value | Literal["break", "continue"] | None
_MAX_TURNS = 20
_EXCEPTIONS = {
    "count": ("TypeError", "ValueError", "IndexError", "StopIteration"),
    "keyword": ("TypeError",),
    "key": ("KeyError", "LookupError"),
    "missing": ("AttributeError",),
    "read-only": ("AttributeError",),
    "type": ("TypeError", "AttributeError"),
}


def execute(frame: Frame, body: Sequence[n.Stmt]) -> Exit:
    for statement in body:
        frame.run.step()
        if (left := _statement(frame, statement)) is not None:
            return left
    return None


def _statement(frame: Frame, node: n.Stmt) -> Exit:
    match node:
        case n.Assign():
            value = expressions.evaluate(frame, node.value)
            for target in node.targets:
                assign(frame, target, value)
        case n.ExprStmt():
            expressions.evaluate(frame, node.value)
        case n.Return():
            return expressions.evaluate(frame, node.value) if node.value else v.Const(None)
        case n.If():
            safe = False if _raises(node.body) else True if _raises(node.orelse) else None
            holds = conditions.test(frame, node.test, safe)
            return execute(frame, node.body if holds else node.orelse)
        case n.AnnAssign(value=n.Expr() as expr):
            assign(frame, node.target, expressions.evaluate(frame, expr))
        case n.AugAssign():
            _augment(frame, node)
        case n.For() | n.While():
            return _loop(frame, node)
        case n.Try():
            return _attempt(frame, node)
        case n.With():
            for item in node.items:
                entered = frame.opaque(item.context, [expressions.evaluate(frame, item.context)])
                if item.target:
                    assign(frame, item.target, entered)
            is_catching = any("suppress" in frame.scope.source(at) for at in node.items)
            return _guarded(frame, node.body) if is_catching else execute(frame, node.body)
        case n.Assert():
            if not conditions.test(frame, node.test, safe=True):
                raise frame.fail(node.test, "raise", "an assertion fails", "AssertionError")
        case n.Raise():
            raised = node.exc or n.Unparsed(node.start, node.end)
            name = last_word(raised.func if isinstance(raised, n.Call) else raised) or ""
            raise frame.fail(raised, "raise", f"it raises `{name or 'an error'}`", name)
        case n.FunctionDef():
            made = expressions.close(frame, node)
            where = n.Name(node.name_start, node.name_start + len(node.name), node.name)
            made.origin = frame.origin(where)
            frame.locals[node.name] = made
        case n.Delete():
            for target in node.targets:
                _delete(frame, target)
        case n.Break():
            return "break"
        case n.Continue():
            return "continue"
        case n.Match():
            return _match(frame, node)
        case n.Nonlocal() | n.Global():
            raise Unfollowable
    return None


def _match(frame: Frame, node: n.Match) -> Exit:
    subject = frame.run.known(expressions.evaluate(frame, node.subject))
    frame.run.is_guarded |= isinstance(subject, v.Leaf)  # a pattern may be a test of its type
    for case in node.cases:
        if case.guard or case.captures:
            raise Unfollowable
        if case.irrefutable or _fits(frame, subject, case):
            return execute(frame, case.body)
    return None


def _fits(frame: Frame, subject: v.Value, case: n.MatchCase) -> bool:
    constants = [at.value for at in case.values if isinstance(at, n.Constant)]
    if not isinstance(subject, v.Const):
        original = subject.original if isinstance(subject, v.Leaf) else subject
        return frame.run.decide((case, original), subject, usual=not _raises(case.body))
    if not constants or len(constants) < len(case.values):
        raise Unfollowable
    return subject.value in constants


def _raises(body: Sequence[n.Stmt]) -> bool:
    return bool(body) and isinstance(body[-1], n.Raise)


def assign(frame: Frame, target: n.Expr, value: v.Value) -> None:
    match target:
        case n.Name():
            if frame.run.bound.get((frame.scope, target.id), target) is not None:
                frame.locals[target.id] = value
        case n.Attribute():
            owner = expressions.evaluate(frame, target.value)
            attributes.store(frame, target, owner, target.attr, value)
        case n.Subscript():
            owner = expressions.evaluate(frame, target.value)
            index = expressions.evaluate(frame, target.index)
            containers.set_item(frame, target, owner, index, value)
        case n.Tuple() | n.List():
            _unpack(frame, target, value)
        case _:
            raise Unfollowable


def _unpack(frame: Frame, target: n.Tuple | n.List, value: v.Value) -> None:
    names = target.elts
    star = next((i for i, at in enumerate(names) if isinstance(at, n.Starred)), None)
    items = containers.elements(frame, target, value, len(names) if star is None else None)
    if len(items) != len(names) if star is None else len(items) < len(names) - 1:
        detail = f"it unpacks {len(names)} from {len(items)} value{'s' * (len(items) != 1)}"
        raise frame.fail(target, "count", detail)
    if star is not None:
        end = len(items) - (len(names) - star - 1)
        items = [*items[:star], v.Seq("list", items[star:end]), *items[end:]]
    for name, item in zip(names, items, strict=True):
        assign(frame, name.value if isinstance(name, n.Starred) else name, item)


def _augment(frame: Frame, node: n.AugAssign) -> None:
    old, change = (expressions.evaluate(frame, at) for at in (node.target, node.value))
    whole = n.BinOp(node.start, node.end, node.target, node.op, node.value)
    is_mutable = isinstance(old, v.Map) or (isinstance(old, v.Seq) and old.kind in ("list", "set"))
    if is_mutable and (method := {"+": "extend", "|": "update"}.get(node.op)):
        containers.call_method(frame, whole, old, method, [change], v.Map())
    else:
        assign(frame, node.target, expressions.operate(frame, whole, old, change))


def _delete(frame: Frame, target: n.Expr) -> None:
    match target:
        case n.Subscript():
            owner, index = (expressions.evaluate(frame, at) for at in (target.value, target.index))
            containers.call_method(frame, target, owner, "pop", [index], v.Map())
        case n.Attribute():
            if isinstance(owner := expressions.evaluate(frame, target.value), v.Instance):
                owner.attributes.entries.pop(target.attr, None)


def _loop(frame: Frame, node: n.For | n.While) -> Exit:
    if isinstance(node, n.For):
        turns = containers.elements(frame, node.iter, expressions.evaluate(frame, node.iter))
    for turn in range(len(turns) if isinstance(node, n.For) else _MAX_TURNS + 1):
        if isinstance(node, n.For):
            assign(frame, node.target, turns[turn])
        elif turn == _MAX_TURNS:
            raise Unfollowable
        elif not conditions.test(frame, node.test):
            break
        left = execute(frame, node.body)
        if left == "break":
            return None
        if isinstance(left, v.Value):
            return left
    return execute(frame, node.orelse)


def _guarded(frame: Frame, body: Sequence[n.Stmt]) -> Exit:
    frame.run.catching += 1
    try:
        return execute(frame, body)
    finally:
        frame.run.catching -= 1


def _attempt(frame: Frame, node: n.Try) -> Exit:
    recovers = any(not _raises(handler.body) for handler in node.handlers)
    try:
        left = _guarded(frame, node.body) if recovers else execute(frame, node.body)
        left = left or execute(frame, node.orelse)
    except Raised as raised:
        handler = next((at for at in node.handlers if _catches(at, raised)), None)
        if handler is None:
            raise
        left = execute(frame, handler.body)
    return execute(frame, node.finalbody) or left


def _catches(handler: n.Handler, raised: Raised) -> bool:
    names = {"Exception", "BaseException", *_EXCEPTIONS.get(raised.failure, [raised.name])}
    caught = (at for at in walk([handler.type]) if isinstance(at, n.Expr)) if handler.type else None
    return caught is None or any(last_word(at) in names for at in caught)
