"""Which calls consume a key: JAX's samplers, Equinox's layers, and functions that call them."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property, partial

from jaxscan.checks.keys.flow import KeyFlow
from jaxscan.checks.tracing.freshness import maker
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.library import KEY_CONSUMERS
from jaxscan.infer.names import is_part_of_jax, is_sealed, public_name
from jaxscan.infer.signatures import Signature, signature
from jaxscan.infer.values import Arguments, Closure, Instance, Named, Partial, Wrapped
from jaxscan.infer.words import WordFinder
from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Class, Function, Module, Scope
from jaxscan.semantic.text import any_within, code_of
from jaxscan.syntax import nodes as n

# A key is followed into a function only under a name like these.
_KEY_WORD = re.compile(r"(?:key|rng|Key|KEY|RNG|k(?<!\wk)\d)\w*+(?=\s*[,)\[])")
_RANDOM_INITIALIZER = re.compile("normal|uniform|orthogonal|variance_scaling")
_CALL_DEPTH = 3


class Consumers:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._words = project.analysis(WordFinder)
        self._flow = cache(self._run)
        self.samplings = cache(self._find_samplings)
        self.handovers = cache(self._find_handovers)

    def flow(self, scope: Scope) -> KeyFlow:
        return self._flow(scope, _CALL_DEPTH)

    def _run(self, scope: Scope, fuel: int) -> KeyFlow:
        return KeyFlow(scope, partial(self._consumed, fuel))

    def _consumed(self, fuel: int, scope: Scope, call: n.Call) -> tuple[Sequence[n.Expr], bool]:
        name = public_name(scope, call.func)
        made = maker(scope, call.func)
        if name in KEY_CONSUMERS or (isinstance(made, n.Call) and _maps_sampler(scope, made)):
            return list(filter(None, [call.argument(0, "key")])), True
        named = [*call.args, *(keyword.value for keyword in call.keywords)]
        keys = [at for at in named if _is_named_like_key(at)]
        if name.startswith("equinox.nn."):
            return [at for at in keys if at is call.argument(None, "key")], True
        if isinstance(made, n.Call) and _is_initializer(public_name(scope, made.func)):
            return [at for at in keys if at is call.argument(0, "key")], True
        if isinstance(made, n.FunctionDef) and not (made.decorators or keys) and fuel:
            return self._captured_keys(scope.child(made), fuel - 1), False
        if not (keys and fuel) or name or any(map(_is_switch, named)):
            return (), name.startswith("jax.")
        known = self._callee(scope, call)
        if known is None:
            return (), False
        wanted = set(self._consumed_arguments(known, call, fuel - 1))
        return [at for at in keys if at in wanted], False

    def _captured_keys(self, function: Function, fuel: int) -> list[n.Expr]:
        """Those of the scope around it that a local function consumes."""
        return [
            use.key
            for place, use in dict(self._flow(function, fuel).certain_uses()).items()
            if isinstance(use.key, n.Name)
            and place == (use.key.id,)
            and use.key.id not in function.bindings
        ]

    def _callee(self, scope: Scope, call: n.Call) -> Signature | None:
        if not isinstance(call.func, n.Name | n.Attribute):
            return None
        value = self._project.analysis(Interpreter).at_rest(scope, call.func)
        if isinstance(value, Named) and isinstance(cls := value.reference.target, Class):
            method = (member := cls.find("__init__")) and member.function
            if not method or method.decorators or is_sealed(method.module, scope.module):
                return None
            value = Partial(Closure(method), Arguments((Instance(cls, 0),)))
        inner = value.callee if isinstance(value, Partial) else value
        while isinstance(inner, Wrapped) and inner.transform.kind != "map":
            inner = inner.inner
        is_worth_parsing = isinstance(inner, Closure) and self.may_consume(inner.function)
        return signature(value) if is_worth_parsing else None

    def _consumed_arguments(self, known: Signature, call: n.Call, fuel: int) -> Iterator[n.Expr]:
        consumed = {place for place, _ in self._flow(known.function, fuel).certain_uses()}
        for position, param in enumerate((*known.positional, *known.keyword_only)):
            argument = call.argument(position if param in known.positional else None, param.name)
            if argument and (param.name,) in consumed:
                yield argument

    def may_consume(self, scope: Scope) -> bool:
        """A text filter."""
        module, span = scope.module, (scope.start, scope.end)
        return (
            not self._project.use_filters
            or any_within(self.samplings(module), *span)
            or any_within(self.handovers(module), *span)
        )

    @cached_property
    def _sampler_words(self) -> frozenset[bytes]:
        return self._words.spellings(KEY_CONSUMERS)

    def _find_samplings(self, module: Module) -> list[int]:
        """Where its text may name one of JAX's samplers."""
        return list(self._words.uses(module, self._sampler_words, KEY_CONSUMERS))

    def _find_handovers(self, module: Module) -> list[int]:
        """Where its text may pass a key to a function that is followed."""
        if is_part_of_jax(module) and not self.samplings(module):
            return []
        return [match.start() for match in _KEY_WORD.finditer(code_of(module))]


def _maps_sampler(scope: Scope, call: n.Call) -> bool:
    is_map = public_name(scope, call.func) == "jax.vmap" and call.args
    return bool(is_map) and public_name(scope, call.args[0]) in KEY_CONSUMERS


def _is_initializer(name: str) -> bool:
    namespace, _, function = name.rpartition(".")
    return namespace.endswith(".initializers") and _RANDOM_INITIALIZER.search(function) is not None


def _is_named_like_key(expr: n.Expr) -> bool:
    while isinstance(expr, n.Subscript):
        expr = expr.value
    name = expr.attr if isinstance(expr, n.Attribute) else getattr(expr, "id", "")
    return _KEY_WORD.search(f"{name},") is not None


def _is_switch(expr: n.Expr) -> bool:
    """An argument such as `training=False` may turn the callee's sampling off."""
    return isinstance(expr, n.Constant) and isinstance(expr.value, bool)
