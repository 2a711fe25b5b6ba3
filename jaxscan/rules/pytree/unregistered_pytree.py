from collections.abc import Iterator
from functools import partial

from jaxscan.checks.pytree.usage import is_instantiated
from jaxscan.findings import Finding
from jaxscan.infer.names import imports_jax
from jaxscan.infer.pytrees.class_uses import Site
from jaxscan.infer.pytrees.registry import Registration, Registry
from jaxscan.infer.pytrees.traits import traits
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.types import annotation_hint
from jaxscan.models import jax, naming
from jaxscan.rules.pytree._base import PytreeRule
from jaxscan.rules.pytree._faults import Fault, heading
from jaxscan.rules.pytree._fixes import register
from jaxscan.semantic.scopes import Class, Code, Member, Module


class UnregisteredPytree(PytreeRule):
    """A class looks like a pytree, but JAX treats it as one opaque leaf.

    ## Why it hurts

    Registration goes by exact type. Defining `tree_flatten` does not register a class, and a
    subclass does not inherit its base's registration, nor that of `dict` or `list`. `jit` and
    `grad` reject such an instance, and `tree.map` passes it whole to the function.

    `@dataclass(slots=True)` makes a new class, so a registration below it is lost.

    ## Bad

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Kernel:
        def __init__(self, scale):
            self.scale = scale

        def tree_flatten(self):
            return (self.scale,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)


    class Matern(Kernel):
        pass
    ```

    ## Good

    ```python
    import jax


    @jax.tree_util.register_pytree_node_class
    class Kernel:
        def __init__(self, scale):
            self.scale = scale

        def tree_flatten(self):
            return (self.scale,), None

        @classmethod
        def tree_unflatten(cls, aux, children):
            return cls(*children)


    @jax.tree_util.register_pytree_node_class
    class Matern(Kernel):
        pass
    ```

    ## Limits

    - Abstract classes, mixins and bases that the project never instantiates are not reported.
    - Nor is a class with a decorator, a metaclass or a base that cannot be read, or one whose
      module does not import JAX.
    - A plain dataclass, or a subclass of `dict`, `list` or `tuple`, is reported only where the
      project hands it to a transformation or a loop.

    ## Fix

    Unsafe, since `tree.map` then looks inside: add the registration. It is offered when the class
    would survive a round trip.
    """

    name = "unregistered-pytree"
    severity = "error"

    def check(self, module: Module) -> Iterator[Finding]:
        registry = module.project.analysis(Registry)
        for cls in module.classes if not module.is_stub else ():
            if not registry.registration(cls) and (fault := _fault(registry, cls)):
                yield self.report(cls, fault)


_CONSEQUENCE = "so JAX treats it as one leaf and `jit` rejects it"


def _fault(registry: Registry, cls: Class) -> Fault | None:
    """Most classes fail the cheap tests, so whether it surely is a leaf is asked last."""
    flatten = cls.find("tree_flatten_with_keys") or cls.find("tree_flatten")
    if site := registry.discarded(cls):
        find = partial(_replaced, site)
    elif base := registry.registered_base(cls):
        find = partial(_forgotten_subclass, cls, base)
    elif flatten and cls.find("tree_unflatten"):
        find = partial(_unused_pair, cls, flatten)
    elif cls.inherits(jax.CONTAINERS) or _holds_arrays(registry, cls):
        find = partial(_traced_record, cls)
    else:
        return None
    return find() if registry.status(cls) == "leaf" else None


def _replaced(site: Site) -> Fault | None:
    message = f"is replaced by `slots=True` after it is registered, {_CONSEQUENCE}"
    return Fault("", Code(site.scope, site.node), message, "Put the registration on top.")


def _forgotten_subclass(cls: Class, base: Registration) -> Fault | None:
    if not _is_concrete(cls):
        return None
    message = f"does not inherit the registration of `{base.cls.name}`, {_CONSEQUENCE}"
    note = base.site and Code(base.site.scope, base.site.node), "this covers only the base"
    return Fault("", cls.heading, message, "Register it too.", [note], fix=register(cls, base.api))


def _unused_pair(cls: Class, flatten: Member) -> Fault | None:
    # Other libraries give their methods the same names.
    if not any(map(imports_jax, (cls.module, flatten.owner.module))):
        return None
    # With no state it is a mixin or an interface, and with arguments it flattens other things.
    has_state = traits(cls).initializer or cls.inherits(jax.CONTAINERS)
    takes_more = flatten.function and len(flatten.function.params) > 1
    if takes_more or not has_state or not _is_concrete(cls):
        return None
    is_keyed = flatten.name != "tree_flatten"
    api = jax.REGISTER_KEYED_CLASS if is_keyed else jax.REGISTER_CLASS
    message = f"has `{flatten.name}` and `tree_unflatten` but is never registered, {_CONSEQUENCE}"
    help, notes = (
        f"Decorate it with `{api}`.",
        [(heading(flatten.function), "JAX never calls this")],
    )
    return Fault("", cls.heading, message, help, notes, fix=register(cls, api))


def _traced_record(cls: Class) -> Fault | None:
    crossing = None if cls.find("__jax_array__") else cls.project.analysis(Tracing).crossing(cls)
    if crossing is None:
        return None
    message = f"is handed to JAX but is not a registered pytree, {_CONSEQUENCE}"
    help = "Register it with `jax.tree_util`, or use a plain dict or a named tuple."
    return Fault("", cls.heading, message, help, [(crossing, "JAX gets it here")])


def _holds_arrays(registry: Registry, cls: Class) -> bool:
    fields = registry.fields(cls) or ()
    return any(annotation_hint(field.owner, field.annotation).kind == "array" for field in fields)


def _is_concrete(cls: Class) -> bool:
    is_base = cls.subclasses or naming.BASE_CLASS.search(cls.name) or traits(cls).is_abstract
    return not is_base or is_instantiated(cls)
