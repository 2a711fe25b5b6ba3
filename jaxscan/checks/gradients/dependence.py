"""The routes by which a gradient may flow from a function's inputs to its result.

Code that cannot be read is taken to pass on the gradient of all that it is given.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from jaxscan.checks.gradients.hazards import Hazard, hazards_at
from jaxscan.flow.definitions import Definition, Path, definitions
from jaxscan.flow.summaries import Summaries
from jaxscan.infer.declared import array_field
from jaxscan.infer.dtypes import named_dtype
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.names import public_name
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.infer.signatures import Signature, innermost, layers, signature
from jaxscan.infer.values import Applied, Closure, Opaque, Stateful, Value, options_of
from jaxscan.models import ecosystem, haiku, jax, linen
from jaxscan.models.catalog import KNOWN, NETWORK_BASES, TRANSFORMATIONS
from jaxscan.models.library import ControlFlow
from jaxscan.semantic.arguments import bind_call
from jaxscan.semantic.attributes import receiver_class
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, Code, Function, Project
from jaxscan.semantic.surroundings import free_names
from jaxscan.semantic.visibility import enclosing
from jaxscan.semantic.writes import writes
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, last_word, statements, walk

WEIGHTS = "<weights>"  # those of the network whose method runs


class Route(NamedTuple):
    source: str  # a parameter, a variable that the function closes over, or `WEIGHTS`
    hazard: Hazard | None = None  # one that lies on it
    block: Code | None = None  # the operation that stops the gradient
    # It leads into a container, so that another item of that may have nothing to do with it.
    is_boxed: bool = False

    @property
    def sure_hazard(self) -> Hazard | None:
        return self.hazard if self.hazard and self.hazard.ends is None else None


Routes = frozenset[Route]
_NONE: Routes = frozenset()


class Dependence:
    def __init__(self, project: Project) -> None:
        self.callee = memo(project.analysis(Interpreter).callee)
        self._summaries = Summaries(self._summarise)

    def routes(self, function: Function, path: Path = ()) -> Routes | None:
        """To this part of its result. None if the function cannot be read."""
        return self._summaries.get((function, path))

    def _summarise(self, key: tuple[Function, Path]) -> Routes | None:
        function, path = key
        is_shared = any(
            isinstance(node, n.Nonlocal | n.Global) for node in walk(function.body, nested=True)
        )
        if is_shared or function.is_generator or _is_unfinished(function) or not function.returned:
            return None
        return _Body(self, function).result(path)


def _is_unfinished(function: Function) -> bool:
    """Whether `...` stands for some of its code."""
    effects = (node for node in statements(function.body) if isinstance(node, n.ExprStmt))
    return any(getattr(effect.value, "value", None) is ... for effect in effects)


def _may_set(function: Function, call: n.Call) -> bool:
    """Whether it may be a method that keeps its argument in its object."""
    is_method = isinstance(call.func, n.Attribute) and not public_name(function, call.func)
    return is_method and last_word(call.func) not in linen.PURE_CALLS


def _united(parts: Iterable[Routes]) -> Routes:
    return _NONE.union(*parts)


def _blocked(routes: Routes, block: Code) -> Routes:
    return frozenset(Route(route.source, None, route.block or block) for route in routes)


def _boxed(routes: Routes, is_boxed: bool = True) -> Routes:
    return frozenset(route._replace(is_boxed=is_boxed) for route in routes)


def _continued(route: Route, earlier: Routes) -> Iterator[Route]:
    """The routes that lead to the source of `route`, with that one joined on."""
    for start in earlier:
        if start.block or route.block:
            yield Route(start.source, None, start.block or route.block)
        else:
            is_boxed = start.is_boxed or route.is_boxed
            yield start._replace(is_boxed=is_boxed)
            yield Route(start.source, None if start.is_boxed else route.hazard, None, is_boxed)


class _Body:
    def __init__(self, dependence: Dependence, function: Function) -> None:
        self._dependence, self._function = dependence, function
        self._definitions = definitions(function)
        self._held: dict[Definition, Routes] = {}
        self._stored: dict[str, Routes] = {}  # into the object of a variable
        self._hazards = memo(lambda node: list(hazards_at(function, node)))
        while self._advance():
            pass

    def _advance(self) -> bool:
        before = dict(self._held), dict(self._stored)
        for made in self._definitions.all:
            self._held[made] = self._held.get(made, _NONE) | self._defined(made)
        for write in writes(self._function):
            names = (node.id for node in walk([write.place]) if isinstance(node, n.Name))
            if holder := next(names, None):
                self._stored[holder] = self._stored.get(holder, _NONE) | _boxed(
                    self._of(write.value)
                )
        return before != (self._held, self._stored)

    def result(self, path: Path) -> Routes:
        """What goes into a statement that is run for its effect may come back by another way."""
        function = self._function
        effects: list[n.Expr] = [write.value for write in writes(function)]
        for statement in statements(function.body):
            if isinstance(statement, n.With):
                effects += (item.context for item in statement.items)
            elif isinstance(statement, n.ExprStmt):
                name = public_name(function, getattr(statement.value, "func", statement.value))
                effects += [] if name.startswith(ecosystem.REPORTING) else [statement.value]
        unread = (made.value for made in self._definitions.all if self._definitions.is_dead(made))
        effects += (one for one in unread if isinstance(one, n.Call) and _may_set(function, one))
        escaping = (
            Route(route.source, is_boxed=True)
            for expr in effects
            for route in self._of(expr)
            if not route.block
        )
        return _united(self._of(expr, path) for expr in function.returned).union(escaping)

    def _defined(self, made: Definition) -> Routes:
        if isinstance(made.node, n.Param):
            return frozenset({Route(made.name)})
        if isinstance(made.node, n.FunctionDef):
            return self._captured(self._function.child(made.node))
        if made.value is None:  # such as a class, or what a pattern has captured
            return frozenset(Route(param.name) for param in self._function.params)
        return self._of(made.value, made.path or ())

    def _variable(self, name: str, made: Iterable[Definition]) -> Routes:
        is_free = name not in self._function.bindings
        own = frozenset({Route(name)}) if is_free and self._is_captured(name) else _NONE
        held = (self._held.get(one, _NONE) for one in made)
        return own.union(self._stored.get(name, _NONE), *held)

    def _is_captured(self, name: str) -> bool:
        return any(name in home.bindings for home in enclosing(self._function))

    def _at_any_time(self, name: str) -> Routes:
        return self._variable(name, (one for one in self._definitions.all if one.name == name))

    def _captured(self, inner: Function) -> Routes:
        defaults = (self._of(param.default) for param in inner.params if param.default)
        return _united([*map(self._at_any_time, free_names(inner)), *defaults])

    def _of(self, expr: n.Node, path: Path = ()) -> Routes:
        if isinstance(expr, n.Expr):
            expr, path = self._definitions.part(expr, path)
        match expr:
            case n.Name():
                made = self._definitions.reaching(expr)
                return self._variable(expr.id, made) if made else self._at_any_time(expr.id)
            case n.Attribute(attr=name) if name in jax.STATIC_ATTRIBUTES:
                return _NONE
            case n.Attribute() if self._is_static_field(expr):
                return _NONE
            case n.Attribute() if self._is_own_weight(expr):
                return self._of(expr.value) | {Route(WEIGHTS)}
            case n.Tuple() | n.List() | n.Dict():
                return _boxed(_united(map(self._of, children(expr))))
            case n.Compare() | n.BinOp(op="//"):
                operands = _united(map(self._of, children(expr)))
                return _blocked(operands, Code(self._function, expr))
            case n.IfExp():
                return self._of(expr.body, path) | self._of(expr.orelse, path)
            case n.Lambda():
                return self._captured(self._function.child(expr))
            case n.Call():
                return self._call(expr, path) | self._spoiled(expr)
        inside = _united(map(self._of, children(expr)))
        return inside | self._spoiled(expr) if isinstance(expr, n.BinOp) else inside

    def _is_static_field(self, attribute: n.Attribute) -> bool:
        cls = receiver_class(self._function, attribute.value)
        layout = cls and cls.project.analysis(Registry).layout(cls)
        return bool(layout and attribute.attr in layout.static)

    def _is_own_weight(self, attribute: n.Attribute) -> bool:
        cls = receiver_class(self._function, attribute.value)
        return bool(cls and cls.inherits(NETWORK_BASES) and array_field(cls, attribute.attr))

    def _spoiled(self, node: n.Call | n.BinOp) -> Routes:
        return frozenset(
            Route(route.source, hazard)
            for hazard in self._hazards(node)
            for part in children(hazard.steep.node)
            for route in self._of(part)
            if not (route.block or route.is_boxed)
        )

    def _call(self, call: n.Call, path: Path) -> Routes:
        function = self._function
        inputs = {
            expr: self._of(expr)
            for expr in (call.func, *call.args, *(one.value for one in call.keywords))
        }
        everything, name = _united(inputs.values()), public_name(function, call.func)
        if name == "builtins.len":
            return _NONE
        if name.startswith("jax.") and (
            name.rpartition(".")[2] in jax.FLAT or (name, path) == (jax.TOP_K, (1,))
        ):
            return _blocked(everything, Code(function, call))
        if not name and self._is_flat_method(call):
            given = (routes for expr, routes in inputs.items() if expr is not call.func)
            return _blocked(inputs[call.func], Code(function, call)).union(*given)
        is_record = isinstance(function.resolve(call.func).target, Class)
        if is_record or name == "builtins.dict" or last_word(call.func) in KNOWN.update_methods:
            return _boxed(everything)
        if name == haiku.GET_PARAMETER or (not name and self._makes_linen_parameter(call)):
            return frozenset({Route(WEIGHTS)})
        if (transform := TRANSFORMATIONS.get(name)) and transform.flow:
            return everything.union(self._through_bodies(call, transform.flow, inputs))
        if name:
            return _boxed(everything, False) if name in jax.JOINERS | {jax.STACK} else everything
        callee = self._dependence.callee(function, call.func)
        return _united(self._through(call, path, option, inputs) for option in options_of(callee))

    def _is_flat_method(self, call: n.Call) -> bool:
        word = last_word(call.func) if isinstance(call.func, n.Attribute) else None
        if word == "astype" and call.args:
            return named_dtype(public_name(self._function, call.args[-1])) == "int"
        return word in jax.ARRAY_METHODS and word in jax.FLAT

    def _makes_linen_parameter(self, call: n.Call) -> bool:
        owner = self._function.owner
        return bool(last_word(call.func) == linen.PARAM and owner and owner.inherits(linen.MODULE))

    def _through(
        self, call: n.Call, path: Path, callee: Value, inputs: dict[n.Expr, Routes]
    ) -> Routes:
        everything = _united(inputs.values())
        if callee in (Opaque.LAYER, Opaque.NOISY_LAYER) or isinstance(callee, Stateful):
            return _boxed(everything, False) | {Route(WEIGHTS)}
        known = readable(callee)
        inner = innermost(callee)
        is_applied = isinstance(inner, Applied)
        is_paired = isinstance(inner, Applied) and (
            inner.entry.gives != "output" or call.argument(None, linen.MUTABLE)
        )
        routes = known and self._dependence.routes(known.function, path[1:] if is_paired else path)
        if known is None or routes is None:
            return _boxed(everything, False)
        written = known.bind(call)
        given = {name: inputs[expr] for name, expr in written.items()}
        rest = _united(routes for expr, routes in inputs.items() if expr not in written.values())
        if is_applied:
            given[WEIGHTS] = _boxed(given.get(known.positional[0].name, _NONE), False)
        found = frozenset(self._substituted(known, routes, written, given, rest))
        # Another method or function may run instead, and a network may have weights out of sight.
        is_sure = self._function.resolve(call.func).target is known.function and not is_applied
        return found if is_sure else found | everything

    def _substituted(
        self,
        known: Signature,
        routes: Routes,
        written: dict[str, n.Expr],
        given: dict[str, Routes],
        rest: Routes,
    ) -> Iterator[Route]:
        """`rest` is for what the call does not name: an object, a partial's arguments, `*args`."""
        inner = known.function
        is_near = inner.parent in enclosing(self._function)
        for route in routes:
            source = route.source
            if source in given:
                earlier = given[source]
            elif source == WEIGHTS:
                earlier = frozenset({Route(WEIGHTS)})
            elif is_near and source not in inner.bindings:
                earlier = self._at_any_time(source)
            else:
                earlier = rest
            hazard = route.hazard and route.hazard.seen_from(self._function, written, inner)
            yield from _continued(route._replace(hazard=hazard), earlier)

    def _through_bodies(
        self, call: n.Call, flow: ControlFlow, inputs: dict[n.Expr, Routes]
    ) -> Iterator[Route]:
        """A branch is left out, since it may run only where it is safe."""
        named = bind_call(flow.slots, call)
        for body, receives in flow.bodies.items() if flow.is_loop else ():
            known = body in named and readable(self._dependence.callee(self._function, named[body]))
            if known and (routes := self._dependence.routes(known.function)):
                pairs = zip(known.positional, receives, strict=False)
                given = {param.name: inputs[named[name]] for param, name in pairs if name in named}
                yield from self._substituted(known, routes, {}, given, _NONE)


def readable(callee: Value) -> Signature | None:
    """Its signature, if the gradient is that of its function's own code."""
    inner = innermost(callee)
    is_decorated = isinstance(inner, Closure) and inner.like is not None
    is_replaced = any(layer.transform.kind in ("custom", "grad") for layer in layers(callee))
    return None if is_decorated or is_replaced else signature(callee)
