"""Where a method that computes with JAX needs the concrete value of an attribute."""

from collections.abc import Iterator

from jaxscan.checks.pytree.methods import Methods
from jaxscan.infer.pytrees.registry import Registry
from jaxscan.models import jax, naming
from jaxscan.semantic.hierarchy import descendants
from jaxscan.semantic.scopes import Class, Code, Function
from jaxscan.semantic.writes import settings
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, dotted, last_word, walk

_EXPORTS = ("float", "int", "bool", "item", "tolist", "print", "device_get", "save", "plot")


def concrete_use(cls: Class, attribute: str, *, is_sequence: bool) -> Code | None:
    """A branch on it, or its use as a size or an axis. The length of a sequence is not traced."""
    if (use := _use_by_methods(cls, attribute, is_sequence)) or is_sequence:
        return use
    heirs = [heir for heir in descendants(cls) if _flatten(heir) is _flatten(cls) is not None]
    # A subclass that uses the attribute itself has the finding.
    if any(_use_by_methods(heir, attribute, is_sequence) for heir in heirs):
        heirs = []
    uses = (
        _use_by_methods(user, name, is_sequence)
        for name in _derived_properties(cls, attribute)
        for user in (cls, *heirs)
    )
    return next(filter(None, uses), None)


def is_needed(cls: Class, attribute: str) -> bool:
    """Whether a method may need it as a size. A branch on it can be rewritten, and a size not."""
    for method in cls.project.analysis(Methods).readers(cls, attribute):
        sized = (node for node in walk(method.body, nested=True) if isinstance(node, n.Expr))
        parts = (part for node in sized for _, part in _needs(method, node, is_sequence=True))
        if any(last_word(operand) == attribute for part in parts for operand in _operands(part)):
            return True
    return False


def branch_elsewhere(cls: Class, attribute: str, holder: str) -> Code | None:
    """A branch on `holder.attribute` in code that computes, if only `cls` has such an attribute."""
    project = cls.project
    if _has_namesake(cls, attribute):
        return None
    for module in project.modules_using([attribute]):
        for function in module.functions([attribute]) if not naming.is_test(module) else ():
            nodes = function.nodes
            for test in (node.test for node in nodes if isinstance(node, n.If | n.IfExp | n.While)):
                spellings = (f".{dotted(operand)}" for operand in _operands(test))
                is_read = any(one.endswith(f".{holder}.{attribute}") for one in spellings)
                if is_read and _is_numeric(function, nodes):
                    return Code(function, test)
    return None


def _has_namesake(cls: Class, attribute: str) -> bool:
    """Whether an unrelated class has an attribute of this name."""
    wanted = frozenset({terms.binds(attribute), terms.sets(attribute)})
    modules = cls.project.modules_using(wanted)
    return any(
        attribute in {*other.bindings, *other.annotated}
        or any(settings(other, attribute, on_self=True))
        for module in modules
        for other in module.definitions_using(wanted)
        if isinstance(other, Class) and other not in cls.mro and cls not in other.mro
    )


def _flatten(cls: Class) -> Function | None:
    registration = cls.project.analysis(Registry).registration(cls)
    return registration and registration.flatten


def _derived_properties(cls: Class, attribute: str) -> Iterator[str]:
    """Those that give a plain expression of it, as `self.rank > 0` is."""
    for getter in cls.project.analysis(Methods).readers(cls, attribute):
        if getter.kind == "property" and getter.receiver and len(getter.returned) == 1:
            operands = map(dotted, _operands(getter.returned[0]))
            if f"{getter.receiver.name}.{attribute}" in operands:
                yield getter.name


def _use_by_methods(cls: Class, attribute: str, is_sequence: bool) -> Code | None:
    for method in cls.project.analysis(Methods).readers(cls, attribute):
        nodes = method.nodes
        if method.kind in ("method", "property") and method.receiver and _is_numeric(method, nodes):
            spelling = f"{method.receiver.name}.{attribute}"
            for node in nodes:
                for whole, part in _needs(method, node, is_sequence):
                    if any(dotted(operand) == spelling for operand in _operands(part)):
                        return Code(method, whole)
    return None


def _is_numeric(function: Function, nodes: list[n.Node]) -> bool:
    return _computes(function, nodes) and not any(map(_leaves_jax, nodes))


def _computes(method: Function, nodes: list[n.Node]) -> bool:
    """Whether it calls JAX or does arithmetic on attributes, unlike one that only reports."""
    calls = [node.func for node in nodes if isinstance(node, n.Call)]
    operands = (
        operand
        for node in nodes
        if isinstance(node, n.BinOp | n.Subscript)
        for operand in children(node)
    )
    return any(isinstance(operand, n.Attribute) for operand in operands) or any(
        method.resolve(call).under("jax") or last_word(call) == "reshape" for call in calls
    )


def _leaves_jax(node: n.Node) -> bool:
    """A method that does this is meant to run outside `jit`."""
    is_export = isinstance(node, n.Call) and last_word(node.func) in _EXPORTS
    return is_export or (isinstance(node, n.Return) and isinstance(node.value, n.FormattedString))


def _needs(method: Function, node: n.Node, is_sequence: bool) -> Iterator[tuple[n.Expr, n.Expr]]:
    match node:
        case n.If(test=test) | n.IfExp(test=test) | n.While(test=test) if not is_sequence:
            yield test, test
        case n.Subscript(index=n.Slice(lower=lower, upper=upper)):
            yield from ((node, bound) for bound in (lower, upper) if bound)
        case n.Call():
            name = method.resolve(node.func).under("jax.numpy")
            if name in jax.SIZE_POSITIONS:
                yield from ((node, arg) for arg in node.args[jax.SIZE_POSITIONS[name] :][:1])
            elif last_word(node.func) == "one_hot":
                yield from ((node, arg) for arg in node.args[1:2])
            elif last_word(node.func) in ("reshape", "range"):
                yield from ((node, arg) for arg in node.args)
            yield from (
                (node, keyword.value)
                for keyword in node.keywords
                if keyword.name in jax.SIZE_KEYWORDS
            )


def _operands(expr: n.Expr) -> Iterator[n.Expr]:
    yield expr
    match expr:
        case n.Compare(ops=["is" | "is not"]):
            pass
        case n.Compare() | n.BinOp() | n.UnaryOp() | n.BoolOp() | n.Tuple() | n.Starred():
            for inner in children(expr):
                yield from _operands(inner) if isinstance(inner, n.Expr) else ()
