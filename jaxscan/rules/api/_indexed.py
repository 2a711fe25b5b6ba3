"""The rewrite of `jax.ops.index_update(x, index, y)` and its kin to `x.at[index].set(y)`."""

from jaxscan.checks.api.uses import Use
from jaxscan.findings import Edit
from jaxscan.models import jax
from jaxscan.rules.api._remedy import Remedy, offer
from jaxscan.rules.api._spelling import head_of, spell_at
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n

_PARAMETERS = ("x", "idx", "y")
_OPTIONS = ("indices_are_sorted", "unique_indices")


def indexed(use: Use, method: str) -> Remedy:
    scope, call = use.scope, use.call
    arguments = call and _arguments(call)
    if not call or not arguments or "#" in scope.source(call):
        return Remedy()
    array, index, value = (arguments.pop(name) for name in _PARAMETERS)
    releases = head_of(call.func)
    if isinstance(index, n.Subscript) and scope.which(index.value, jax.INDEX_MAKERS):
        releases += head_of(index.value)
        index = index.index
    receiver = _text(scope, array)
    imports: tuple[Edit, ...] = ()
    if not _is_jax_array(scope, array):  # The function took NumPy arrays, which have no `.at`.
        if not (asarray := spell_at(use, "jax.numpy.asarray")):
            return Remedy()
        receiver, imports = f"{asarray.text}({receiver})", asarray.edits
    options = "".join(f", {name}={_text(scope, given)}" for name, given in arguments.items())
    text = f"{receiver}.at[{_text(scope, index)}].{method}({_text(scope, value)}{options})"
    edits = (Edit(call.start, call.end, text), *imports)
    reason = "it rewrites the call without knowing the types of its arguments"
    return offer(f"Rewrite with `.at[...].{method}`", edits, reason, releases=releases)


def _arguments(call: n.Call) -> dict[str, n.Expr] | None:
    names = (*_PARAMETERS, *_OPTIONS)
    given = {name: call.argument(position, name) for position, name in enumerate(names)}
    found = {name: value for name, value in given.items() if value}
    is_understood = len(found) == len(call.args) + len(call.keywords)
    return found if is_understood and found.keys() >= set(_PARAMETERS) else None


def _text(scope: Scope, expr: n.Expr) -> str:
    source = scope.source(expr)
    return f"({source})" if isinstance(expr, n.NamedExpr | n.Yield) else source


def _is_jax_array(scope: Scope, expr: n.Expr) -> bool:
    if not isinstance(expr, n.Call) or "\n" in scope.source(expr.func):
        return False
    return scope.which(expr.func, jax.ARRAY_MAKERS) is not None
