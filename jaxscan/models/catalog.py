"""All libraries as one: each file of this package that defines a `LIBRARY` is found by itself."""

import importlib
import pkgutil
from dataclasses import fields
from typing import Any

import jaxscan.models
from jaxscan.models.library import Library


def _united(first: Any, second: Any) -> Any:
    if not isinstance(first, dict):
        return first + second if isinstance(first, tuple) else first | second
    shared = {key: first[key] | second[key] for key in first.keys() & second.keys()}
    return first | second | shared


def _load() -> Library:
    tables = dict(vars(Library()))
    for found in pkgutil.iter_modules(jaxscan.models.__path__, "jaxscan.models."):
        if library := getattr(importlib.import_module(found.name), "LIBRARY", None):
            for table in fields(Library):
                tables[table.name] = _united(tables[table.name], getattr(library, table.name))
    return Library(**tables)


KNOWN = _load()
TRANSFORMATIONS = {known.name: known for known in KNOWN.transformations}
# All that may turn the class which it is given into a pytree or a dataclass.
CLASS_TRANSFORMS = KNOWN.dataclass_makers.union(KNOWN.registrars)
PYTREE_BASES = frozenset(KNOWN.pytree_bases)
NETWORK_BASES = frozenset(KNOWN.networks)
# The packages whose import shows that a module deals with JAX.
FRAMEWORKS = frozenset(name.partition(".")[0] for name in KNOWN.namespaces)
# The packages and the names that are known from these tables, and not from their installed source.
MODELLED = frozenset().union(
    KNOWN.unread_packages, KNOWN.inert_packages, CLASS_TRANSFORMS, PYTREE_BASES, NETWORK_BASES,
    KNOWN.field_specifiers, KNOWN.self_methods, KNOWN.records, TRANSFORMATIONS,
)  # fmt: skip
