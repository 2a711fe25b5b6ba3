"""The one importer: makes a name usable at a place in the code, and drops unused imports."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxscan.analysis.bindings import bound_name
from jaxscan.analysis.scopes import Function, Module, Scope
from jaxscan.analysis.visibility import availability, is_bound, surely_binds
from jaxscan.findings import Edit
from jaxscan.fixes.placement import insert_import
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements, walk


class Spelling(NamedTuple):
    text: str
    edits: tuple[Edit, ...] = ()


def import_name(scope: Scope, offset: int, module: str, name: str) -> Spelling | None:
    """`name` as `from module import name` binds it, for run-time use at `offset`.

    None if `name` means something else there, or anywhere in the module.
    """
    state = availability(scope, offset, module, name)
    if state != "free":
        return Spelling(name) if state == "bound" else None
    edit = insert_import(scope.module, offset, module, name)
    return edit and Spelling(name, (edit,))


def _visible_imports(scope: Scope, offset: int) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each imported name that is surely usable at `offset`, with the dotted names it stands for."""
    resolver = scope.project.resolver
    home: Scope | None = scope
    while home is not None:
        for name, bindings in home.bindings.items():
            found = resolver.lookup(scope, name, offset) if bindings[0].alias else None
            if found and found[0] is home and is_bound(scope, offset, *found):
                yield name, resolver.agreed(home, name, found[1]).names[:1]
        home = home.parent


def _imports_module(scope: Scope, offset: int, module: str) -> bool:
    loaders: set[n.Node] = set()
    for statement in statements(scope.module.body):
        if isinstance(statement, n.Import | n.ImportFrom):
            prefix = f"{statement.module}." if isinstance(statement, n.ImportFrom) else ""
            if any(f"{prefix}{at.name}.".startswith(f"{module}.") for at in statement.names):
                loaders.add(statement)
    return surely_binds(scope.module.body, loaders, offset)


def spell(scope: Scope, offset: int, dotted: str, *, load: str | None = None) -> Spelling | None:
    """An expression for `dotted` at `offset`, through the closest alias that the code has.

    `load` names a submodule that importing its parent does not load. None if a name that the
    spelling needs is taken.
    """
    options = [
        (len(full), name + dotted[len(full) :])
        for name, names in _visible_imports(scope, offset)
        for full in names
        if f"{dotted}.".startswith(f"{full}.")
    ]
    if options and (load is None or _imports_module(scope, offset, load)):
        return Spelling(max(options)[1])
    top = dotted.partition(".")[0]
    resolver = scope.project.resolver
    is_taken = resolver.lookup(scope, top, offset) or top in scope.module.bindings
    if is_taken and resolver.resolve_name(scope, top, offset).names[:1] != (top,):
        return None
    edit = insert_import(scope.module, offset, load or top, None)
    return edit and Spelling(max(options)[1] if options else dotted, (edit,))


def remove_alias(module: Module, statement: n.Import | n.ImportFrom, alias: n.Alias) -> Edit | None:
    """Take one name out of a top-level import. None if a comment or a suite would be lost."""
    document, names = module.document, statement.names
    index = names.index(alias)
    if len(names) == 1:
        start, end = document.line_start(statement.start), document.line_end(statement.end)
        if start != statement.start or module.text[statement.end : end].strip():
            return None
        end = min(end + 1, document.region(start)[1])
    elif index + 1 < len(names):
        start, end = alias.start, names[index + 1].start
    else:
        start, end = names[index - 1].end, alias.end
    return None if "#" in module.text[start:end] else Edit(start, end, "")


def remove_if_unused(module: Module, name: str) -> Edit | None:
    """Drop the import that binds `name`, unless the module uses or may re-export it."""
    bindings = module.bindings.get(name, [])
    if len(bindings) != 1 or "__init__." in module.path or module.is_stub:
        return None
    statement, alias = bindings[0].node, bindings[0].alias
    if alias is None or alias.asname == alias.name or bound_name(alias) != name:
        return None
    assert isinstance(statement, n.Import | n.ImportFrom)
    word = re.compile(rf"(?<![\w.]){re.escape(name)}\b")
    if any(map(word.search, module.document.masked_lines())):
        return None
    for scope in (module, *module.functions([name])):
        for node in walk([scope.node] if isinstance(scope, Function) else scope.body, nested=True):
            is_text = isinstance(node, n.Constant) and isinstance(node.value, str)
            if (is_text and word.search(str(getattr(node, "value", "")))) or (
                isinstance(node, n.Name) and node.id == name
            ):
                return None
    return None if is_imported_elsewhere(module, name) else remove_alias(module, statement, alias)


def is_imported_elsewhere(module: Module, name: str) -> bool:
    stem = "(?:" + "|".join(_names_for(module)) + ")"
    use = re.compile(rf"{stem}(?:\.|\s+import\s+(?:\([^)]*|[^\n]*)\b){name}\b|{stem}\s+import\s+\*")
    return any(use.search(other.text) for other in module.project.modules.values())


def _names_for(module: Module) -> set[str]:
    """Its own last name, and each that an `import ... as` gives it."""
    stem = re.escape(module.name.rpartition(".")[2])
    renamed = re.compile(rf"{stem}\s+as\s+(\w+)")
    return {stem}.union(*(renamed.findall(at.text) for at in module.project.modules.values()))
