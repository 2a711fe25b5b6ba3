"""Calls: the project's functions are followed, and the rest become terms."""

from __future__ import annotations

from jaxscan.checks.pytree.symbolic import (
    attributes,
    builtin_calls,
    classes,
    containers,
    library,
    signatures,
    trees,
)
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import MAX_DEPTH, Frame, Unfollowable
from jaxscan.infer.pytrees.class_uses import UNKNOWN, is_inert
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.types import ARRAY, Hint
from jaxscan.models import jax, naming
from jaxscan.semantic.attributes import is_property
from jaxscan.semantic.reads import memoised
from jaxscan.semantic.scopes import Class, Function
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word

_ARRAY_EXPORTS = {"tolist": Hint("sequence"), "item": Hint("number"), "tobytes": Hint("str")}
# A helper that sees only symbols is followed for what it does to them, if that is cheap.
_MAX_HELPER_DEPTH = 2
_MAX_HELPER_LENGTH = 2_500
_PLAIN_DECORATORS = ("setter", "cache", "lru_cache", "override", "jit", "named_scope")


def call(
    frame: Frame, node: n.Expr, callee: v.Value, args: list[v.Value], keywords: v.Map | None = None
) -> v.Value:
    keywords = keywords or v.Map()
    match callee:
        case v.Partial():
            merged = v.Map(callee.keywords | keywords.entries, keywords.copies, keywords.taken)
            return call(frame, node, callee.callee, [*callee.args, *args], merged)
        case v.Closure():
            return _run(frame, node, callee.function, args, keywords, callee)
        case v.Builtin():
            return _call_builtin(frame, node, callee, args, keywords)
        case v.Named(reference=reference):
            if result := library.call(frame, node, reference, args, keywords):
                return result
            if isinstance(reference.target, Class):
                return classes.construct(frame, node, reference.target, args, keywords)
            if isinstance(reference.target, Function):
                return _call_function(frame, node, reference.target, args, keywords)
    return _unknown(frame, node, callee, args, keywords)


def _unknown(
    frame: Frame, node: n.Expr, callee: v.Value, args: list[v.Value], keywords: v.Map
) -> v.Term:
    given = [*args, *keywords.entries.values()]
    v.let_escape(given)
    if isinstance(callee, v.Term) and callee.op.startswith("."):
        v.let_escape(callee.operands)  # a method that a base from outside brings
    return frame.term(node, "call", [callee, *given, *map(v.key_value, keywords.entries)])


def _call_function(
    frame: Frame, node: n.Expr, function: Function, args: list[v.Value], keywords: v.Map
) -> v.Value:
    run = frame.run
    given = [*args, *keywords.entries.values()]
    if function.kind == "classmethod" and len(given) == 1 and (cls := v.class_in(given[0])):
        return _call_for_table(frame, node, function, cls)
    is_helper = function.owner is None and run.depth > 0
    if not is_helper or not all(isinstance(value, v.Symbol | v.Const) for value in given):
        return _run(frame, node, function, args, keywords)
    if run.helper_depth < _MAX_HELPER_DEPTH and function.end - function.start < _MAX_HELPER_LENGTH:
        run.helper_depth += 1
        via, run.via = run.via, run.via or frame.code(node)
        try:
            return _run(frame, node, function, args, keywords)
        except Unfollowable:
            run.step()
        finally:
            run.helper_depth -= 1
            run.via = via
    return _unknown(frame, node, v.named(function), args, keywords)


def _call_for_table(frame: Frame, node: n.Expr, function: Function, cls: Class) -> v.Value:
    """A classmethod that only lists names gives the same on every path, so it runs once."""
    run = frame.run
    key = function, cls, run.reverses_sets
    if key not in run.tables:
        before = run.decisions, len(run.assumed), len(run.constructions)
        earlier, run.iterates_set = run.iterates_set, None
        result = _run(frame, node, function, [v.named(cls)], v.Map())
        iterated, run.iterates_set = run.iterates_set, earlier or run.iterates_set
        is_table = isinstance(result, v.Seq) and all(
            isinstance(item, v.Const) for item in result.items
        )
        if not is_table or before != (run.decisions, len(run.assumed), len(run.constructions)):
            return result
        run.tables[key] = result, iterated
    result, iterated = run.tables[key]
    run.iterates_set = run.iterates_set or iterated
    return v.copied(result)


@memoised
def _is_wrapped(function: Function) -> bool:
    """Whether a decorator may change what the function gets or gives."""
    for decorator in function.decorators:
        callee = decorator.func if isinstance(decorator, n.Call) else decorator
        name = function.parent.resolve(callee).external or UNKNOWN
        if last_word(callee) not in _PLAIN_DECORATORS and not is_inert(name):
            return True
        if "dispatch" in name:
            return True
    return False


def _run(
    frame: Frame,
    node: n.Expr,
    function: Function,
    args: list[v.Value],
    keywords: v.Map,
    closure: v.Closure | None = None,
) -> v.Value:
    run = frame.run
    if run.depth >= MAX_DEPTH:
        raise Unfollowable
    if not is_property(function) and _is_wrapped(function):
        if run.helper_depth:
            raise Unfollowable
        run.is_doubtful = True
    run.entered.add(function)
    is_constructor = function.name in ("__init__", "__new__")
    bound = signatures.pass_arguments(
        frame,
        node,
        function.qualname,
        signatures.function_slots(function),
        args,
        keywords,
        is_constructor=is_constructor,
        defaults=closure.defaults if closure else None,
    )
    inner = Frame(
        run, function, bound, closure.frame if closure else None, args[0] if args else None
    )
    if function.is_generator:
        bound["yield"] = containers.sequence(frame, node, "iterator", [])
    is_memoised = naming.is_memoised(function) and not is_property(function)
    run.depth += 1
    run.sharing += is_memoised
    try:
        left = inner.execute(function.body)
    finally:
        run.depth -= 1
        run.sharing -= is_memoised
    return bound.get("yield") or left or v.Const(None)


def _call_builtin(
    frame: Frame, node: n.Expr, callee: v.Builtin, args: list[v.Value], keywords: v.Map
) -> v.Value:
    owner, name = callee.receiver, callee.name
    given = [*args, *keywords.entries.values()]
    if isinstance(owner, (v.Super, v.Named)):
        return _call_inherited(frame, node, callee, args, keywords)
    if isinstance(owner, v.TreeDef) and len(args) == 1:
        return trees.unflatten(frame, node, owner, args[0])
    if isinstance(owner, v.Namespace):
        return attributes.own_variable(frame, node, owner.cls, args)
    if isinstance(owner, v.Const):
        return builtin_calls.string_method(frame, node, owner, name, args)
    if isinstance(owner, v.Symbol) and (name in jax.COMPUTING_METHODS or name in _ARRAY_EXPORTS):
        frame.touch(node, [owner])
        is_array = owner.hint.kind == "array" or name in ("astype", "reshape")
        is_array &= not owner.hint.is_numpy or name not in jax.REDUCING_METHODS
        array = ARRAY._replace(is_numpy=owner.hint.is_numpy)
        hint = _ARRAY_EXPORTS.get(name, array if is_array else Hint())
        return frame.term(node, f"array.{name}", [owner, *given], hint)
    if isinstance(owner, v.Symbol):
        v.let_escape(given)
    return containers.call_method(frame, node, owner, name, args, keywords)


def _call_inherited(
    frame: Frame, node: n.Expr, callee: v.Builtin, args: list[v.Value], keywords: v.Map
) -> v.Value:
    """A method that no class body of the project defines: `object`'s, or a generated one."""
    owner = callee.receiver
    if isinstance(owner, v.Super) and callee.name != "__new__":
        args = [owner.receiver, *args]
    match callee.name, args:
        case "__new__", [first, *rest] if cls := v.class_in(first):
            return classes.allocate(frame, node, cls, rest, keywords)
        case "__setattr__", [v.Instance(), _, _]:
            return builtin_calls.set_attribute(frame, node, args, is_direct=True)
        case "__init__", [v.Instance() as instance, *rest]:
            if isinstance(owner, v.Super):
                found = traits(instance.cls).initializer_after(owner.after)
            else:
                found = traits(v.class_in(owner) or instance.cls).initializer
            if found is not None:
                classes.initialize(frame, node, instance, found, rest, keywords)
        case "__init_subclass__" | "__post_init__", _:
            pass
        case _:
            return _unknown(frame, node, callee, args, keywords)
    return v.Const(None)
