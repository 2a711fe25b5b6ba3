from collections.abc import Iterator

from jaxscan.findings import Finding
from jaxscan.infer.events import Leaked
from jaxscan.rules.tracing._traced import TracedRule
from jaxscan.semantic.scopes import Module

_RETURN = "Return the value, and store it outside the transformed function."
_FILL_EARLY = "Compute it before the trace, with NumPy, or under `jax.ensure_compile_time_eval()`."


class LeakedTracer(TracedRule):
    """A traced value that is stored on `self`, in a global, in a cache or in an outer container.

    ## Why it hurts

    What gets stored is a tracer and not a number, and it is stored only while JAX traces: later
    calls run the compiled code and skip the assignment. Using the tracer afterwards raises
    `UnexpectedTracerError`, far from the cause.

    ## Bad

    ```python
    import jax

    history = []


    @jax.jit
    def loss(x):
        value = (x**2).sum()
        history.append(value)
        return value
    ```

    ## Good

    ```python
    import jax

    history = []


    @jax.jit
    def loss(x):
        return (x**2).sum()


    def record(x):
        history.append(loss(x))
    ```

    ## Limits

    - Only lists, dicts, sets and plain objects count. Mutable references, Flax variables and
      objects with a `__setattr__` or a foreign base class may be made for such writes.
    - A `cached_property`, a `functools.cache` or a memo that a trace is first to fill keeps a
      tracer, even one made from constants. One that a constructor fills is not reported.
    - A pytree argument is a copy, so changing it leaks nothing.

    ## Fix

    None.
    """

    name = "leaked-tracer"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in self.faults(module, Leaked):
            place, remedy = event.scope.quote(event.node), _RETURN
            if event.cache:
                place, remedy = f"the cache of `{event.cache}`", _FILL_EARLY
            fault = f"a traced value is stored in {place}, which outlives the trace"
            yield self.traced_finding(
                event,
                f"{fault} and is left holding a tracer",
                f"once `{event.scope.qualname}` is compiled, {fault}",
                help=remedy,
            )
