from collections.abc import Iterator

from jaxscan.checks.keys.reuse import key_reuses
from jaxscan.findings import Finding
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._keys import reuse_finding
from jaxscan.semantic.scopes import Module


class KeyReuse(Rule):
    """One random key is consumed twice, on every pass of a loop, or after it is handed on.

    ## Why it hurts

    A key always gives the same bits. Two draws from it are equal or correlated, so noise, dropout
    masks or initial weights that should be independent are not. Nothing raises. As in JAX's own
    check, `split` consumes a key too, and `fold_in` does not.

    ## Bad

    ```python
    import jax


    def random_point(key):
        x = jax.random.normal(key)
        y = jax.random.normal(key)
        return x, y
    ```

    ## Good

    ```python
    import jax


    def random_point(key):
        x_key, y_key = jax.random.split(key)
        return jax.random.normal(x_key), jax.random.normal(y_key)
    ```

    ## Limits

    - Keys are consumed by `jax.random`, by the samplers and networks of the frameworks, and by the
      project's functions that pass them there, also inside a tuple or a state.
    - A key that goes to code which cannot be read counts as consumed, and gives a warning. It must
      be known to be a key: by where it comes from or goes, or by its annotation. Where only two
      such calls point to a mistake, the opt-in `possible-key-reuse` reports them instead.
    - Loops include `lax` loops and tree maps. A key in an attribute of a plain class counts if a
      method consumes it and nothing advances it.
    - A spent key that is returned, stored or carried on is reported if code consumes it there, or
      if the subkey that was split off for the draw is never used.
    - Copies from `tile` or `repeat` are reported if nothing else tells the rows of a call apart,
      and a literal seed if a loop calls the step that holds it.
    - Linen derives keys that are independent of those from `split`, so `init(key)` followed by
      `split(key)` is reported only beside an unused subkey.
    - Reuse that looks deliberate is not reported: in tests and evaluations, where the results are
      compared or only one is selected, where arrays are shuffled in step, for a loss and its
      gradient, for a target network, under a name such as `fixed_key`, and where one function is
      run with one key on several settings, or on two things such as an image and its mask.
    - Nor are two uses that each have a condition of their own, which may exclude the other.

    ## Fix

    None.
    """

    name = "key-reuse"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        return (reuse_finding(self, one) for one in key_reuses(module) if not one.is_doubtful)
