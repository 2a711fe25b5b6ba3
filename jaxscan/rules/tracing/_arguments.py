"""Wording and fixes for the arguments of a call. Each fix changes what the code does."""

from jaxscan.checks.calls.unfit import Unfit
from jaxscan.findings import Edit, Fix
from jaxscan.infer.events import Supplied
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n


def add_argument(scope: Scope, call: n.Call, text: str) -> Fix | None:
    """None if brackets or a comment follow the last argument."""
    end = max(part.end for part in (*call.args, *call.keywords))
    rest = scope.source(call)[end - call.start :]
    is_plain = rest.strip(", \t\n") == ")" and n.Comprehension not in map(type, call.args)
    return Fix(f"Pass `{text}`", "unsafe", (Edit(end, end, f", {text}"),)) if is_plain else None


def convert(expr: n.Expr, function: str, imports: tuple[Edit, ...] = ()) -> Fix:
    edits = Edit(expr.start, expr.start, f"{function}("), Edit(expr.end, expr.end, ")")
    return Fix(f"Convert it with `{function}`", "unsafe", (*imports, *edits))


def subject(scope: Scope, passed: Supplied, unfit: Unfit) -> str:
    """What is unfit, as the start of a message: `config` has a string at `['name']`."""
    name = scope.quote(passed.expr, 40) if passed.expr else "an argument"
    return (
        f"{name} has {unfit.what} at `{unfit.where}`" if unfit.where else f"{name} is {unfit.what}"
    )
