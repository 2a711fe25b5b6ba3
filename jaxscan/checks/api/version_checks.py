"""Whether a condition asks which release is installed: its version, or whether it has a name."""

import re
from collections.abc import Iterable, Iterator

from jaxscan.models import naming
from jaxscan.packages import PACKAGES, package_of
from jaxscan.semantic.bindings import END, Binding, reaching
from jaxscan.semantic.index import words_in
from jaxscan.semantic.scopes import Function, Module, Scope, Variable
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, statements, walk

_READS_SIGNATURE = ("signature", "getfullargspec")
_INSPECTS = ("hasattr", "getattr", "dir", "vars", "find_spec", *_READS_SIGNATURE)
_VERSION_ATTRIBUTE = re.compile(r"__version\w*__|version_info")
_ALWAYS_THERE = (*PACKAGES, "jax.numpy", "flax.linen")
_MAX_STEPS = 4  # through flags and helper functions


def called_word(expr: n.Expr) -> str:
    return (last_word(expr.func) or "") if isinstance(expr, n.Call) else ""


def is_version_check(scope: Scope, test: n.Node, steps: int = _MAX_STEPS) -> bool:
    names_package = _names_package([test])
    for node in walk([test]):
        if isinstance(node, n.Call) and _inspects_package(scope, node):
            return True
        if isinstance(node, n.Name | n.Attribute):
            word = last_word(node) or ""
            if _VERSION_ATTRIBUTE.fullmatch(word) or (
                names_package and naming.VERSION.search(word)
            ):
                return True
            if steps and _holds_check(scope, node, steps - 1):
                return True
    return False


def _spellings(code: Iterable[n.Node]) -> Iterator[str]:
    """The names, imports and strings in the code."""
    for node in walk(code, nested=True):
        match node:
            case (
                n.Name(id=text)
                | n.Attribute(attr=text)
                | n.Constant(value=str(text))
                | n.Definition(name=text)
                | n.Alias(name=text)
                | n.ImportFrom(module=text)
            ):
                yield text


def _names_package(code: Iterable[n.Node]) -> bool:
    return any(map(naming.PACKAGE.search, _spellings(code)))


def _inspects_package(scope: Scope, call: n.Call) -> bool:
    if called_word(call) not in _INSPECTS or not call.args:
        return False
    subject = call.args[0]
    if isinstance(subject, n.Constant):  # a module for `find_spec`
        return "." in str(subject.value) and package_of(str(subject.value)) is not None
    reference = scope.resolve(subject)
    is_method = isinstance(subject, n.Attribute) and reference.target is None
    if is_method and called_word(call) in _READS_SIGNATURE:
        return True  # the object may well be a library's
    return any(map(package_of, reference.names))


def _holds_check(scope: Scope, expr: n.Name | n.Attribute, steps: int) -> bool:
    """Whether a flag or a helper function, perhaps of another module, stands for such a check."""
    match scope.resolve(expr).target:
        case Function() as helper if _names_package([helper.node]):
            return any(_asks(helper, statement, steps) for statement in statements(helper.body))
        case Variable(scope=home, binding=binding):
            return _records_check(home, binding, steps)
    return any(
        _records_check(home, binding, steps) for home, binding in _rival_bindings(scope, expr)
    )


def _asks(helper: Function, statement: n.Stmt, steps: int) -> bool:
    match statement:
        case n.Return(value=n.Expr() as test) | n.If(test=test):
            return is_version_check(helper, test, steps)
    return tries_a_name(statement)


def _rival_bindings(scope: Scope, expr: n.Name | n.Attribute) -> list[tuple[Scope, Binding]]:
    """The bindings of a flag that is set in several branches, which the resolver leaves open."""
    resolver = scope.project.resolver
    found = resolver.lookup(scope, expr.id, expr.start) if isinstance(expr, n.Name) else None
    bindings = [(found[0], binding) for binding in found[1]] if found else []
    for owner, _, name in (name.rpartition(".") for name in scope.resolve(expr).names):
        home = resolver.module(scope.module, owner).target if owner else None
        if isinstance(home, Module):
            bindings += [
                (home, binding) for binding in reaching(home.bindings_for(name).get(name, []), END)
            ]
    return bindings if len(bindings) > 1 else []


def _records_check(home: Scope, binding: Binding, steps: int) -> bool:
    value = binding.value or getattr(binding.node, "value", None)
    if isinstance(value, n.Expr) and is_version_check(home, value, steps):
        return True
    if not isinstance(value, n.Constant):
        return False
    return any(
        is_version_check(home, statement.test, steps)
        if isinstance(statement, n.If)
        else tries_a_name(statement)
        for statement in statements(home.body)
        if statement.start < binding.node.start < statement.end
    )


def tries_a_name(statement: n.Stmt) -> bool:
    """A `try` that only imports a package or its main module learns nothing about the release."""
    tried = statement.body if isinstance(statement, n.Try) else ()
    spelt = _spellings(inner for inner in tried if not _only_loads_package(inner))
    return any(word in naming.PACKAGE_WORDS for text in spelt for word in words_in(text))


def _only_loads_package(statement: n.Stmt) -> bool:
    if not isinstance(statement, n.Import | n.ImportFrom):
        return False
    source = f"{statement.module}." if isinstance(statement, n.ImportFrom) else ""
    return all(source + alias.name in _ALWAYS_THERE for alias in statement.names)
