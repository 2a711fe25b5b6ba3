from collections.abc import Iterator

from jaxscan.findings import Finding, Note
from jaxscan.infer.events import Wrapping
from jaxscan.infer.signatures import Signature, literals, signature
from jaxscan.infer.values import Wrapped
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._traced import events
from jaxscan.semantic.scopes import Module


class StaticArgs(Rule):
    """Static or donated argument names or numbers that the function does not have.

    ## Why it hurts

    JAX raises `ValueError` when it wraps the function or first calls it, which may be deep into a
    run. The slip usually follows a renamed or removed parameter, or comes from counting `self` in
    a method that is already bound.

    ## Bad

    ```python
    import jax


    def power(x, exponent):
        return x**exponent


    def compile_power():
        return jax.jit(power, static_argnames="n")
    ```

    ## Good

    ```python
    import jax


    def power(x, exponent):
        return x**exponent


    def compile_power():
        return jax.jit(power, static_argnames="exponent")
    ```

    ## Limits

    The options must be constants, and the function must be the project's own. One under an unknown
    decorator is not checked, since the decorator may change its signature.

    ## Fix

    None.
    """

    name = "static-args"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, Wrapping):
            transform, known = event.wrapped.transform, signature(event.wrapped)
            if known is None or transform.is_filtered or transform.is_lifted:
                continue
            if slip := next(_slips(event.wrapped, known), None):
                function = known.function
                yield self.finding(
                    event.scope,
                    event.node,
                    f"{slip}, so `{transform.label}` raises",
                    help=_remedy(known),
                    notes=[]
                    if event.wrapped.decorated
                    else [Note(function.location, "defined here")],
                    symbol=function.qualname if event.wrapped.decorated else None,
                )


def _slips(wrapped: Wrapped, known: Signature) -> Iterator[str]:
    name, count = known.function.name, len(known.positional)
    for option in (wrapped.transform.static_numbers, "donate_argnums"):
        for number in literals(wrapped.options.get(None, option)) or ():
            if isinstance(number, str):
                yield f"`{option}` takes numbers, but has the name `{number}`"
            elif not known.accepts_number(number):
                takes = f"{count} positional argument{'s' * (count != 1)}"
                yield f"`{option}` has {number}, but `{name}` takes {takes} here"
    for option in (wrapped.transform.static_names, "donate_argnames"):
        for word in literals(wrapped.options.get(None, option)) or ():
            if not isinstance(word, str):
                yield f"`{option}` takes names, but has {word}"
            elif not known.accepts_name(word):
                yield f"`{option}` has `{word}`, but `{name}` takes no such keyword here"


def _remedy(known: Signature) -> str:
    numbered = [f"{position}: `{param.name}`" for position, param in enumerate(known.positional)]
    listed = ", ".join([*numbered, *(f"`{param.name}`" for param in known.keyword_only)])
    return (
        f"Choose from its parameters, one to an entry: {listed}." if listed else "Drop the option."
    )
