"""Code that expects a zero, and takes a derivative there which is infinite."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from jaxscan.flow.definitions import definitions
from jaxscan.infer.expressions import updates
from jaxscan.infer.names import public_name
from jaxscan.models import jax, naming
from jaxscan.semantic.scopes import Function, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word

_SMALL = 1e-2
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Steep(NamedTuple):
    """An operation whose derivative is infinite where `operand` is zero."""

    node: n.Expr
    operand: n.Expr
    is_root: bool = False  # it is undefined below zero too


class Hazard(NamedTuple):
    scope: Scope
    node: n.Expr
    steep: Steep
    # What shows that the operand reaches zero: a `where`, a clamp, or a difference of all pairs.
    kind: Literal["guarded", "clamped", "pairwise"]
    # Of a distance between two variables: it is a hazard only once a caller makes them the same.
    ends: tuple[str, str] | None = None

    def seen_from(
        self, scope: Scope, written: dict[str, n.Expr], inner: Function
    ) -> "Hazard | None":
        """From a call of `inner`, with these arguments. None if its ends may be apart."""
        if self.ends is None:
            given = written.get(_input(inner, self.steep.operand)) if self.scope is inner else None
            is_clamped = given and _word(scope, definitions(scope).origin(given)) in jax.CLAMPS
            return None if is_clamped else self
        first, second = (written.get(name) for name in self.ends)
        if first and second and definitions(scope).are_same(first, second):
            return self._replace(ends=None)
        one, other = (
            _input(scope, written[name]) if name in written else name * (name not in inner.bindings)
            for name in self.ends
        )
        return self._replace(ends=None if one == other else (one, other)) if one and other else None


def hazards_at(scope: Scope, node: n.Call | n.BinOp) -> Iterator[Hazard]:
    if isinstance(node, n.Call) and public_name(scope, node.func) in jax.SELECTORS:
        condition = node.argument(0, "condition")
        for tested, arm, excludes_zero in _zero_tests(scope, condition) if condition else ():
            branch = node.argument(*((1, "x") if arm else (2, "y")))
            for part in _steep_parts(scope, branch) if branch else ():
                is_guarded = _vanishes_with(scope, part.operand, tested)
                if is_guarded and (excludes_zero or part.is_root) and not _is_safe(scope, tested):
                    yield Hazard(scope, node, part, "guarded")
    elif (steep := _steep(scope, node)) and steep.is_root:
        if _is_clamped_to_zero(scope, steep.operand):
            yield Hazard(scope, node, steep, "clamped")
        elif squares := _sum_of_squares(scope, steep.operand):
            yield from _distance(Hazard(scope, node, steep, "pairwise"), *squares)
    elif steep and _word(scope, node) == "norm" and isinstance(node, n.Call):
        order = node.argument(1, "ord")
        is_euclidean = order is None or _number(order) == 2
        if is_euclidean:
            hazard = Hazard(scope, node, steep, "pairwise")
            yield from _distance(hazard, steep.operand, node.argument(2, "axis"))


def _word(scope: Scope, expr: n.Expr) -> str:
    """The name of the JAX function that it calls."""
    name = public_name(scope, expr.func) if isinstance(expr, n.Call) else ""
    return name.rpartition(".")[2] if name.startswith(("jax.", "flax.")) else ""


def _number(expr: n.Expr | None) -> float | None:
    match expr:
        case n.UnaryOp(op="-") if (number := _number(expr.operand)) is not None:
            return -number
        case n.BinOp(op="/") if (top := _number(expr.left)) and (bottom := _number(expr.right)):
            return top / bottom
    value = expr.value if isinstance(expr, n.Constant) else None
    return value if isinstance(value, int | float) else None


def _steep(scope: Scope, expr: n.Expr) -> Steep | None:
    match expr:
        case n.BinOp(op="/"):
            return Steep(expr, expr.right)
        case n.BinOp(op="**") if 0 < (_number(expr.right) or 0) < 1:
            return Steep(expr, expr.left, is_root=True)
        case n.Call(args=[base, power]) if _word(scope, expr) == "power":
            return Steep(expr, base, is_root=True) if 0 < (_number(power) or 0) < 1 else None
        case n.Call(args=[_, divisor]) if _word(scope, expr) in ("divide", "true_divide"):
            return Steep(expr, divisor)
        case n.Call(args=[first, *_]) if public_name(scope, expr.func) in jax.STEEP_AT_ZERO:
            return Steep(expr, first, _word(scope, expr).endswith("sqrt"))
    return None


def _zero_tests(
    scope: Scope, condition: n.Expr, holds: bool = True
) -> Iterator[tuple[n.Expr, bool, bool]]:
    """What it compares with zero, the arm that is away from zero, and whether zero is left out."""
    match test := definitions(scope).origin(condition):
        case n.UnaryOp(op="~"):
            yield from _zero_tests(scope, test.operand, not holds)
        case n.BinOp(op="&" | "|"):
            both = (*_zero_tests(scope, test.left, holds), *_zero_tests(scope, test.right, holds))
            yield from (found for found in both if found[1] == (holds == (test.op == "&")))
        case n.Compare(left=left, ops=[op], comparators=[right]):
            if _is_tiny(scope, left):
                left, op, right = right, _MIRRORED.get(op, op), left
            inner = definitions(scope).origin(left)
            is_size = isinstance(inner, n.Call) and inner.args and last_word(inner.func) == "abs"
            excludes_zero = op not in ("<", ">=") or _number(right) != 0
            if _is_tiny(scope, right):
                for tested in (
                    left,
                    *(inner.args[:1] if is_size and isinstance(inner, n.Call) else ()),
                ):
                    yield tested, holds == (op in (">", ">=", "!=")), excludes_zero
        case n.Call(args=[tested, zero]) if _word(scope, test) == "isclose" and _number(zero) == 0:
            yield tested, not holds, True
        case _:
            yield condition, holds, True


def _vanishes_with(scope: Scope, operand: n.Expr, tested: n.Expr) -> bool:
    """Whether it is what is tested, or has that as a factor."""
    known, factors = definitions(scope), [operand]
    for factor in factors:
        match known.origin(factor):
            case n.BinOp(op="*", left=left, right=right):
                factors += (part for part in (left, right) if part not in factors)
            case n.BinOp(op="/", left=base) | n.BinOp(op="**", left=base, right=n.Constant()):
                factors += [] if base in factors else [base]
    return any(known.are_same(factor, tested) for factor in factors)


def _is_tiny(scope: Scope, expr: n.Expr) -> bool:
    number = _number(definitions(scope).origin(expr))
    return (
        0 <= number <= _SMALL
        if number is not None
        else bool(naming.TINY.search(last_word(expr) or ""))
    )


def _steep_parts(scope: Scope, branch: n.Expr) -> Iterator[Steep]:
    """Those that it is computed from by arithmetic and by JAX's functions."""
    pending = [branch]
    for expr in pending:
        expr = definitions(scope).origin(expr)
        yield from filter(None, [_steep(scope, expr)])
        inside: tuple[n.Expr, ...] = ()
        match expr:
            case n.BinOp():
                inside = expr.left, expr.right
            case n.UnaryOp():
                inside = (expr.operand,)
            case n.Call() if (word := _word(scope, expr)) and word not in jax.FLAT:
                inside = () if public_name(scope, expr.func) in jax.SELECTORS else expr.args
        pending += (part for part in inside if part not in pending)


def _is_safe(scope: Scope, operand: n.Expr) -> bool:
    """Whether it has been moved away from zero on some path."""
    known = definitions(scope)
    values = [operand, *(made.value for made in known.reaching(operand) if made.value)]
    return any(
        _word(scope, value) in jax.AVOID_ZERO
        or bool(updates(value)[1])
        or (isinstance(value, n.BinOp) and value.op == "+" and _has_offset(scope, value))
        for value in map(known.origin, values)
    )


def _has_offset(scope: Scope, total: n.BinOp) -> bool:
    return any(_number(term) or _is_tiny(scope, term) for term in (total.left, total.right))


def _is_clamped_to_zero(scope: Scope, operand: n.Expr) -> bool:
    call = definitions(scope).origin(operand)
    if not isinstance(call, n.Call):
        return False
    word = _word(scope, call)
    bounds = {"maximum": call.args, "clip": [call.argument(1, "min")]}.get(word, ())
    is_cut_off = any(
        _word(scope, definitions(scope).origin(arg)) in jax.CLAMPS for arg in call.args
    )
    return any(_number(bound) == 0 for bound in bounds) and not is_cut_off


def _sum_of_squares(scope: Scope, total: n.Expr) -> tuple[n.Expr, n.Expr | None] | None:
    """What is squared and summed, and along which axis."""
    known = definitions(scope)
    match call := known.origin(total):
        case n.Call(args=[terms, *_]) if _word(scope, call) == "sum":
            axis = call.argument(1, "axis")
        case n.Call(func=n.Attribute(value=terms, attr="sum")):
            axis = call.argument(0, "axis")
        case _:
            return None
    match known.origin(terms):
        case n.BinOp(op="**", left=base, right=n.Constant(value=2)):
            return base, axis
        case n.BinOp(op="*", left=base, right=other) if known.are_same(base, other):
            return base, axis
        case n.Call(args=[base]) as square if _word(scope, square) == "square":
            return base, axis
    return None


def _distance(hazard: Hazard, offsets: n.Expr, axis: n.Expr | None) -> Iterator[Hazard]:
    """`x[:, None] - x[None, :]` has zeros on its diagonal, but is not zero as a whole."""
    scope, known = hazard.scope, definitions(hazard.scope)
    match known.origin(offsets):
        case n.BinOp(op="-", left=left, right=right):
            one, other = _without_new_axis(scope, left), _without_new_axis(scope, right)
            if _number(axis) in (-1, 2) or (one, other) == (left, right):
                ends = _input(scope, one), _input(scope, other)
                if known.are_same(one, other):
                    yield hazard
                elif all(ends):
                    yield hazard._replace(ends=ends)


def _input(scope: Scope, expr: n.Expr) -> str:
    """The parameter or the outer variable that it stands for, if any."""
    known = definitions(scope)
    name = known.origin(expr)
    is_given = all(isinstance(made.node, n.Param) for made in known.reaching(name))
    return name.id if isinstance(name, n.Name) and is_given else ""


def _without_new_axis(scope: Scope, expr: n.Expr) -> n.Expr:
    match spread := definitions(scope).origin(expr):
        case n.Subscript(index=index):
            parts = index.elts if isinstance(index, n.Tuple) else (index,)
            return spread.value if all(map(_takes_all, parts)) else expr
        case n.Call(args=[array, *_]) if _word(scope, spread) == "expand_dims":
            return array
    return expr


def _takes_all(index: n.Expr) -> bool:
    match index:
        case n.Slice(lower=None, upper=None, step=None) | n.Attribute(attr="newaxis"):
            return True
    return isinstance(index, n.Constant) and index.value in (None, ...)
