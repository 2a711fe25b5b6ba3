"""What libcst found in one file. It depends on the file's bytes alone, so it caches by content."""

from typing import NamedTuple

from jaxscan.source.errors import SourceError
from jaxscan.source.outline import outline
from jaxscan.source.reading import open_document
from jaxscan.syntax import codec
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements


class Facts(NamedTuple):
    """The name lists let the index skip decoding the skeleton of most files."""

    skeleton: bytes  # the encoded module, with most functions deferred
    base_names: tuple[str, ...] = ()  # the last word of each base class
    aliases: tuple[tuple[str, str], ...] = ()  # last word of the original, and its new name
    patched_names: tuple[str, ...] = ()  # attributes set from outside any function
    rebound_globals: tuple[str, ...] = ()
    error: tuple[str, int | None] | None = None  # why it cannot be analysed, and where


def unusable(error: SourceError) -> Facts:
    return Facts(codec.encode(()), error=(error.reason, error.offset))


def last_word(expr: n.Expr) -> str | None:
    match expr:
        case n.Name(id=word) | n.Attribute(attr=word):
            return word
        case n.Subscript(value=generic):
            return last_word(generic)
    return None


def extract_facts(path: str, data: bytes, *, defer: bool = True) -> Facts:
    from jaxscan.syntax.parse import parse_outline  # libcst is slow to import

    try:
        text = open_document(path, data).text
        body = parse_outline(text, outline(text, defer=defer))
    except SourceError as error:
        return unusable(error)
    bases: set[str | None] = set()
    aliases: set[tuple[str, str]] = set()
    rebound: set[str] = set()
    bodies = [body]
    for scope_body in bodies:
        for statement in statements(scope_body):
            match statement:
                case n.ClassDef():
                    bases.update(map(last_word, statement.bases))
                    bodies.append(statement.body)
                case n.FunctionDef():
                    bodies.append(statement.body)
                case n.ImportFrom(names=names):
                    aliases.update((alias.name, alias.asname) for alias in names if alias.asname)
                case n.Assign(targets=[n.Name() as name]) | n.AnnAssign(target=n.Name() as name):
                    if statement.value and (original := last_word(statement.value)):
                        aliases.add((original, name.id))
                case n.Global(names=declared):
                    rebound.update(declared)
    patched = {name for statement in statements(body) for _, name in patches(statement)}
    return Facts(
        codec.encode(body),
        base_names=tuple(filter(None, bases)),
        aliases=tuple((old, new) for old, new in aliases if old != new),
        patched_names=tuple(patched),
        rebound_globals=tuple(rebound),
    )


def patches(statement: n.Stmt) -> list[tuple[n.Expr, str]]:
    """The owner and name of each attribute that a statement sets."""
    match statement:
        case n.Assign(targets=targets):
            return [(at.value, at.attr) for at in targets if isinstance(at, n.Attribute)]
        case n.ExprStmt(
            value=n.Call(func=n.Name(id="setattr"), args=[owner, n.Constant(value=str(name)), _])
        ):
            return [(owner, name)]
    return []
