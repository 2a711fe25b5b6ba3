"""The wording of the two rules about random keys."""

from jaxscan.checks.keys.reuse import KeyReuse
from jaxscan.findings import Finding, Note
from jaxscan.rules.base import Rule

_SPLIT = "Give each use its own key: `key, subkey = jax.random.split(key)`."
_FOLD = "Split the key on each pass, or derive one with `jax.random.fold_in(key, step)`."
_WORDING = {
    "twice": ("is consumed a second time", "the draws are not independent", _SPLIT),
    "loop": ("is consumed on every pass of the loop", "each gets the same draw", _FOLD),
    "body": ("is consumed on every run of this function", "each gets the same draw", _FOLD),
    "escapes": (
        "is consumed here and then handed on",
        "its next use starts from the same bits",
        _SPLIT,
    ),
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
_DRAWN_AND_SPLIT = "is both drawn from and split", "the new keys share their bits with the draw"
_CAUSES = {
    "twice": "first consumed here",
    "body": "run repeatedly here",
    "escapes": "handed on here",
    "copied": "consumed here",
}


def reuse_finding(rule: Rule, reuse: KeyReuse) -> Finding:
    scope, use = reuse.scope, reuse.use
    fault, consequence, remedy = _WORDING[reuse.kind]
    if reuse.is_drawn_and_split:
        fault, consequence = _DRAWN_AND_SPLIT
    key = f"the key in {scope.quote(use.key)}" if use.is_inside else scope.quote(use.key)
    is_presumed = reuse.is_presumed or use.how == "presumed"
    link = "so if the callee draws from it," if is_presumed else "so"
    return rule.finding(
        scope,
        use.call,
        f"{key} {fault}, {link} {consequence}",
        help=remedy,
        notes=[Note(scope.locate(reuse.cause), _CAUSES[reuse.kind])] if reuse.cause else [],
        severity="warning" if is_presumed else None,
    )
