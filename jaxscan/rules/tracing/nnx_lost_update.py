from collections.abc import Iterator

from jaxscan.checks.calls.raw_transformations import hidden_effects
from jaxscan.checks.updates.nnx_changes import may_be_kept
from jaxscan.findings import Finding
from jaxscan.infer.events import Mutated, Wrapping
from jaxscan.rules.tracing._traced import TracedRule, events, traced_by
from jaxscan.semantic.scopes import Module


class NnxLostUpdate(TracedRule):
    """An NNX, Linen or Haiku module changes its state under a transformation that loses it.

    ## Why it hurts

    JAX's own transformations work on a copy of an NNX module. What the function changes is gone
    when it returns: the optimiser never steps, statistics never move, and dropout repeats its mask.
    A module that the function closes over may not be changed at all, and raises
    `TraceContextError`, under `nnx.jit` too.

    Linen and Haiku have the same limit. A parameter that is made inside a raw `lax.scan` leaks a
    tracer, and a key that is drawn there is the same on every pass.

    ## Bad

    ```python
    import jax
    import jax.numpy as jnp
    from flax import nnx


    class Counter(nnx.Module):
        def __init__(self):
            self.seen = nnx.Variable(jnp.zeros(()))


    @jax.jit
    def count(counter: Counter, batch):
        counter.seen[...] += batch.size
    ```

    ## Good

    ```python
    import jax.numpy as jnp
    from flax import nnx


    class Counter(nnx.Module):
        def __init__(self):
            self.seen = nnx.Variable(jnp.zeros(()))


    @nnx.jit
    def count(counter: Counter, batch):
        counter.seen[...] += batch.size
    ```

    ## Limits

    - The object's class must be known, from an annotation or from a call in sight.
    - A function that returns a module, or reads its state with `nnx.state` or `nnx.split`, is not
      reported.
    - Nor is a dropout or a batch norm, if the project switches modes anywhere, as with `eval()`.
    - Tests are not reported, and nor is a project whose variables may hold mutable references.
    - For Linen and Haiku, only the code of the transformed function itself is read.

    ## Fix

    None.
    """

    name = "nnx-lost-update"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        reported = set()
        for event in events(module, Mutated):
            origin = event.origin
            if not origin or origin.node in reported or may_be_kept(event, origin):
                continue
            reported.add(origin.node)
            code, label = event.scope.quote(event.node, 40), origin.transform.label
            if event.is_copy:
                cause = f"{code} changes a copy that `{label}` has made, so the change is lost"
                remedy = "Use the transformation of that name in `nnx`, or return the module."
            else:
                cause = f"{code} changes an object from outside `{label}`, which NNX refuses"
                remedy = "Pass the object as an argument of a transformation in `nnx`."
            yield self.traced_finding(event, cause, cause, help=remedy)
        for wrapping in events(module, Wrapping):
            for effect in hidden_effects(wrapping.wrapped):
                code, label = (
                    effect.function.quote(effect.call, 40),
                    wrapping.wrapped.transform.label,
                )
                yield self.finding(
                    effect.function,
                    effect.call,
                    f"{code} runs once for all passes of `{label}`, so each gets the same key"
                    if effect.is_draw
                    else f"{code} makes a parameter inside `{label}`, so `init` leaks a tracer",
                    help=f"Use {effect.library}'s own transformation, or do this before the call.",
                    notes=traced_by(wrapping.wrapped),
                )
