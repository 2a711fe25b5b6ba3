"""What a check of a package's version, or for one of its names, gives on the target."""

import operator
from collections.abc import Callable
from typing import Any

from packaging.version import InvalidVersion, Version

from jaxscan.checks.api.target import Target
from jaxscan.packages import package_of
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_PARSERS = frozenset({"packaging.version.Version", "packaging.version.parse"})


def outcome(scope: Scope, test: n.Expr, target: Target) -> bool | None:
    """None if the test is anything else. Versions as plain strings do not compare as numbers."""
    home, test = scope.assigned(test)
    match test:
        case n.UnaryOp(op="not", operand=operand):
            inner = outcome(home, operand, target)
            return None if inner is None else not inner
        case n.Compare(left=left, ops=(op,), comparators=(right,)) if op in _ORDERS:
            first, second = (_version(*home.assigned(side), target) for side in (left, right))
            if first is not None and type(first) is type(second):
                return _ORDERS[op](first, second)
        case n.Call(func=n.Name(id="hasattr"), args=(owner, n.Constant(value=str(member)))):
            return _has(f"{home.resolve(owner).external}.{member}", target)
    return None


def _has(name: str, target: Target) -> bool | None:
    """Whether a module is an attribute of its package depends on what has been imported."""
    if package_of(name) != target.package or target.table.module(name).changes:
        return None
    if (stale := target.stale(name)) and stale.removed:
        return False if stale.name == name else None
    return target.has(name) or None


def _version(scope: Scope, expr: n.Expr, target: Target) -> tuple[int, ...] | Version | None:
    match expr:
        case n.Tuple(elts=parts):
            values = [part.value if isinstance(part, n.Constant) else None for part in parts]
            numbers = tuple(value for value in values if isinstance(value, int))
            return numbers if len(numbers) == len(parts) else None
        case n.Call(func=parser, args=(text,)) if scope.which(parser, _PARSERS):
            is_own = _is_attribute(scope, text, "__version__", target)
            return target.release if is_own else _parsed(text)
        case n.Call(
            func=n.Name(id="tuple"),
            args=(
                n.Call(
                    func=n.Name(id="map"),
                    args=(n.Name(id="int"), n.Call(func=n.Attribute(value=text, attr="split"))),
                ),
            ),
        ) if _is_attribute(scope, text, "__version__", target):
            return target.release.release
    is_own = _is_attribute(scope, expr, "__version_info__", target)
    return target.release.release if is_own else None


def _is_attribute(scope: Scope, expr: n.Expr, name: str, target: Target) -> bool:
    package = target.package.name
    return bool(scope.which(expr, frozenset({f"{package}.{name}", f"{package}.version.{name}"})))


def _parsed(text: n.Expr) -> Version | None:
    try:
        return Version(str(text.value)) if isinstance(text, n.Constant) else None
    except InvalidVersion:
        return None
