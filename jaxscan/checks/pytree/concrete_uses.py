"""Where a method that computes with JAX needs the concrete value of an attribute."""

from collections.abc import Iterator

from jaxscan.checks.pytree.methods import Methods
from jaxscan.semantic.scopes import Class, Code, Function
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import children, dotted, last_word, walk

# The position from which their arguments are sizes.
_SIZED = {"zeros": 0, "ones": 0, "empty": 0, "eye": 0, "arange": 0, "reshape": 1, "broadcast_to": 1}
_EXPORTS = ("float", "int", "bool", "item", "tolist", "print", "device_get", "save", "plot")


def concrete_use(cls: Class, attribute: str, *, is_sequence: bool) -> Code | None:
    """A branch on it, or its use as a size or an axis. The length of a sequence is not traced."""
    for method in cls.project.analysis(Methods).readers(cls, attribute):
        nodes = list(walk(method.body))
        is_traced = _computes(method, nodes) and not any(map(_leaves_jax, nodes))
        if method.kind in ("method", "property") and method.receiver and is_traced:
            spelling = f"{method.receiver.name}.{attribute}"
            for node in nodes:
                for whole, part in _needs(method, node, is_sequence):
                    if any(dotted(operand) == spelling for operand in _operands(part)):
                        return Code(method, whole)
    return None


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
            if name in _SIZED:
                yield from ((node, arg) for arg in node.args[_SIZED[name] :][:1])
            elif last_word(node.func) == "one_hot":
                yield from ((node, arg) for arg in node.args[1:2])
            elif last_word(node.func) in ("reshape", "range"):
                yield from ((node, arg) for arg in node.args)
            yield from (
                (node, keyword.value)
                for keyword in node.keywords
                if keyword.name in ("axis", "shape")
            )


def _operands(expr: n.Expr) -> Iterator[n.Expr]:
    yield expr
    match expr:
        case n.Compare(ops=["is" | "is not"]):
            pass
        case n.Compare() | n.BinOp() | n.UnaryOp() | n.BoolOp() | n.Tuple() | n.Starred():
            for inner in children(expr):
                yield from _operands(inner) if isinstance(inner, n.Expr) else ()
