"""Objects whose constructor only stores its arguments, so that their fields are known."""

from dataclasses import replace
from functools import partial

from jaxscan.infer.pytrees.fields import Field, declared_fields
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.values import UNKNOWN, Arguments, Instance, Value, bounded, is_code
from jaxscan.models import linen
from jaxscan.semantic.arguments import Slot, bind
from jaxscan.semantic.index import calls_of
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, Project, Scope
from jaxscan.semantic.writes import settings
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word

_HOOKS = ("__init__", "__new__", "__post_init__", "__getattribute__")
_TRAIN_STATE = frozenset({linen.TRAIN_STATE})


class Records:
    def __init__(self, project: Project) -> None:
        self.fields = memo(_record_fields)
        self.may_change = memo(_may_change)
        self.may_be_patched = memo(partial(_may_be_patched, project))


def constructed(cls: Class, arguments: Arguments, depth: int) -> Instance:
    """A new instance. A record also has the fields that it is given."""
    made = Instance(cls, depth, is_exact=True)
    if all(value is UNKNOWN for value in arguments):
        return made
    fields = cls.project.analysis(Records).fields(cls)
    if fields is None:
        return replace(made, made_with=arguments) if any(map(is_code, arguments)) else made
    slots = (
        Slot(field.name, "keyword-only" if field.kw_only else "positional") for field in fields
    )
    given = bind(slots, arguments.positional, dict(arguments.keywords)).named
    return _with_lasting(made, given)


def with_fields(instance: Instance, changes: dict[str, Value]) -> Instance:
    fields = {**dict(instance.fields), **{name: bounded(value) for name, value in changes.items()}}
    return replace(instance, fields=tuple(sorted(fields.items(), key=lambda field: field[0])))


def is_train_state(cls: Class) -> bool:
    return cls.inherits(_TRAIN_STATE) is not None


def replaced(original: Instance, changes: Arguments, depth: int) -> Value:
    """The result of a record's `replace` or `_replace`."""
    cls = original.cls
    if cls.project.analysis(Records).fields(cls) is None and not is_train_state(cls):
        return UNKNOWN
    if changes.is_open:
        return Instance(cls, depth, is_exact=original.is_exact, ruled_out=original.ruled_out)
    return _with_lasting(replace(original, depth=depth), dict(changes.keywords))


def _with_lasting(record: Instance, given: dict[str, Value]) -> Instance:
    may_change = record.cls.project.analysis(Records).may_change
    lasting = {name: value for name, value in given.items() if not may_change(record.cls, name)}
    return with_fields(record, lasting)


def static_fields_set(scope: Scope, expr: n.Expr, value: Value) -> list[n.Expr]:
    """What the call that has just made a pytree gave to its static fields by keyword."""
    bindings = scope.bindings.get(expr.id, ()) if isinstance(expr, n.Name) else ()
    earlier = [binding.value for binding in bindings if binding.at <= expr.start]
    made = earlier[-1] if earlier else expr
    if not isinstance(made, n.Call):
        return []
    if isinstance(value, Instance) and not is_train_state(value.cls):
        layout = scope.project.analysis(Registry).layout(value.cls)
        static = layout.static if layout else ()
    else:
        static = linen.TRAIN_STATE_STATICS if last_word(made.func) in ("replace", "create") else ()
    return [keyword.value for keyword in made.keywords if keyword.name in static]


def _may_be_patched(project: Project, name: str) -> bool:
    """Whether any code sets an attribute of this name on something other than `self`."""
    modules = project.modules_using([terms.patches(name)])
    owners = (owner for module in modules for _, owner in settings(module, name, on_self=False))
    return any(dotted(owner) != "self" for owner in owners)


def _record_fields(cls: Class) -> list[Field] | None:
    """Its constructor's fields, if it only stores them."""
    own, registry = traits(cls), cls.project.analysis(Registry)
    lineage = _lineage(cls)
    forced = (found for ancestor in lineage for found in calls_of(ancestor, ["__setattr__"]))
    if any(map(cls.find, _HOOKS)) or any(forced):
        return None
    fields = registry.fields(cls)
    # A class with annotations and no constructor is a dataclass, whoever makes it one.
    if fields is None or not own.has_known_bases:
        declared = (declared_fields(home, kw_only=False) for home in reversed(lineage))
        fields = list({field.name: field for found in declared for field in found}.values())
        if not (own.has_known_bases or cls.inherits(linen.MODULE)):
            fields = [field._replace(kw_only=True) for field in fields]
    is_plain = all(
        field.is_known and not (field.converter or field.is_init_var) for field in fields
    )
    return [field for field in fields if field.init] if fields and is_plain else None


def _lineage(cls: Class) -> list[Class]:
    return [ancestor for ancestor in cls.mro if isinstance(ancestor, Class)]


def _may_change(cls: Class, name: str) -> bool:
    own, registration = traits(cls), cls.project.analysis(Registry).registration(cls)
    style = own.style or (registration and registration.style)
    if style in ("tuple", "flax", "equinox", "jdc") or own.is_frozen:
        return False
    is_set = any(any(settings(home, name, on_self=True)) for home in _lineage(cls))
    return is_set or cls.project.analysis(Records).may_be_patched(name)
