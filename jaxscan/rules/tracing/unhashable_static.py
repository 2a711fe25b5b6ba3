from collections.abc import Iterator

from jaxscan.checks.calls.static_arguments import unhashable_arguments
from jaxscan.findings import Finding
from jaxscan.infer.events import Invoked
from jaxscan.infer.values import Container, Value, parts
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._arguments import convert, subject
from jaxscan.rules.tracing._traced import faulty_calls, traced_by
from jaxscan.semantic.scopes import Module, Scope
from jaxscan.syntax import nodes as n


class UnhashableStatic(Rule):
    """A list, dict, set, array or mutable dataclass is passed as a static argument.

    ## Why it hurts

    `jit` looks its compiled code up by the hash of the static arguments, and raises `ValueError`
    for one that has none. A tuple or a frozen dataclass has none either if it holds such a value.

    ## Bad

    ```python
    from functools import partial

    import jax
    import jax.numpy as jnp


    @partial(jax.jit, static_argnames="widths")
    def make_biases(widths):
        return [jnp.zeros(width) for width in widths]


    def build():
        return make_biases([4, 2])
    ```

    ## Good

    ```python
    from functools import partial

    import jax
    import jax.numpy as jnp


    @partial(jax.jit, static_argnames="widths")
    def make_biases(widths):
        return [jnp.zeros(width) for width in widths]


    def build():
        return make_biases((4, 2))
    ```

    ## Limits

    The value must be made in sight of the call, or by every write to the attribute that holds it. A
    traced array that is passed as static is a `concretized-tracer`.

    ## Fix

    Unsafe: turns a list into a tuple, which the function then cannot change or add to a list.
    """

    name = "unhashable-static"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        return faulty_calls(module, self._of_call)

    def _of_call(self, call: Invoked) -> Iterator[Finding]:
        for passed, unfit in unhashable_arguments(call):
            is_list = _is_flat_list(passed.value) and _has_builtin_tuple(call.scope, call.node)
            yield self.finding(
                call.scope,
                passed.expr or call.node,
                f"{subject(call.scope, passed, unfit)}, which "
                f"`{call.wrapped.transform.label}` cannot hash as a static argument",
                help="Pass a tuple or a frozen dataclass. Leave an array to be traced.",
                fix=convert(passed.expr, "tuple") if is_list and passed.expr else None,
                notes=traced_by(call.wrapped, "made static"),
            )


def _is_flat_list(value: Value) -> bool:
    is_list = isinstance(value, Container) and value.builtin == "list"
    return is_list and not any(isinstance(item, Container) for item in parts(value))


def _has_builtin_tuple(scope: Scope, node: n.Node) -> bool:
    found = scope.project.resolver.resolve_name(scope, "tuple", node.start)
    return found.external == "builtins.tuple"
