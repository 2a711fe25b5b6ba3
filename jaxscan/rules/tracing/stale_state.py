from collections.abc import Iterator

from jaxscan.checks.updates.stale_states import StaleState as Stale
from jaxscan.checks.updates.stale_states import stale_states
from jaxscan.findings import Edit, Finding, Fix, Note
from jaxscan.rules.base import Rule
from jaxscan.semantic.scopes import Module
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n


class StaleState(Rule):
    """A step computes a new optimiser state, statistics or carry, and goes on with the old one.

    ## Why it hurts

    Momentum, a schedule's count, batch statistics or a hidden state then stay as they began.
    Nothing raises, and the loss may even fall, but a warm-up that starts from zero never learns.
    The same follows if each pass calls `init` again, or an epoch does not return its state.

    ## Bad

    ```python
    import optax

    optimiser = optax.adam(0.1)


    def step(params, state, grads):
        updates, new_state = optimiser.update(grads, state)
        return optax.apply_updates(params, updates), state
    ```

    ## Good

    ```python
    import optax

    optimiser = optax.adam(0.1)


    def step(params, state, grads):
        updates, new_state = optimiser.update(grads, state)
        return optax.apply_updates(params, updates), new_state
    ```

    ## Limits

    - A new state is known by its source, which is an Optax `update`, a compiled training step or
      Linen's `mutable=["batch_stats"]`, or by a name such as `next_hidden` beside `hidden`.
    - `_` shows that a state is dropped on purpose. It counts only for a training step in a loop,
      and for an optimiser that is seen to have a state.
    - Plain `sgd`, a trial step beside one that is kept, and tests are not reported.

    ## Fix

    Unsafe: returns the new state in place of the old one.
    """

    name = "stale-state"
    severity = "warning"

    def check(self, module: Module) -> Iterator[Finding]:
        for stale in stale_states(module):
            scope, new = stale.scope, f"`{stale.new.name}`"
            old = scope.quote(stale.old) if stale.old else ""
            message, remedy = (text.format(new=new, old=old) for text in _WORDS[stale.how])
            is_returned = stale.how == "returned"
            yield self.finding(
                scope,
                stale.old if stale.old and is_returned else stale.new.node,
                message,
                help=remedy,
                fix=_use_new(stale) if is_returned else None,
                notes=[Note(scope.locate(stale.new.node), "the new one is computed here")]
                if is_returned
                else [],
            )


_WORDS = {
    "returned": (
        "the old {old} is handed on instead of {new}, so it never advances",
        "Return the new value in its place.",
    ),
    "looped": (
        "the successor of {old} goes to {new}, so each pass starts from the same {old}",
        "Assign the new value to {old}.",
    ),
    "dropped": (
        "the optimiser's new state goes to {new} and is lost, so each step is like the first",
        "Keep the new state, and pass it to the next `update`.",
    ),
    "reset": (
        "{old} is initialised anew on each pass, so each step is like the first",
        "Call `init` once, before the loop.",
    ),
    "unreturned": (
        "the trained {new} is never returned, so the caller goes on with the old one",
        "Return it, and assign it where the function is called.",
    ),
    "statistics": (
        "nothing reads the updated batch statistics in {new}, so they keep their first values",
        "Store them in the training state, as with `batch_stats=...` in `apply_gradients`.",
    ),
}


def _use_new(stale: Stale) -> Fix | None:
    """Only where the new value is there on every path."""
    scope, old, new = stale.scope, stale.old, stale.new
    statement = list(surroundings(scope).ancestors(new.node))[-1][0]
    is_sure = isinstance(statement, n.Assign) and len(scope.bindings[new.name]) == 1
    if not (old and is_sure and statement.end <= old.start) or new.name.startswith("_"):
        return None
    return Fix(f"Hand on `{new.name}`", "unsafe", (Edit(old.start, old.end, new.name),))
