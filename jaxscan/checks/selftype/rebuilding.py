"""Whether flatten and unflatten give back the receiver's class, as `jax.tree.map` needs."""

from typing import NamedTuple

from jaxscan.checks.selftype.classes import is_final
from jaxscan.checks.selftype.values import Use
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.semantic.hierarchy import descendants
from jaxscan.semantic.scopes import Class


class Rebuilding(NamedTuple):
    uses: tuple[Use, ...]  # the `tree_unflatten` that has the last word, if there is one
    covers_subclasses: bool  # if not, an unregistered subclass is a leaf


def rebuilding(cls: Class) -> Rebuilding | None:
    """None unless the class and each of its subclasses in the project is a pytree."""
    registry = cls.project.analysis(Registry)
    registration = registry.registration(cls)
    if registration is None or registration.style in ("functions", "static"):
        return None
    # NNX objects were no pytrees before flax 0.11, and a subclass can still opt out.
    is_inherited = registration.is_inherited and registration.style != "nnx"
    if not is_inherited and not all(map(registry.registration, descendants(cls))):
        return None
    uses: tuple[Use, ...] = ()
    if registration.style == "methods":
        if registration.unflatten is None:
            return None
        uses = (Use("tree_unflatten", registration.unflatten, is_hook=True),)
    return Rebuilding(uses, is_inherited or is_final(cls))
