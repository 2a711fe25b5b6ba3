"""The mechanical repairs of pytree classes."""

from collections.abc import Iterator

from jaxscan.checks.pytree.pytrees import Pytree, Pytrees
from jaxscan.checks.pytree.round_trips import RoundTrip
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.findings import Edit, Fix
from jaxscan.fixes.importer import spell
from jaxscan.infer.pytrees.registry import Registration
from jaxscan.infer.pytrees.traits import traits
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.hierarchy import descendants
from jaxscan.semantic.index import mentions
from jaxscan.semantic.scopes import Class, Defined, Function
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


def _indent(scope: Defined, offset: int) -> str:
    start = scope.module.document.line_start(offset)
    line = scope.module.text[start:offset]
    return line[: len(line) - len(line.lstrip())]


def decorate(scope: Defined, decorator: str) -> Edit:
    """Adds it as the outermost decorator."""
    start = scope.module.document.line_start(scope.start)
    return Edit(start, start, f"{_indent(scope, scope.start)}@{decorator}\n")


def bypass_constructor(pytree: Pytree) -> Fix | None:
    """Rebuilds through `object.__new__`, if that suits each class that shares the unflatten."""
    cls, unflatten = pytree.cls, pytree.registration.unflatten
    if unflatten is None or not isinstance(unflatten.node, n.FunctionDef):
        return None
    params = [param.name for param in unflatten.params if param.kind.startswith("positional")]
    site = pytree.registration.site
    if unflatten.owner is cls and unflatten.kind == "classmethod" and len(params) == 3:
        made = params[0]
    elif (
        unflatten.parent is cls.parent is cls.module
        and len(params) == 2
        and site
        and not site.bound
    ):
        made = cls.name
    else:
        return None
    if "obj" in params or "object" in cls.module.bindings:
        return None
    sharing = [pytree, *filter(None, map(cls.project.analysis(Pytrees).of, descendants(cls)))]
    plans = {_plan(trip, *params[-2:]) for pytree in sharing for trip in pytree.trips}
    if len(plans) != 1 or (plan := plans.pop()) is None:
        return None
    edit = _new_body(unflatten, [f"obj = object.__new__({made})", *plan, "return obj"])
    return edit and Fix("Rebuild through `object.__new__`", "unsafe", (edit,))


def _plan(trip: RoundTrip, aux: str, children: str) -> tuple[str, ...] | None:
    """Statements that set every attribute, if flatten passes on each one as it is."""
    original, flat = trip.original, trip.flat
    if not (original and flat and trip.rebuilding) or original.escapes or trip.run.assumed:
        return None
    cls = original.cls
    if trip.rebuilding[0].cls is not cls or cls.find("__setattr__") or cls.find("__new__"):
        return None
    places = [(child, f"{children}[{index}]") for index, child in enumerate(flat.children)]
    places += _places(flat.aux, aux)
    lines = []
    for name, value in original.state.items():
        matches = [text for place, text in places if place is value]
        is_unique = sum(part is value for part in original.state.values()) == 1
        if len(matches) != 1 or not is_unique or name.startswith("__"):
            return None
        if traits(cls).is_frozen:
            lines.append(f'object.__setattr__(obj, "{name}", {matches[0]})')
        else:
            lines.append(f"obj.{name} = {matches[0]}")
    return tuple(lines)


def _places(value: v.Value, text: str) -> Iterator[tuple[v.Value, str]]:
    yield value, text
    if isinstance(value, v.Seq) and value.kind in ("tuple", "list"):
        yield from ((item, f"{text}[{index}]") for index, item in enumerate(value.items))
    elif isinstance(value, v.Map):
        named = ((key, value) for key, value in value.entries.items() if str(key).isidentifier())
        yield from ((value, f'{text}["{key}"]') for key, value in named if isinstance(key, str))


def _new_body(function: Function, lines: list[str]) -> Edit | None:
    """None if it would drop a comment, or more than the unpacking and the call."""
    first, *_ = body = function.body
    if isinstance(first, n.ExprStmt) and isinstance(first.value, n.Constant):
        body = body[1:]
    if not body or not all(
        isinstance(statement, n.Assign | n.Delete | n.Return) for statement in body
    ):
        return None
    text, start, end = function.module.text, body[0].start, body[-1].end
    indent = _indent(function, start)
    is_own_line = function.module.document.line_start(start) + len(indent) == start
    return (
        Edit(start, end, f"\n{indent}".join(lines))
        if is_own_line and "#" not in text[start:end]
        else None
    )


def add_classmethod(method: Function) -> Fix | None:
    receiver = method.params[0].name
    is_used = any(
        isinstance(node, n.Name) and node.id == receiver for node in walk(method.body, nested=True)
    )
    if (is_used and receiver == "self") or "classmethod" in method.module.bindings:
        return None
    modules = method.project.modules_using([method.name])
    named = (code.expr for module in modules for code in mentions(module, [method.name]))
    is_called = any(isinstance(expr, n.Attribute) for expr in named)
    edit = decorate(method, "classmethod")
    return Fix("Add `@classmethod`", "unsafe" if is_called else "safe", (edit,))


def register(cls: Class, api: str) -> Fix | None:
    """Adds one of JAX's own decorators, if the class would then survive a round trip."""
    style = KNOWN.registrars[api].style
    if style not in ("methods", "static", "dataclass"):
        return None
    trips = Pytree(Registration(cls, style, api)).trips
    if not trips or not all(
        trip.rebuilt and not trip.impostor and not trip.differences for trip in trips
    ):
        return None
    spelling = spell(cls.parent, cls.start, api)
    if spelling is None:
        return None
    edit = decorate(cls, spelling.text)
    if any(other.start == edit.start for other in spelling.edits):
        edits = (edit._replace(text="".join(edit.text for edit in (*spelling.edits, edit))),)
        return Fix(f"Add `@{spelling.text}`", "unsafe", edits)
    return Fix(f"Add `@{spelling.text}`", "unsafe", (*spelling.edits, edit))
