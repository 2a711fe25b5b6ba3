"""What libcst found in one file. It depends on the file's bytes alone, so it caches by content."""

import re
from typing import NamedTuple

from jaxscan.source.document import Document
from jaxscan.source.errors import SourceError
from jaxscan.source.outline import outline
from jaxscan.source.reading import is_notebook, open_document
from jaxscan.syntax import codec
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements

_PATCH_IN_FUNCTION = re.compile(
    r"""\n[ \t]++(?:_*+[A-Z]\w*+\.(\w++) ?=(?!=)|setattr\(\w++, ?["'](\w+))"""
)


# The cells of a notebook that cannot be parsed: for each the cause, and an offset in it.
BrokenCells = tuple[tuple[str, int], ...]


class Facts(NamedTuple):
    """The name lists let the index skip decoding the skeleton of most files."""

    skeleton: bytes  # the encoded module, with most functions deferred
    base_names: tuple[str, ...] = ()  # the last word of each base class
    aliases: tuple[tuple[str, str], ...] = ()  # last word of the original, and its new name
    subclass_methods: tuple[str, ...] = ()  # the methods of classes that have a base
    patched_names: tuple[str, ...] = ()  # attributes that may be set on a class or a module
    rebound_globals: tuple[str, ...] = ()
    has_star_import: bool = False
    error: tuple[str, int | None] | None = None  # why it cannot be analysed, and where
    broken_cells: BrokenCells = ()


def unusable(error: SourceError) -> Facts:
    return Facts(codec.encode(()), error=(error.reason, error.offset))


def last_word(expr: n.Expr) -> str | None:
    match expr:
        case n.Name(id=word) | n.Attribute(attr=word):
            return word
        case n.Subscript(value=generic):
            return last_word(generic)
    return None


def _parse_what_can_be(document: Document, defer: bool) -> tuple[tuple[n.Stmt, ...], BrokenCells]:
    """A notebook's other cells run without a broken one, so they are read without it."""
    from jaxscan.syntax.parse import parse_outline  # libcst is slow to import

    def parse(text: str) -> tuple[n.Stmt, ...]:
        return parse_outline(text, outline(text, defer=defer))

    broken = []
    for start, end in document.regions() if is_notebook(document.path) else ():
        code = document.text[start:end]
        try:
            # Python may be too old for the syntax, so libcst has the last word.
            if outline(code).syntax_error:
                parse(code)
        except SourceError as error:
            broken.append((error.reason, min(start + (error.offset or 0), end)))
    document.hide(offset for _, offset in broken)
    while True:
        try:
            return parse(document.text), tuple(broken)
        except SourceError as error:  # valid Python that libcst rejects
            if error.offset is None or not document.cell(error.offset):
                raise
            start, end = document.region(error.offset)
            if not document.text[start:end].strip():
                raise
            broken.append((error.reason, error.offset))
            document.hide([error.offset])


def extract_facts(path: str, data: bytes, *, defer: bool = True) -> Facts:
    try:
        document = open_document(path, data)
        body, broken_cells = _parse_what_can_be(document, defer)
    except SourceError as error:
        return unusable(error)
    bases: set[str | None] = set()
    aliases: set[tuple[str, str]] = set()
    rebound: set[str] = set()
    methods: set[str] = set()
    bodies = [body]
    for scope_body in bodies:
        for statement in statements(scope_body):
            match statement:
                case n.ClassDef():
                    bases.update(map(last_word, statement.bases))
                    members = statements(statement.body) if statement.bases else ()
                    methods.update(at.name for at in members if isinstance(at, n.Definition))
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
    imports = (at for at in statements(body) if isinstance(at, n.ImportFrom))
    patched = {name for statement in statements(body) for _, name in patches(statement)}
    patched.update(named or quoted for named, quoted in _PATCH_IN_FUNCTION.findall(document.text))
    return Facts(
        codec.encode(body),
        base_names=tuple(filter(None, bases)),
        aliases=tuple((old, new) for old, new in aliases if old != new),
        subclass_methods=tuple(methods),
        patched_names=tuple(patched),
        rebound_globals=tuple(rebound),
        has_star_import=any(at.names[0].name == "*" for at in imports),
        broken_cells=broken_cells,
    )


def patches(statement: n.Stmt) -> list[tuple[n.Expr, str]]:
    """The owner and name of each attribute that a statement sets."""
    match statement:
        case n.Assign(targets=targets):
            return [(at.value, at.attr) for at in targets if isinstance(at, n.Attribute)]
        case n.ExprStmt(
            value=n.Call(func=setter, args=[owner, n.Constant(value=str(name)), _])
        ) if last_word(setter) in ("setattr", "__setattr__"):
            return [(owner, name)]
    return []
