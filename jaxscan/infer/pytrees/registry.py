"""Whether a class is a pytree, and how. Ask through `project.analysis(Registry)`."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from jaxscan.infer.pytrees.class_uses import (
    UNKNOWN,
    Passed,
    Site,
    apply,
    hook_sites,
    is_inert,
)
from jaxscan.infer.pytrees.conditions import Bound
from jaxscan.infer.pytrees.fields import Field, declared_fields, literal, strings, tuple_fields
from jaxscan.infer.pytrees.registration_calls import RegistrationCalls
from jaxscan.models import jax, naming, python
from jaxscan.models.catalog import KNOWN, PYTREE_BASES
from jaxscan.models.library import Marker, Style
from jaxscan.semantic.index import mentions, nodes_using, section_of
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Ancestor, Class, Code, External, Function, Project
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word

Status = Literal["pytree", "leaf", "unknown"]
# These rebuild an instance by setting its fields.
SKIP_CONSTRUCTOR = ("equinox", "chex")
MARKERS: dict[Style, Marker] = {
    "dataclass": "static",
    "equinox": "static",
    "flax": "pytree_node",
    "jdc": "jdc",
}


class Registration(NamedTuple):
    cls: Class
    style: Style
    api: str  # the dotted name of the function or the base class
    site: Site | None = None  # None for a framework's base class
    hook: Function | None = None  # the `__init_subclass__` or the like that registers it

    @property
    def is_inherited(self) -> bool:
        """Whether subclasses are pytrees too."""
        return self.site is None or self.hook is not None

    @property
    def mechanism(self) -> str:
        name = self.api.removeprefix("jax.tree_util.").removeprefix("typing.")
        is_indirect = self.site and any(code is None for code in self.site.bound.values())
        helper = self.hook or (self.site.scope if self.site and is_indirect else None)
        return f"{name} in {helper.qualname}" if isinstance(helper, Function) else name

    @property
    def bound(self) -> Bound:
        """What the parameters and loop variables on the way to the registration stand for."""
        bound = dict(self.site.bound) if self.site else {}
        hook, nearest = self.hook, self.cls.find("__init_subclass__", after=self.cls)
        for param in hook.params[1:] if hook and hook.name == "__init_subclass__" else ():
            assert hook is not None
            given = [
                keyword.value for keyword in self.cls.node.keywords if keyword.name == param.name
            ]
            if not nearest or nearest.function is not hook:
                bound.pop((hook, param.name), None)  # another hook passes what it likes
            elif given:
                bound[hook, param.name] = Code(self.cls.parent, given[0])
        return bound

    @property
    def is_hand_written(self) -> bool:
        return self.style in ("methods", "functions")

    def flatten_name(self, *, keyed: bool) -> str | None:
        """The method or the parameter through which JAX gets that kind of flatten, if it does."""
        if self.style == "methods":
            if self.api == jax.REGISTER_CLASS:
                return None if keyed else "tree_flatten"
            if keyed:
                return "tree_flatten_with_keys"
            return "tree_flatten" if self.cls.find("tree_flatten") else None
        given = self.site.arguments if self.site else {}
        params = ["flatten_with_keys", "flatten_with_keys_func"] if keyed else ["flatten_func"]
        return next((param for param in params if literal(given.get(param)) is not None), None)

    @property
    def flatten(self) -> Function | None:
        return self._function(self.flatten_name(keyed=False)) or self.keyed_flatten

    @property
    def keyed_flatten(self) -> Function | None:
        return self._function(self.flatten_name(keyed=True))

    @property
    def unflatten(self) -> Function | None:
        return self._function("tree_unflatten" if self.style == "methods" else "unflatten_func")

    def _function(self, name: str | None) -> Function | None:
        if name and self.style == "methods":
            return self.cls.method(name)
        if name is None or self.site is None or name not in self.site.arguments:
            return None
        scope, expr = self.site.arguments[name]
        target = scope.resolve(expr).target
        scope, expr = scope.assigned(expr)
        match expr:
            case n.Lambda():
                return scope.child(expr)
            case n.Attribute(value=n.Name(id=name)) if (
                self.site.bound.get((scope, name), 0) is None
            ):
                return self.cls.method(expr.attr)
        return target if isinstance(target, Function) else None


class Layout(NamedTuple):
    """The fields of a dataclass-like pytree."""

    leaves: tuple[str, ...]
    static: tuple[str, ...]
    dropped: tuple[str, ...]


class Registry:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.registrations = memo(self._registrations)
        self.registered_base = memo(self._registered_base)
        self.decorations = memo(self._decorations)
        self.fields = memo(self._fields)
        self._has_unseen_ancestor = memo(self._find_unseen_ancestor)
        self._hooks = memo(self._inherited_hooks)

    def status(self, cls: Class) -> Status:
        if self.registration(cls):
            return "pytree"
        explicit = self._project.analysis(RegistrationCalls)
        sites = [
            *self.decorations(cls),
            *explicit.sites(cls),
            *(site for _, site in self._hooks(cls)),
        ]
        is_unsure = (
            any(site.api != python.DATACLASS for site in sites if site != self.discarded(cls))
            or self._has_unseen_ancestor(cls)
            or cls.inherits(PYTREE_BASES)
            or cls.is_installed  # any other module of its package may register it
        )
        return "unknown" if is_unsure else "leaf"

    def _find_unseen_ancestor(self, cls: Ancestor) -> bool:
        """Whether it or a base may be registered, or may register, in a way that cannot be read."""
        if not _is_transparent(cls) or _may_list_subclasses(cls):
            return True
        return isinstance(cls, Class) and (
            self._project.analysis(RegistrationCalls).may_register(cls)
            or any(map(self._has_unseen_ancestor, cls.bases))
        )

    def registration(self, cls: Class) -> Registration | None:
        """None unless it is surely a pytree."""
        found = self.registrations(cls)
        return found[0] if found else None

    def _registered_base(self, cls: Class) -> Registration | None:
        """The registration of its nearest ancestor that has one."""
        bases = (base for base in cls.bases if isinstance(base, Class))
        found = (self.registration(base) or self.registered_base(base) for base in bases)
        return next(
            (
                registration
                for registration in found
                if registration and not registration.is_inherited
            ),
            None,
        )

    def second_registration(self, cls: Class) -> Code | None:
        """One that surely runs after another, which JAX refuses."""
        sites = {
            registration.site.node: Code(registration.site.scope, registration.site.node)
            for registration in (*self.registrations(cls), *self.called(cls))
            if registration.site
            and registration.style != "chex"
            and not registration.site.is_conditional
            # A call in any other function or module may never run.
            if registration.site.scope is cls.parent
            or (
                registration.site.scope is registration.hook
                and registration.hook.name == "__init_subclass__"
            )
        }
        return list(sites.values())[1] if len(sites) > 1 else None

    def is_not_yet_dataclass(self, cls: Class, site: Site) -> bool:
        """Whether it surely is no dataclass when it gets to this registration."""
        sites = self.decorations(cls)
        before = sites[: sites.index(site)] if site in sites else sites
        is_seen = not site.bound and not cls.bases and not cls.node.keywords
        is_first = is_seen and not before and (site in sites or not cls.decorators)
        return is_first and not _is_made_dataclass_by_call(cls)

    def _registrations(self, cls: Class) -> list[Registration]:
        """Those in its own definition and its bases' hooks; failing that, those by a call."""
        base = cls.inherits(PYTREE_BASES)
        if base and KNOWN.pytree_bases[base] != "tuple":
            return [] if _opts_out(cls) else [Registration(cls, KNOWN.pytree_bases[base], base)]
        sites: list[tuple[Function | None, Site]] = [(None, site) for site in self.decorations(cls)]
        found = self._sure(cls, [*sites, *self._hooks(cls)]) or self.called(cls)
        return found or ([Registration(cls, "tuple", base)] if base else [])

    def called(self, cls: Class) -> list[Registration]:
        """Its registrations by a call."""
        sites = self._project.analysis(RegistrationCalls).sites(cls)
        return self._sure(cls, [(None, site) for site in sites])

    def _sure(self, cls: Class, sites: list[tuple[Function | None, Site]]) -> list[Registration]:
        found = []
        for hook, site in sites:
            if site.api in KNOWN.registrars and site != self.discarded(cls):
                made = Registration(cls, KNOWN.registrars[site.api].style, site.api, site, hook)
                has_options = hook and any(
                    keyword.name != "metaclass" for keyword in cls.node.keywords
                )
                lacks_methods = made.style in ("methods", "functions") and not made.unflatten
                is_optional = isinstance(site.scope, Function) and (has_options or lacks_methods)
                if not (is_optional and site.is_conditional):
                    found.append(made)
        return found

    def _decorations(self, cls: Class) -> list[Site]:
        """What its decorators do to it, innermost first."""
        return [
            site
            for decorator in reversed(cls.decorators)
            for site in apply(cls.parent, decorator, Passed())
        ]

    def discarded(self, cls: Class) -> Site | None:
        """A registration under `@dataclass(slots=True)`, which makes a new class."""
        registered = None
        for site in self.decorations(cls):
            if site.api in KNOWN.registrars:
                registered = site
            elif registered and literal(site.arguments.get("slots")) is True:
                return registered
        return None

    def _inherited_hooks(self, cls: Class) -> list[tuple[Function, Site]]:
        """What the hooks of its bases and metaclass, and its constructors, do to it."""
        found = dict(self._own_hooks(cls))
        for base in cls.bases:
            if isinstance(base, Class):
                found |= {site.node: (hook, site) for hook, site in self._hooks(base)}
                found |= _registering(_own(base, "__init_subclass__"))
        return list(found.values())

    def _own_hooks(self, cls: Class) -> dict[n.Expr, tuple[Function, Site]]:
        found: dict[n.Expr, tuple[Function, Site]] = {}
        for method in (_own(cls, "__new__"), _own(cls, "__init__")):
            # A metaclass's constructor gets the classes that it makes, and not itself.
            if method and _may_pass_class(method) and not cls.inherits(python.METACLASSES):
                hooks = _registering(method)
                found |= {
                    node: hooked for node, hooked in hooks.items() if hooked[1].api != UNKNOWN
                }
        for ancestor in _metaclass_lineage(cls):
            if isinstance(ancestor, Class):
                found |= _registering(_own(ancestor, "__new__"), creates=True)
                found |= _registering(_own(ancestor, "__init__"))
                found |= _registering(_own(ancestor, "__call__"))
        return found

    def dataclass_options(self, cls: Class) -> dict[str, Code] | None:
        """The options under which its own body becomes fields; None if it does not."""
        base = cls.inherits(PYTREE_BASES)
        if base and KNOWN.pytree_bases[base] in ("equinox", "flax"):
            return {
                keyword.name or "*": Code(cls.parent, keyword.value)
                for keyword in cls.node.keywords
            }
        called = self._project.analysis(RegistrationCalls).sites(cls)
        for site in (*self.decorations(cls), *(site for _, site in self._hooks(cls)), *called):
            api = KNOWN.registrars.get(site.api)
            if api.makes_dataclass if api else site.api != UNKNOWN:
                return dict(site.arguments)
        return None

    def _fields(self, cls: Class) -> list[Field] | None:
        """Of a dataclass or named tuple, as far as the project declares them."""
        if KNOWN.pytree_bases.get(cls.inherits(PYTREE_BASES) or "") == "tuple":
            return tuple_fields(cls)
        inherited = [self.fields(base) for base in reversed(cls.bases) if isinstance(base, Class)]
        options = self.dataclass_options(cls)
        if options is None and all(field is None for field in inherited):
            return None
        fields = {field.name: field for group in inherited for field in group or ()}
        if options is not None:
            kw_only = literal(options.get("kw_only")) is True
            fields |= {field.name: field for field in declared_fields(cls, kw_only=kw_only)}
        return list(fields.values())

    def layout(self, cls: Class) -> Layout | None:
        """None unless it is a dataclass-like pytree whose declarations can be read."""
        registration, declared = self.registration(cls), self.fields(cls)
        if registration is None or registration.style in ("methods", "functions", "static", "nnx"):
            return None
        fields = [field for field in declared or () if not field.is_init_var]
        lists = registration.site.arguments if registration.site else {}
        if registration.style == "dataclass" and {"data_fields", "meta_fields", "*"} & set(lists):
            leaves, static = (
                strings(lists[name]) if name in lists else None
                for name in ("data_fields", "meta_fields")
            )
        elif declared is not None and all(field.is_known for field in fields):
            kept = [field for field in fields if field.init or registration.style != "jdc"]
            marker = MARKERS.get(registration.style)
            static = [field.name for field in kept if marker in field.markers]
            leaves = [field.name for field in kept if marker not in field.markers]
        else:
            return None
        if leaves is None or static is None:
            return None
        dropped = (field.name for field in fields if field.name not in {*leaves, *static})
        return Layout(tuple(leaves), tuple(static), tuple(dropped))


def _may_pass_class(constructor: Function) -> bool:
    """Spares parsing the many constructors that have no way to register their class."""
    section = section_of(constructor)
    if section is None or constructor.name == "__new__":
        return True
    return constructor.uses(terms.calls("type"), "__class__") or any(
        map(naming.REGISTRAR.search, section.chains)
    )


def _is_made_dataclass_by_call(cls: Class) -> bool:
    return any(
        isinstance(node, n.Call)
        and (last_word(node.func) or "").replace("register_dataclass", "").endswith("dataclass")
        and any(last_word(arg) == cls.name for arg in node.args[:1])
        for _, node in nodes_using(cls.module, [cls.name])
    )


def _own(cls: Class, name: str) -> Function | None:
    return (
        next((method for method in cls.methods if method.name == name), None)
        if name in cls.bindings
        else None
    )


def _registering(
    hook: Function | None, *, creates: bool = False
) -> dict[n.Expr, tuple[Function, Site]]:
    return {site.node: (hook, site) for site in hook_sites(hook, creates=creates)} if hook else {}


def _is_inert_base(ancestor: object) -> bool:
    return isinstance(ancestor, External) and is_inert(ancestor.name)


def _is_transparent(ancestor: Ancestor) -> bool:
    """Whether all that it and its metaclass do to a subclass can be seen."""
    if not isinstance(ancestor, Class):
        return _is_inert_base(ancestor)
    return all(
        isinstance(meta, Class) or _is_inert_base(meta) for meta in _metaclass_lineage(ancestor)
    )


def _may_list_subclasses(ancestor: Ancestor) -> bool:
    """A dependency that does may register them later, in code that no name leads to."""
    if not (isinstance(ancestor, Class) and ancestor.is_installed):
        return False
    has_hook = "__init_subclass__" in ancestor.bindings or any(
        isinstance(meta, Class) for meta in _metaclass_lineage(ancestor)
    )
    return has_hook or any(mentions(ancestor.module, ["__subclasses__"]))


def _metaclass_lineage(cls: Class) -> Sequence[object]:
    if (named := cls.metaclass) is None:
        return ()
    return named.target.mro if isinstance(named.target, Class) else [named.target]


def _opts_out(cls: Class) -> bool:
    """As NNX allows with `class Model(nnx.Module, pytree=False)`. It is not inherited."""
    return any(
        keyword.name == "pytree" and getattr(keyword.value, "value", None) is not True
        for keyword in cls.node.keywords
    )
