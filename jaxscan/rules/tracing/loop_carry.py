from collections.abc import Iterator

from jaxscan.checks.calls.slips import title
from jaxscan.findings import Finding, Note
from jaxscan.infer.events import CarryChanged, WrongArity, WrongResult
from jaxscan.rules.tracing._results import part_of, result_note
from jaxscan.rules.tracing._traced import TracedRule, events
from jaxscan.semantic.scopes import Module
from jaxscan.syntax.walk import dotted
from jaxscan.wording import plural


class LoopCarry(TracedRule):
    """A loop's body returns another structure or dtype than it was given.

    ## Why it hurts

    `scan`, `fori_loop` and `while_loop` compile one body for all passes, so the carry must come out
    as it went in: the same tuples, keys, classes and `None`s, and the same dtypes. A Python `0` may
    become a float, but an integer array may not. The body takes the carry as one argument, and that
    of a `scan` returns a pair. JAX raises `TypeError` for each slip.

    ## Bad

    ```python
    import jax
    import jax.numpy as jnp


    def mean_of(values):
        def add(carry, value):
            total, count = carry
            return (total + value / 2, count + 1), None

        start = (jnp.zeros((), jnp.int32), 0)
        (total, count), _ = jax.lax.scan(add, start, values)
        return 2 * total / count
    ```

    ## Good

    ```python
    import jax
    import jax.numpy as jnp


    def mean_of(values):
        def add(carry, value):
            total, count = carry
            return (total + value / 2, count + 1), None

        start = (jnp.zeros(()), 0)
        (total, count), _ = jax.lax.scan(add, start, values)
        return 2 * total / count
    ```

    ## Limits

    - Of a dtype, only its kind is compared: boolean, integer or float. Shapes are not followed, but
      an array that the body appends to is reported.
    - Both sides must follow from the code. An annotation alone decides nothing.

    ## Fix

    None.
    """

    name = "loop-carry"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, CarryChanged):
            scope, differs = event.scope, event.mismatch
            given = event.initial and part_of(scope, event.initial, differs.path)
            place = f"`carry{differs.where}`" if differs.path else "the carry"
            place += f" ({scope.quote(given, 40)})" if given and dotted(given) else ""
            yield self.finding(
                scope,
                event.node,
                f"{place} starts as {differs.first}, but {title(event.body)} returns "
                f"{differs.second} for it, so `{event.label}` raises",
                help="Start the carry with the structure and the dtypes that the body returns.",
                notes=[result_note(event.body, "returned here", (*event.path, *differs.path))],
            )
        for body in events(module, WrongArity):
            if body.is_loop:
                yield self.finding(
                    body.scope,
                    body.node,
                    f"{title(body.function)} takes {plural(body.takes, 'argument')}, but "
                    f"`{body.label}` gives it {' and '.join(body.gets)}",
                    help="Take the carry as one argument, and unpack it inside.",
                    notes=[Note(body.function.location, "defined here")],
                )
        for result in events(module, WrongResult):
            if result.wanted == "carry and output":
                yield self.finding(
                    result.scope,
                    result.node,
                    f"{title(result.function)} returns {result.found}, but `{result.label}` needs "
                    "a pair of carry and output",
                    help="Return `carry, output`, with `None` if there is no output.",
                    notes=[result_note(result.function, "returned here")],
                )
