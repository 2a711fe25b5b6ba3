from collections.abc import Iterator

from jaxscan.findings import Finding, Note
from jaxscan.infer.events import Invoked, Wrapping
from jaxscan.infer.signatures import Signature, is_spelled_out, role, signature
from jaxscan.infer.structures import length
from jaxscan.infer.values import Wrapped, is_number
from jaxscan.models import jax
from jaxscan.rules.base import Rule
from jaxscan.rules.tracing._results import counted, title
from jaxscan.rules.tracing._traced import events, faulty_calls, traced_by
from jaxscan.semantic.scopes import Module


class VmapAxes(Rule):
    """The `in_axes` of a map do not fit its call, or it maps a Python number.

    ## Why it hurts

    A tuple of `in_axes` needs one entry for each positional argument of the call. Keywords do not
    count, and are always mapped along their first axis, as is any argument without a `None`. A
    Python number has no axis to map. JAX raises `ValueError`.

    ## Bad

    ```python
    import jax


    def affine(scale, shift, x):
        return scale * x + shift


    def apply_to_rows(scale, shift, rows):
        return jax.vmap(affine, in_axes=(None, 0))(scale, shift, rows)
    ```

    ## Good

    ```python
    import jax


    def affine(scale, shift, x):
        return scale * x + shift


    def apply_to_rows(scale, shift, rows):
        return jax.vmap(affine, in_axes=(None, None, 0))(scale, shift, rows)
    ```

    ## Limits

    The sizes and ranks of arrays are not followed. A call that spreads `*args` of unknown length is
    not checked.

    ## Fix

    None.
    """

    name = "vmap-axes"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        for event in events(module, Wrapping):
            if known := _overlong(event.wrapped):
                count = _entries(event.wrapped)
                takes = counted(len(known.positional), "positional argument")
                yield self.finding(
                    event.scope,
                    event.node,
                    f"`in_axes` has {count} entries, but {title(known.function)} takes {takes}",
                    help=_ONE_EACH,
                    notes=[Note(known.function.location, "defined here")],
                )
        yield from faulty_calls(module, self._of_call)

    def _of_call(self, call: Invoked) -> Iterator[Finding]:
        wrapped = _through_jit(call.wrapped)
        if not _is_checked(wrapped) or _overlong(wrapped):
            return
        count, given = _entries(wrapped), len(call.arguments.positional)
        notes, label = traced_by(wrapped, "mapped"), wrapped.transform.label
        if count is not None and count != given and not call.arguments.is_open:
            keywords = ", ".join(f"`{name}`" for name, _ in call.arguments.keywords)
            yield self.finding(
                call.scope,
                call.node,
                f"`in_axes` has {count} {'entry' if count == 1 else 'entries'}, but the call has "
                f"{counted(given, 'positional argument')}{keywords and ' beside ' + keywords}, "
                f"so `{label}` raises",
                help=_ONE_EACH,
                notes=notes,
            )
            return
        known = signature(wrapped)
        for passed in call.passed() if known else ():
            is_mapped = known and role(wrapped, known, passed.position, passed.name) == "traced"
            if passed.expr and is_mapped and is_number(passed.value):
                yield self.finding(
                    call.scope,
                    passed.expr,
                    f"{call.scope.quote(passed.expr)} is a number, which `{label}` cannot map",
                    help="Pass it by position with `None` in `in_axes`, or bind it with `partial`.",
                    notes=notes,
                )


_ONE_EACH = "Give `in_axes` one entry for each positional argument. Keywords do not count."


def _through_jit(wrapped: Wrapped) -> Wrapped:
    is_jit = wrapped.transform.kind == "jit" and not wrapped.transform.is_map
    return _through_jit(wrapped.inner) if is_jit and isinstance(wrapped.inner, Wrapped) else wrapped


def _is_checked(wrapped: Wrapped) -> bool:
    return wrapped.transform.name in jax.MAPS and not wrapped.options.is_open


def _entries(wrapped: Wrapped) -> int | None:
    axes = wrapped.options.get(None, "in_axes") if _is_checked(wrapped) else None
    return length(axes) if axes else None


def _overlong(wrapped: Wrapped) -> Signature | None:
    """The function's signature, if no call of it can fit `in_axes`."""
    known, count = signature(wrapped), _entries(wrapped) or 0
    is_overlong = known and not known.has("*") and count > len(known.positional)
    return known if known and is_overlong and is_spelled_out(wrapped, known.function) else None
