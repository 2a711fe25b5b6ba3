from collections.abc import Iterator

from jaxscan.findings import Finding
from jaxscan.fixes.importer import spell
from jaxscan.infer.events import SequenceGiven
from jaxscan.models import jax
from jaxscan.rules.tracing._arguments import convert
from jaxscan.rules.tracing._traced import TracedRule, events
from jaxscan.semantic.scopes import Module
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk


class ListArgument(TracedRule):
    """A list or a tuple goes to a `jax.numpy` function, or indexes a JAX array.

    ## Why it hurts

    Unlike NumPy, `jax.numpy` does not convert sequences, since that would hide a slow operation for
    each item. It raises `TypeError`, often at the end of an epoch, where the losses are averaged.

    ## Bad

    ```python
    import jax.numpy as jnp


    def mean_loss(batches):
        losses = [(batch - 1.0) ** 2 for batch in batches]
        return jnp.mean(losses)
    ```

    ## Good

    ```python
    import jax.numpy as jnp


    def mean_loss(batches):
        losses = [(batch - 1.0) ** 2 for batch in batches]
        return jnp.mean(jnp.array(losses))
    ```

    ## Limits

    The sequence must be made in sight of the call or by every write to its attribute, or be a shape
    that goes to `prod`. An annotation does not count.

    ## Fix

    Unsafe: converts a list with `jnp.array`, which fails if the items differ in shape. None for
    what may be sizes, since the result would be traced under `jit`.
    """

    name = "list-argument"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, SequenceGiven):
            scope, node = event.scope, event.node
            taker = f"`{event.function}`" if event.function else "an index of a JAX array"
            words = {last_word(part) for part in walk([node]) if isinstance(part, n.Expr)}
            is_shape = "shape" in words or event.function == jax.PRODUCT
            array = (
                None
                if is_shape or event.kind != "list"
                else spell(scope, node.start, "jax.numpy.array")
            )
            yield self.finding(
                scope,
                node,
                f"{scope.quote(node, 40)} is a {event.kind}, but {taker} "
                f"{'takes only arrays' if event.function else 'cannot be one'}",
                help="Compute with shapes in Python, as with `math.prod`."
                if is_shape
                else "Convert it with `jnp.array` or `jnp.stack`.",
                fix=array and convert(node, array.text, array.edits),
            )
