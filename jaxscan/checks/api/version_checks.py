"""Whether a condition asks which JAX is installed: its version, or whether it has a name."""

import re

from jaxscan.checks.api.names import is_jax
from jaxscan.semantic.bindings import END, Binding, reaching
from jaxscan.semantic.facts import last_word
from jaxscan.semantic.scopes import Function, Module, Scope, Variable
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, walk

_INSPECTS = ("hasattr", "getattr", "dir", "vars", "find_spec", "signature", "getfullargspec")
_VERSION_ATTRIBUTE = re.compile(r"__version\w*__|version_info")
_VERSION_WORD = re.compile(r"version|(^|_)(ver|v?\d+_\d+)(_|$)", re.IGNORECASE)
_JAX_WORD = re.compile(r"jax|xla", re.IGNORECASE)
# A `try` that only imports JAX or `jax.numpy` learns nothing about the release.
_ONLY_LOADS = re.compile(r"import jax(\.numpy)?\b(?!\.)|from jax import numpy\b")
_MAX_STEPS = 4  # through flags and helper functions


def called_word(expr: n.Expr) -> str:
    return (last_word(expr.func) or "") if isinstance(expr, n.Call) else ""


def is_probe(scope: Scope, test: n.Node, steps: int = _MAX_STEPS) -> bool:
    names_jax = bool(_JAX_WORD.search(scope.source(test)))
    for node in walk([test]):
        if isinstance(node, n.Call) and _inspects_jax(scope, node):
            return True
        if isinstance(node, n.Name | n.Attribute):
            word = last_word(node) or ""
            if _VERSION_ATTRIBUTE.fullmatch(word) or (names_jax and _VERSION_WORD.search(word)):
                return True
            if steps and _holds_probe(scope, node, steps - 1):
                return True
    return False


def _inspects_jax(scope: Scope, call: n.Call) -> bool:
    if called_word(call) not in _INSPECTS or not call.args:
        return False
    subject = call.args[0]
    if isinstance(subject, n.Constant):  # a module for `find_spec`
        return str(subject.value).startswith("jax.")
    return any(is_jax(name) for name in scope.resolve(subject).names)


def _holds_probe(scope: Scope, expr: n.Name | n.Attribute, steps: int) -> bool:
    """Whether a flag or a helper function, perhaps of another module, stands for a probe."""
    match scope.resolve(expr).target:
        case Function() as helper if helper.mentions(_JAX_WORD):
            return any(_asks(helper, statement, steps) for statement in statements(helper.body))
        case Variable(scope=home, binding=binding):
            return _records_probe(home, binding, steps)
    return any(_records_probe(home, at, steps) for home, at in _rival_bindings(scope, expr))


def _asks(helper: Function, statement: n.Stmt, steps: int) -> bool:
    match statement:
        case n.Return(value=n.Expr() as test) | n.If(test=test):
            return is_probe(helper, test, steps)
    return tries_a_name(helper, statement)


def _rival_bindings(scope: Scope, expr: n.Name | n.Attribute) -> list[tuple[Scope, Binding]]:
    """The bindings of a flag that is set in several branches, which the resolver leaves open."""
    resolver = scope.project.resolver
    found = resolver.lookup(scope, expr.id, expr.start) if isinstance(expr, n.Name) else None
    bindings = [(found[0], binding) for binding in found[1]] if found else []
    for owner, _, name in (name.rpartition(".") for name in scope.resolve(expr).names):
        home = resolver.module(scope.module, owner).target if owner else None
        if isinstance(home, Module):
            bindings += [(home, at) for at in reaching(home.bindings.get(name, []), END)]
    return bindings if len(bindings) > 1 else []


def _records_probe(home: Scope, binding: Binding, steps: int) -> bool:
    value = binding.value or getattr(binding.node, "value", None)
    if isinstance(value, n.Expr) and is_probe(home, value, steps):
        return True
    if not isinstance(value, n.Constant):
        return False
    return any(
        is_probe(home, at.test, steps) if isinstance(at, n.If) else tries_a_name(home, at)
        for at in statements(home.body)
        if at.start < binding.node.start < at.end
    )


def tries_a_name(scope: Scope, statement: n.Stmt) -> bool:
    if not isinstance(statement, n.Try):
        return False
    tried = scope.module.text[statement.body[0].start : statement.body[-1].end]
    return bool(re.search(r"\b(jax|jnp|lax)\b", _ONLY_LOADS.sub("", tried).replace(" as jnp", "")))
