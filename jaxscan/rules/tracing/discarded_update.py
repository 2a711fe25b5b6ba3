from collections.abc import Iterator

from jaxscan.checks.pytree.usage import imports_jax
from jaxscan.findings import Edit, Finding, Fix
from jaxscan.infer.declared import may_hold_refs
from jaxscan.infer.events import Discarded
from jaxscan.infer.values import is_array
from jaxscan.models import naming
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._assigning import can_assign
from jaxscan.rules.tracing._traced import events
from jaxscan.semantic.scopes import Module, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk


class DiscardedUpdate(Rule):
    """The result of `x.at[...].set(...)`, or of a like update, is dropped.

    ## Why it hurts

    The update returns a new array and leaves `x` as it was. As a statement of its own it does
    nothing, and the code goes on with the old values. Nothing raises.

    ## Bad

    ```python
    import jax.numpy as jnp


    def clamp_ends(field):
        field.at[jnp.array([0, -1])].set(0.0)
        return field
    ```

    ## Good

    ```python
    import jax.numpy as jnp


    def clamp_ends(field):
        field = field.at[jnp.array([0, -1])].set(0.0)
        return field
    ```

    ## Limits

    - On a mutable reference the same statement does write. So in a module that deals in references
      or Pallas kernels, and for a name such as `out_ref`, the value must be known to be an array.
    - Functions that expect an error, and the top level of a notebook, which shows the result, are
      not checked.

    ## Fix

    Unsafe: assigns the result back, which changes what the code computes.
    """

    name = "discarded-update"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, Discarded):
            scope = event.scope
            is_shown = scope is module and module.path.endswith(".ipynb")
            if not is_shown and (is_array(event.value) or _can_only_be_array(event)):
                yield self.finding(
                    scope,
                    event.node,
                    f"the updated copy is dropped, so {scope.quote(event.array)} does not change",
                    help="Assign the result: `x = x.at[index].set(value)`.",
                    fix=_assignment(scope, event),
                )


def _can_only_be_array(event: Discarded) -> bool:
    """pandas has `.at[...]` too, and `add` changes a set that is stored there."""
    module = event.scope.module
    uses_jax = imports_jax(module) or "jaxtyping" in module.imported
    may_be_table = event.methods == ("add",) and ("pandas" in module.imported or not uses_jax)
    names = (last_word(node) for node in walk([event.array]) if isinstance(node, n.Expr))
    is_named_reference = any(naming.MUTABLE_REFERENCE.search(name or "") for name in names)
    return not (may_be_table or is_named_reference or may_hold_refs(module))


def _assignment(scope: Scope, event: Discarded) -> Fix | None:
    if not can_assign(scope, event.array):
        return None
    start = event.statement.start
    edit = Edit(start, start, f"{scope.source(event.array)} = ")
    return Fix("Assign the result", "unsafe", (edit,))
