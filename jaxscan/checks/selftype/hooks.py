"""Import hooks that put a type checker on each method of modules that show no sign of it."""

import os
import re
from collections.abc import Iterator

from jaxscan.semantic.index import is_spelt_anywhere, nodes_using
from jaxscan.semantic.scopes import Module, Project, Scope
from jaxscan.source import terms
from jaxscan.source.reading import is_notebook
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word

_INSTALL = "install_import_hook"
_BEARTYPE_PLACES = frozenset({"claw_decor_place_type", "claw_decoration_position_types"})
_NOTEBOOK_MAGIC = re.compile(rb"%jaxtyping\.typechecker\s+([\w.]+)")


def _library(checker: str) -> str:
    """A checker that is not plainly typeguard may be a configured beartype."""
    return "typeguard" if checker.startswith("typeguard") else "beartype"


class ImportHooks:
    def __init__(self, project: Project) -> None:
        self._root = os.path.dirname(project.root.folder)
        self._with_prose = set(project.modules_using([terms.CODE_IN_PROSE]))
        self._hooks: set[tuple[str | None, str]] = set()  # the package is None if not known
        for option in project.metadata.jaxtyping_hooks:
            *packages, checker = option.replace(",", " ").split()
            self._hooks.update((package, _library(checker)) for package in packages)
        # beartype's own hook knows Self, unless it is set to run before the class is remade.
        if is_spelt_anywhere(project, _BEARTYPE_PLACES):
            self._hooks.add((None, "beartype"))
        installers = project.spellings(_INSTALL)
        for module in project.modules_using(installers):
            for scope, node in nodes_using(module, installers):
                self._hooks.update(_installed(scope, node) if isinstance(node, n.Call) else ())

    def checkers(self, module: Module) -> set[str]:
        may_have_magics = is_notebook(module.path) or module in self._with_prose
        by_magic = {
            _library(match.decode())
            for match in _NOTEBOOK_MAGIC.findall(module.data if may_have_magics else b"")
        }
        if module.path.endswith(".ipynb"):
            return by_magic
        dotted = "." + os.path.relpath(module.path, self._root).replace(os.sep, ".")
        hooks = (checker for name, checker in self._hooks if name is None or f".{name}." in dotted)
        return by_magic.union(hooks)


def _value(scope: Scope, expr: n.Expr | None) -> n.Expr | None:
    return expr and scope.assigned(expr).expr


def _installed(scope: Scope, call: n.Call) -> Iterator[tuple[str | None, str]]:
    references = scope.project.resolver.possibilities(scope, call.func)
    callees = {last_word(call.func), *(reference.external for reference in references)}
    if f"typeguard.{_INSTALL}" in callees:
        checker = "typeguard"
    elif not callees & {_INSTALL, f"jaxtyping.{_INSTALL}"}:
        return
    elif not isinstance(given := _value(scope, call.argument(1, "typechecker")), n.Constant):
        checker = "beartype"
    elif given.value is None:
        return
    else:
        checker = _library(str(given.value))
    names = _value(scope, call.argument(0, "modules"))
    for name in names.elts if isinstance(names, n.List | n.Tuple) else [names]:
        match name:
            case n.Constant(value=str(package)):
                yield package, checker
            case n.Name(id="__name__"):
                yield scope.module.name, checker
            case _:
                yield None, checker
