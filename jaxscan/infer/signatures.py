"""The parameters of a callable value, and how a transformation treats each."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from jaxscan.flow.definitions import definitions
from jaxscan.infer.dispatch import Dispatch
from jaxscan.infer.values import (
    UNKNOWN,
    Applied,
    Closure,
    Const,
    Container,
    Opaque,
    Partial,
    Value,
    Wrapped,
)
from jaxscan.semantic.arguments import Slot, bind_call
from jaxscan.semantic.attributes import callee_of
from jaxscan.semantic.scopes import Function
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, walk

Role = Literal["traced", "static", "untouched", "unknown"]
_WRAPS = frozenset({"functools.wraps"})  # JAX looks through it


class Signature(NamedTuple):
    function: Function
    positional: tuple[n.Param, ...]
    keyword_only: tuple[n.Param, ...]
    bound: frozenset[str] = frozenset()  # given by a partial's keywords
    is_veiled: bool = False  # JAX sees only the `*args` and `**kwargs` of a function around it

    def has(self, kind: n.ParamKind) -> bool:
        return self.is_veiled or any(param.kind == kind for param in self.function.params)

    def bind(self, call: n.Call) -> dict[str, n.Expr]:
        """The expressions of a call of it, by parameter."""
        keyword_only = (Slot(param.name, "keyword-only") for param in self.keyword_only)
        return bind_call([*self.positional, *keyword_only], call)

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
        case Closure(function=wrapper, like=Function() as original) if _forwards(wrapper):
            inner = signature(Closure(original))
            return inner and inner._replace(is_veiled=not wrapper.has_decorator(_WRAPS))
        case Applied(callee=callee, entry=entry, module=module) if inner := signature(callee):
            is_veiled = module is not None  # Haiku, unlike Linen, shows the network's signature
            own = (n.Param(0, 0, name, "positional", None, None) for name in entry.leading)
            return inner._replace(positional=(*own, *inner.positional), is_veiled=is_veiled)
        case Closure(function=function):
            positional = (param for param in function.params if param.kind.startswith("positional"))
            by_name = (param for param in function.params if param.kind == "keyword-only")
            return Signature(function, tuple(positional), tuple(by_name))
        case Wrapped(inner=inner):
            return signature(inner)
        case Partial(callee=callee, arguments=given) if whole := signature(callee):
            left = whole.positional[len(given.positional) :]
            bound = whole.bound.union(name for name, _ in given.keywords)
            cut = next(
                (position for position, param in enumerate(left) if param.name in bound), len(left)
            )
            keyword_only = left[cut:] + whole.keyword_only
            return whole._replace(positional=left[:cut], keyword_only=keyword_only, bound=bound)
    return None


def _forwards(wrapper: Function) -> bool:
    """Whether it hands its positional arguments on as they are, the last of them as `*args`."""
    names = [param.name for param in wrapper.params if param.kind not in ("keyword-only", "**")]
    calls = (node for node in walk(wrapper.body) if isinstance(node, n.Call) and node.args)
    return any(
        isinstance(call.args[-1], n.Starred)
        and [getattr(getattr(arg, "value", arg), "id", "") for arg in call.args] == names
        for call in calls
    )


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
    if transform.is_immediate:
        return "traced"
    if transform.is_lifted and not position:
        return "unknown" if position is None else "untouched"
    if transform.is_lifted and options.get(None, "in_axes") not in (None, Const(0), Const(1)):
        return "unknown"
    if transform.kind == "grad":
        chosen = literals(options.get(None, "argnums") or Const(0)) or ()
        is_counted = position is not None and _has_fixed_count(known)
        from_end = position - len(known.positional) if position is not None and is_counted else None
        return "traced" if position in chosen or from_end in chosen else "untouched"
    has_axes = (transform.kind == "map" or transform.has_axes) and not transform.is_lifted
    if has_axes and (unmapped := _unless_mapped(wrapped, position)):
        return unmapped
    return _compiled_role(wrapped, known, position, name, is_seen)


def _has_fixed_count(known: Signature) -> bool:
    """Negative numbers count from the end of a call's arguments, which may else be anywhere."""
    return not known.has("*") and all(map(known.is_required, known.positional))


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
    if not (is_seen and ((numbers and names) or known.is_veiled)):
        if position is None and name in listed:
            position = listed.index(name)
        elif position is not None and position < len(listed):
            name = listed[position]
    if name in names or position in numbers:
        return "static"
    from_end = [number for number in numbers if isinstance(number, int) and number < 0]
    if position is None or not from_end:
        return "traced"
    if not _has_fixed_count(known):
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


def _unless_mapped(wrapped: Wrapped, position: int | None) -> Role | None:
    """None if the entry of `in_axes`, or of `in_specs`, maps the argument."""
    entry = wrapped.options.get(None, wrapped.transform.axes)
    if entry is None or position is None:
        return None
    if isinstance(entry, Container):
        is_listed = position < len(entry.items) and entry.kind != "dict"
        entry = entry.items[position] if is_listed else UNKNOWN
    if entry == Const(None):
        return "untouched"
    return None if isinstance(entry, Const) or entry is Opaque.SPEC else "unknown"


def layers(value: Value) -> Iterator[Wrapped]:
    """The transformations around a function, outermost first."""
    while isinstance(value, Wrapped | Partial):
        if isinstance(value, Wrapped):
            yield value
        value = value.inner if isinstance(value, Wrapped) else value.callee


def innermost(value: Value) -> Value:
    """What a partial or a transformed function calls in the end."""
    while isinstance(value, Partial | Wrapped):
        value = value.callee if isinstance(value, Partial) else value.inner
    return value


def is_spelled_out(wrapped: Wrapped, function: Function) -> bool:
    """Whether the code names this very function, rather than something that may hold another."""
    owner, known = function.owner, definitions(wrapped.scope)
    is_replaceable = owner and function.project.analysis(Dispatch).overrides(owner, function.name)
    if wrapped.decorated or is_replaceable:
        return wrapped.decorated is function
    given = (known.origin(part) for part in children(wrapped.node) if isinstance(part, n.Expr))
    return any(
        node is function.header or callee_of(wrapped.scope, node) is function
        for node in walk(part for part in given if not isinstance(part, n.IfExp | n.BoolOp))
        if isinstance(node, n.Expr)
    )
