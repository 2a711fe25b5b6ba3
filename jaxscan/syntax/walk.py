"""Traversal and small queries over syntax nodes. Walks are iterative, so depth costs no stack."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields

from jaxscan.syntax import nodes as n

_SCALARS = ("int", "str", "bool", "Literal", "ParamKind", "tuple[str")
_OPEN_SCOPES = frozenset({n.FunctionDef, n.ClassDef, n.Lambda})
_COMPOUND = frozenset({n.If, n.For, n.While, n.Try, n.With, n.Match})

_CHILD_FIELDS = {
    kind: [field.name for field in fields(kind) if not str(field.type).startswith(_SCALARS)]
    for kind in n.KINDS
}
_OWN_FIELDS = {
    kind: [field.name for field in fields(kind)[2:] if field.name not in _CHILD_FIELDS[kind]]
    for kind in n.KINDS
}


def children(node: n.Node) -> list[n.Node]:
    found: list[n.Node] = []
    for name in _CHILD_FIELDS[type(node)]:
        value = getattr(node, name)
        if type(value) is tuple:
            found += filter(None, value)
        elif value is not None:
            found.append(value)
    return found


def _evaluated_at_definition(node: n.Node) -> list[n.Node]:
    """The children of a `def`, `class` or lambda that run in the scope around it."""
    if isinstance(node, n.Lambda):
        return [*node.params]
    if isinstance(node, n.ClassDef):
        return [*node.decorators, *node.bases, *node.keywords]
    if isinstance(node, n.FunctionDef):
        return [*node.decorators, *node.params, *filter(None, [node.returns])]
    return children(node)


def walk(roots: Iterable[n.Node], *, nested: bool = False) -> Iterator[n.Node]:
    """Every node under `roots`, parents first. Inner scopes are entered only if `nested`."""
    stack = list(roots)[::-1]
    while stack:
        node = stack.pop()
        yield node
        kind = type(node)
        if kind is n.Name or kind is n.Constant:
            continue
        if type(node) is n.Attribute:
            stack.append(node.value)
        elif kind in _OPEN_SCOPES and not nested:
            stack += reversed(_evaluated_at_definition(node))
        else:
            stack += reversed(children(node))


def blocks(statement: n.Stmt) -> list[tuple[n.Stmt, ...]]:
    """The suites of a compound statement that run in the same scope."""
    match statement:
        case n.If() | n.For() | n.While():
            return [statement.body, statement.orelse]
        case n.Try():
            handlers = [handler.body for handler in statement.handlers]
            return [statement.body, *handlers, statement.orelse, statement.finalbody]
        case n.With():
            return [statement.body]
        case n.Match():
            return [case.body for case in statement.cases]
    return []


def own_expressions(statement: n.Stmt) -> Sequence[n.Node]:
    """The parts of a statement that it evaluates itself, apart from its suites."""
    match statement:
        case n.Definition():
            return statement.decorators
        case n.If(test=expr) | n.While(test=expr) | n.For(iter=expr):
            return [expr]
        case n.Match():
            parts = (part for case in statement.cases for part in (*case.values, case.guard))
            return [statement.subject, *filter(None, parts)]
        case n.With():
            return statement.items
        case n.Try():
            return [handler.type for handler in statement.handlers if handler.type]
    return [statement]


def statements(body: Iterable[n.Stmt]) -> Iterator[n.Stmt]:
    """Every statement of one scope in source order, without visiting expressions."""
    stack = list(body)[::-1]
    while stack:
        statement = stack.pop()
        yield statement
        for block in reversed(blocks(statement)) if type(statement) in _COMPOUND else ():
            stack += reversed(block)


def target_names(target: n.Expr) -> Iterator[n.Name]:
    """The names that assigning to `target` binds."""
    match target:
        case n.Name():
            yield target
        case n.Tuple(elts=parts) | n.List(elts=parts):
            for part in parts:
                yield from target_names(part)
        case n.Starred(value=inner):
            yield from target_names(inner)


def dotted(expr: n.Expr) -> str | None:
    """`a.b.c` as written, or None for any other kind of expression."""
    parts = []
    while isinstance(expr, n.Attribute):
        parts.append(expr.attr)
        expr = expr.value
    return ".".join([expr.id, *reversed(parts)]) if isinstance(expr, n.Name) else None


def last_word(expr: n.Expr) -> str | None:
    match expr:
        case n.Name(id=word) | n.Attribute(attr=word):
            return word
        case n.Subscript(value=generic):
            return last_word(generic)
    return None


def structure(node: n.Node) -> tuple[object, ...]:
    """Equal for two pieces of code that differ only in layout, comments or kinds of quotes."""
    return tuple(
        (
            type(part),
            len(children(part)),
            *(getattr(part, name) for name in _OWN_FIELDS[type(part)]),
        )
        for part in walk([node], nested=True)
    )


def assigned_pairs(statement: n.Assign) -> Iterator[tuple[n.Expr, n.Expr]]:
    """Each target with its value. `a, b = x, y` gives two pairs."""
    pending = [(target, statement.value) for target in reversed(statement.targets)]
    while pending:
        match pair := pending.pop():
            case n.Tuple(elts=targets), n.Tuple(elts=values) if len(targets) == len(
                values
            ) and not any(isinstance(part, n.Starred) for part in targets + values):
                pending += reversed(list(zip(targets, values, strict=True)))
            case _:
                yield pair


def holds(outer: n.Node, node: n.Node) -> bool:
    """Whether `node` starts within the code of `outer`."""
    return outer.start <= node.start < outer.end
