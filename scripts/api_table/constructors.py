"""The parameters of a class that has no `__init__` of its own."""

from collections.abc import Callable
from dataclasses import replace

from jaxscan.checks.api.table import State

from .definitions import ClassBody, Definition, Reference, Value

# The classes that make a dataclass of each subclass, with the fields that they put last.
_RECORD_BASES = {
    "equinox.Module": (),
    "flax.linen.Module": ("parent", "name"),
    "flax.struct.PyTreeNode": (),
}
_INERT_BASES = ("abc.ABC", "typing.Generic", "typing.NamedTuple")


class Constructors:
    """`follow` gives what a reference stands for in one release."""

    def __init__(self, follow: Callable[[Value], Value]) -> None:
        self._follow = follow
        roots = ((follow(Reference(name)), last) for name, last in _RECORD_BASES.items())
        self._roots = {id(root): last for root, last in roots if root}

    def completed(self, cls: Definition) -> Definition:
        body = cls.body
        if body is None or "__init__" in body.methods or not body.is_plain:
            return cls
        if (fields := self._fields(cls)) is not None:
            words = [name + "=" * is_optional for name, is_optional in fields.items()]
            keywords = dict.fromkeys(fields, State.PRESENT)
            return replace(
                cls, keywords=keywords, closed=True, signature=", ".join(words), is_exact=True
            )
        match self._bases(body):
            case [Definition() as base] if not (
                body.is_record or self._root_fields(cls) is not None
            ):
                return replace(self.completed(base), members=cls.members, body=body)
        return cls

    def _bases(self, body: ClassBody) -> list[Value]:
        inert = [Reference(name) for name in _INERT_BASES]
        return [self._follow(base) for base in body.bases if base not in inert]

    def _lineage(self, cls: Value) -> list[Value]:
        """Up to a base that makes records. None stands for all that cannot be followed."""
        if not (isinstance(cls, Definition) and cls.body) or id(cls) in self._roots:
            return [cls]
        bases = self._bases(cls.body)
        above = self._lineage(bases[0]) if len(bases) == 1 else [None] if bases else []
        return [*above, cls]

    def _root_fields(self, cls: Definition) -> tuple[str, ...] | None:
        return self._roots.get(id(self._lineage(cls)[0]))

    def _fields(self, cls: Definition) -> dict[str, bool] | None:
        """Those of a record, each with whether it may be left out."""
        last = self._root_fields(cls)
        own = self._lineage(cls)[last is not None :]
        fields: dict[str, bool] = {}
        for ancestor in own:
            body = ancestor.body if isinstance(ancestor, Definition) else None
            if not body or not body.is_plain or "__init__" in body.methods:
                return None
            if last is None and not body.is_record:
                return None
            fields |= {name: has or fields.get(name, False) for name, has in body.fields.items()}
        return fields | dict.fromkeys(last or (), True) if own else None
