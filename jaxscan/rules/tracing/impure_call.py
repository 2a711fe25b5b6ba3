from collections.abc import Iterator

from jaxscan.findings import Finding
from jaxscan.infer.events import Impure
from jaxscan.rules.tracing._traced import TracedRule
from jaxscan.semantic.scopes import Module


class ImpureCall(TracedRule):
    """Host randomness or a reading of the clock that is frozen into a trace.

    ## Why it hurts

    Python code runs once, while JAX traces it. The number that NumPy, `random` or the clock gave
    then becomes a constant of the compiled code: every call, and every step of a `scan`, gets the
    same "random" noise or the same time. Nothing raises.

    ## Bad

    ```python
    import jax
    import numpy as np


    @jax.jit
    def perturb(x):
        return x + np.random.normal(size=x.shape)
    ```

    ## Good

    ```python
    import jax


    @jax.jit
    def perturb(x, key):
        return x + jax.random.normal(key, x.shape)
    ```

    ## Limits

    - A generator that is seeded inside the trace gives a deliberate constant, and is not reported.
    - Nor is a draw in a constructor or for an initializer, which only gives a first value.
    - The clock is reported only if its reading enters the computation or the result, so timing or
      logging the trace itself is fine.
    - `grad` and `vmap` run their function on every call, so they alone freeze nothing.

    ## Fix

    None.
    """

    name = "impure-call"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in self.faults(module, Impure):
            code = event.scope.quote(event.node)
            yield self.traced_finding(
                event,
                f"{code} runs only while tracing, so the compiled code reuses its first result",
                f"once `{event.scope.qualname}` is compiled, "
                f"every call reuses the first result of {code}",
                help="Compute it outside and pass it in. For random numbers, pass a key and use "
                "`jax.random`.",
            )
