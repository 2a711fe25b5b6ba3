"""Decides, from the source alone, which classes are worth importing."""

from jaxscan.infer.names import imports_jax
from jaxscan.infer.pytrees.registration_calls import RegistrationCalls
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.types import annotation_hint
from jaxscan.runtime.outcome import Certainty
from jaxscan.semantic.hierarchy import descendants
from jaxscan.semantic.scopes import Class, External

# Importing a test, a build script or a model of another framework would cost much and find nothing.
_NEVER_REGISTER = {
    *("absl", "click", "distutils", "django", "docutils", "haiku", "keras", "pydantic", "pytest"),
    *("setuptools", "sphinx", "tensorflow", "torch", "flax.linen"),
}


def certainty(cls: Class) -> Certainty | None:
    """None if JAX has nothing to add about the class."""
    registry = cls.project.analysis(Registry)
    if registration := registry.registration(cls):
        is_record = registration.style == "tuple" and not _may_hold_arrays(cls)
        return None if is_record else "registered"
    is_base = any(map(registry.registration, descendants(cls)))
    if registry.status(cls) == "leaf":
        return "unknown" if _looks_registered(cls, registry) and not is_base else None
    explicit = cls.project.analysis(RegistrationCalls)
    is_in_reach = any(explicit.may_register(base) for base in cls.mro if isinstance(base, Class))
    if is_base or is_in_reach or explicit.sites(cls):
        return "excused"
    paths = [base.name.split(".") for base in cls.mro if isinstance(base, External)]
    outside = {".".join(path[:length]) for path in paths for length in (1, 2)}
    is_test_case = any(path[-1] == "TestCase" for path in paths)
    return None if is_test_case or (outside & _NEVER_REGISTER and not cls.decorators) else "unknown"


def _looks_registered(cls: Class, registry: Registry) -> bool:
    bases = (base for base in cls.mro if isinstance(base, Class))
    return bool(
        cls.find("tree_unflatten")
        or registry.discarded(cls)
        or any(map(registry.registration, bases))
    )


def _may_hold_arrays(cls: Class) -> bool:
    """Whether a named tuple is more than a plain record of a module that never meets JAX."""
    fields = cls.project.analysis(Registry).fields(cls) or ()
    hints = (annotation_hint(field.owner, field.annotation) for field in fields)
    module = cls.module
    return (
        imports_jax(module)
        or "jaxtyping" in module.imported
        or any(hint.kind == "array" and not hint.is_numpy for hint in hints)
    )
