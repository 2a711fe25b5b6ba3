"""What the pytree rules share: a fault is found for each class, and reported once for its cause."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from jaxscan.checks.pytree.pytrees import Pytree, Pytrees
from jaxscan.findings import Finding, Note
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.rules.base import Rule
from jaxscan.rules.pytree._faults import Fault, position
from jaxscan.semantic.hierarchy import descendants
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, Code, Module, Scope
from jaxscan.settings import Settings

# The classes that share a fault, by its `full_key`.
_Groups = dict[tuple[Hashable, Hashable], list[Class]]


class _Digest(NamedTuple):
    """All of a fault that decides which class reports it. Unlike the fault, it can be cached."""

    key: Hashable
    positions: Hashable  # of its cause and its notes
    # Where it comes from: the class at this place of the MRO, or else the module.
    ancestor: int | None
    is_by_helper: bool  # the cause lies in a function that the ancestor calls
    is_own: bool  # the class itself has a part in it

    @property
    def full_key(self) -> tuple[Hashable, Hashable]:
        return self.key, self.positions


def _is_within(code: Code, cls: Class) -> bool:
    return code.scope.module is cls.module and cls.start <= code.expr.start < cls.end


def _enclosing_class(scope: Scope | None) -> Class | None:
    while scope is not None and not isinstance(scope, Class):
        scope = scope.parent
    return scope


def _digest(cls: Class, fault: Fault) -> _Digest:
    owners = [_enclosing_class(code.scope) for code in fault.places]
    owner = owners[0] or next((owner for owner in owners if owner in cls.mro), None)
    return _Digest(
        fault.key,
        tuple(map(position, fault.places)),
        cls.mro.index(owner) if owner in cls.mro else None,
        owners[0] is None,
        any(_is_within(code, cls) for code in fault.places),
    )


def _home(cls: Class, digest: _Digest) -> Class | Module | None:
    """The base or the module that holds the cause, if the class itself has no part in it."""
    if digest.is_own:
        return None
    base = None if digest.ancestor is None else cls.mro[digest.ancestor]
    return base if isinstance(base, Class) else cls.module


class PytreeRule(Rule):
    def __init__(self, settings: Settings, selected: frozenset[str]) -> None:
        super().__init__(settings, selected)
        self._faults = memo(self._class_faults)
        self._digests = memo(self._cached_digests)
        self._keys = memo(self._nearest_keys)
        self._sufferers = memo(self._group_by_cause)

    def faults(self, pytree: Pytree) -> Iterable[Fault]:
        raise NotImplementedError

    def check(self, module: Module) -> Iterator[Finding]:
        for cls in module.classes if not module.is_stub else ():
            for digest in self._new_digests(cls):
                home = _home(cls, digest)
                group = self._sufferers(home).get(digest.full_key, []) if home else []
                if len(group) < 2:
                    yield self.report(cls, self._faults(cls)[digest.key])
                elif group[0] is cls and (
                    digest.is_by_helper or not self._speaks_for_subclasses(home)
                ):
                    yield self._report_group(cls, self._faults(cls)[digest.key], group[1:])
            if self._speaks_for_subclasses(cls):
                yield from self._for_subclasses(cls)

    def _class_faults(self, cls: Class) -> dict[Hashable, Fault]:
        pytree = cls.project.analysis(Pytrees).of(cls)
        found = self.faults(pytree) if pytree else ()
        # One in which the project has no part is its dependency's to mend.
        return {fault.key: fault for fault in found if cls.is_installed or not fault.is_installed}

    def _cached_digests(self, cls: Class) -> list[_Digest]:
        """With these, an edit of one class does not simulate all that share a base with it."""

        def compute() -> list[tuple[Any, ...]]:
            return [tuple(_digest(cls, fault)) for fault in self._faults(cls).values()]

        if cls.project.analysis(Pytrees).of(cls) is None:
            return []
        return list(map(_Digest._make, cls.project.cached(cls, self.name, compute)))

    def _nearest_keys(self, cls: Class) -> frozenset[Hashable]:
        """The keys of the class's faults. For a class without any, those of its bases."""
        own = frozenset(digest.key for digest in self._digests(cls))
        return own or own.union(
            *(self._keys(base) for base in cls.bases if isinstance(base, Class))
        )

    def _new_digests(self, cls: Class) -> list[_Digest]:
        """Those of the class's faults that none of its bases has too."""
        bases = (base for base in cls.bases if isinstance(base, Class))
        found = self._digests(cls)
        inherited = frozenset[Hashable]().union(*map(self._keys, bases if found else ()))
        return [digest for digest in found if digest.key not in inherited]

    def _group_by_cause(self, home: Class | Module) -> _Groups:
        groups: _Groups = {}
        for cls in descendants(home) if isinstance(home, Class) else home.classes:
            for digest in self._new_digests(cls):
                if _home(cls, digest) is home:
                    group = groups.setdefault(digest.full_key, [])
                    group.append(cls)
                    if digest.is_by_helper:
                        group.sort(key=lambda member: (member.module.path, member.start))
        return groups

    @staticmethod
    def _speaks_for_subclasses(home: Class | Module | None) -> bool:
        """Whether it is a base that registers its subclasses, whose shared faults are its own."""
        if (
            not isinstance(home, Class)
            or home.is_installed
            or "__init_subclass__" not in home.bindings
        ):
            return False
        found = (
            home.project.analysis(Registry).registration(subclass) for subclass in home.subclasses
        )
        return any(
            registration and registration.hook and registration.hook.owner is home
            for registration in found
        )

    def _for_subclasses(self, base: Class) -> Iterator[Finding]:
        for (key, _), group in self._sufferers(base).items():
            digests = self._digests(group[0])
            if len(group) > 1 and not any(one.is_by_helper for one in digests if one.key == key):
                yield self._report_group(base, self._faults(group[0])[key], group)

    def _report_group(self, cls: Class, fault: Fault, others: list[Class]) -> Finding:
        more = f" and {len(others) - 1} more" * (len(others) > 1)
        note = others[0].heading, f"`{others[0].name}`{more} suffer{'s' * (not more)} from this too"
        return self.report(cls, fault._replace(notes=[*fault.notes, note]))

    def report(self, cls: Class, fault: Fault) -> Finding:
        """At the cause, unless that is in another class or file."""
        scope = fault.cause.scope
        is_near = scope.module is cls.module and _enclosing_class(scope) in (None, cls)
        where = fault.cause if is_near or _is_within(fault.cause, cls) else cls.heading
        labelled = [(fault.cause, "the cause is here"), *fault.notes]
        labels = {code.scope.locate(code.expr): label for code, label in labelled if code}
        labels.pop(where.scope.locate(where.expr), None)
        finding = self.finding(
            where.scope,
            where.expr,
            f"`{cls.name}` {fault.message}",
            help=fault.help,
            fix=fault.fix if scope.module is cls.module else None,
            notes=[Note(*note) for note in labels.items()],
            severity=fault.severity,
            symbol=cls.qualname,
        )
        return finding._replace(attributes=fault.attributes)
