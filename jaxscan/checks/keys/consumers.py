"""Which calls consume a key: samplers, functions that call them, and code that cannot be read."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from jaxscan.checks.keys.flow import Handed, KeyFlow, is_parameter
from jaxscan.checks.keys.origins import is_library_call, leading_key
from jaxscan.checks.keys.places import How, Place, Use
from jaxscan.checks.keys.samplers import drawn_by_library, has_noise_off, is_sampling
from jaxscan.flow.summaries import Reachability, Summaries
from jaxscan.infer.dispatch import is_placeholder
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.names import PublicNames, imports_jax, is_part_of_jax, is_sealed, public_name
from jaxscan.infer.signatures import innermost, signature
from jaxscan.infer.values import (
    UNKNOWN,
    Applied,
    Arguments,
    Choice,
    Closure,
    Instance,
    Named,
    Opaque,
    Partial,
    Stateful,
    Value,
    options_of,
)
from jaxscan.models import haiku, linen, naming
from jaxscan.models.catalog import KNOWN, TRANSFORMATIONS
from jaxscan.models.library import OPERANDS, ControlFlow
from jaxscan.semantic.arguments import bind
from jaxscan.semantic.index import (
    Chains,
    chain_end,
    imported_by,
    last_words,
    mentions,
    own_method,
    section_of,
)
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, Function, Project, Scope, Target, Variable
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, walk

# As an attribute, `keys` is nearly always a dict's method.
_KEY_TERMS = (*map(terms.names_with, naming.KEY_PARTS), *naming.KEY_PARTS - {"keys"})


class Consumers:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._chains, self._public = project.analysis(Chains), project.analysis(PublicNames)
        self._flows: Summaries[Scope, KeyFlow] = Summaries(
            lambda scope: KeyFlow(scope, self._consumed)
        )
        self._shallow_flow = memo(partial(KeyFlow, consumed=drawn_by_library))
        self._exported = memo(self._find_exported)
        self._key_words = project.spellings(*last_words(KNOWN.key_consumers | KNOWN.key_makers))
        self.is_drawn_from = memo(self._is_drawn_from)
        # It only spares parsing, so it may say yes too often.
        self.may_consume = Reachability(self._callees)

    def flow(self, scope: Scope) -> KeyFlow:
        flow = self._flows.get(scope)
        assert flow is not None  # only a call within a recursion gets none
        return flow

    def callee(self, scope: Scope, func: n.Expr) -> Value:
        value = self._project.analysis(Interpreter).callee(scope, func)
        if isinstance(value, Named) and isinstance(cls := value.reference.target, Class):
            method = cls.method("__init__")
            if not method or method.decorators or is_sealed(method.module, scope.module):
                return UNKNOWN
            return Partial(Closure(method), Arguments((Instance(cls, 0),)))
        return value

    def _is_drawn_from(self, field: str) -> bool:
        """Whether any code consumes a key in an attribute of this name."""
        modules = self._project.modules_using([field])
        functions = (function for module in modules for function in module.functions([field]))
        return any(
            self._reads_field(function, field)
            for function in functions
            if not naming.is_test(function) and self.may_consume(_outermost(function))
        )

    def _reads_field(self, function: Function, field: str) -> bool:
        flow = self._shallow_flow(function)
        return any(len(place) > 1 and place[-1] == field for place, _ in flow.uses)

    def _consumed(self, scope: Scope, call: n.Call) -> Sequence[Handed]:
        if drawn := drawn_by_library(scope, call):
            return drawn
        name = public_name(scope, call.func)
        if (transform := TRANSFORMATIONS.get(name)) and transform.flow:
            return list(self._by_bodies(scope, call, transform.flow))
        if is_library_call(scope, call) or has_noise_off(call):
            return []
        callee = self.callee(scope, call.func)
        found = [self._by_callee(scope, call, option) for option in options_of(callee)]
        if not isinstance(callee, Choice):
            return found[0]
        return [one._replace(how="presumed") for handed in found for one in handed]

    def _by_callee(self, scope: Scope, call: n.Call, callee: Value) -> list[Handed]:
        if isinstance(callee, Applied) and (method := call.argument(None, "method")):
            chosen = self.callee(scope, method)
            is_unbound = isinstance(chosen, Closure)
            callee = replace(
                callee, callee=Partial(chosen, Arguments((UNKNOWN,))) if is_unbound else chosen
            )
        inner, known = innermost(callee), signature(callee)
        word = last_word(call.func) or ""
        if known and not is_placeholder(known.function):
            given = known.bind(call)
            own = _by_framework(inner, known.function, given) if isinstance(inner, Applied) else []
            if isinstance(inner, Applied) and inner.entry.gives == "variables":
                return own  # what else `init` draws is thrown away
            return [*own, *self._by_function(scope, known.function, given)]
        if inner is Opaque.NOISY_LAYER and (key := call.argument(None, "key")):
            return [Handed(key, "project")]
        if inner is Opaque.LAYER or isinstance(inner, Stateful) or naming.only_handles_keys(word):
            return []
        if word == "init" and "flax" in scope.module.imported and (key := leading_key(scope, call)):
            return [Handed(key, "derived")]
        arguments = (*call.args, *(keyword.value for keyword in call.keywords))
        return [Handed(argument, "presumed") for argument in arguments]

    def _by_bodies(self, scope: Scope, call: n.Call, flow: ControlFlow) -> Iterator[Handed]:
        """What the functions of a `scan` or a `cond` consume of their operands."""
        keywords = {keyword.name: keyword.value for keyword in call.keywords}
        bound = bind(flow.slots, call.args, keywords)
        for body, receives in flow.bodies.items():
            operands = (
                list(bound.extra_positional)
                if receives == (OPERANDS,)
                else [bound.named.get(name, n.Unparsed(0, 0)) for name in receives]
            )
            if func := bound.named.get(body):
                made = n.Call(call.start, call.end, func, tuple(operands), ())
                for option in options_of(self.callee(scope, func)):
                    yield from self._by_callee(scope, made, option)

    def _by_function(
        self, scope: Scope, function: Function, given: dict[str, n.Expr]
    ) -> Iterator[Handed]:
        """The keys that it consumes among its arguments, and among the variables around it."""
        for place, use, how in self._exported_uses(function):
            name = str(place[0])
            if _may_be_switched_off(function, use, given) or _may_be_no_key(use, name):
                continue
            if name in given:
                yield Handed(given[name], how, place[1:], use.field)
            elif function.parent is scope and not is_parameter(function, place):
                names = (node for node in walk([use.key]) if isinstance(node, n.Name))
                yield from (Handed(node, how, place[1:]) for node in names if node.id == name)

    def _exported_uses(self, function: Function) -> list[tuple[Place, Use, How]]:
        """Within a recursion, only what the function hands to a library itself."""
        if not self.may_consume(_outermost(function)):
            return []
        return self._exported(self._flows.get(function) or self._shallow_flow(function))

    @staticmethod
    def _find_exported(flow: KeyFlow) -> list[tuple[Place, Use, How]]:
        function, certain = flow.scope, dict(flow.certain_uses())
        assert isinstance(function, Function)
        found: list[tuple[Place, Use, How]] = []
        for place, use in {**dict(flow.kept), **dict(flow.uses), **certain}.items():
            name, *steps = place
            is_outer = is_parameter(function, place) or name not in function.bindings
            is_named = naming.is_key_name(last_word(use.key) or "")
            # A key that it replaces in its object is none of the caller's business.
            is_replaced = steps and any(place in end.assigned for end in flow.ends)
            is_fixed = all(isinstance(step, str) or _is_constant(step) for step in steps)
            if isinstance(name, str) and is_outer and is_fixed and not is_replaced:
                if use.how == "derived":
                    found.append((place, use, "derived"))
                elif place in certain and flow.counts(place, use):
                    found.append((place, use, "project"))
                elif is_named or flow.counts(place, use):
                    found.append((place, use, "presumed"))
        return found

    def _callees(self, function: Function) -> list[Function] | None:
        """The functions that it may hand a key to. None if it may consume one itself."""
        section, module = section_of(function), function.module
        if section is None:
            return None
        is_user_code = imports_jax(module) and not is_part_of_jax(module)
        if is_user_code and function.uses(*_KEY_TERMS):
            return None
        # A sampler may be handed to `vmap`, and so need not be called here.
        samplers = (chain for chain in section.chains if chain_end(chain) in self._key_words)
        found = [
            own_method(function, section, chain)
            for chain in section.callees
            if chain.count(".") == 1
        ]
        for chain in dict.fromkeys([*section.callees, *samplers]):
            for meaning in self._chains.meanings(module, chain):
                if is_sampling(name := self._public.of(meaning)) or name in KNOWN.key_makers:
                    return None
                found.append(None if name else self._function_behind(meaning.target))
        return [callee for callee in found if callee and not is_sealed(callee.module, module)]

    def _function_behind(self, target: Target | None) -> Function | None:
        if isinstance(target, Variable) and target.binding.value:
            inner = innermost(self.callee(target.scope, target.binding.value))
            return inner.function if isinstance(inner, Closure) else None
        if isinstance(target, Class):
            return target.method("__init__")
        return target if isinstance(target, Function) else None


def _by_framework(applied: Applied, network: Function, given: dict[str, n.Expr]) -> list[Handed]:
    """The key of `init`, and that of Haiku's `apply` if the network may ask for one."""
    if applied.module:
        return (
            [Handed(given[linen.RNGS], "derived")]
            if linen.RNGS in applied.entry.leading and linen.RNGS in given
            else []
        )
    imported = (
        target.module for target in imported_by(network.module) if isinstance(target, Scope)
    )
    asks = (
        found for home in (network.module, *imported) for found in mentions(home, haiku.KEY_TAKERS)
    )
    is_drawn = applied.entry.gives == "variables" or any(asks)
    return [Handed(given["rng"], "presumed")] if is_drawn and "rng" in given else []


def _outermost(function: Function) -> Function:
    while isinstance(function.parent, Function):
        function = function.parent
    return function


def _is_constant(step: object) -> bool:
    return type(step) is tuple and type(step[0]) is tuple and len(step[0]) == 1


def _may_be_switched_off(function: Function, use: Use, given: dict[str, n.Expr]) -> bool:
    """Whether the use may depend on a flag that the call sets, or leaves at its default."""
    settled = {
        param.name
        for param in function.params
        if isinstance(value := given.get(param.name, param.default), n.Constant)
        and (type(value.value) is bool or not all(guard.is_exit for guard in use.guards))
    }
    tested = [guard.test for guard in use.guards if isinstance(guard.test, n.Expr)]
    nodes = walk([*tested, *([use.call] if use.how == "project" else [])])
    return any(isinstance(node, n.Name) and node.id in settled for node in nodes)


def _may_be_no_key(use: Use, parameter: str) -> bool:
    """Whether an early exit deals with other kinds of value, as after `isinstance(seed, int)`."""
    tested = walk(guard.test for guard in use.guards if isinstance(guard.test, n.Expr))
    asked = (arg for node in tested if isinstance(node, n.Call) for arg in node.args)
    return parameter in map(dotted, asked)
