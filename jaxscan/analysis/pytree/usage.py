"""Where a project makes instances of a class, and where it hands one to `jit` or a loop."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property

from jaxscan.analysis.annotations import unquoted
from jaxscan.analysis.facts import last_word
from jaxscan.analysis.project import Project
from jaxscan.analysis.pytree import frameworks
from jaxscan.analysis.pytree.following import Code
from jaxscan.analysis.scopes import Class, Function, Module, Scope, Variable, Words
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, walk

_WORD = re.compile(r"\w+")
_CAPITALISED = re.compile(r"[A-Z]\w*")
_JITS = frozenset({"jax.jit"})
_GRADS = frozenset({"jax.grad", "jax.value_and_grad"})
# The position of the state that each loop carries.
_CARRIES = {"jax.lax.scan": 1, "jax.lax.while_loop": 2, "jax.lax.fori_loop": 3}
_LOOPS = frozenset(_CARRIES)
_TRANSFORMS = frozenset(name.rpartition(".")[2] for name in _JITS | _GRADS | _LOOPS)


class Usage:
    def __init__(self, project: Project) -> None:
        self._project = project
        self.constructions = cache(self._constructions)
        self._functions = cache(_functions_by_word)
        self._tracing = cache(_tracing_words)
        self._calls = cache(_calls_by_word)

    @cached_property
    def _modules(self) -> dict[str, list[Module]]:
        index = defaultdict(list)
        for module in self._project.modules.values():
            for word in set(_CAPITALISED.findall(module.text)):
                index[word].append(module)
        return index

    def _users(self, cls: Class) -> list[Module]:
        word = _CAPITALISED.search(cls.name)
        modules = self._modules[word[0]] if word else self._project.modules_mentioning([cls.name])
        return [at for at in modules if not at.is_stub and not at.facts.error]

    def _scopes(self, module: Module, word: str, mentioning: Words) -> Iterator[Scope]:
        """The module, and those of its functions that hold the word and mention the rest."""
        yield module
        for function in self._functions(module).get(word, ()):
            if function.mentions(mentioning):
                yield function
                yield from function.functions([word]) if function.may_hold_definitions else ()

    def _constructions(self, cls: Class, module: Module) -> list[tuple[Scope, n.Call]]:
        """The calls of the class under its own name in one module."""
        return [
            (scope, call)
            for scope in self._scopes(module, cls.name, [f"{cls.name}("])
            for call in self._calls(scope).get(cls.name, ())
            if scope.resolve(call.func).target is cls
        ]

    def is_instantiated(self, cls: Class) -> bool:
        return any(self.constructions(cls, module) for module in self._users(cls))

    def crossing(self, cls: Class) -> Code | None:
        """A place where an instance enters or leaves a transformation that traces all leaves."""
        found = (code for module in self._users(cls) for code in self._crossings(cls, module))
        return next(found, None)

    def _crossings(self, cls: Class, module: Module) -> Iterator[Code]:
        tracing = self._tracing(module)
        if not module.mentions(tracing):
            return
        users = self._functions(module).get(cls.name, ())
        makers = (at.name for at in users if at.parent is module and at.mentions([f"{cls.name}("]))
        for word in dict.fromkeys([cls.name, *makers]):
            for scope in self._scopes(module, word, tracing):
                if isinstance(scope, Function) and _is_jitted(scope):
                    yield from _in_signature(scope, cls)
                if scope is module or not _expects_error(scope):
                    calls = (at for group in self._calls(scope).values() for at in group)
                    yield from (at for call in calls for at in _in_call(scope, call, cls))


def _expects_error(scope: Scope) -> bool:
    """As a test does that shows the failure on purpose."""
    contexts = (
        item for at in statements(scope.body) if isinstance(at, n.With) for item in at.items
    )
    return any("raises" in scope.source(at).lower() for at in contexts)


def _functions_by_word(module: Module) -> dict[str, list[Function]]:
    index = defaultdict(list)
    for function in _outer_functions(module):
        for word in set(_WORD.findall(module.text, function.start, function.end)):
            index[word].append(function)
    return index


def _outer_functions(scope: Scope) -> Iterator[Function]:
    for inner in scope.definitions:
        yield from [inner] if isinstance(inner, Function) else _outer_functions(inner)


def _tracing_words(module: Module) -> re.Pattern[str]:
    """What code mentions that calls a transformation, or a function that this module jits."""
    words = {*_TRANSFORMS, *(new for old, new in module.facts.aliases if old in _TRANSFORMS)}
    for name, (*_, binding) in module.bindings.items():
        heads = getattr(binding.node, "decorators", None) or [getattr(binding.value, "func", None)]
        if heads[0] and any(word in module.source(heads[0]) for word in words):
            words.add(name)
    return re.compile(rf"(?:{'|'.join(sorted(words))})(?:\(|,|\s*(?:#.*)?\n\s*def)")


def _calls_by_word(scope: Scope) -> dict[str | None, list[n.Call]]:
    index = defaultdict(list)
    for node in walk(scope.body):
        if isinstance(node, n.Call):
            index[last_word(node.func)].append(node)
    return index


def _returns(scope: Scope, cls: Class) -> n.Expr | None:
    """The call of the class that a function returns."""
    for statement in statements(scope.body):
        if isinstance(statement, n.Return) and statement.value:
            value = _assigned(Code(scope, statement.value)).expr
            if isinstance(value, n.Call) and scope.resolve(value.func).target is cls:
                return value
    return None


def _assigned(code: Code) -> Code:
    target = code.scope.resolve(code.expr).target
    if isinstance(target, Variable) and target.binding.value:
        return Code(target.scope, target.binding.value)
    return code


def _makes(scope: Scope, callee: n.Expr, cls: Class) -> bool:
    target = scope.child(callee) if isinstance(callee, n.Lambda) else scope.resolve(callee).target
    is_maker = isinstance(target, Function) and target.mentions([cls.name])
    return target is cls or (
        isinstance(target, Function) and is_maker and bool(_returns(target, cls))
    )


def _is_jit(scope: Scope, expr: n.Expr) -> bool:
    """`jit`, `jit(...)` or `partial(jit, ...)`, with no argument declared static."""
    if not isinstance(expr, n.Call):
        return scope.which(expr, _JITS) is not None
    is_partial = expr.args and scope.which(expr.func, frameworks.PARTIAL)
    has_static = any("static" in (at.name or "static") for at in expr.keywords)
    return not has_static and bool(scope.which(expr.args[0] if is_partial else expr.func, _JITS))


def _is_jitted(function: Function) -> bool:
    return len(function.decorators) == 1 and _is_jit(function.parent, function.decorators[0])


def _in_signature(function: Function, cls: Class) -> Iterator[Code]:
    outer = function.parent
    for param in function.params:
        if param.annotation and outer.resolve(unquoted(outer, param.annotation)).target is cls:
            yield Code(outer, param.annotation)
    if returned := _returns(function, cls):
        yield Code(function, returned)


def _in_call(scope: Scope, call: n.Call, cls: Class) -> Iterator[Code]:
    home, callee = _assigned(Code(scope, call.func))
    if home.module is not scope.module:
        return
    target = home.resolve(callee).target
    traced: tuple[n.Expr, ...] = ()
    if isinstance(callee, n.Call) and callee.args and _is_jit(home, callee):
        traced = (*call.args, *(at.value for at in call.keywords))
    elif call.args and _is_jit(scope, call) and _makes(scope, call.args[0], cls):
        yield Code(scope, call)
    elif isinstance(callee, n.Call) and home.which(callee.func, _GRADS):
        traced = () if callee.argument(1, "argnums") else call.args[:1]
    elif loop := scope.which(call.func, _LOOPS):
        traced = call.args[_CARRIES[loop] :][:1]
    elif isinstance(target, Function) and target.module is scope.module and _is_jitted(target):
        traced = call.args
    for argument in traced:
        home, value = _assigned(Code(scope, argument))
        if isinstance(value, n.Call) and _makes(home, value.func, cls):
            yield Code(scope, argument)
