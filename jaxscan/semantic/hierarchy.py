"""The class hierarchy across files: bases, method resolution order and subclasses."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from jaxscan.semantic.bindings import END, Binding, reaching
from jaxscan.semantic.facts import last_word
from jaxscan.semantic.resolver import External, Reference
from jaxscan.semantic.scopes import Class, Function, Module, Scope, Variable
from jaxscan.syntax import nodes as n

if TYPE_CHECKING:
    from jaxscan.semantic.project import Project


class UnknownBase(NamedTuple):
    """A base that is computed, or whose name does not resolve."""

    scope: Scope
    expr: n.Expr


Ancestor = Class | External | UnknownBase
_NAMED_TUPLE_FACTORIES = frozenset({"collections.namedtuple", "typing.NamedTuple"})
_ACCESSORS = ("setter", "deleter")


class Member(NamedTuple):
    """A name that a class body binds."""

    owner: Class
    name: str
    bindings: tuple[Binding, ...]  # more than one if it is bound conditionally

    def resolve(self) -> Reference:
        return self.owner.project.resolver.agreed(self.owner, self.name, list(self.bindings))

    @property
    def function(self) -> Function | None:
        """Its `def`, through aliases; for a property, the getter."""
        target = self.resolve().target
        if not isinstance(target, Function):
            return None
        if any(last_word(decorator) in _ACCESSORS for decorator in target.decorators):
            return next(at for at in self.owner.methods if at.name == target.name or at is target)
        return target


class Hierarchy:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._bases: dict[Class, tuple[Ancestor, ...]] = {}
        self._mros: dict[Class, tuple[Ancestor, ...]] = {}
        self._bits: dict[str, int] = {}
        self._names = cache(self._name_mask)
        self.find = cache(self._find)
        self.inherits = cache(self._inherits)
        self.subclasses = cache(self._subclasses)
        self._by_base_word = cache(self._index_by_base_word)

    def _declared_bases(self, cls: Class) -> tuple[Ancestor, ...]:
        if cls not in self._bases:
            self._bases[cls] = ()  # a base may be spelled through the class itself
            bases = (_base(cls.parent, expr, set()) for expr in cls.node.bases)
            self._bases[cls] = tuple(at for at in bases if at != External("builtins.object"))
        return self._bases[cls]

    def bases(self, cls: Class) -> tuple[Ancestor, ...]:
        """A class in an inheritance cycle has one unknown base, so every walk upward ends."""
        self.mro(cls)
        return self._bases[cls]

    def mro(self, cls: Class, path: dict[Class, None] | None = None) -> tuple[Ancestor, ...]:
        if cls in self._mros:
            return self._mros[cls]
        path = {} if path is None else path
        if cls in path:
            for member in list(path)[list(path).index(cls) :]:
                self._bases[member] = (UnknownBase(member.parent, member.node.bases[0]),)
                self._mros[member] = (member, *self._bases[member])
            return self._mros[cls]
        path[cls] = None
        bases = self._declared_bases(cls)
        orders = [self.mro(at, path) if isinstance(at, Class) else (at,) for at in bases]
        del path[cls]
        inherited = orders[0] if len(orders) == 1 else tuple(_merged([*orders, bases]))
        return self._mros.setdefault(cls, (cls, *inherited))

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
            at_run_time = [at for at in bindings if not at.context.type_checking]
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

    @cached_property
    def _users(self) -> dict[str, list[Module]]:
        users = defaultdict(list)
        for module in self._project.modules.values():
            # A stub beside its module describes the same classes again.
            if not (module.is_stub and self._project.twin(module)):
                for word in module.facts.base_names:
                    users[word].append(module)
        return users

    @staticmethod
    def _index_by_base_word(module: Module) -> dict[str | None, list[Class]]:
        index = defaultdict(list)
        for cls in module.classes:
            for base in cls.node.bases:
                index[last_word(base)].append(cls)
        return index

    def _subclasses(self, cls: Class) -> list[Class]:
        found = {
            candidate
            for word in self._project.spellings(cls.name)
            for module in self._users.get(word, ())
            for candidate in self._by_base_word(module)[word]
            if cls in candidate.bases
        }
        return sorted(found, key=lambda at: (at.module.path, at.start))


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
    if isinstance(expr, n.Call) and scope.which(expr.func, _NAMED_TUPLE_FACTORIES):
        return External("collections.namedtuple")
    target = scope.resolve(expr).target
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
