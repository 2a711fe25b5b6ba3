"""What may be assumed about a class. Each answer builds on its bases', so depth costs little."""

from __future__ import annotations

from collections.abc import Callable

from jaxscan.infer.pytrees.class_uses import UNKNOWN, class_transform, is_inert
from jaxscan.infer.pytrees.fields import literal
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.models import naming
from jaxscan.models.catalog import KNOWN, PYTREE_BASES
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.index import nodes_using
from jaxscan.semantic.reads import memo, memo_property, memoised
from jaxscan.semantic.scopes import Class, External, Function, Module, Project, Reference, Scope
from jaxscan.semantic.writes import settings
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk

_STATELESS = KNOWN.empty_bases | {"builtins.Exception"}
_DEFINING = ("__init__", "__new__", "__eq__")
_MAX_HELPER_DEPTH = 1
_ABSTRACT_BASES = ("abc.ABC", "typing.Protocol")


class Traits:
    def __init__(self, cls: Class) -> None:
        self._cls = cls
        self._registry = cls.project.analysis(Registry)
        self.style = KNOWN.pytree_bases.get(cls.inherits(PYTREE_BASES) or "")
        self.is_named_tuple = self.style == "tuple"
        # A framework's own base class, where the framework is the project.
        self.is_machinery = bool(cls.project.resolver.which(Reference(cls), KNOWN.empty_bases))
        bases = (traits(base) for base in cls.bases if isinstance(base, Class))
        self._bases: list[Traits] = [base for base in bases if not base.is_machinery]
        self.root: Class = self._bases[0].root if self._bases else cls

    @memo_property
    def has_known_bases(self) -> bool:
        others = (base for base in self._cls.bases if not isinstance(base, Class))
        is_known = all(isinstance(other, External) and other.name in _STATELESS for other in others)
        return is_known and all(base.has_known_bases for base in self._bases)

    @memo_property
    def has_hidden_state(self) -> bool:
        """Whether a base or a metaclass may set attributes that no constructor shows."""
        if meta := self._cls.metaclass:
            is_seen = isinstance(meta.target, Class) and not _handles_instances(meta.target)
            if not is_seen and not is_inert(meta.external or UNKNOWN):
                return True
        return not self.has_known_bases or any(base.has_hidden_state for base in self._bases)

    @memo_property
    def _decorators(self) -> list[Reference]:
        """Those of its own that are not a framework's."""
        scope = self._cls.parent
        callees = self._cls.decorator_names
        return [scope.follow(callee) for callee in callees if not class_transform(scope, callee)]

    @memo_property
    def is_as_written(self) -> bool:
        """False if a decorator may have given it or a base other methods than its source shows."""
        if any(site.api == UNKNOWN for site in self._registry.decorations(self._cls)):
            return False
        for reference in self._decorators:
            own = reference.target
            is_attrs = reference.under("attr") or reference.under("attrs")
            if is_attrs or (
                isinstance(own, Function)
                and self._cls.project.analysis(_Known).rewrites_methods(own)
            ):
                return False
        return all(base.is_as_written for base in self._bases)

    @memo_property
    def _may_gain_attributes(self) -> bool:
        is_decorated = any(isinstance(reference.target, Function) for reference in self._decorators)
        is_open = is_decorated or self.style is not None or not self.has_known_bases
        return is_open or any(base._may_gain_attributes for base in self._bases)

    @memo_property
    def _modules(self) -> frozenset[Module]:
        return frozenset({self._cls.module}).union(*(base._modules for base in self._bases))

    def is_patched(self, name: str) -> bool:
        """Whether code beside it or a base sets this attribute on a class."""
        patched = self._cls.project.analysis(_Known).patched
        owners = (owner for module in self._modules for owner in patched(module, name))
        cls = self._cls
        return any(owner is None or owner in cls.mro or cls in owner.mro for owner in owners)

    def lacks(self, name: str) -> bool:
        """Whether it surely lacks an attribute that no class body in its MRO binds."""
        return not self._may_gain_attributes and not self.is_patched(name)

    @memo_property
    def is_frozen(self) -> bool:
        options = self._registry.dataclass_options(self._cls)
        return options is not None and literal(options.get("frozen")) is True

    @memo_property
    def _abstract_methods(self) -> frozenset[str]:
        cls = self._cls
        decorated = (
            (method.name, last_word(decorator) or "")
            for method in cls.methods
            for decorator in method.decorators
        )
        members = (cls.find(name) for base in self._bases for name in base._abstract_methods)
        inherited = (member for member in members if member and member.owner is not cls)
        left = (
            member.name
            for member in inherited
            if member.name in traits(member.owner)._abstract_methods
        )
        return frozenset(name for name, word in decorated if "abstract" in word).union(left)

    @property
    def is_abstract(self) -> bool:
        """Whether it is declared abstract, or is left with an abstract method."""
        bases = (base.name for base in self._cls.bases if isinstance(base, External))
        return any(base in _ABSTRACT_BASES for base in bases) or bool(self._abstract_methods)

    def _own(self, method: str) -> Function | Class | None:
        """The method that its body has: a function, or the class if it is generated or aliased."""
        if f"__{method}__" in self._cls.bindings:
            return self._cls.method(f"__{method}__") or self._cls
        options = self._registry.dataclass_options(self._cls)
        is_generated = options is not None and literal(options.get(method)) is not False
        # Equinox generates a constructor only where no base has written one.
        return self._cls if is_generated and (method, self.style) != ("init", "equinox") else None

    def _inherited(
        self, method: str, ask: Callable[[Traits], Function | Class | None], after: Class
    ) -> Function | Class | None:
        if after is self._cls and len(self._bases) < 2:
            return ask(self._bases[0]) if self._bases else None
        order = self._cls.mro
        later = order[order.index(after) + 1 :] if after in order else ()
        found = (traits(ancestor) for ancestor in later if isinstance(ancestor, Class))
        return next(
            filter(None, (base._own(method) for base in found if not base.is_machinery)), None
        )

    @memo_property
    def _written_initializer(self) -> Function | Class | None:
        return self._own("init") or self.initializer_after(self._cls)

    def initializer_after(self, after: Class) -> Function | Class | None:
        return self._inherited("init", lambda base: base._written_initializer, after)

    @property
    def initializer(self) -> Function | Class | None:
        """The `__init__` that runs: a function, or the dataclass for which it was generated."""
        return self._written_initializer or (self._cls if self.style == "equinox" else None)

    @memo_property
    def comparer(self) -> Function | Class | None:
        """The `__eq__` that runs: a function, or the class for which it was generated."""
        found = self._own("eq") or self._inherited("eq", lambda base: base.comparer, self._cls)
        return found or (self._cls if self.is_named_tuple else None)

    @memo_property
    def may_intern(self) -> bool:
        """Whether calling it twice may give one object."""
        cls = self._cls
        is_cached = naming.is_memoised(cls)
        is_own = is_cached or "__new__" in cls.bindings or bool(cls.node.keywords)
        return is_own or any(base.may_intern for base in self._bases)


class _Known:
    def __init__(self, project: Project) -> None:
        self.rewrites_methods: Callable[[Function], bool] = memo(_rewrites_methods)
        self.patched = memo(_patched_classes)


@memoised
def traits(cls: Class) -> Traits:
    return Traits(cls)


def _may_be_class(owner: n.Expr) -> bool:
    return isinstance(owner, n.Call) or bool(
        naming.CLASS_VARIABLE.fullmatch(last_word(owner) or "")
    )


def _patched_classes(module: Module, name: str) -> set[Class | None]:
    """The classes on which the module sets the attribute. None stands for one that is not known."""
    return {
        receiver_class(write.scope, owner) if not _is_hook(write.scope) else None
        for write, owner in settings(module, name, on_self=False)
        if _may_be_class(owner)
    }


def _is_hook(scope: Scope) -> bool:
    """Whether its `cls` may be another class than its own or a subclass, as in a metaclass."""
    return (
        not (isinstance(scope, Function) and scope.kind == "classmethod") or scope.name == "__new__"
    )


def _rewrites_methods(decorator: Function, depth: int = _MAX_HELPER_DEPTH) -> bool:
    """Whether it may set the constructor or the `==` of its class, perhaps by a computed name."""
    for _, node in nodes_using(decorator, [terms.STORE]):
        match node:
            case (
                n.Call(func=n.Name(id="setattr"), args=[_, n.Constant(value=name), _])
                | n.Assign(targets=[n.Attribute(attr=name)])
            ) if name in _DEFINING:
                return True
            case n.Call(func=n.Name(id="setattr"), args=[owner, computed, _]):
                is_own = depth == _MAX_HELPER_DEPTH and not isinstance(computed, n.Constant)
                if is_own and _may_be_class(owner):
                    return True
    calls = (
        node for node in walk(decorator.body, nested=True) if isinstance(node, n.Call) and node.args
    )
    helpers = dict.fromkeys(decorator.resolve(call.func).target for call in calls if depth)
    return any(
        isinstance(helper, Function) and _rewrites_methods(helper, depth - 1) for helper in helpers
    )


def _handles_instances(metaclass: Class) -> bool:
    """Whether its `__call__` does more with a new instance than return it."""
    member = metaclass.find("__call__")
    if member is None or member.function is None:
        return member is not None
    nodes = list(walk(member.function.body))
    returned = {node.value for node in nodes if isinstance(node, n.Return)}
    calls = (node for node in nodes if isinstance(node, n.Call) and node not in returned)
    return any(last_word(call.func) in ("__call__", "__new__") for call in calls)
