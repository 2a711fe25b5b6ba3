from collections.abc import Iterator

from jaxscan.checks.calls.slips import title
from jaxscan.findings import Finding
from jaxscan.infer.events import BranchesDiffer, WrongArity
from jaxscan.rules.tracing._results import result_note
from jaxscan.rules.tracing._traced import TracedRule, events
from jaxscan.semantic.scopes import Function, Module, Scope
from jaxscan.syntax import nodes as n
from jaxscan.wording import plural


class BranchMismatch(TracedRule):
    """The branches of `cond`, `switch` or `select` differ in structure or dtype.

    ## Why it hurts

    Both branches are compiled into one program with one type of result, and nothing is promoted:
    `0` does not match `1.0`, and `None` does not match an array. JAX raises `TypeError`, even for a
    branch that is never taken. It does so too for a branch that cannot take the operands.

    ## Bad

    ```python
    import jax


    def bonus(is_done):
        return jax.lax.cond(is_done, lambda: 1.5, lambda: 0)
    ```

    ## Good

    ```python
    import jax


    def bonus(is_done):
        return jax.lax.cond(is_done, lambda: 1.5, lambda: 0.0)
    ```

    ## Limits

    - Shapes are not compared, and of a dtype only its kind: boolean, integer or float.
    - Both sides must follow from the code. An annotation alone decides nothing.

    ## Fix

    None.
    """

    name = "branch-mismatch"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, BranchesDiffer):
            scope, differs = event.scope, event.mismatch
            sides = list(zip(event.branches, (differs.first, differs.second), strict=True))
            first, second = (
                f"{_name(scope, branch, number)} gives {found}"
                for number, (branch, found) in enumerate(sides)
            )
            place = f" at `{differs.where}`" if differs.path else ""
            yield self.finding(
                scope,
                event.node,
                f"{first} but {second}{place}, so `{event.label}` raises",
                help="Give all branches the same structure and dtypes, as in `0.0` for a float.",
                notes=[
                    result_note(branch, found, differs.path)
                    for branch, found in sides
                    if isinstance(branch, Function)
                ],
            )
        for arm in events(module, WrongArity):
            if not arm.is_loop:
                yield self.finding(
                    arm.scope,
                    arm.node,
                    f"{title(arm.function)} takes {plural(arm.takes, 'argument')}, but "
                    f"`{arm.label}` has {plural(len(arm.gets), 'operand')} for it",
                    help="Give each branch one parameter for each operand.",
                )


def _name(scope: Scope, branch: Function | n.Expr, number: int) -> str:
    if isinstance(branch, n.Expr) and not isinstance(branch, n.Constant):
        return scope.quote(branch, 30)
    is_named = isinstance(branch, Function) and not isinstance(branch.header, n.Lambda)
    return (
        title(branch)
        if is_named and isinstance(branch, Function)
        else ("one branch", "another")[number]
    )
