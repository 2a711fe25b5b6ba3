"""Calls of a gradient function: what goes in, and how the result is taken apart."""

from collections.abc import Iterator

from jaxscan.checks.calls.slips import Slip
from jaxscan.flow.definitions import definitions
from jaxscan.infer.dtypes import dtype_of
from jaxscan.infer.events import Invoked, Supplied
from jaxscan.infer.signatures import literals
from jaxscan.infer.values import Const, Value, Wrapped, contents
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.wording import plural


def _gradient(call: Invoked) -> Wrapped | None:
    """The one that the call runs, under any `jit`."""
    wrapped: Value = call.wrapped
    while isinstance(wrapped, Wrapped) and wrapped.transform.kind == "jit":
        if wrapped.transform.is_parallel:
            return None
        wrapped = wrapped.inner
    if isinstance(wrapped, Wrapped) and wrapped.transform.gives and not wrapped.options.is_open:
        return wrapped
    return None


def _names(target: n.Expr) -> int | None:
    """How many names it unpacks into."""
    if isinstance(target, n.Tuple | n.List) and n.Starred not in map(type, target.elts):
        return len(target.elts)
    return None


def wrong_unpacking(call: Invoked) -> Iterator[Slip]:
    statement, wrapped = surroundings(call.scope).parent(call.node), _gradient(call)
    if not (wrapped and isinstance(statement, n.Assign)):
        return
    has_aux, target = wrapped.options.get(None, "has_aux") or Const(False), statement.targets[0]
    with_value = wrapped.transform.gives != "gradient"
    if not isinstance(has_aux, Const) or not isinstance(target, n.Tuple) or not _names(target):
        return
    if not (with_value or has_aux.value):
        return  # the result is as the argument is, and so may be any tuple
    inner = _names(target.elts[0]) if with_value and has_aux.value else None
    is_scalar_split = with_value and not has_aux.value and _names(target.elts[0])
    if len(target.elts) != 2 or inner not in (None, 2) or is_scalar_split:
        value = "(value, aux)" if has_aux.value else "value"
        shape = f"{value}, grads" if with_value else "grads, aux"
        yield Slip(
            target,
            wrapped,
            f"`{wrapped.transform.label}` gives `{shape}` here, which does not unpack into "
            f"{call.scope.quote(target)}",
            "Pass `has_aux=True`." if is_scalar_split else f"Write `{shape} = ...`.",
        )


def wrong_inputs(call: Invoked) -> Iterator[Slip]:
    wrapped: Value = call.wrapped
    while isinstance(wrapped, Wrapped) and wrapped.transform.kind in ("jit", "map"):
        wrapped = wrapped.inner
    if not isinstance(wrapped, Wrapped) or wrapped.options.is_open or not call.is_sure:
        return
    transform, given = wrapped.transform, call.arguments
    if transform.kind != "grad" or not transform.is_plain:
        return
    chosen = literals(wrapped.options.get(None, "argnums") or Const(0)) or ()
    missing = [one for one in chosen if isinstance(one, int) and one >= len(given.positional)]
    if missing and not given.is_open:
        has = plural(len(given.positional), "positional argument")
        message = (
            f"`{transform.label}` differentiates argument {missing[0]}, but the call has {has}"
        )
        yield Slip(call.node, wrapped, message, "Pass it by position. `argnums` counts from 0.")
    for passed in () if wrapped.options.get(None, "allow_int") else call.passed():
        if passed.expr and passed.position in chosen and _holds_integer(call, passed):
            yield Slip(
                passed.expr,
                wrapped,
                f"{call.scope.quote(passed.expr)} has an integer type, which "
                f"`{transform.label}` cannot differentiate",
                "Make it a float, as in `3.0`, or leave it out of `argnums`.",
            )


def _holds_integer(call: Invoked, passed: Supplied) -> bool:
    """In a loop, it is enough that it starts as one."""
    around, known = surroundings(call.scope), definitions(call.scope)
    loop = around.loop_around(call.node)
    seen = known.reaching(passed.expr) if passed.expr and loop else ()
    before = [
        made.value for made in seen if loop and made.node.start < loop.start and made.path == ()
    ]
    starts_so = len(before) == 1 and type(getattr(before[0], "value", None)) is int
    if starts_so and not around.is_conditional(call.node):
        return True
    return any(dtype_of(leaf) == "int" for leaf in contents([passed.value]))


def is_unpacked_with_aux(call: Invoked) -> bool:
    """Whether its result is taken apart as it would be under `has_aux`."""
    statement, wrapped = surroundings(call.scope).parent(call.node), _gradient(call)
    match statement:
        case n.Assign(targets=[n.Tuple(elts=[first, _])]) if wrapped:
            return wrapped.transform.gives == "gradient" or _names(first) == 2
    return False
