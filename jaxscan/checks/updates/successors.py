"""What an expression is an updated copy of, through variables and the project's functions."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from jaxscan.flow.definitions import Definition, Path, definitions
from jaxscan.flow.summaries import Summaries
from jaxscan.infer.interpreter import Interpreter
from jaxscan.infer.names import public_name
from jaxscan.infer.signatures import Signature, signature
from jaxscan.infer.types import annotation_hint
from jaxscan.infer.values import Closure, Partial, Value, Wrapped
from jaxscan.models import jax, linen, optax, python
from jaxscan.models.catalog import KNOWN
from jaxscan.semantic.scopes import Class, Function, Project, Scope
from jaxscan.semantic.surroundings import surroundings
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import dotted, statements, walk

# How a copy is made, weakest sign of intent first. "learned" is the work of an optimiser.
How = Literal["same", "computed", "updated", "learned"]
_RANKS: tuple[How, ...] = ("same", "computed", "updated", "learned")


class Original(NamedTuple):
    expr: n.Expr
    how: How


def library_update(scope: Scope, expr: n.Expr) -> Original | None:
    """What a call such as `state.replace(step=1)` or `x.at[0].set(1)` updates."""
    if not isinstance(expr, n.Call):
        return None
    name = public_name(scope, expr.func)
    if update := KNOWN.updates.get(name):
        given = expr.argument(*update)
        how: How = "learned" if name in optax.APPLY_UPDATES else "updated"
        return Original(given, how) if given else None
    if name in KNOWN.tree_maps and len(expr.args) > 1 and only_computes(scope, expr.args[0]):
        return Original(expr.args[1], "computed")
    match expr.func:
        case n.Attribute(value=n.Subscript(value=n.Attribute(attr="at", value=array)), attr=word):
            return Original(array, "updated") if word in jax.UPDATES else None
        case n.Attribute(value=owner, attr=word) if word in KNOWN.update_methods and not name:
            keywords, needed = {one.name for one in expr.keywords}, KNOWN.update_methods[word]
            fits = keywords.isdisjoint(python.IN_PLACE_KEYWORDS) and (
                not needed or needed in keywords
            )
            if keywords and fits and not expr.args:
                return Original(owner, "learned" if word == linen.APPLY_GRADIENTS else "updated")
    return None


def only_computes(scope: Scope, function: n.Expr) -> bool:
    """Whether it is a function that returns arithmetic, or what `jax.numpy` makes."""
    target = (
        scope.child(function) if isinstance(function, n.Lambda) else scope.resolve(function).target
    )
    if not isinstance(target, Function):
        return public_name(scope, function).startswith("jax.numpy.")
    effects = (node for node in statements(target.body) if isinstance(node, n.ExprStmt))
    return (
        not any(isinstance(effect.value, n.Call) for effect in effects)
        and bool(target.returned)
        and all(
            isinstance(result, n.BinOp)
            or (
                isinstance(result, n.Call)
                and public_name(target, result.func).startswith("jax.numpy.")
            )
            for result in target.returned
        )
    )


def _shaping_operands(operation: n.BinOp) -> list[n.Expr]:
    """Those that the result may be shaped like. In `rate * x`, nothing tells which that is."""
    left, right = operation.left, operation.right
    is_ambiguous = operation.op == "*" and dotted(left) and dotted(right)
    is_complement = operation.op == "-" and isinstance(left, n.Constant)  # as in `1 - rate`
    is_arithmetic = operation.op in ("+", "-", "*") and not (is_ambiguous or is_complement)
    return [left, right] if is_arithmetic else [left] * (operation.op == "/")


def _rebuilt_list(scope: Scope, made: n.Comprehension) -> list[n.Expr]:
    """`params` in `[w - dw for w, dw in zip(params, grads)]`."""
    source = made.clauses[0].iter
    if (
        isinstance(source, n.Call)
        and source.args
        and public_name(scope, source.func) == "builtins.zip"
    ):
        is_computed = any(isinstance(node, n.BinOp) for node in walk([made.element]))
        return [source.args[0]] if is_computed and made.kind == "list" else []
    return []


def optimiser_state(scope: Scope, call: n.Expr, path: Path | None) -> n.Expr | None:
    """The old state, if this part of the call is the new one of an Optax `update`.

    It is known as such by its other result, which goes into `apply_updates`.
    """
    state = call.argument(1, "state") if path == (1,) and isinstance(call, n.Call) else None
    is_applied = state and any(
        made.value is call and made.path == (0,) for made in _applied_updates(scope)
    )
    return state if is_applied else None


def _applied_updates(scope: Scope) -> Iterator[Definition]:
    known = definitions(scope)
    for call in surroundings(scope).own:
        if isinstance(call, n.Call) and public_name(scope, call.func) in optax.APPLY_UPDATES:
            updates = call.argument(1, "updates")
            yield from known.reaching(known.origin(updates)) if updates else ()


def keeps_structure(callee: Value) -> bool:
    """Whether it gives what its function gives, and leaves its arguments as they are."""
    if isinstance(callee, Wrapped):
        transform = callee.transform
        is_faithful = transform.kind in ("jit", "map", "stage") and not transform.shares_state
        return is_faithful and keeps_structure(callee.inner)
    return (
        keeps_structure(callee.callee) if isinstance(callee, Partial) else type(callee) is Closure
    )


class Successors:
    def __init__(self, project: Project) -> None:
        self._interpreter = project.analysis(Interpreter)
        self._summaries = Summaries(self._summarise)

    def returned(self, function: Function, path: Path = ()) -> dict[str, How]:
        """The parameters of which this part of its result is a copy."""
        return self._summaries.get((function, path)) or {}

    def anywhere_in_result(self, function: Function) -> dict[str, How]:
        """The parameters of which its result, or an item of that tuple, is a copy."""
        results = map(definitions(function).origin, function.returned)
        count = max((len(one.elts) for one in results if isinstance(one, n.Tuple)), default=0)
        paths: list[Path] = [(), *((position,) for position in range(count))]
        return _strongest(pair for path in paths for pair in self.returned(function, path).items())

    def _summarise(self, key: tuple[Function, Path]) -> dict[str, How]:
        function, path = key
        found = (
            pair for one in function.returned for pair in self._parameters(function, one, path)
        )
        return _strongest(found)

    def _parameters(
        self, function: Function, expr: n.Expr, path: Path
    ) -> Iterator[tuple[str, How]]:
        known = definitions(function)
        pending: list[tuple[n.Expr, Path, How]] = [(expr, path, "same")]
        for expr, path, how in pending:
            expr, path = known.part(expr, path)
            steps: list[tuple[n.Expr, Path, How]] = []
            for made in known.reaching(expr):
                if isinstance(made.node, n.Param) and not path:
                    yield made.name, how
                elif made.value and made.path is not None and len(path) < 3:
                    steps.append((made.value, made.path + path, how))
            for original in self.originals(function, expr, path):
                steps.append((original.expr, (), max(how, original.how, key=_RANKS.index)))
            pending += (step for step in steps if step not in pending)

    def originals(self, scope: Scope, expr: n.Expr, path: Path) -> list[Original]:
        """What this part of the expression is made from in one step that keeps its structure."""
        if isinstance(expr, n.BinOp) and not path:
            return [Original(operand, "computed") for operand in _shaping_operands(expr)]
        if isinstance(expr, n.Comprehension) and not path:
            return [Original(source, "computed") for source in _rebuilt_list(scope, expr)]
        if not isinstance(expr, n.Call):
            return []
        if state := optimiser_state(scope, expr, path):
            return [Original(state, "learned")]
        if found := library_update(scope, expr):
            return [] if path else [found]
        if name := public_name(scope, expr.func):
            kept = expr.argument(jax.KEEP_SHAPE[name]) if name in jax.KEEP_SHAPE else None
            return [Original(kept, "computed")] if kept and not path else []
        if isinstance(cls := scope.resolve(expr.func).target, Class):
            return [] if path else _rebuilt(scope, expr, cls)
        callee = self._interpreter.callee(scope, expr.func)
        known = signature(callee) if keeps_structure(callee) else None
        copied = self.returned(known.function, path) if known else {}
        given = arguments_of(known, expr) if known else {}
        return [Original(given[name], how) for name, how in copied.items() if name in given]


def arguments_of(known: Signature, call: n.Call) -> dict[str, n.Expr]:
    """By parameter, with the object of a method."""
    given, receiver = known.bind(call), known.function.receiver
    if receiver and receiver not in known.positional and isinstance(call.func, n.Attribute):
        given[receiver.name] = call.func.value
    return given


def _rebuilt(scope: Scope, call: n.Call, cls: Class) -> list[Original]:
    """A new record that is made from a parameter of its class, or from all of one's fields."""
    known, around = definitions(scope), surroundings(scope)
    found = []
    for made in sorted(known.ingredients(call), key=lambda made: made.node.start):
        if isinstance(param := made.node, n.Param) and scope.parent:
            uses = map(around.parent, known.readers(made))
            read = {use.attr for use in uses if isinstance(use, n.Attribute)}
            is_declared = annotation_hint(scope.parent, param.annotation).cls is cls
            if is_declared or (len(cls.annotated) > 1 and read.issuperset(cls.annotated)):
                found.append(Original(known.readers(made)[0], "updated"))
    return found


def _strongest(pairs: Iterator[tuple[str, How]]) -> dict[str, How]:
    """In the order of their strength, the strongest first."""
    found: dict[str, How] = {}
    for name, how in sorted(pairs, key=lambda pair: -_RANKS.index(pair[1])):
        found.setdefault(name, how)
    return found
