"""What the rest of a project does with a module. Read from the text, erring toward more."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import PurePath

from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Module
from jaxscan.semantic.text import Texts, code_of
from jaxscan.source.folders import ancestors
from jaxscan.source.reading import is_notebook

_IMPORT = re.compile(r"^[ \t]*(?:from +(\w+)[\w.]* +import\b|import +([\w., ]+))", re.MULTILINE)
# A line of a doctest, or a magic that Jupytext or Databricks keeps as a comment.
_CODE_IN_PROSE = re.compile(r"(?:>>> |\.\.\. |# (?:MAGIC |%(?!% )))(.*)")
_RUNS_A_FILE = re.compile(
    r"(?:^\s*run (?=[\w./-])|%run |\b(?:run_path|exec|execfile)\()(.*)", re.MULTILINE
)
_OWN_NAMESPACE = re.compile(
    r"\bglobals\(\)(?:\[|\.get\()|\bgetattr\(\s*sys\.modules\[__name__|(?<![\w.])(?<!def )eval\("
)
_COMPUTED_PATCH = re.compile(r"\b(?:patch|setattr)\([^,)]*(?:\}|\+\s*[\"'])\.(\w+)[\"']")
_SETS_A_MODULE = re.compile(
    r"modules(?:\[.*\]\s*=(?!=)|\.(?:update|setdefault)\()|(?:dict|setitem)\(\s*\S?sys\.modules"
)


def _packages_of(module: Module) -> Iterator[str]:
    """Its own stem and those of the packages around it, as `ImportPaths` gives them."""
    return ancestors(os.path.splitext(module.path)[0])


class Dependents:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._imported_by = cache(self._find_imported)
        self._mentions = cache(self._find_mentions)
        self.is_swapped = cache(self._is_swapped)

    @cached_property
    def _members(self) -> dict[str, list[Module]]:
        members = defaultdict(list)
        for module in self._project.modules.values():
            for stem in _packages_of(module):
                members[stem].append(module)
        return members

    @cached_property
    def _stems_by_name(self) -> dict[str, list[str]]:
        stems = defaultdict(list)
        for stem in self._members:
            stems[os.path.basename(stem)].append(stem)
        return stems

    def _find_imported(self, module: Module) -> set[str]:
        """The stems of the project's top-level packages and modules that it imports."""
        paths = (path for found in _IMPORT.findall(module.text) for path in "".join(found).split())
        names = {part.partition(".")[0] for path in paths for part in path.split(",")}
        imports, folder = self._project.imports, os.path.dirname(module.path)
        stems: set[str] = set()
        for name in names & self._stems_by_name.keys():
            if found := imports.find_top(folder, name):
                stems.add(found)
            elif name not in sys.stdlib_module_names and name != "jax":
                # It may come from any folder of scripts, through a link or `sys.path`.
                stems.update(filter(self._lies_at_the_top, self._stems_by_name[name]))
        return stems

    def _lies_at_the_top(self, stem: str) -> bool:
        imports, folder = self._project.imports, os.path.dirname(stem)
        return imports.find_top(folder, os.path.basename(stem)) == stem

    def loaded_by(self, modules: Iterable[Module]) -> set[Module]:
        """All that running them may import. A package counts as a whole."""
        queue = list(modules)
        stems: set[str] = set()
        for module in queue:
            new = self._imported_by(module) - stems
            stems |= new
            queue += (member for stem in new for member in self._members[stem])
        return {member for stem in stems for member in self._members[stem]}

    def _find_mentions(self, module: Module) -> list[tuple[Module, str]]:
        """Each module that names this one, with a pattern for the names that it knows it by."""
        stem = module.name.rpartition(".")[2]
        renamed = re.compile(rf"{re.escape(stem)}\s+as\s+(\w+)")
        return [
            (other, rf"\b(?:{'|'.join([re.escape(stem), *renamed.findall(other.text)])})")
            for other in self._project.analysis(Texts).users.get(stem.encode(), ())
        ]

    @cached_property
    def _run_as_files(self) -> set[str]:
        """The words of each `%run` or `exec`, which hands all of a file's names to its runner."""
        lines = (
            line
            for module in self._project.modules.values()
            for line in (module.document.masked_lines() if is_notebook(module.path) else ())
        )
        texts = [*lines, *map(code_of, self._project.modules_mentioning(["run_path", "exec"]))]
        texts += (
            module.text for module in self._project.modules.values() if " %run " in module.text
        )
        arguments = (found for text in texts for found in _RUNS_A_FILE.findall(text))
        return {word for found in arguments for word in re.findall(r"[\w-]+", found)}

    def is_imported_elsewhere(self, module: Module, name: str) -> bool:
        """Or taken as an attribute, perhaps under a computed name, or by running the file."""
        imported = rf"[\s\\]+import\b(?:\s*\([^)]*|(?:\\\n|.)*)(?:\b{name}\b|\*)"
        taken = rf"(?:{imported}|\.(?:{name}|__dict__)\b|,\s*[\"']{name}\b)"
        return PurePath(module.path).stem in self._run_as_files or any(
            re.search(
                rf"{stem}{taken}|(?:getattr|vars)\([\w.]*{stem}(?:\)|, *[^\s\"'])", other.text
            )
            for other, stem in self._mentions(module)
        )

    def may_be_imported(self, module: Module) -> bool:
        """Whether it is more than a script, so that a setting or a stranger may name its names."""
        return "." in module.name or any(other is not module for other, _ in self._mentions(module))

    def is_used_unseen(self, module: Module, name: str) -> bool:
        """Whether another module, a doctest, a magic or `globals()` may use one of its names."""
        word = re.compile(rf"(?<![\w.]){re.escape(name)}\b")
        unparsed = [*module.document.masked_lines(), *_CODE_IN_PROSE.findall(module.text)]
        is_exported = "__init__." in module.path or self.is_imported_elsewhere(module, name)
        is_looked_up = _OWN_NAMESPACE.search(code_of(module)) is not None
        return is_exported or is_looked_up or any(map(word.search, unparsed))

    def _is_swapped(self, module: Module, name: str) -> bool:
        """As by `ops.jnp = numpy` or `mock.patch("ops.jnp")`, for the name `jnp` of `ops`."""
        swap = rf"(?:\.{name}(?:[\"']|\s*=(?!=))|,\s*(?:[\"']{name}[\"']|{name}=))"
        return name in self._patched_anywhere or any(
            re.search(stem + swap, code_of(other)) for other, stem in self._mentions(module)
        )

    @cached_property
    def _patched_anywhere(self) -> set[str]:
        """Names that are patched in a module whose own name is computed."""
        modules = self._project.modules_mentioning(["patch(", "setattr("])
        return {name for module in modules for name in _COMPUTED_PATCH.findall(code_of(module))}

    @cached_property
    def fakes_jax(self) -> bool:
        """Whether tests or a build of the docs put a stand-in for JAX into `sys.modules`."""
        texts = map(code_of, self._project.modules_mentioning(["sys.modules"]))
        return any(
            _SETS_A_MODULE.search(code) and re.search("[\"']jax[\"']", code) for code in texts
        )
