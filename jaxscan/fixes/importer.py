"""The one importer: makes a name usable at a place in the code, and drops unused imports."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jaxscan.checks.api.reflection import Reflection
from jaxscan.findings import Edit
from jaxscan.fixes.placement import insert_import
from jaxscan.semantic.bindings import bound_name
from jaxscan.semantic.dependents import Dependents
from jaxscan.semantic.scopes import Function, Module, Scope
from jaxscan.semantic.visibility import availability, can_import, enclosing, has_run, is_bound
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
    for home in (*enclosing(scope), scope.module):
        for name, bindings in home.bindings.items():
            found = resolver.lookup(scope, name, offset) if bindings[0].alias else None
            if found and found[0] is home and is_bound(scope, offset, *found):
                yield name, resolver.agreed(home, name, found[1]).names[:1]


def _imports_module(scope: Scope, offset: int, module: str, stays: Callable[[str], bool]) -> bool:
    loaders: set[n.Node] = set()
    for statement in statements(scope.module.body):
        if isinstance(statement, n.Import | n.ImportFrom):
            prefix = f"{statement.module}." if isinstance(statement, n.ImportFrom) else ""
            names = (prefix + alias.name for alias in statement.names)
            if any(f"{name}.".startswith(f"{module}.") and stays(name) for name in names):
                loaders.add(statement)
    return has_run(scope.module, loaders, offset)


def spell(
    scope: Scope,
    offset: int,
    dotted: str,
    load: str | None = None,
    stays: Callable[[str], bool] = lambda name: True,
) -> Spelling | None:
    """An expression for `dotted` at `offset`, through the closest alias that the code has.

    `load` names a submodule that importing its parent does not load. `stays` tells whether no fix
    will change the import of a dotted name. None if a name that the spelling needs is taken.
    """
    options = [
        (len(full), name + dotted[len(full) :])
        for name, names in _visible_imports(scope, offset)
        for full in names
        if f"{dotted}.".startswith(f"{full}.")
    ]
    if options and (load is None or _imports_module(scope, offset, load, stays)):
        return Spelling(max(options)[1])
    top = dotted.partition(".")[0]
    resolver = scope.project.resolver
    # An import further down in a function makes the name local there, and hides a new import.
    if not options and any(top in home.bindings for home in enclosing(scope)):
        return None
    if resolver.lookup(scope, top, offset):
        if resolver.resolve_name(scope, top, offset).names[:1] != (top,):
            return None
    elif not can_import(scope.module, top, frozenset({top})):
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
    if len(bindings) != 1 or module.is_stub:
        return None
    statement, alias = bindings[0].node, bindings[0].alias
    if alias is None or alias.asname == alias.name or bound_name(alias) != name:
        return None
    assert isinstance(statement, n.Import | n.ImportFrom)
    word = re.compile(rf"(?<![\w.]){re.escape(name)}\b")
    source = statement.module if isinstance(statement, n.ImportFrom) else ""
    loaded = source, f"{source}.{alias.name}".lstrip(".")
    reflection = module.project.analysis(Reflection)
    if any(map(reflection.needs_loading, loaded)) or reflection.loads_others(loaded[1]):
        return None
    if module.project.analysis(Dependents).is_used_unseen(module, name):
        return None
    for scope in (module, *module.functions([name])):
        for node in walk([scope.node] if isinstance(scope, Function) else scope.body, nested=True):
            is_text = isinstance(node, n.Constant) and isinstance(node.value, str)
            if (is_text and word.search(str(getattr(node, "value", "")))) or (
                isinstance(node, n.Name) and node.id == name
            ):
                return None
    return remove_alias(module, statement, alias)
