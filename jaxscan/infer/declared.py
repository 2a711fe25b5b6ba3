"""What annotations and pytree declarations say about a value."""

from jaxscan.infer import parameter_use
from jaxscan.infer.library import ARRAY_TYPES, SCALAR_TYPES
from jaxscan.infer.names import public_name
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.values import UNKNOWN, Const, Data, Instance, Value
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.scopes import Class, Function, Scope
from jaxscan.semantic.text import may_hold_refs
from jaxscan.syntax import nodes as n


def _declared_type(scope: Scope, annotation: n.Expr | None) -> Class | str:
    """A class of the project, or a public name."""
    if isinstance(annotation, n.Constant) and str(annotation.value).isidentifier():
        annotation = unquoted(scope, annotation)
    if isinstance(annotation, n.Subscript):
        is_shaped = public_name(scope, annotation.value).startswith("jaxtyping.")
        if is_shaped and isinstance(annotation.index, n.Tuple):
            return _declared_type(scope, annotation.index.elts[0])
        annotation = annotation.value
    if annotation is None:
        return ""
    target = scope.resolve(annotation).target
    return public_name(scope, annotation) or (target if isinstance(target, Class) else "")


def traced_instance(cls: Class, leaves: Data) -> Instance:
    """An argument of a transformation is a copy, if the call works at all."""
    is_pytree = cls.project.analysis(Registry).layout(cls) is not None
    return Instance(cls, leaves.trace, leaves if is_pytree else None)


def _narrowed(scope: Scope, annotation: n.Expr | None, data: Data) -> Value:
    declared = _declared_type(scope, annotation)
    if isinstance(declared, Class):
        is_shared = data.form == "filtered" and not is_copied(declared)
        return UNKNOWN if is_shared else traced_instance(declared, data)
    if declared in ARRAY_TYPES or (data.form == "tree" and declared in SCALAR_TYPES):
        return data.shaped("tree" if may_hold_refs(scope.module) else "array")
    return data if data.form == "tree" and declared != "builtins.str" else UNKNOWN


def is_copied(cls: Class) -> bool:
    """Whether a transformation may take it apart, rather than use the object itself."""
    return cls.project.analysis(Registry).status(cls) != "leaf"


def parameter(function: Function, param: n.Param, value: Value) -> Value:
    """The value as the function sees it."""
    if not isinstance(value, Data) or value.is_array:
        return value
    is_used_as_array = parameter_use.is_numeric if value.form == "tree" else parameter_use.is_array
    if param.annotation is None and is_used_as_array(function, param):
        return value.shaped("array")
    return _narrowed(function.parent, param.annotation, value)


def assumed(function: Function, param: n.Param) -> Value:
    """A parameter's value in an eager call that is not in sight."""
    if param is function.receiver:
        is_instance = function.owner and function.kind != "classmethod"
        return Instance(function.owner, 0) if function.owner and is_instance else UNKNOWN
    if param.kind in ("*", "**"):
        return UNKNOWN
    declared = _declared_type(function.parent, param.annotation)
    if isinstance(declared, Class):
        return Instance(declared, 0)
    is_array = declared in ARRAY_TYPES and not may_hold_refs(function.module)
    return Data("array") if is_array else UNKNOWN


def default(param: n.Param) -> Value:
    return Const(param.default.value) if isinstance(param.default, n.Constant) else UNKNOWN


def traced_field(instance: Instance, name: str) -> Value | None:
    """None unless `name` is a field among the instance's traced leaves."""
    layout = instance.leaves and instance.cls.project.analysis(Registry).layout(instance.cls)
    if not (instance.leaves and layout and name in layout.leaves):
        return None
    for owner in instance.cls.mro:
        if isinstance(owner, Class) and name in owner.annotated:
            return _narrowed(owner, owner.annotated[name].annotation, instance.leaves)
    return UNKNOWN
