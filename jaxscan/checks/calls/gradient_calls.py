"""Calls of a gradient function: what goes in, and how the result is taken apart."""

from collections.abc import Iterator

from jaxscan.checks.calls.slips import Slip
from jaxscan.infer.dtypes import dtype_of
from jaxscan.infer.events import Invoked
from jaxscan.infer.signatures import literals
from jaxscan.infer.structures import is_leaf
from jaxscan.infer.values import Const, Value, Wrapped, contents
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n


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


def integer_inputs(call: Invoked) -> Iterator[Slip]:
    wrapped = _gradient(call)
    if not wrapped or wrapped.transform.is_filtered or wrapped.options.get(None, "allow_int"):
        return
    chosen = literals(wrapped.options.get(None, "argnums") or Const(0)) or ()
    for passed in call.passed():
        leaves = contents([passed.value]) if passed.position in chosen else ()
        if passed.expr and any(dtype_of(leaf) == "int" for leaf in leaves):
            verb = "is" if is_leaf(passed.value) else "holds"
            yield Slip(
                passed.expr,
                wrapped,
                f"{call.scope.quote(passed.expr)} {verb} an integer, which "
                f"`{wrapped.transform.label}` cannot differentiate",
                "Make it a float, as in `3.0`, or leave it out of `argnums`.",
            )
