"""Which calls consume a key: those of the libraries' samplers, and of functions that call them."""

from collections.abc import Iterator, Sequence
from functools import partial

from jaxscan.checks.keys.flow import KeyFlow
from jaxscan.checks.keys.places import Place, Use
from jaxscan.checks.tracing.freshness import maker
from jaxscan.flow.summaries import Reachability, Summaries
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.names import PublicNames, is_sealed, public_name
from jaxscan.infer.signatures import signature
from jaxscan.infer.values import (
    UNKNOWN,
    Arguments,
    Closure,
    Instance,
    Named,
    Partial,
    Value,
    Wrapped,
)
from jaxscan.models import jax
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.arguments import Slot, bind_call
from jaxscan.semantic.index import Chains, chain_end, last_words, own_method, section_of
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Class, Function, Project, Scope, Target, Variable
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, walk


class Consumers:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._chains, self._public = project.analysis(Chains), project.analysis(PublicNames)
        self._flows: Summaries[Scope, KeyFlow] = Summaries(
            lambda scope: KeyFlow(scope, self._consumed)
        )
        self._shallow_flow = memo(partial(KeyFlow, consumed=_consumed_by_library))
        self._sampler_words = project.spellings(*last_words(KNOWN.key_consumers))
        # It only spares parsing, so it may say yes too often.
        self.may_consume = Reachability(self._callees)

    def flow(self, scope: Scope) -> KeyFlow:
        flow = self._flows.get(scope)
        assert flow is not None  # only a call within a recursion gets none
        return flow

    def _consumed(self, scope: Scope, call: n.Call) -> tuple[Sequence[n.Expr], bool]:
        keys, is_direct = _consumed_by_library(scope, call)
        if is_direct or public_name(scope, call.func):
            return keys, is_direct
        keys, made = list(self._passed_keys(scope, call)), maker(scope, call.func)
        if isinstance(made, n.FunctionDef) and not (made.decorators or keys):
            keys = self._captured_keys(scope.child(made))
        return keys, False

    def _certain_uses(self, function: Function) -> dict[Place, Use]:
        """Within a recursion, only what the function hands to a library itself."""
        if not self.may_consume(function):
            return {}
        return dict((self._flows.get(function) or self._shallow_flow(function)).certain_uses())

    def _captured_keys(self, function: Function) -> list[n.Expr]:
        """Those of the scope around it that a local function consumes."""
        return [
            use.key
            for place, use in self._certain_uses(function).items()
            if isinstance(use.key, n.Name)
            and place == (use.key.id,)
            and use.key.id not in function.bindings
        ]

    def _passed_keys(self, scope: Scope, call: n.Call) -> Iterator[n.Expr]:
        """The arguments that a function of the project consumes."""
        value = self._callee(scope, call.func) if call.args or call.keywords else UNKNOWN
        function = _function_in(value)
        uses = self._certain_uses(function) if function else {}
        if not uses or (known := signature(value)) is None:
            return
        keyword_only = (Slot(param.name, "keyword-only") for param in known.keyword_only)
        given = bind_call([*known.positional, *keyword_only], call)
        flags = {
            name
            for name, arg in given.items()
            if isinstance(arg, n.Constant) and type(arg.value) is bool
        }
        for name, argument in given.items():
            use = uses.get((name,))
            if use and not (_may_be_switched_off(use, flags) or _may_be_no_key(use, name)):
                yield argument

    def _callee(self, scope: Scope, func: n.Expr) -> Value:
        if dotted(func) is None:
            return UNKNOWN
        value = self._project.analysis(Interpreter).at_rest(scope, func)
        if isinstance(value, Named) and isinstance(cls := value.reference.target, Class):
            method = cls.method("__init__")
            if not method or method.decorators or is_sealed(method.module, scope.module):
                return UNKNOWN
            return Partial(Closure(method), Arguments((Instance(cls, 0),)))
        return value

    def _callees(self, function: Function) -> list[Function] | None:
        """The functions that it may hand a key to. None if it may consume one itself."""
        section, module = section_of(function), function.module
        if section is None:
            return None
        # A sampler may be handed to `vmap`, and so need not be called here.
        samplers = (chain for chain in section.chains if chain_end(chain) in self._sampler_words)
        found = [
            own_method(function, section, chain)
            for chain in section.callees
            if chain.count(".") == 1
        ]
        for chain in dict.fromkeys([*section.callees, *samplers]):
            for meaning in self._chains.meanings(module, chain):
                if _is_sampling(name := self._public.of(meaning)):
                    return None
                found.append(None if name else self._function_behind(meaning.target))
        return [callee for callee in found if callee and not is_sealed(callee.module, module)]

    def _function_behind(self, target: Target | None) -> Function | None:
        if isinstance(target, Variable) and target.binding.value:
            at_rest = self._project.analysis(Interpreter).at_rest
            return _function_in(at_rest(target.scope, target.binding.value))
        if isinstance(target, Class):
            return target.method("__init__")
        return target if isinstance(target, Function) else None


def _consumed_by_library(scope: Scope, call: n.Call) -> tuple[Sequence[n.Expr], bool]:
    name, made = public_name(scope, call.func), maker(scope, call.func)
    if name in KNOWN.key_consumers or (isinstance(made, n.Call) and _makes_sampler(scope, made)):
        return list(filter(None, [call.argument(0, "key")])), True
    if name.rpartition(".")[0] in KNOWN.keyed_namespaces:
        return list(filter(None, [call.argument(None, "key")])), True
    return (), name.startswith("jax.")


def _function_in(value: Value) -> Function | None:
    """The function that gets the arguments as they are, which `vmap` does not give it."""
    while isinstance(value, Partial) or (
        isinstance(value, Wrapped) and value.transform.kind != "map"
    ):
        value = value.callee if isinstance(value, Partial) else value.inner
    return value.function if isinstance(value, Closure) else None


def _is_sampling(name: str) -> bool:
    is_keyed = name.rpartition(".")[0] in KNOWN.keyed_namespaces
    return name in KNOWN.key_consumers or is_keyed or _is_random_initializer(name)


def _is_random_initializer(name: str) -> bool:
    namespace, _, function = name.rpartition(".")
    return namespace.endswith(".initializers") and any(
        word in function for word in jax.RANDOM_INITIALIZERS
    )


def _makes_sampler(scope: Scope, call: n.Call) -> bool:
    """As `vmap(normal)` and `initializers.normal()` do."""
    name = public_name(scope, call.func)
    if name == "jax.vmap" and call.args:
        return public_name(scope, call.args[0]) in KNOWN.key_consumers
    return _is_random_initializer(name)


def _may_be_switched_off(use: Use, flags: set[str]) -> bool:
    """Whether an early exit tests one of these parameters, or may in a function that gets it."""
    tested = [guard.test for guard in use.guards if isinstance(guard.test, n.Expr)]
    nodes = walk([*tested, *([] if use.is_direct else [use.call])])
    return any(isinstance(node, n.Name) and node.id in flags for node in nodes)


def _may_be_no_key(use: Use, parameter: str) -> bool:
    """Whether an early exit deals with other kinds of value, as after `isinstance(seed, int)`."""
    tested = walk(guard.test for guard in use.guards if isinstance(guard.test, n.Expr))
    asked = (arg for node in tested if isinstance(node, n.Call) for arg in node.args)
    return parameter in map(dotted, asked)
