from collections.abc import Iterator

from jaxscan.checks.tracing.staleness import stale_reads
from jaxscan.findings import Finding, Note
from jaxscan.rules.tracing._traced import TracedRule, traced_by
from jaxscan.semantic.scopes import Module


class StaleSelf(TracedRule):
    """A compiled method bakes in an attribute of `self` that changes later.

    ## Why it hurts

    With a static `self`, or a bound method that is compiled and kept, attributes are read once,
    while JAX traces. The object is still the same object after it changes, so JAX reuses the old
    code with the old values. The results are wrong, and nothing raises.

    ## Bad

    ```python
    from functools import partial

    import jax


    class Descent:
        def __init__(self, rate):
            self.rate = rate

        def decay(self):
            self.rate /= 2

        @partial(jax.jit, static_argnums=0)
        def step(self, weight, slope):
            return weight - self.rate * slope
    ```

    ## Good

    ```python
    import jax


    @jax.jit
    def descend(weight, slope, rate):
        return weight - rate * slope


    class Descent:
        def __init__(self, rate):
            self.rate = rate

        def decay(self):
            self.rate /= 2

        def step(self, weight, slope):
            return descend(weight, slope, self.rate)
    ```

    ## Limits

    - A change counts if a method of the class, a base or a subclass makes it, or code in its
      module that has made the instance and used it.
    - Constructors, their helpers and lazy initialisation do not count. Nor does a method that
      compiles the function anew or clears its cache, or one named like `setup` or `build` that
      fills an attribute which the constructor leaves empty.
    - A value that is only printed, logged or raised is not compiled, and is not reported.
    - A `__hash__` and `__eq__` by value do not help, since the changed object still equals itself.

    ## Fix

    None.
    """

    name = "stale-self"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for read, compiled, write in stale_reads(module):
            changed = Note(write.scope.locate(write.statement), "changed here")
            yield self.finding(
                read.scope,
                read.node,
                f"{read.scope.quote(read.node)} is baked into compiled code, "
                "which keeps the old value after it changes",
                help="Pass the value as an argument, or make the class a pytree and trace `self`.",
                notes=[*traced_by(compiled, "compiled"), changed],
            )
