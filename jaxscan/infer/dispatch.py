"""Which methods a call may reach, where the object may be of a subclass."""

from collections.abc import Iterator
from dataclasses import replace

from jaxscan.infer.values import Instance
from jaxscan.models.naming import is_test
from jaxscan.semantic.reads import memo, memoised
from jaxscan.semantic.scopes import Class, Function, Project
from jaxscan.syntax import nodes as n

_MAX_SUBCLASSES = 64  # each call may reach them all, so the work grows with their square


class Dispatch:
    def __init__(self, project: Project) -> None:
        self.below = memo(_below)
        self._overriders = memo(self._find_overriders)
        self.receiver = memo(self._receiver)

    def _find_overriders(self, cls: Class, name: str) -> dict[Class, Function]:
        """The classes below it with another method of that name."""
        own = cls.method(name)
        return {
            sub: method
            for sub in self.below(cls)
            if (method := sub.method(name)) and method is not own
        }

    def _receiver(self, method: Function) -> Instance:
        """What a method's `self` may be. A subclass that replaces the method never gets here."""
        assert method.owner
        others = self._overriders(method.owner, method.name).items()
        replacing = (cls for cls, override in others if not _may_extend(override))
        return Instance(method.owner, 0, ruled_out=frozenset(replacing))

    def overrides(self, cls: Class, name: str) -> list[Function]:
        methods = dict.fromkeys(self._overriders(cls, name).values())
        return [method for method in methods if not is_placeholder(method)]

    def receivers(self, owner: Instance, name: str) -> list[Instance]:
        """A method's `self`, once for each method of that name that it may have.

        Any other object stays as it is: a program may use only some of the subclasses there.
        """
        if owner.ruled_out is None or not (others := self._overriders(owner.cls, name)):
            return [owner]
        found = list(self._narrowed(owner, others))
        own = owner.cls.method(name)
        if not (found and (own is None or is_placeholder(own))):
            found.insert(0, replace(owner, ruled_out=owner.ruled_out.union(others)))
        return found

    def _narrowed(self, owner: Instance, others: dict[Class, Function]) -> Iterator[Instance]:
        ruled_out, seen = owner.ruled_out or frozenset(), set()
        for cls, method in others.items():
            if cls not in ruled_out and method not in seen and not is_placeholder(method):
                seen.add(method)
                below = (
                    sub
                    for sub in self.below(cls)
                    if sub in ruled_out or others.get(sub) is not method
                )
                yield replace(owner, cls=cls, ruled_out=frozenset(below))


def _below(cls: Class) -> list[Class]:
    """Its descendants, apart from the fakes of tests. None of them, if there are too many."""
    found = [cls]
    for parent in found:
        real = (sub for sub in parent.subclasses if sub.module is cls.module or not is_test(sub))
        found += [sub for sub in real if sub not in found]
        if len(found) > _MAX_SUBCLASSES:
            return []
    return found[1:]


def _may_extend(override: Function) -> bool:
    """Whether it calls a method of its own name, as it does to run the inherited one."""
    attributes = (node for node in override.nodes if isinstance(node, n.Attribute))
    return any(node.attr == override.name for node in attributes)


@memoised
def is_placeholder(method: Function) -> bool:
    return all(
        isinstance(statement, n.Pass | n.Raise)
        or (isinstance(statement, n.ExprStmt) and isinstance(statement.value, n.Constant))
        for statement in method.body
    )
