from collections.abc import Iterator

from jaxscan.findings import Edit, Finding, Fix
from jaxscan.infer.events import ItemWrite
from jaxscan.rules.tracing._assigning import can_assign
from jaxscan.rules.tracing._traced import TracedRule, traced_by
from jaxscan.semantic.scopes import Module, Scope
from jaxscan.syntax import nodes as n

_METHODS = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "**": "power"}


class InplaceWrite(TracedRule):
    """An assignment to an item or a slice of a JAX array.

    ## Why it hurts

    JAX arrays are immutable, traced or not, so the assignment raises `TypeError`. It is a common
    leftover in code that was ported from NumPy.

    ## Bad

    ```python
    import jax.numpy as jnp


    def one_hot(index, size):
        row = jnp.zeros(size)
        row[index] = 1.0
        return row
    ```

    ## Good

    ```python
    import jax.numpy as jnp


    def one_hot(index, size):
        row = jnp.zeros(size)
        row = row.at[index].set(1.0)
        return row
    ```

    ## Limits

    The target must be known to be a JAX array: made by JAX, derived from a traced value, annotated
    as one, or passed as one. Any other argument may be a dict, a list or a mutable reference.

    ## Fix

    Unsafe: rewrites `x[i] = v` to `x = x.at[i].set(v)`, and `+=`, `-=`, `*=`, `/=` and `**=` alike.
    Other names for the array, such as the caller's, do not see the change.
    """

    name = "inplace-write"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in self.faults(module, ItemWrite):
            scope, target = event.scope, event.node
            assert isinstance(target, n.Subscript)
            yield self.finding(
                scope,
                target,
                f"{scope.quote(target.value)} is a JAX array, which is immutable, "
                "so assigning to an item raises",
                help="Make an updated copy: `x = x.at[index].set(value)`.",
                fix=_functional_update(scope, target, event.statement),
                notes=traced_by(event.origin),
            )


def _functional_update(scope: Scope, target: n.Subscript, statement: n.Stmt) -> Fix | None:
    match statement:
        case n.Assign(targets=[only]) if only is target:
            method, operator = "set", "="
        case n.AugAssign(op=op) if op in _METHODS:
            method, operator = _METHODS[op], f"{op}="
        case _:
            return None
    if isinstance(statement.value, n.Tuple | n.List | n.Yield):  # JAX takes no sequence there
        return None
    text, array = scope.module.text, target.value
    left, _, value = text[target.end : statement.end].partition(operator)
    if not can_assign(scope, array) or statement.start != array.start or left.strip():
        return None
    value = value.lstrip(" \t\\\n")
    name, index = scope.source(array), text[array.end : target.end].lstrip()
    edit = Edit(statement.start, statement.end, f"{name} = {name}.at{index}.{method}({value})")
    return Fix(f"Use `.at[...].{method}(...)`", "unsafe", (edit,))
