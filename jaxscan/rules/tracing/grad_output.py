from collections.abc import Iterator
from functools import partial

from jaxscan.checks.calls.gradient_calls import is_unpacked_with_aux, wrong_inputs, wrong_unpacking
from jaxscan.checks.calls.slips import title
from jaxscan.findings import Finding, Fix
from jaxscan.infer.events import Invoked, WrongResult
from jaxscan.infer.names import public_name
from jaxscan.infer.signatures import layers
from jaxscan.models.catalog import TRANSFORMATIONS
from jaxscan.rules.tracing._arguments import add_argument
from jaxscan.rules.tracing._results import result_note
from jaxscan.rules.tracing._traced import TracedRule, events, faulty_calls, traced_by
from jaxscan.semantic.scopes import Module, Scope
from jaxscan.syntax import nodes as n


class GradOutput(TracedRule):
    """A gradient is taken of a tuple or for an integer, or its result is unpacked wrongly.

    ## Why it hurts

    `grad` needs a function that returns one number. With `has_aux=True` it needs exactly a pair,
    and then gives `(grads, aux)`, while `value_and_grad` gives `((value, aux), grads)`. It
    differentiates floats only. Each slip raises `TypeError` or `ValueError`.

    ## Bad

    ```python
    import jax


    def loss(weight):
        error = weight - 3.0
        return error**2, {"error": error}


    def step(weight):
        (value, metrics), slope = jax.value_and_grad(loss)(weight)
        return weight - 0.1 * slope, value, metrics
    ```

    ## Good

    ```python
    import jax


    def loss(weight):
        error = weight - 3.0
        return error**2, {"error": error}


    def step(weight):
        (value, metrics), slope = jax.value_and_grad(loss, has_aux=True)(weight)
        return weight - 0.1 * slope, value, metrics
    ```

    ## Limits

    A result that is one array is taken to be a scalar, since shapes are not followed.

    ## Fix

    Unsafe: adds `has_aux=True` where the function returns a pair, and the calls unpack one.
    """

    name = "grad-output"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        results = events(module, WrongResult)
        wrong = [event for event in results if event.wanted in ("scalar", "value and aux")]
        yield from map(self._wrong_result, wrong)
        yield from faulty_calls(module, partial(self._of_call, {event.node for event in wrong}))

    def _of_call(self, reported: set[n.Node], call: Invoked) -> Iterator[Finding]:
        for slip in (*wrong_unpacking(call), *wrong_inputs(call)):
            if slip.wrapped.node not in reported:
                notes = traced_by(slip.wrapped, "differentiated")
                yield self.finding(call.scope, slip.node, slip.message, help=slip.help, notes=notes)

    def _wrong_result(self, event: WrongResult) -> Finding:
        if event.wanted == "scalar":
            need, remedy = "one number", "Return `loss, aux`, and pass `has_aux=True`."
        else:
            need, remedy = (
                "`loss, aux` under `has_aux`",
                "Return `loss, aux`, with all else in `aux`.",
            )
        return self.finding(
            event.scope,
            event.node,
            f"{title(event.function)} returns {event.found}, but `{event.label}` needs {need}",
            help="Pass `has_aux=True`." if event.is_pair else remedy,
            fix=_with_aux(event.scope, event.node)
            if event.is_pair and _expects_aux(event)
            else None,
            notes=[result_note(event.function, "returned here")],
        )


def _expects_aux(event: WrongResult) -> bool:
    calls = events(event.scope.module, Invoked)
    own = [call for call in calls if any(one.node is event.node for one in layers(call.wrapped))]
    return bool(own) and all(map(is_unpacked_with_aux, own))


def _with_aux(scope: Scope, node: n.Node) -> Fix | None:
    if not (isinstance(node, n.Call) and 0 < len(node.args) < 3) or node.argument(None, "has_aux"):
        return None
    is_direct = public_name(scope, node.func) in TRANSFORMATIONS
    return add_argument(scope, node, "has_aux=True") if is_direct else None
