"""The parameters of a callable value, and how a transformation treats each."""

from typing import Literal, NamedTuple

from jaxscan.infer.values import Arguments, Closure, Const, Container, Partial, Value, Wrapped
from jaxscan.semantic.scopes import Function
from jaxscan.syntax import nodes as n

Role = Literal["traced", "static", "untouched", "unknown"]


class Signature(NamedTuple):
    function: Function
    positional: tuple[n.Param, ...]
    keyword_only: tuple[n.Param, ...]
    bound: frozenset[str] = frozenset()  # given by a partial's keywords

    def has(self, kind: n.ParamKind) -> bool:
        return any(param.kind == kind for param in self.function.params)

    def is_required(self, param: n.Param) -> bool:
        return param.default is None and param.name not in self.bound

    def accepts_number(self, number: object) -> bool:
        count = len(self.positional)
        return self.has("*") or not isinstance(number, int) or -count <= number < count

    def accepts_name(self, name: object) -> bool:
        params = (*self.positional, *self.keyword_only)
        kinds = [param.kind for param in params if param.name == name]
        return kinds != ["positional-only"] if kinds else self.has("**")


def signature(value: Value) -> Signature | None:
    match value:
        case Closure(function=function):
            positional = (param for param in function.params if param.kind.startswith("positional"))
            keyword_only = (param for param in function.params if param.kind == "keyword-only")
            return Signature(function, tuple(positional), tuple(keyword_only))
        case Wrapped(inner=inner):
            return signature(inner)
        case Partial(callee=callee, arguments=given) if whole := signature(callee):
            left = whole.positional[len(given.positional) :]
            bound = whole.bound.union(name for name, _ in given.keywords)
            cut = next(
                (position for position, param in enumerate(left) if param.name in bound), len(left)
            )
            return Signature(whole.function, left[:cut], left[cut:] + whole.keyword_only, bound)
    return None


def role(
    wrapped: Wrapped,
    known: Signature,
    position: int | None,
    name: str | None,
    *,
    is_seen: bool = False,
) -> Role:
    """What becomes of the argument at `position`, or of the keyword argument `name`.

    Unless the call `is_seen`, the argument might as well be passed the other way.
    """
    transform, options = wrapped.transform, wrapped.options
    if options.is_open:
        return "unknown"
    if transform.is_lifted:
        has_rules = any("argn" in key or key == "in_axes" for key, _ in options.keywords)
        return "unknown" if has_rules or not position else "traced"
    if transform.kind == "grad":
        chosen = literals(options.get(None, "argnums") or Const(0))
        return "traced" if position in (chosen or ()) else "untouched"
    if transform.kind == "map" or transform.has_axes:
        entry = axis(options, position)
        if entry == Const(None):
            return "untouched"
        return "traced" if isinstance(entry, Const) else "unknown"
    return _compiled_role(wrapped, known, position, name, is_seen)


def _compiled_role(
    wrapped: Wrapped, known: Signature, position: int | None, name: str | None, is_seen: bool
) -> Role:
    numbers = literals(wrapped.options.get(None, wrapped.transform.static_numbers))
    names = literals(wrapped.options.get(None, wrapped.transform.static_names))
    if numbers is None or names is None:
        return "unknown"
    # The slip in the options is the cause to report, and not what follows from it.
    if not (all(map(known.accepts_number, numbers)) and all(map(known.accepts_name, names))):
        return "unknown"
    listed = [param.name for param in known.positional]
    # JAX infers numbers from names, and names from numbers, only if one of the two is missing.
    if not (is_seen and numbers and names):
        if position is None and name in listed:
            position = listed.index(name)
        elif position is not None and position < len(listed):
            name = listed[position]
    if name in names or position in numbers:
        return "static"
    from_end = [number for number in numbers if isinstance(number, int) and number < 0]
    if position is None or not from_end:
        return "traced"
    # They count from the end of the call's arguments, which is not always that of the parameters.
    if known.has("*") or not all(map(known.is_required, known.positional)):
        return "unknown"
    return "static" if position - len(listed) in from_end else "traced"


def literals(value: Value | None) -> tuple[object, ...] | None:
    """An option that takes one constant or several. None if it cannot be read."""
    if value is None or value == Const(None):
        return ()
    if isinstance(value, Const):
        return (value.value,)
    if isinstance(value, Container) and value.kind in ("tuple", "list"):
        found = tuple(item.value for item in value.items if isinstance(item, Const))
        return found if len(found) == len(value.items) else None
    return None


def axis(options: Arguments, position: int | None) -> Value | None:
    """The entry of `in_axes` for an argument. None if it cannot be read."""
    axes = options.get(None, "in_axes")
    if options.is_open:
        return None
    if axes is None or position is None:
        return Const(0)
    if isinstance(axes, Container):
        return axes.items[position] if position < len(axes.items) and axes.kind != "dict" else None
    return axes
