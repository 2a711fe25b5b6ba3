"""What annotations and pytree declarations say about a value."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Protocol

from jaxscan.infer import parameter_use
from jaxscan.infer.dispatch import Dispatch
from jaxscan.infer.joins import join
from jaxscan.infer.names import public_name
from jaxscan.infer.pytrees.fields import declared_fields
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.records import is_train_state
from jaxscan.infer.types import NUMERIC, annotation_hint
from jaxscan.infer.values import (
    DERIVED,
    TRACER_TEST,
    UNKNOWN,
    Choice,
    Const,
    Data,
    Form,
    Instance,
    Stateful,
    Value,
)
from jaxscan.models import linen, naming, nnx
from jaxscan.models.catalog import KNOWN, NETWORK_BASES
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.index import refers_to
from jaxscan.semantic.reads import memo, memoised
from jaxscan.semantic.scopes import Class, Function, Module, Project, Scope
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word

# A layer is left out, since its annotation does not tell whether it is switched off.
_NNX_OBJECTS = nnx.ACCUMULATORS | nnx.LIBRARY.key_streams


class OpenTraces(Protocol):
    @property
    def depth(self) -> int: ...
    @property
    def staged(self) -> int: ...


class Leaves:
    """Which attributes of pytrees are traced."""

    def __init__(self, project: Project) -> None:
        self._project, self._registry = project, project.analysis(Registry)
        self.names = memo(self._names)
        self.declarers = memo(self._declarers)

    def _names(self, cls: Class) -> tuple[str, ...] | None:
        """Its fields that are leaves. None unless it is a pytree that declares them."""
        if layout := self._registry.layout(cls):
            return layout.leaves
        if not is_train_state(cls):
            return None
        lineage = (ancestor for ancestor in cls.mro if isinstance(ancestor, Class))
        fields = (field for home in lineage for field in declared_fields(home, kw_only=False))
        own = (field.name for field in fields if field.is_known and not field.markers)
        return *linen.TRAIN_STATE_LEAVES, *own

    def _declarers(self, name: str) -> list[Class]:
        """The project's pytrees with such an attribute, if it is a leaf in all of them."""
        found = [
            cls for cls in self._binding(name) if is_copied(cls) and not cls.inherits(linen.MODULE)
        ]
        return found if all(name in (self.names(cls) or ()) for cls in found) else []

    def _binding(self, name: str) -> Iterator[Class]:
        wanted = [terms.binds(name)]
        for module in self._project.modules_using(wanted):
            for statement in module.body_using(frozenset(wanted)):
                if isinstance(statement, n.ClassDef):
                    cls = module.child(statement)
                    if name in cls.annotated or name in cls.bindings:
                        yield cls


def traced_instance(cls: Class, leaves: Data) -> Instance:
    """An argument of a transformation is a copy, if the call works at all."""
    registration = cls.project.analysis(Registry).registration(cls)
    is_readable = cls.project.analysis(Leaves).names(cls) is not None or (
        registration is not None and registration.is_hand_written
    )
    # Whatever its flatten does, an array cannot be static, and so must be a leaf.
    return Instance(cls, leaves.trace, leaves if is_readable else leaves.shaped("filtered"))


def may_hold_refs(module: Module) -> bool:
    """Whether it deals in mutable references, which are often annotated as arrays."""
    return refers_to(module, KNOWN.mutable_references)


def narrowed(scope: Scope, annotation: n.Expr | None, data: Data) -> Value:
    """A traced pytree, as what its annotation says that it is."""
    hint = annotation_hint(scope, annotation)
    if hint.cls and not hint.is_optional:
        is_shared = data.form == "filtered" and not is_copied(hint.cls)
        return UNKNOWN if is_shared else traced_instance(hint.cls, data)
    if hint.is_jax or (data.form == "tree" and hint.kind in NUMERIC):
        if may_hold_refs(scope.module):
            return data.shaped("tree")
        return data.shaped("optional" if hint.is_optional else "array")
    return data if data.form == "tree" and hint.kind != "str" else UNKNOWN


def is_copied(cls: Class) -> bool:
    """Whether a transformation may take it apart, rather than use the object itself."""
    return cls.project.analysis(Registry).status(cls) != "leaf"


def parameter(function: Function, param: n.Param, value: Value, trace: OpenTraces) -> Value:
    """The value as the function sees it."""
    if param.kind in ("*", "**") or (param is function.receiver and not isinstance(value, Data)):
        return value
    if not isinstance(value, Data):
        is_array = value in (DERIVED, TRACER_TEST) and parameter_use.is_array(function, param)
        if is_array and trace.staged and param.annotation is None:
            return Data("array")
        return _refined(function.parent, param.annotation, value, trace)
    if value.is_array or (value.form == "optional" and param.annotation is None):
        return value
    value = value.shaped("tree") if value.form == "optional" else value
    is_used_as_array = parameter_use.is_numeric if value.form == "tree" else parameter_use.is_array
    if param.annotation is None and is_used_as_array(function, param):
        return value.shaped("array")
    return narrowed(function.parent, param.annotation, value)


def returned(function: Function, value: Value, trace: OpenTraces) -> Value:
    """The value as the function's caller sees it."""
    return _refined(function.parent, function.returns, value, trace)


def _refined(scope: Scope, annotation: n.Expr | None, value: Value, trace: OpenTraces) -> Value:
    """What the annotation adds to a value that is not known to be traced."""
    is_derived = value in (DERIVED, TRACER_TEST)
    if annotation is None or not (is_derived or value is UNKNOWN or isinstance(value, Instance)):
        return value
    hint = annotation_hint(scope, annotation)
    if hint.is_optional:
        return value
    if isinstance(value, Instance):
        is_closer = hint.cls and not value.is_exact and value.cls in hint.cls.mro[1:]
        return replace(value, cls=hint.cls) if hint.cls and is_closer else value
    if is_derived and trace.staged:
        leaves = Data("tree", trace.staged, trace.staged)
        # A number, unlike an array, may have come from a shape or a static field.
        if hint.cls and hint.kind == "object":
            return traced_instance(hint.cls, leaves.shaped("filtered"))
        is_spelled_out = naming.ARRAY_TYPE.search(last_word(annotation) or "")
        if hint.kind == "array" and is_spelled_out and not hint.is_numpy:
            return narrowed(scope, annotation, leaves)
    if hint.cls and hint.kind == "object":
        return Instance(hint.cls, trace.depth)
    return value


def annotated(scope: Scope, annotation: n.Expr | None) -> Value:
    """A value outside any trace, of which only the annotation is known."""
    hint = annotation_hint(scope, annotation)
    if hint.cls:
        made = Instance(hint.cls, 0)
        return Choice((made,)) if hint.is_optional else made
    if annotation and (name := public_name(scope, unquoted(scope, annotation))) in _NNX_OBJECTS:
        return Stateful(name, 0)
    is_array = hint.is_jax and not (hint.is_optional or may_hold_refs(scope.module))
    return Data("array") if is_array else UNKNOWN


@memoised
def assumed(function: Function, param: n.Param) -> Value:
    """A parameter's value in an eager call that is not in sight."""
    if param is function.receiver:
        is_instance = function.owner and function.kind != "classmethod"
        return function.project.analysis(Dispatch).receiver(function) if is_instance else UNKNOWN
    return UNKNOWN if param.kind in ("*", "**") else annotated(function.parent, param.annotation)


def presumed(function: Function, param: n.Param, leaves: Data, *, is_input: bool) -> Value:
    """A parameter's value if a caller out of sight compiles the function, and keeps flags static.

    The `is_input` parameter is traced unless its annotation says otherwise.
    """
    hint = annotation_hint(function.parent, param.annotation)
    is_optional = hint.is_optional or default(param) == Const(None)
    if hint.cls:
        is_data = is_copied(hint.cls) and not (is_optional or hint.cls.inherits(NETWORK_BASES))
        return traced_instance(hint.cls, leaves.shaped("filtered")) if is_data else UNKNOWN
    is_array = hint.kind == "array" and not hint.is_numpy
    if is_array or (hint.kind is None and parameter_use.has_shape(function, param)):
        if may_hold_refs(function.module) or not (is_optional or param.default is None):
            return UNKNOWN
        return leaves.shaped("optional" if is_optional else "array")
    is_free = hint.kind in (None, "number") and param.default is None
    return leaves if is_input and is_free and not parameter_use.is_setting(param) else UNKNOWN


def default(param: n.Param) -> Value:
    return Const(param.default.value) if isinstance(param.default, n.Constant) else UNKNOWN


def traced_field(instance: Instance, name: str) -> Value | None:
    """None unless `name` is a field among the instance's traced leaves."""
    cls, leaves = instance.cls, instance.leaves
    names = cls.project.analysis(Leaves).names(cls)
    if leaves is None or (names is not None and name not in names) or not is_copied(cls):
        return None
    if (declared := declaration(cls, name)) is None:
        return None if names is None else leaves if leaves.form == "tree" else DERIVED
    owner, field = declared
    if isinstance(field.value, n.Constant) and field.value.value is None:
        return DERIVED  # optional, whatever its annotation says
    hint = annotation_hint(owner, field.annotation)
    is_array = hint.kind == "array" and not hint.is_numpy
    if names is None and not (is_array or hint.cls):
        return None
    form: Form = "tree" if is_array else "filtered" if names is None else leaves.form
    value = narrowed(owner, field.annotation, leaves.shaped(form))
    return None if value is UNKNOWN else value


def declaration(cls: Class, name: str) -> tuple[Class, n.AnnAssign] | None:
    """Where the class or a base annotates an attribute."""
    homes = (home for home in cls.mro if isinstance(home, Class) and name in home.annotated)
    return next(((home, home.annotated[name]) for home in homes), None)


def array_field(cls: Class, name: str) -> Data | None:
    """A field of a pytree that is declared an array. Traced code can only have stored JAX's."""
    if not (is_copied(cls) and (declared := declaration(cls, name))):
        return None
    hint = annotation_hint(declared[0], declared[1].annotation)
    is_array = hint.kind == "array" and not (hint.is_numpy or hint.is_optional)
    return Data("array") if is_array and not may_hold_refs(cls.module) else None


def field_by_name(project: Project, tree: Data, name: str) -> Value:
    """An attribute of a traced object whose class is not known."""
    declarers = project.analysis(Leaves).declarers(name)
    values = [traced_field(traced_instance(cls, tree), name) or DERIVED for cls in declarers]
    if not values and name in linen.TRAIN_STATE_LEAVES and tree.form == "tree":
        return tree
    found = reduce(join, values) if values else DERIVED
    return found if isinstance(found, Data | Instance) else DERIVED
