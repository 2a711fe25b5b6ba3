"""The class hierarchy across files: bases, method resolution order and subclasses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from jaxscan.semantic.bindings import END, reaching
from jaxscan.semantic.reads import Answers, Recording, memo, memo_property
from jaxscan.semantic.scopes import (
    Ancestor,
    Class,
    External,
    Member,
    Project,
    Reference,
    Scope,
    UnknownBase,
    Variable,
)
from jaxscan.source import terms
from jaxscan.syntax import nodes as n

_OBJECT = External("builtins.object")
NAMED_TUPLES = frozenset({"collections.namedtuple", "typing.NamedTuple"})


class Hierarchy:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._declared: Answers[Class, tuple[Ancestor, ...]] = Answers()
        self._mros: Answers[Class, tuple[Ancestor, ...]] = Answers()
        self._in_cycles: dict[Class, tuple[Ancestor, ...]] = {}
        self._bits: dict[str, int] = {}
        self._names = memo(self._name_mask)
        self.find = memo(self._find)
        self.inherits = memo(self._inherits)
        self.subclasses = memo(self._subclasses)

    def _declared_bases(self, cls: Class) -> tuple[Ancestor, ...]:
        if cls not in self._declared:
            self._declared.keep(
                cls, (), frozenset()
            )  # a base may be spelled through the class itself
            with Recording() as recording:
                bases = [_base(cls.parent, expr, set()) for expr in cls.node.bases]
            self._declared.keep(
                cls, tuple(base for base in bases if base != _OBJECT), recording.reads
            )
        return self._declared[cls]

    def bases(self, cls: Class) -> tuple[Ancestor, ...]:
        """A class in an inheritance cycle has one unknown base, so every walk upward ends."""
        self.mro(cls)
        return self._in_cycles.get(cls) or self._declared[cls]

    def mro(self, cls: Class, path: dict[Class, None] | None = None) -> tuple[Ancestor, ...]:
        if cls in self._mros:
            return self._mros[cls]
        path = {} if path is None else path
        if cls in path:
            cycle = list(path)[list(path).index(cls) :]
            for member in cycle:
                self._declared_bases(member)  # the cycle rests on what each of these has read
                self._in_cycles[member] = (UnknownBase(member.parent, member.node.bases[0]),)
            return (cls,)
        path[cls] = None
        with Recording() as recording:
            bases = self._declared_bases(cls)
            orders = [
                self.mro(base, path) if isinstance(base, Class) else (base,) for base in bases
            ]
        del path[cls]
        inherited = orders[0] if len(orders) == 1 else tuple(_merged([*orders, bases]))
        self._mros.keep(cls, (cls, *self._in_cycles.get(cls, inherited)), recording.reads)
        return self._mros[cls]

    def _name_mask(self, cls: Class) -> int:
        """A bit for each name that it or an ancestor binds, so that a miss costs no walk upward."""
        mask = 0
        for name in cls.bindings:
            mask |= 1 << self._bits.setdefault(name, len(self._bits))
        for base in cls.bases:
            mask |= self._names(base) if isinstance(base, Class) else 0
        return mask

    def _find(self, cls: Class, name: str, after: Class | None) -> Member | None:
        if after is None and (bindings := reaching(cls.bindings.get(name, []), END)):
            at_run_time = [binding for binding in bindings if not binding.context.type_checking]
            return Member(cls, name, tuple(at_run_time or bindings))
        if not self._names(cls) >> self._bits.get(name, len(self._bits)) & 1:
            return None
        bases = [base for base in cls.bases if isinstance(base, Class)]
        if len(bases) == 1:
            return self.find(bases[0], name, None if after is cls else after)
        order = cls.mro
        for ancestor in order[order.index(after) + 1 if after in order else 1 :]:
            if isinstance(ancestor, Class) and reaching(ancestor.bindings.get(name, []), END):
                return self.find(ancestor, name, None)
        return None

    def _inherits(self, cls: Class, names: frozenset[str]) -> str | None:
        if own := self._project.resolver.which(Reference(cls), names):
            return own
        for base in cls.bases:
            if isinstance(base, External) and base.name in names:
                return base.name
            if isinstance(base, Class) and (found := self.inherits(base, names)):
                return found
        return None

    @memo_property
    def _below_installed(self) -> dict[Class, dict[Class, None]]:
        """For each installed class, its subclasses that are the project's, or lead to such."""
        wanted = frozenset({terms.DERIVES})
        modules = (module for module in self._project.modules_using(wanted) if not module.is_stub)
        queue = [cls for module in modules for cls in module.classes_using(wanted)]
        below: dict[Class, dict[Class, None]] = {}
        for cls in queue:
            for base in cls.bases:
                if isinstance(base, Class) and base.is_installed:
                    queue += [] if base in below else [base]
                    below.setdefault(base, {})[cls] = None
        return below

    def _subclasses(self, cls: Class) -> list[Class]:
        if cls.is_installed:
            return list(self._below_installed.get(cls, ()))
        wanted = frozenset(map(terms.derives_from, self._project.spellings(cls.name)))
        return [
            candidate
            for module in self._project.modules_using(wanted)
            # A stub beside its module describes the same classes again.
            if not (module.is_stub and self._project.twin(module))
            for candidate in module.classes_using(wanted)
            if cls in candidate.bases
        ]


def descendants(cls: Class) -> list[Class]:
    """Every class of the project below `cls`, nearest first."""
    found = [cls]
    seen = {cls}
    for parent in found:
        found += [child for child in parent.subclasses if child not in seen]
        seen.update(parent.subclasses)
    return found[1:]


def _base(scope: Scope, expr: n.Expr, seen: set[n.Expr]) -> Ancestor:
    seen.add(expr)
    if isinstance(expr, n.Subscript):
        return _base(scope, expr.value, seen)
    if isinstance(expr, n.Call) and scope.which(expr.func, NAMED_TUPLES):
        return External("collections.namedtuple")
    target = scope.follow(expr).target
    if isinstance(target, Variable) and target.binding.value and target.binding.value not in seen:
        return _base(target.scope, target.binding.value, seen)
    return target if isinstance(target, Class | External) else UnknownBase(scope, expr)


def _merged(orders: list[tuple[Ancestor, ...]]) -> Iterator[Ancestor]:
    """C3 linearisation. Where none exists, the leftmost head goes first."""
    stacks = [list(reversed(order)) for order in orders if order]
    in_tails = Counter(ancestor for stack in stacks for ancestor in stack[:-1])
    done = set()
    while stacks:
        head = next((stack[-1] for stack in stacks if not in_tails[stack[-1]]), stacks[0][-1])
        done.add(head)
        yield head
        for stack in stacks:
            while stack and stack[-1] in done:
                stack.pop()
                in_tails.subtract(stack[-1:])
        stacks = [stack for stack in stacks if stack]
