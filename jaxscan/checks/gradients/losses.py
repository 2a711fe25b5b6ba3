"""The functions that are differentiated, and the routes that their gradients take."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.checks.gradients.dependence import WEIGHTS, Dependence, Route, readable
from jaxscan.checks.gradients.hazards import Hazard
from jaxscan.infer.events import Wrapping
from jaxscan.infer.names import is_part_of_jax
from jaxscan.infer.signatures import innermost, role
from jaxscan.infer.tracing import Tracing
from jaxscan.infer.values import Applied, Const, Wrapped
from jaxscan.models import jax
from jaxscan.models.catalog import NETWORK_BASES
from jaxscan.models.naming import is_test
from jaxscan.semantic.scopes import Function, Module
from jaxscan.semantic.surroundings import surroundings


class Loss(NamedTuple):
    wrapped: Wrapped
    function: Function
    parameters: list[str]  # those that are differentiated
    routes: list[Route]  # from them to the result

    def hazards(self) -> Iterator[Hazard]:
        """Forward mode drops the branch that is not chosen, and code may clean its gradient."""
        words = surroundings(self.wrapped.scope).mentions
        is_cleaned = isinstance(self.wrapped.scope, Function) and any(
            map(words.get, jax.NAN_CLEANERS)
        )
        if not is_cleaned and self.wrapped.transform.name not in jax.FORWARD_MODE:
            yield from filter(None, (route.sure_hazard for route in self.routes))

    @property
    def has_gradient(self) -> bool:
        return any(route.block is None for route in self.routes)


def losses(module: Module) -> Iterator[Loss]:
    """Tests take odd gradients on purpose."""
    project = module.project
    for event in (
        () if is_part_of_jax(module) else project.analysis(Tracing).events(module, Wrapping)
    ):
        wrapped = event.wrapped
        known = readable(wrapped.inner) if wrapped.transform.kind == "grad" else None
        if not known or is_test(event.scope) or isinstance(innermost(wrapped), Applied):
            continue
        parameters = [
            param.name
            for position, param in enumerate(known.positional)
            if role(wrapped, known, position, None) == "traced"
        ]
        has_aux = wrapped.options.get(None, "has_aux") not in (None, Const(False))
        routes = project.analysis(Dependence).routes(known.function, (0,) if has_aux else ())
        if parameters and routes is not None:
            own = [route for route in routes if route.source in parameters]
            yield Loss(wrapped, known.function, parameters, own)


def network_hazards(module: Module) -> Iterator[tuple[Hazard, Function]]:
    """Those that a network's weights lead to, with its method. Networks are there to be trained."""
    for cls in module.classes:
        method = cls.method("__call__") if "__call__" in cls.bindings else None
        if method and cls.inherits(NETWORK_BASES) and not is_test(cls):
            routes = module.project.analysis(Dependence).routes(method, (0,)) or ()
            yield from (
                (one.sure_hazard, method)
                for one in routes
                if one.sure_hazard and one.source == WEIGHTS
            )
