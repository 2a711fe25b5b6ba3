"""A fault of one class, and the places that its message points to."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from jaxscan.checks.pytree.pytrees import Pytree
from jaxscan.findings import Fix, Severity
from jaxscan.semantic.scopes import Class, Code, Function


class Fault(NamedTuple):
    topic: str  # tells apart the faults with one cause, such as by attribute
    cause: Code
    message: str  # what follows the name of the class
    help: str
    notes: Sequence[tuple[Code | None, str]] = ()
    severity: Severity | None = None
    fix: Fix | None = None  # its edits are to the file of the cause
    attributes: tuple[str, ...] = ()  # those that it is about, to match it with a runtime fault

    @property
    def key(self) -> Hashable:
        return self.topic, position(self.cause)

    @property
    def places(self) -> list[Code]:
        return [self.cause, *(code for code, _ in self.notes if code)]

    @property
    def is_installed(self) -> bool:
        return all(code.scope.is_installed for code in self.places)


def position(code: Code) -> Hashable:
    module, expr = code.scope.module, code.expr
    return module.path, module.stable_position(expr.start), expr.end - expr.start


def heading(scope: Class | Function | None) -> Code | None:
    return scope.heading if scope else None


def flattening(pytree: Pytree, name: str | None = None) -> Code | None:
    """What decides where an attribute goes: its field, flatten, or the registration."""
    site = pytree.registration.site
    if not pytree.registration.is_hand_written and (field := pytree.fields.get(name or "")):
        return Code(field.owner, field.name_node)
    return heading(pytree.registration.flatten) or (site and Code(site.scope, site.node))


def rebuilding(pytree: Pytree) -> Code | None:
    site = pytree.registration.site
    return heading(pytree.registration.unflatten) or (site and Code(site.scope, site.node))


def quoted(code: Code) -> str:
    return code.scope.quote(code.expr)
