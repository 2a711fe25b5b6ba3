"""Calls of `vmap` and `pmap` that do not fit their `in_axes`."""

from collections.abc import Iterator

from jaxscan.checks.calls.slips import Slip, title
from jaxscan.infer.events import Invoked, Supplied
from jaxscan.infer.names import public_name
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.signatures import Signature, is_spelled_out, role, signature
from jaxscan.infer.structures import length
from jaxscan.infer.values import (
    Arguments,
    Const,
    Container,
    Instance,
    Value,
    Wrapped,
    contents,
    is_number,
    parts,
)
from jaxscan.models import jax
from jaxscan.semantic.scopes import Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk
from jaxscan.wording import plural

_ONE_EACH = "Give `in_axes` one entry for each positional argument. Keywords do not count."


def _is_checked(wrapped: Wrapped) -> bool:
    """Linen's maps leave out the module, and the static arguments of `pmap` may have no entry."""
    transform, options = wrapped.transform, wrapped.options
    is_usual = transform.is_map and not (transform.is_lifted or transform.is_filtered)
    return is_usual and not (options.is_open or options.get(None, transform.static_numbers))


def _axes(wrapped: Wrapped) -> Value:
    return (_is_checked(wrapped) and wrapped.options.get(None, "in_axes")) or Const(0)


def _overlong(wrapped: Wrapped) -> Signature | None:
    """The function's signature, if no call of it can fit `in_axes`."""
    known, count = signature(wrapped), length(_axes(wrapped)) or 0
    is_overlong = known and not known.has("*") and count > len(known.positional)
    return known if known and is_overlong and is_spelled_out(wrapped, known.function) else None


def unusable_axes(wrapped: Wrapped) -> Iterator[Slip]:
    axes = _axes(wrapped)
    if known := _overlong(wrapped):
        takes = plural(len(known.positional), "positional argument")
        entries = plural(length(axes) or 0, "entry", "entries")
        message = f"`in_axes` has {entries}, but {title(known.function)} takes {takes}"
        yield Slip(wrapped.node, wrapped, message, _ONE_EACH)
    if isinstance(axes, Container) and axes.builtin == "dict" and wrapped.transform.is_plain:
        yield Slip(wrapped.node, wrapped, "`in_axes` is a dict, and must be a tuple", _ONE_EACH)
    for entry in contents([axes]):
        if isinstance(entry, Instance) and Const(None) in parts(entry) and _drops_none(entry):
            message = (
                f"the flatten of `{entry.cls.name}` leaves out a child that is None, so this "
                "`in_axes` has another structure than the argument"
            )
            remedy = "Return the children from flatten as they are. JAX flattens them in turn."
            yield Slip(wrapped.node, wrapped, message, remedy)


def _drops_none(instance: Instance) -> bool:
    """Whether its flatten has JAX flatten the children, for which None is no leaf."""
    registration = instance.cls.project.analysis(Registry).registration(instance.cls)
    flatten = registration and registration.flatten
    return flatten is not None and any(
        public_name(flatten, call.func) in jax.TREE_FLATTENERS and not call.argument(1, "is_leaf")
        for call in walk(flatten.body)
        if isinstance(call, n.Call)
    )


def _through_jit(wrapped: Wrapped) -> Wrapped:
    is_jit = wrapped.transform.kind == "jit" and not wrapped.transform.is_map
    return _through_jit(wrapped.inner) if is_jit and isinstance(wrapped.inner, Wrapped) else wrapped


def misfits(call: Invoked) -> Iterator[Slip]:
    wrapped = _through_jit(call.wrapped)
    if not _is_checked(wrapped) or _overlong(wrapped):
        return
    count, given, label = length(_axes(wrapped)), call.arguments, wrapped.transform.label
    if count is not None and count != len(given.positional) and not given.is_open:
        keywords = ", ".join(f"`{name}`" for name, _ in given.keywords)
        message = (
            f"`in_axes` has {plural(count, 'entry', 'entries')}, but the call has "
            f"{plural(len(given.positional), 'positional argument')}"
            f"{keywords and ' beside ' + keywords}, so `{label}` raises"
        )
        yield Slip(call.node, wrapped, message, _ONE_EACH)
    elif _maps_nothing(wrapped, given):
        message = "every entry of `in_axes` is None, so there is no axis to map"
        yield Slip(call.node, wrapped, message, "Map an argument, or give `axis_size`.")
    elif call.is_sure and wrapped.transform.name == jax.VMAP and (known := signature(wrapped)):
        for passed in call.passed():
            is_mapped = role(wrapped, known, passed.position, passed.name) == "traced"
            if passed.expr and is_mapped and (what := _without_axis(call.scope, passed)):
                subject = (
                    f"the keyword `{passed.name}`" if passed.name else call.scope.quote(passed.expr)
                )
                message = f"`{label}` maps {subject}, but {what} has no axis"
                remedy = "Give it an axis, or pass it by position with `None` in `in_axes`."
                yield Slip(passed.expr, wrapped, message, remedy)


def _maps_nothing(wrapped: Wrapped, given: Arguments) -> bool:
    """A keyword argument is always mapped."""
    has_size = given.keywords or given.is_open or wrapped.options.get(None, "axis_size")
    return not has_size and set(contents([_axes(wrapped)])) == {Const(None)}


def _without_axis(scope: Scope, passed: Supplied) -> str:
    value = passed.value
    if isinstance(value, Container) and value.builtin == "list":
        return "a list of Python numbers" * any(map(is_number, value.items))
    home, made = scope.assigned(passed.expr) if passed.expr else (scope, None)
    if isinstance(made, n.Call) and public_name(home, made.func) == jax.KEY:
        return "one key" * (len(made.args) == 1 and isinstance(made.args[0], n.Constant))
    return "a Python scalar" * is_number(value)
