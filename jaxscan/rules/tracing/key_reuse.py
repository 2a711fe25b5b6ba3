from collections.abc import Iterator

from jaxscan.checks.keys.reuse import key_reuses
from jaxscan.findings import Finding, Note
from jaxscan.rules.base import Rule
from jaxscan.semantic.scopes import Module

_SPLIT = "Give each use its own key: `key, subkey = jax.random.split(key)`."
_FOLD = "Split the key on each pass, or derive one with `jax.random.fold_in(key, step)`."
_WORDING = {
    "twice": ("is consumed a second time", "the draws are not independent", _SPLIT),
    "loop": ("is consumed on every pass of the loop", "each gets the same draw", _FOLD),
    "body": ("is consumed on every run of this function", "each gets the same draw", _FOLD),
    "escapes": ("is consumed here and then handed on", "its next use repeats this draw", _SPLIT),
    "copied": (
        "is copied for every row",
        "all rows get the same draw",
        "Give each row its own key: `jax.random.split(key, rows)`.",
    ),
    "constant": (
        "is made from the same seed on every step",
        "each gets the same draw",
        "Take a key as an argument, and split it or fold the step's number into it.",
    ),
    "stored": (
        "is never advanced",
        "every call gets the same draw",
        "Split it and store the new key, or take a key as an argument.",
    ),
}
_CAUSES = {
    "twice": "first consumed here",
    "body": "run repeatedly here",
    "escapes": "handed on here",
    "copied": "consumed here",
}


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
      be known to be a key: by where it comes from or goes, or by its annotation.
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
        for scope, use, kind, cause, is_presumed in key_reuses(module):
            fault, consequence, remedy = _WORDING[kind]
            is_presumed = is_presumed or use.how == "presumed"
            link = ", so if the callee draws from it, " if is_presumed else ", so "
            key = f"the key in {scope.quote(use.key)}" if use.is_inside else scope.quote(use.key)
            yield self.finding(
                scope,
                use.call,
                f"{key} {fault}{link}{consequence}",
                help=remedy,
                notes=[Note(scope.locate(cause), _CAUSES[kind])] if cause else [],
                severity="warning" if is_presumed else None,
            )
