from collections.abc import Iterator

from jaxscan.checks.tracing.compilations import recompilations
from jaxscan.findings import Finding
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._traced import traced_by
from jaxscan.semantic.scopes import Module


class Recompile(Rule):
    """A fresh callable is compiled, called and dropped on every call or pass of a loop.

    ## Why it hurts

    JAX finds compiled code again by the identity of the function. A lambda, a local function, a
    partial, a bound method and the result of `grad` or `vmap` are new objects each time, so each
    is traced and compiled anew, which takes far longer than the call. The same goes for a new
    object as a static argument or in a static field, such as a `TrainState`'s optimiser, for a
    fresh body of an eager `scan` or `cond`, and for every `nnx.jit(f)`. Wrapping one stable
    function in `jax.jit` again and again is fine.

    ## Bad

    ```python
    import jax


    def loss(weight):
        return (weight - 3.0) ** 2


    def step(weight):
        return weight - 0.1 * jax.jit(jax.grad(loss))(weight)
    ```

    ## Good

    ```python
    import jax


    def loss(weight):
        return (weight - 3.0) ** 2


    slope = jax.jit(jax.grad(loss))


    def step(weight):
        return weight - 0.1 * slope(weight)
    ```

    ## Limits

    - A compiled function that is stored, returned or reused by a loop is not reported. One that is
      passed on counts only if a method that a loop calls builds the same one each time.
    - A loop over functions or models has another one to compile on each pass, and is not reported.
    - Nor is code that the project runs under an outer `jit`, or a test.
    - Outside a loop, the function must be seen to be called repeatedly, or look like a step: short,
      and not named like `init`, `build` or `fit`.
    - `lax` control flow is usually compiled by a caller, so it is reported only where its own
      module is seen to run it eagerly and repeatedly.

    ## Fix

    None.
    """

    name = "recompile"
    severity = "warning"

    def check(self, module: Module) -> Iterator[Finding]:
        for found in recompilations(module):
            when = "pass of the loop" if found.loop else f"call of `{found.scope.name}`"
            label = found.wrapped.transform.label
            if found.is_argument:
                cause = f"a new {found.made.what} is a static argument, so `{label}` compiles anew"
                remedy = "Make the argument once and reuse it, or give it a hash by value."
            else:
                cause = f"`{label}` compiles a new {found.made.what}"
                remedy = "Compile it once and keep the result, passing what varies as an argument."
            yield self.finding(
                found.scope,
                found.node,
                f"{cause} on every {when}",
                help=remedy,
                notes=traced_by(
                    None if found.node is found.wrapped.node else found.wrapped, "compiled"
                ),
            )
