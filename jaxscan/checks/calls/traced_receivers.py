"""Methods that `jit` compiles with a traced `self`, and classes that it cannot trace."""

from jaxscan.infer.class_state import State
from jaxscan.infer.events import Wrapping
from jaxscan.infer.signatures import role, signature
from jaxscan.infer.values import Closure
from jaxscan.models import naming
from jaxscan.semantic.scopes import Class, External, Function


def compiled_method(event: Wrapping) -> Function | None:
    """The method, if the transformation traces its receiver."""
    wrapped = event.wrapped
    transform, known = wrapped.transform, signature(wrapped)
    if known is None or transform.kind != "jit" or transform.is_filtered:
        return None
    method = known.function
    if not (isinstance(wrapped.inner, Closure) and method.owner is event.scope and method.receiver):
        return None
    # A decorator further out may pass something else.
    is_outermost = len(method.decorators) <= 1 + (method.kind != "method")
    is_traced = role(wrapped, known, 0, None) == "traced"
    is_conventional = method.receiver.name in ("self", "cls")
    return method if is_outermost and is_traced and is_conventional else None


def is_never_traceable(cls: Class) -> bool:
    state = cls.project.analysis(State)
    bases = (base.name for base in state.foreign_bases(cls) if isinstance(base, External))
    is_number = any(name.startswith(("builtins.", "enum.Int")) for name in bases)
    is_abstract = any(
        method.has_decorator(frozenset({"abc.abstractmethod"})) for method in cls.methods
    )
    awaits_subclass = (is_abstract or naming.MIXIN.search(cls.name)) and not cls.subclasses
    if is_number or awaits_subclass or cls.find("__jax_array__"):
        return False
    return state.is_plain_linen(cls) or not state.has_pytree_below(cls)
