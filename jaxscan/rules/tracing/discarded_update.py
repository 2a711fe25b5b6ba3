from collections.abc import Iterator

from jaxscan.checks.updates.dropped import Dropped, dropped_updates
from jaxscan.checks.updates.dropped_results import dropped_results
from jaxscan.checks.updates.indexed import can_only_be_array
from jaxscan.findings import Edit, Finding, Fix, Note
from jaxscan.infer.declared import is_copied
from jaxscan.infer.events import Discarded
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.values import is_array
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._assigning import can_assign
from jaxscan.rules.tracing._traced import events
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.scopes import Module, Scope
from jaxscan.syntax import nodes as n


class DiscardedUpdate(Rule):
    """The result of a pure update, such as `x.at[...].set(...)` or `state.replace(...)`, is lost.

    ## Why it hurts

    An indexed update, `replace`, `_replace`, `apply_gradients`, `apply_updates`, `tree_at` and the
    project's own pure steps return a copy, and leave the original as it was. If the copy is
    dropped, the code goes on with the old values, and nothing raises. A copy that is bound to a
    name which nothing reads is a warning.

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
    - `replace` counts only with keywords alone, in a module that uses JAX, and not if it may be a
      method of the project that works in place.
    - A function of the project must return an updated copy of an argument, and have no statement
      with an effect. A compiled one may be called to warm it up or to time it.

    ## Fix

    Unsafe: assigns the result back, which changes what the code computes.
    """

    name = "discarded-update"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, Discarded):
            scope = event.scope
            is_shown = scope is module and module.path.endswith(".ipynb")
            if not is_shown and (is_array(event.value) or can_only_be_array(event)):
                yield self.finding(
                    scope,
                    event.node,
                    f"the updated copy is dropped, so {scope.quote(event.array)} does not change",
                    help="Assign the result: `x = x.at[index].set(value)`.",
                    fix=_assignment(scope, event.array, event.statement),
                )
        for dropped in (*dropped_updates(module), *dropped_results(module)):
            if not (dropped.scope is module and module.path.endswith(".ipynb")):
                yield self._report(dropped)

    def _report(self, dropped: Dropped) -> Finding:
        scope, statement = dropped.scope, dropped.statement
        original, callee = scope.quote(dropped.original), scope.quote(dropped.call.func, 40)
        if isinstance(statement, n.Assign):
            name = scope.quote(statement.targets[0])
            return self.finding(
                scope,
                dropped.call,
                f"the copy from {callee} goes to {name} and no further, so the update is lost",
                help="Use or return the copy, or remove the statement.",
                severity="warning",
            )
        is_fixable = dropped.is_whole and _is_writable(scope, dropped.original)
        return self.finding(
            scope,
            dropped.call,
            f"the copy from {callee} is dropped, so {original} does not change",
            help="Assign the result, and go on with it.",
            fix=_assignment(scope, dropped.original, statement) if is_fixable else None,
            notes=[Note(dropped.function.location, "this changes nothing in place")]
            if dropped.function
            else [],
        )


def _is_writable(scope: Scope, place: n.Expr) -> bool:
    """A new `self` would stay in its method, and the fields of most records are frozen."""
    if not isinstance(place, n.Attribute):
        return receiver_class(scope, place) is None
    cls = receiver_class(scope, place.value)
    return cls is not None and not (traits(cls).is_frozen or is_copied(cls))


def _assignment(scope: Scope, target: n.Expr, statement: n.Stmt) -> Fix | None:
    if not can_assign(scope, target):
        return None
    edit = Edit(statement.start, statement.start, f"{scope.source(target)} = ")
    return Fix("Assign the result", "unsafe", (edit,))
