"""The values of names from outside the running function, which all instances share."""

from __future__ import annotations

from jaxscan.checks.pytree.symbolic import containers
from jaxscan.checks.pytree.symbolic import values as v
from jaxscan.checks.pytree.symbolic.run import Frame, Raised, Run, Unfollowable
from jaxscan.semantic.bindings import Binding
from jaxscan.semantic.reads import memoised
from jaxscan.semantic.scopes import Class, Code, Function, Reference, Scope, Variable
from jaxscan.source.terms import MUTATORS
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, last_word, walk

# Calls that are worth following in a constant: they build tables of names, or callables.
_TABLE_MAKERS = ("tuple", "list", "dict", "set", "frozenset", "sorted", "partial", "split")


# Paths come by the same uses of a name again and again.
@memoised
def _bindings_of(scope: Scope, node: n.Name) -> tuple[Scope, list[Binding]] | None:
    return scope.project.resolver.lookup(scope, node.id, node.start)


_meaning_of = memoised(Scope.resolve)


@memoised
def _installed_ancestors(cls: Class) -> set[str]:
    return {base.name for base in cls.mro if isinstance(base, Class) and base.is_installed}


def outer(frame: Frame, node: n.Name) -> v.Value:
    run = frame.run
    if node.id == "__class__" and isinstance(frame.scope.parent, Class):
        return v.named(frame.scope.parent)
    if run.bound and (found := _bindings_of(frame.scope, node)):
        home, (binding, *_) = found
        if (home, node.id) in run.bound:
            if isinstance(binding.node, n.For) and home is not frame.scope:
                return _after_loop(Frame(run, home), binding.node, node)
            return _bound(run, home, node.id)
        if value := _replayed(run, home).locals.get(node.id):
            return value
    return from_reference(frame, node, _meaning_of(frame.scope, node))


def _bound(run: Run, home: Scope, name: str) -> v.Value:
    given = run.bound[home, name]
    return v.named(run.cls) if given is None else shared(run, given)


def _after_loop(frame: Frame, loop: n.For, node: n.Name) -> v.Value:
    """A function that reads a loop's variable runs when the loop is over."""
    items = containers.elements(frame, loop.iter, frame.evaluate(loop.iter))
    last = n.Name(node.start, node.end, "<last item>")
    unbound = Frame(Run(frame.run.cls, {}, frame.run.evaluator), frame.scope)
    for item in items[-1:]:
        unbound.locals[last.id] = item
        unbound.execute([n.Assign(loop.start, loop.end, (loop.target,), last)])
    return unbound.find(node.id) or frame.opaque(node)


def shared(run: Run, code: Code) -> v.Value:
    """The value of an expression that runs once, such as a default or a constant."""
    if code not in run.memo:
        frame = _replayed(run, code.scope)
        with run.shared():
            run.memo[code] = frame.opaque(code.expr)  # in case it refers to itself
            try:
                run.memo[code] = frame.evaluate(code.expr)
            except Raised:
                raise Unfollowable from None
    return run.memo[code]


def constant(frame: Frame, code: Code) -> v.Value:
    """A variable of a module or a class."""
    expr = code.expr
    if isinstance(expr, n.Call) and not (last_word(expr.func) or "").endswith(_TABLE_MAKERS):
        with frame.run.shared():
            return frame.term(expr, f"constant{id(expr)}")
    return shared(frame.run, code)


def from_reference(frame: Frame, node: n.Expr, reference: Reference) -> v.Value:
    reference = _as_ancestor(frame, reference)
    target = reference.target
    if isinstance(target, Variable) and target.binding.value:
        value = constant(frame, Code(target.scope, target.binding.value))
        # A flag or an empty table is there to be changed.
        is_state = isinstance(value, (v.Map, v.Seq)) and not v.parts(value)
        if not is_state or (isinstance(value, v.Seq) and value.kind == "tuple"):
            return value
    if target is None or isinstance(target, Variable):
        with frame.run.shared():
            return frame.term(node, f"global {dotted(node)}")
    return v.Named(reference)


def _as_ancestor(frame: Frame, reference: Reference) -> Reference:
    """The installed base that a name from outside stands for, as in `Base.__init__(self)`."""
    ancestors = _installed_ancestors(frame.run.cls)
    if ancestors and (reference.external or "").rpartition(".")[2] in ancestors:
        return frame.scope.project.resolver.opened(frame.scope.module, reference)
    return reference


def _replayed(run: Run, scope: Scope) -> Frame:
    """The variables that a function on the way to the registration ends up with."""
    if scope not in run.frames:
        frame = run.frames[scope] = Frame(run, scope)
        if isinstance(scope, Function) and any(home is scope for home, _ in run.bound):
            phase, run.phase = run.phase, "register"
            with run.shared():
                for statement in scope.body:
                    _replay(frame, statement)
            run.phase = phase
    return run.frames[scope]


def _is_effect_elsewhere(statement: n.Stmt) -> bool:
    """A call that cannot change the variables around it, such as the registration itself."""
    if not (isinstance(statement, n.ExprStmt) and isinstance(statement.value, n.Call)):
        return False
    return last_word(statement.value.func) not in (*MUTATORS, "setattr")


def _replay(frame: Frame, statement: n.Stmt) -> None:
    scope = frame.scope
    if isinstance(statement, n.Return) or _is_effect_elsewhere(statement):
        return
    try:
        frame.execute([statement])
    except (Unfollowable, Raised):
        for node in walk([statement]):
            if isinstance(node, n.Name) and node.id in scope.bindings:
                is_function = isinstance(scope.resolve(node).target, Function)
                if not is_function and (scope, node.id) not in frame.run.bound:
                    frame.locals[node.id] = frame.opaque(node)
