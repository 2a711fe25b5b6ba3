"""What methods do to an instance after its construction: the attributes they set and read."""

from jaxscan.checks.pytree.stores import LIFE_CYCLE, Store, accessed, method_stores
from jaxscan.infer.pytrees.traits import traits
from jaxscan.semantic.index import mentions
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, Function, Project
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk

# Bounds on what a class inherits, so that the work grows linearly with depth.
_MAX_STORES = 32
_MAX_READERS = 32
_ALLOW_ABSENCE = ("hasattr", "getattr", "AttributeError", "__dict__", "vars")


class Methods:
    def __init__(self, project: Project) -> None:
        self.stores = memo(self._stores)
        self.readers = memo(self._readers)

    def _stores(self, cls: Class) -> tuple[Store, ...]:
        """One of each kind for each attribute and method that `cls` ends up with, its own first."""
        if traits(cls).is_machinery:
            return ()
        own = [store for method in cls.methods for store in method_stores(method)]
        inherited = (
            store for base in cls.bases if isinstance(base, Class) for store in self.stores(base)
        )
        found = [*own, *(store for store in inherited if not _hides(cls, store.method))]
        return tuple(
            {(store.attribute, store.method.name, *store[3:]): store for store in found}.values()
        )[:_MAX_STORES]

    def _readers(self, cls: Class, attribute: str) -> tuple[Function, ...]:
        """Some of its methods that use the attribute, other than to build or flatten."""
        found = [
            method
            for method in cls.functions([attribute])
            if method.parent is cls
            and (method.name == "__getitem__" or not LIFE_CYCLE.fullmatch(method.name))
            and _reads(method, attribute)
        ]
        for base in cls.bases:
            inherited = self.readers(base, attribute) if isinstance(base, Class) else ()
            found += [store for store in inherited if not _hides(cls, store)]
        return tuple(found[:_MAX_READERS])

    def matters(self, cls: Class, attribute: str) -> bool:
        """Whether anything could notice that the attribute has changed."""
        is_seen = not attribute.startswith("_") or bool(self.readers(cls, attribute))
        return is_seen and not self.is_cache(cls, attribute)

    def is_required(self, cls: Class, attribute: str) -> bool:
        """Whether a method reads it, and none is ready for its absence."""
        readers = self.readers(cls, attribute)
        nodes = walk((reader.node for reader in readers), nested=True)
        words = (last_word(node) for node in nodes if isinstance(node, n.Expr))
        return bool(readers) and not any(word in _ALLOW_ABSENCE for word in words)

    def overrides_reader(self, cls: Class, attribute: str) -> bool:
        bases = (base for base in cls.bases if isinstance(base, Class))
        return any(
            _hides(cls, function) for base in bases for function in self.readers(base, attribute)
        )

    def is_cache(self, cls: Class, attribute: str) -> bool:
        return any(store.is_memo for store in self.stores(cls) if store.attribute == attribute)


def _hides(cls: Class, method: Function) -> bool:
    """Whether its body overrides an inherited method, and never calls it."""
    if method.name not in cls.bindings:
        return False
    uses = (code.expr for code in mentions(cls, [method.name]))
    owners = (use.value for use in uses if isinstance(use, n.Attribute))
    return not any(
        isinstance(owner, n.Call) or last_word(owner) == method.parent.name for owner in owners
    )


def _reads(method: Function, attribute: str) -> bool:
    nodes = list(walk(method.body, nested=True))
    targets = {target for node in nodes if isinstance(node, n.Assign) for target in node.targets}
    targets |= {node.target for node in nodes if isinstance(node, n.AugAssign)}
    return any(accessed(node) == attribute and node not in targets for node in nodes)
