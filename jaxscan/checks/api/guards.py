"""Whether the code around a use already copes with a release that lacks the name."""

import re
from collections.abc import Iterable, Mapping

from jaxscan.checks.api.outcomes import outcome
from jaxscan.checks.api.target import Target
from jaxscan.checks.api.version_checks import called_word, is_version_check, tries_a_name
from jaxscan.semantic.scopes import Class, Defined, Function, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import blocks, walk

# The parent of each node, within its own scope.
Parents = Mapping[n.Node, n.Node]

_CATCHES = re.compile(
    r"(Import|ModuleNotFound|Attribute|Type)Error|(Base)?Exception(Group)?|\w*Warning"
)
_EXPECTS = re.compile(r"suppress|raises|warns|assert(Raises|Warns)\w*")
_ASKS_KIND = ("callable", "getattr", "hasattr", "isinstance", "type")
_SKIPS = ("skip", "skipTest", "xfail")


def is_guarded(scope: Scope, node: n.Node, parents: Parents, lacking: Target | None) -> bool:
    """A function or class that is defined under a guard is guarded too.

    `lacking` is a target without the name. A branch that this release takes is no guard.
    """
    while parent := parents.get(node):
        suites = blocks(parent) if isinstance(parent, n.Stmt) else ()
        suite = next((suite for suite in suites if node in suite), ())
        is_taken = lacking is not None and _is_taken(scope, parent, node, lacking)
        if (not is_taken and _guards(scope, parent, node)) or _may_have_left(scope, suite, node):
            return True
        node = parent
    if _may_have_left(scope, scope.body, node):
        return True
    if not isinstance(scope, Defined):
        return False
    skips = [
        decorator for decorator in scope.decorators if "skip" in called_word(decorator).lower()
    ]
    return _has_version_check(scope.parent, skips) or is_guarded(
        scope.parent, scope.header, parents, lacking
    )


def tests_an_object(surroundings: Iterable[n.Node]) -> bool:
    """Whether a condition asks what kind of object it has, as code for several array types does."""
    tests = (
        node if isinstance(node, n.BoolOp) else node.test
        for node in surroundings
        if isinstance(node, n.If | n.IfExp | n.BoolOp)
    )
    return any(isinstance(node, n.Call) and called_word(node) in _ASKS_KIND for node in walk(tests))


def _has_version_check(scope: Scope, tests: Iterable[n.Expr]) -> bool:
    return any(is_version_check(scope, test) for test in tests)


def _is_taken(scope: Scope, branch: n.Node, child: n.Node, target: Target) -> bool:
    if not isinstance(branch, n.If | n.IfExp):
        return False
    holds = outcome(scope, branch.test, target)
    return holds is not None and _is_in(branch.body if holds else branch.orelse, child)


def _is_in(arm: tuple[n.Stmt, ...] | n.Expr, child: n.Node) -> bool:
    return child in arm if isinstance(arm, tuple) else child is arm


def _guards(scope: Scope, parent: n.Node, child: n.Node) -> bool:
    match parent:
        case n.If(test=test) | n.IfExp(test=test):
            return is_version_check(scope, test) or _is_fallback(parent, child)
        case n.While(test=test):
            return is_version_check(scope, test)
        case n.BoolOp(values=values):
            return _has_version_check(scope, values[: values.index(child)])
        case n.Match(subject=subject):
            return is_version_check(scope, subject)
        case n.Comprehension(clauses=clauses):
            return _has_version_check(scope, (test for clause in clauses for test in clause.ifs))
        case n.Try(handlers=handlers) if child not in parent.finalbody:
            return any(_may_catch(scope, handler.type) for handler in handlers)
        case n.With(items=items) if child in parent.body:
            return any(_expects_failure(scope, item.context) for item in items)
    return False


def _is_fallback(branch: n.If | n.IfExp, child: n.Node) -> bool:
    """The branch for an object that lacks an attribute: the object may be an older JAX's."""
    test, missing = branch.test, branch.orelse
    if isinstance(test, n.UnaryOp) and test.op == "not":
        test, missing = test.operand, branch.body
    return _is_in(missing, child) and called_word(test) == "hasattr"


def _may_catch(scope: Scope, kind: n.Expr | None) -> bool:
    """`except KeyError` is no guard: the missing name's error passes through it."""
    if kind is None:
        return True
    if isinstance(kind, n.Tuple):
        return any(_may_catch(scope, part) for part in kind.elts)
    reference = scope.resolve(kind)
    if reference.external:
        return bool(_CATCHES.fullmatch(reference.external.rpartition(".")[2]))
    return not isinstance(reference.target, Class)


def _expects_failure(scope: Scope, manager: n.Expr) -> bool:
    word = called_word(manager)
    if isinstance(manager, n.Call) and _EXPECTS.fullmatch(word):
        kinds = manager.args if word == "suppress" else manager.args[:1]
        return not kinds or any(_may_catch(scope, kind) for kind in kinds)
    return word == "deprecated_call"


def _may_have_left(scope: Scope, suite: tuple[n.Stmt, ...], statement: n.Node) -> bool:
    """Whether an earlier check of JAX ends the suite for some releases."""
    earlier = suite[: suite.index(statement)] if statement in suite else ()
    return any(
        isinstance(statement, n.If) and _leaves_on_version_check(scope, statement)
        for statement in earlier
    ) or any(
        isinstance(statement, n.Try) and _returns_or_falls_back(scope, statement)
        for statement in earlier
    )


def _leaves_on_version_check(scope: Scope, branch: n.If) -> bool:
    match branch.orelse:
        case [n.If() as chained] if _leaves_on_version_check(scope, chained):
            return True
    leaves = _leaves(scope, branch.body) or _leaves(scope, branch.orelse)
    return leaves and is_version_check(scope, branch.test)


def _returns_or_falls_back(scope: Scope, attempt: n.Try) -> bool:
    """`try: return new()` with `except AttributeError: pass`, before the use of the old name."""
    returns = _leaves(scope, attempt.body + attempt.orelse) and tries_a_name(attempt)
    return returns and any(_may_catch(scope, handler.type) for handler in attempt.handlers)


def _leaves(scope: Scope, suite: tuple[n.Stmt, ...]) -> bool:
    match suite[-1:]:
        case [n.Return() | n.Continue() | n.Break()]:
            return True
        case [n.Raise()]:  # At the top of a module it only states the minimum version.
            return isinstance(scope, Function)
        case [n.ExprStmt(value=call)]:
            return called_word(call) in _SKIPS
    return False
