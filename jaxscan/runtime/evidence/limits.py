"""What the evidence may lead the probe to import and to run."""

import math
import os
import re
import sys
from collections.abc import Iterable

from jaxscan.models.naming import is_test
from jaxscan.semantic.scopes import Module
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk

_RISKY_WORDS = {
    *("load", "loads", "loadtxt", "genfromtxt", "fromfile", "tofile", "memmap", "read", "open"),
    *("save", "savez", "savetxt", "write", "dump", "restore", "checkpoint", "ckpt", "remove"),
    *("delete", "download", "fetch", "pretrained", "hub", "url", "urlopen", "connect", "launch"),
    *("train", "fit", "learn", "optimize", "optimise", "minimize", "minimise", "run", "main"),
    *("benchmark", "sleep", "exit", "input", "show", "plot", "render", "distributed", "config"),
}
# These are harmless as data, such as a variable `config` or an attribute `input`.
_RISKY_ONLY_AS_MODULES = {"config", "distributed"}
_PURE_MODULES = ("math", "cmath", "functools", "itertools", "collections", "fractions", "operator")
_PURE_BUILTINS = {
    *("abs", "all", "any", "bool", "complex", "dict", "enumerate", "float", "frozenset", "int"),
    *("len", "list", "map", "max", "min", "range", "reversed", "round", "set", "slice", "sorted"),
    *("str", "sum", "tuple", "zip"),
}
_FILE_NAME = re.compile(r"[/\\]|^~|\w\.[A-Za-z]\w{0,10}$")
_SCRIPT_FOLDERS = re.compile(r"__main__|setup|(example|script|benchmark|demo|doc|experiment)s?")
_MAX_ELEMENTS = 100_000


def is_risky_name(name: str) -> bool:
    """Whether a function of this name may touch files or the network, or run for long."""
    return not (_RISKY_WORDS - _RISKY_ONLY_AS_MODULES).isdisjoint(name.lower().split("_"))


def is_safe_external(name: str) -> bool:
    top, _, rest = name.partition(".")
    if top == "builtins":
        return rest in _PURE_BUILTINS
    if top in sys.stdlib_module_names:
        return top in _PURE_MODULES
    return _RISKY_ONLY_AS_MODULES.isdisjoint(name.split(".")[:-1])


def is_safe_node(node: n.Node) -> bool:
    """Whether the node itself, apart from its parts, is fit to be evaluated."""
    match node:
        case n.Call(func=callee):
            return not is_risky_name(last_word(callee) or "")
        case n.Constant(value=str(text)):
            return not _FILE_NAME.search(text)
        case n.Constant(value=int(number)):
            return number <= _MAX_ELEMENTS
        case n.Tuple(elts=parts):
            sizes = (part.value for part in parts if isinstance(part, n.Constant))
            return math.prod(size for size in sizes if isinstance(size, int)) <= _MAX_ELEMENTS
    return not isinstance(
        node, n.While | n.Await | n.Yield | n.NamedExpr | n.FormattedString | n.Unparsed
    )


def is_safe_code(code: Iterable[n.Node]) -> bool:
    """Whether statements make no risky call and have no loop that may not end."""
    return all(is_safe_node(node) for node in walk(code) if isinstance(node, n.Call | n.While))


def is_library(module: Module) -> bool:
    """Whether it is a module of a package that is written to be imported, unlike a script."""
    is_in_project = module.project.modules.get(module.path) is module
    is_in_package = module.import_root != os.path.dirname(module.path)
    return (
        is_in_project
        and is_in_package
        and module.path.endswith(".py")
        and not is_test(module)
        and not any(map(_SCRIPT_FOLDERS.fullmatch, module.name.split(".")))
        and is_safe_code(
            statement for statement in module.body if not isinstance(statement, n.If | n.Definition)
        )
    )
