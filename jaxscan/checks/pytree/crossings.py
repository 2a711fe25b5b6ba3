"""Where a project makes instances of a class, and where it hands one to `jit` or a loop."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from jaxscan.infer.pytrees import frameworks
from jaxscan.models.common import PARTIAL, TREE_MAPS, expects_error
from jaxscan.semantic.annotations import unquoted
from jaxscan.semantic.facts import last_word
from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Class, Code, Function, Module, Scope, Words
from jaxscan.semantic.text import Texts, code_of
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, walk

_WORD = re.compile(r"\w+")
_IMPORTS_JAX = re.compile(r"(?:import|from) (?:jax|flax|equinox|chex|optax)\b")
_JITS = frozenset({"jax.jit"})
_GRADS = frozenset({"jax.grad", "jax.value_and_grad"})
# The parameter for the state that each loop carries.
_CARRIES = {
    "jax.lax.scan": (1, "init"),
    "jax.lax.while_loop": (2, "init_val"),
    "jax.lax.fori_loop": (3, "init_val"),
}
_VMAPS = frozenset({"jax.vmap", "jax.pmap"})
_CALLED = _JITS | TREE_MAPS | frozenset(_CARRIES)
_TRANSFORMS = frozenset(name.rpartition(".")[2] for name in _CALLED | _GRADS | _VMAPS)


class _Handed(NamedTuple):
    """A place where JAX gets what a class or a function makes."""

    code: Code
    is_mapped: bool = False  # by `tree.map`, which takes any leaf


class Usage:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._functions = cache(_functions_by_word)
        self._tracing = cache(_tracing_words)
        self.imports_jax = cache(_imports_jax)
        self._handed = cache(_handed_over)
        self._calls = cache(_calls_by_word)

    def _users(self, cls: Class) -> list[Module]:
        modules = self._project.analysis(Texts).users.get(cls.name.encode(), ())
        return [at for at in modules if not at.is_stub and not at.facts.error]

    def _scopes(self, module: Module, word: str, *mentioning: Words) -> Iterator[Scope]:
        """The module, and those of its functions that hold the word and mention the rest."""
        yield module
        for function in self._functions(module).get(word, ()):
            if all(map(function.mentions, mentioning)):
                yield function
                yield from function.functions([word]) if function.may_hold_definitions else ()

    def constructions(self, cls: Class, module: Module) -> Iterator[tuple[Scope, n.Call]]:
        """The calls of the class under its own name in one module."""
        for scope in self._scopes(module, cls.name, [f"{cls.name}("]):
            calls = self._calls(scope).get(cls.name, ())
            yield from ((scope, at) for at in calls if scope.resolve(at.func).target is cls)

    def is_instantiated(self, cls: Class) -> bool:
        return any(at for module in self._users(cls) for at in self.constructions(cls, module))

    def crossing(self, cls: Class) -> Code | None:
        """A place where an instance enters or leaves a transformation that traces all leaves."""
        found = (code for module in self._users(cls) for code in self._crossings(cls, module))
        return next(found, None)

    def _crossings(self, cls: Class, module: Module) -> Iterator[Code]:
        tracing = self._tracing(module)
        if not module.mentions(tracing):
            return
        users = self._functions(module).get(cls.name, ())
        makers = [at for at in users if at.parent is module and at.mentions(_returning(cls))]
        for maker in (cls, *makers):
            for scope in self._scopes(module, maker.name, tracing, _passing(maker.name)):
                for found in self._handed(scope, tracing).get(maker, ()):
                    is_leaf_wanted = found.is_mapped and not cls.inherits(frameworks.CONTAINERS)
                    if not is_leaf_wanted and (maker is cls or cls in _returned(maker)):
                        yield found.code


def _imports_jax(module: Module) -> bool:
    return _IMPORTS_JAX.search(code_of(module)) is not None


def _expects_error(scope: Scope) -> bool:
    """As a test does that shows the failure on purpose."""
    contexts = (
        item for at in statements(scope.body) if isinstance(at, n.With) for item in at.items
    )
    return any(expects_error(at.context) for at in contexts)


def _functions_by_word(module: Module) -> dict[str, list[Function]]:
    index = defaultdict(list)
    for function in module.outermost_functions:
        for word in set(_WORD.findall(module.text, function.start, function.end)):
            index[word].append(function)
    return index


def _tracing_words(module: Module) -> re.Pattern[str]:
    """What code mentions that calls a transformation, or a function that this module jits."""
    words = {*_TRANSFORMS, *(new for old, new in module.facts.aliases if old in _TRANSFORMS)}
    for name, (*_, binding) in module.bindings.items():
        heads = getattr(binding.node, "decorators", None) or [getattr(binding.value, "func", None)]
        if heads[0] and any(word in module.source(heads[0]) for word in words):
            words.add(name)
    names = "|".join(sorted(words - {"map"}))  # which alone is the builtin
    return re.compile(rf"(?:{names}|\.map)(?:\(|,|\s*(?:#.*)?\n\s*def)")


def _calls_by_word(scope: Scope) -> dict[str | None, list[n.Call]]:
    index = defaultdict(list)
    for node in walk(scope.body):
        if isinstance(node, n.Call):
            index[last_word(node.func)].append(node)
    return index


def _returning(cls: Class) -> re.Pattern[str]:
    return re.compile(rf"(?:return|=) \(?\s*(?:\w+\.)*{cls.name}\(")


def _passing(name: str) -> re.Pattern[str]:
    """A call, an argument of `jit`, or an annotation in a decorated function."""
    return re.compile(rf"{name}\(|\((?:\w+\.)*{name}[,)]|\n *def (?s:.*): ['\"]?(?:\w+\.)*{name}\b")


def _called(code: Code) -> Code | None:
    """The callee, if the expression is a call or a name for its result."""
    scope, value = code.scope.assigned(code.expr)
    return Code(scope, value.func) if isinstance(value, n.Call) else None


def _returned(scope: Scope) -> dict[object, Code]:
    """The classes and functions whose results a function returns."""
    values = scope.returned
    callees = filter(None, (_called(Code(scope, at)) for at in values))
    return {at.scope.resolve(at.expr).target: at for at in callees}


def _is_jit(scope: Scope, expr: n.Expr) -> bool:
    """`jit`, `jit(...)` or `partial(jit, ...)`, with no argument declared static."""
    if not isinstance(expr, n.Call):
        return scope.which(expr, _JITS) is not None
    is_partial = expr.args and scope.which(expr.func, PARTIAL)
    has_static = any("static" in (at.name or "static") for at in expr.keywords)
    return not has_static and bool(scope.which(expr.args[0] if is_partial else expr.func, _JITS))


def _is_jitted(function: Function) -> bool:
    return len(function.decorators) == 1 and _is_jit(function.parent, function.decorators[0])


def _may_trace(scope: Scope, call: n.Call, tracing: re.Pattern[str]) -> bool:
    is_local = isinstance(call.func, n.Name) and scope.parent and call.func.id in scope.bindings
    return bool(is_local or tracing.search(scope.source(call.func) + "("))


def _handed_over(scope: Scope, tracing: re.Pattern[str]) -> dict[object, list[_Handed]]:
    """By the class or the function that makes the value."""
    found: dict[object, list[_Handed]] = defaultdict(list)
    if isinstance(scope, Function) and _is_jitted(scope):
        outer = scope.parent
        for annotation in filter(None, (at.annotation for at in scope.params)):
            target = outer.resolve(unquoted(outer, annotation)).target
            if isinstance(target, Class):
                found[target].append(_Handed(Code(outer, annotation)))
        for maker, code in _returned(scope).items():
            found[maker].append(_Handed(code))
    calls = [
        at for at in walk(scope.body) if isinstance(at, n.Call) and _may_trace(scope, at, tracing)
    ]
    for call in calls if scope is scope.module or not _expects_error(scope) else ():
        name = scope.which(call.func, _CALLED)
        if name in _JITS and call.args and _is_jit(scope, call):
            jitted = call.args[0]
            makers = _returned(scope.child(jitted)) if isinstance(jitted, n.Lambda) else {}
            for maker in (scope.resolve(jitted).target, *makers):
                found[maker].append(_Handed(Code(scope, call)))
        for argument in _traced_arguments(scope, call, name):
            if callee := _called(Code(scope, argument)):
                maker = callee.scope.resolve(callee.expr).target
                found[maker].append(_Handed(Code(scope, argument), name in TREE_MAPS))
    return found


def _traced_arguments(scope: Scope, call: n.Call, name: str | None) -> tuple[n.Expr, ...]:
    if name in TREE_MAPS:
        return () if call.keywords else call.args[1:]
    if name in _CARRIES:
        return tuple(filter(None, [call.argument(*_CARRIES[name])]))
    home, callee = scope.assigned(call.func)
    if home.module is not scope.module:
        return ()
    if not isinstance(callee, n.Call):
        target = home.resolve(callee).target
        is_own = isinstance(target, Function) and target.parent.module is scope.module
        return call.args if isinstance(target, Function) and is_own and _is_jitted(target) else ()
    if callee.args and _is_jit(home, callee):
        return (*call.args, *(at.value for at in call.keywords))
    if home.which(callee.func, _GRADS):
        return () if callee.argument(1, "argnums") else call.args[:1]
    is_plain = len(callee.args) == 1 and not callee.keywords
    return call.args if is_plain and home.which(callee.func, _VMAPS) else ()
