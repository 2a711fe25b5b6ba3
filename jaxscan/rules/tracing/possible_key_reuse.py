from collections.abc import Iterator

from jaxscan.checks.keys.reuse import key_reuses
from jaxscan.findings import Finding
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._keys import reuse_finding
from jaxscan.semantic.scopes import Module


class PossibleKeyReuse(Rule):
    """One random key goes to two calls, of which one may or may not draw from it.

    ## Why it hurts

    If both calls draw from the key, their random numbers are equal or correlated, and nothing
    raises. But many a function takes a key only to fit an interface, so this rule is opt-in: most
    of its findings on real code do no harm.

    ## Bad

    ```python
    import jax


    def propose_and_score(propose, score, seed):
        key = jax.random.key(seed)
        return propose(key), score(key)
    ```

    ## Good

    ```python
    import jax


    def propose_and_score(propose, score, seed):
        propose_key, score_key = jax.random.split(jax.random.key(seed))
        return propose(propose_key), score(score_key)
    ```

    ## Limits

    - It covers calls that cannot be resolved, functions that draw only on some paths, and the
      gradients of two different losses.
    - `key-reuse` reports such a call itself if it is in a loop, is named like `reset` or `sample`,
      or leaves a fresh subkey unused. The limits of that rule hold here too.

    ## Fix

    None.
    """

    name = "possible-key-reuse"
    severity = "warning"
    default = False

    def check(self, module: Module) -> Iterator[Finding]:
        return (reuse_finding(self, one) for one in key_reuses(module) if one.is_doubtful)
