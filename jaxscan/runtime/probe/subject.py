"""What a check is given, and what it gives back."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import objects, wording

RULES = (
    "dense-mismatch",
    "hidden-array",
    "keyed-flatten-differs",
    "leaves-overridden",
    "not-a-pytree",
    "placeholder-rejected",
    "round-trip-changes",
    "round-trip-raises",
    "transform-fails",
    "treedef-collides",
    "treedef-differs",
    "untraceable-leaf",
)
"""The rules that one process can check."""

ROUND_TRIP = """\
leaves, treedef = jax.tree.flatten(obj)
back = jax.tree.unflatten(treedef, leaves)"""


@dataclass(frozen=True)
class Problem:
    rule: str
    message: str
    """What is wrong, as a predicate whose subject is the class."""
    code: str
    """Statements that raise, given `obj` (and `twin`, if they name it)."""
    severity: str = "error"
    topic: str = ""
    """The attribute or step concerned, by which a subclass's fault is matched with its base's."""
    culprit: type | None = None
    """The class at fault, when that is one which the subject holds."""
    outer_code: str = ""
    """With a culprit, `code` takes that instance as `obj`, and this takes the subject."""
    remedy: str = ""
    """What to do, where the rule's usual advice does not fit."""
    attributes: tuple[str, ...] = ()
    """Those of the instance that the fault is about, to match it with a static finding."""
    needs_second_unflatten: bool = False
    """The first unflatten of a treedef works, so only the aux data can be to blame."""
    is_refusal_of_result: bool = False
    """JAX refuses the form of what flatten returns, whatever values are in it."""
    flattener: type | None = None
    source: type | None = None
    """See `heredity` for these two."""

    def plain(self, reproducer: str) -> dict[str, Any]:
        """The fields of the driver's `Fault`."""
        return {
            "rule": self.rule,
            "severity": self.severity,
            "message": self.message,
            "topic": self.topic,
            "culprit": self.culprit and objects.dotted_name(self.culprit),
            "is_held": self.culprit is not None,
            "reproducer": reproducer,
            "remedy": self.remedy,
            "attributes": self.attributes,
            "needs_second_unflatten": self.needs_second_unflatten,
            "flattener": self.flattener and objects.dotted_name(self.flattener),
            "source": self.source and objects.dotted_name(self.source),
        }


def attributes_in(*paths: str) -> tuple[str, ...]:
    """The names along paths such as `.layers[0].bias`."""
    return tuple(name for path in paths for name in re.findall(r"[^\W\d]\w*", path))


class Inconclusive(Exception):
    """A check could not tell a fault from a design; the message says why."""


@dataclass(frozen=True)
class Trial:
    """The outcome of running a piece of a reproducer."""

    code: str
    names: dict[str, Any]
    error: BaseException | None

    @property
    def reason(self) -> str:
        return objects.describe_error(self.error) if self.error else ""

    @property
    def failure(self) -> str:
        """The reason, with the line of the class of `obj` that led to it."""
        return wording.failure(self.error, type(self.names["obj"])) if self.error else ""


def run(code: str, **given: Any) -> Trial:
    names = {"jax": jax, "jnp": jnp, "np": np, **given}
    try:
        exec(code, names)
    except objects.USER_ERRORS as error:
        return Trial(code, names, error)
    return Trial(code, names, None)


@dataclass(frozen=True)
class Subject:
    obj: Any
    twin: Any = None
    """A second instance, made from the same argument objects."""
    fresh: Any = None
    """A third, made from equal arguments that are new objects."""
    neighbours: Callable[[], Iterable[tuple[str, Any]]] = tuple
    """Instances that differ in one setting, each with its source text."""
    guesses: list[Any] = field(default_factory=list)
    """Argument objects that may be of the wrong kind, so that where they end up proves nothing."""
    remake: Callable[[], Any] | None = None
    """Makes an instance that a check may change."""
    has_overrides: bool = False
    """An optional argument was guessed, which the class might otherwise work out itself."""
    is_traced: bool = False
    """The instance is known to be passed to a transformation."""

    def run(self, code: str, **given: Any) -> Trial:
        return run(code, obj=self.obj, twin=self.twin, **given)


Check = Callable[[Subject], Problem | None]
