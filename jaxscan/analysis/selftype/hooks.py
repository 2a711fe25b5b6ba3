"""jaxtyping's import hook with beartype, which rejects Self in modules that show no sign of it."""

import os
import re
from collections.abc import Iterator

from jaxscan.analysis.project import Project
from jaxscan.analysis.scopes import Module, Scope
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import walk

_INSTALL = frozenset({"jaxtyping.install_import_hook"})
_NOTEBOOK_MAGIC = re.compile(rb"%jaxtyping\.typechecker\s+beartype")


class ImportHooks:
    def __init__(self, project: Project) -> None:
        self._root = os.path.dirname(project.root.folder)
        self._packages: set[str | None] = set()  # None for one that cannot be read
        for option in project.metadata.jaxtyping_hooks:
            if "beartype" in option:
                self._packages.update(at for at in option.split(",") if "beartype" not in at)
        for module in project.modules_mentioning(["install_import_hook"]):
            for scope in (module, *module.functions(["import_hook"])):
                for node in walk(scope.body):
                    if isinstance(node, n.Call) and scope.which(node.func, _INSTALL):
                        self._packages.update(_hooked_packages(scope, node))

    def covers(self, module: Module) -> bool:
        if module.path.endswith(".ipynb"):
            return _NOTEBOOK_MAGIC.search(module.data) is not None
        dotted = "." + os.path.relpath(module.path, self._root).replace(os.sep, ".")
        return any(package is None or f".{package}." in dotted for package in self._packages)


def _hooked_packages(scope: Scope, call: n.Call) -> Iterator[str | None]:
    checker = call.argument(1, "typechecker")
    if isinstance(checker, n.Constant) and "beartype" not in str(checker.value):
        return
    names = call.argument(0, "modules")
    for name in names.elts if isinstance(names, n.List | n.Tuple) else [names]:
        match name:
            case n.Constant(value=str(package)):
                yield package
            case n.Name(id="__name__"):
                yield scope.module.name
            case _:
                yield None
