"""Finds what must run, besides the import of a class's own module, for it to be registered."""

from jaxscan.infer.pytrees.class_uses import Site
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.semantic.scopes import Class, Function, Module
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk


def registering_site(cls: Class) -> Site | None:
    """The call that registers a class which its own definition does not."""
    registry = cls.project.analysis(Registry)
    registration = registry.registration(cls)
    return registration.site if registration and registration in registry.called(cls) else None


def deferred_call(site: Site) -> str | None:
    """The source of a registration in a function, if it can run without the rest of it."""
    function = site.scope
    if not isinstance(function, Function) or not isinstance(function.parent, Module):
        return None
    if site.is_conditional or not site.api.startswith("jax."):
        return None
    for call in function.nodes:
        if isinstance(call, n.Call) and call.func is site.node and call.args:
            given = [*call.args, *(keyword.value for keyword in call.keywords)]
            names = {node.id for node in walk(given, nested=True) if isinstance(node, n.Name)}
            # An earlier statement may complete the class, or the lists of its fields.
            earlier = (node for node in function.nodes if node.end <= call.start)
            touched = {node.id for node in earlier if isinstance(node, n.Name)}
            if names.isdisjoint({*function.bindings, *touched}):
                keywords = (
                    (f"{keyword.name}=" if keyword.name else "**") + function.source(keyword.value)
                    for keyword in call.keywords
                )
                return f"{site.api}({', '.join([*map(function.source, call.args), *keywords])})"
    return None
