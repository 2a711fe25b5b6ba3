"""From a module's dotted name to its file, as Python would find it from a given file."""

import os
import sys
from collections.abc import Collection
from functools import cache

from jaxscan.source.folders import ancestors

_INITS = ("__init__.py", "__init__.pyi")
# Projects name folders after these, as in `backends/numpy`, and still import the real ones.
_LIBRARIES = frozenset(
    {"chex", "distrax", "equinox", "flax", "haiku", "jax", "numpy", "numpyro", "optax", "scipy"}
)


class ImportPaths:
    """A found module is given as its stem: the path without `.py` or `/__init__.py`."""

    def __init__(self, root: str, paths: Collection[str]) -> None:
        self._root = root
        self._files: dict[str, str] = {}
        self._packages: set[str] = set()
        self._folders: set[str] = set()
        # A package hides a module of its name, and both hide a stub.
        for path in sorted(paths, key=lambda path: (path.endswith(".py"), path.endswith(_INITS))):
            stem, suffix = os.path.splitext(path)
            if os.path.basename(path) in _INITS:
                stem = os.path.dirname(path)
                self._packages.add(stem)
            if suffix in (".py", ".pyi"):
                self._files[stem] = path
        for folder in set(map(os.path.dirname, self._files.values())):
            self._folders.update(ancestors(folder))
        self.import_root = cache(self._import_root)
        self.find_top = cache(self._find_top)

    def _inside(self, folder: str) -> list[str]:
        chain = list(ancestors(folder))
        return chain[: chain.index(self._root) + 1] if self._root in chain else [folder]

    def _import_root(self, folder: str) -> str:
        """The folder that must be on `sys.path` for the modules of `folder` to import."""
        chain = self._inside(folder)
        source = os.path.join(self._root, "src")
        if source in chain and source not in self._packages:
            return source
        packages = [folder for folder in chain if folder in self._packages]
        if not packages:
            return folder
        top = os.path.dirname(packages[-1]) if self._is_namesake(packages[-1]) else packages[-1]
        return os.path.dirname(top)

    def _is_namesake(self, stem: str) -> bool:
        """Whether it is called `jax` and is not JAX's source, which always has these modules."""
        parts = (os.path.join(stem, name) for name in ("version", "core"))
        return os.path.basename(stem) == "jax" and not all(map(self.exists, parts))

    def _find_top(self, folder: str, name: str) -> str | None:
        """The stem of the top-level module `name`, imported from a file in `folder`."""
        main = [self._root, os.path.join(self._root, "src")]
        if name in sys.stdlib_module_names:
            # Deeper files of such a name are nearly always parts of a namespace package.
            stems = [os.path.join(folder, name) for folder in main if folder not in self._packages]
            return next((stem for stem in stems if stem in self._files), None)
        search = [self.import_root(folder), *self._inside(folder), *main]
        stems = [os.path.join(folder, name) for folder in search if folder not in self._packages]
        if name in _LIBRARIES:
            own = (stem for stem in stems if stem in self._files and not self._is_namesake(stem))
            return next(own, None)
        # As in a monorepo, whose packages are each installed from their own folder.
        elsewhere = [
            package
            for package in self._packages
            if os.path.basename(package) == name
            and self.import_root(package) == package[: -len(name) - 1]
        ]
        found = [stem for stem in stems if stem in self._files]
        found += elsewhere if len(elsewhere) == 1 else []
        found += [stem for stem in stems if stem in self._folders]
        return found[0] if found else None

    def exists(self, stem: str) -> bool:
        return stem in self._files or stem in self._folders

    def file(self, stem: str) -> str | None:
        """None for a namespace package."""
        return self._files.get(stem)
