"""What one module's text binds, in the order in which Python would run it."""

import ast
import functools
import importlib.util
import re
import warnings
from dataclasses import dataclass, field, replace

from .definitions import (
    DEPRECATORS,
    TRANSPARENT,
    Definition,
    Instance,
    Reference,
    Value,
    called_name,
    describe_class,
    describe_function,
    signature_of,
    warns_of_deprecation,
)

# Functions can bind a module's names too. Searching the text is much faster than walking the tree.
_GLOBAL = re.compile(r"^ +global (\w+(?:, *\w+)*) *(?:#.*)?$", re.MULTILINE)
_COMPUTED_NAME = re.compile(r"globals\(\)(?:\[.*\] *=[^=]|\.update|\.setdefault)")
_QUOTED = re.compile(r"""["'](\w+)["']""")
_REPLACES_ITSELF = re.compile(r"sys\.modules\[.*\] *=[^=]")


@dataclass
class ModuleText:
    package: str
    bound: dict[str, Value] = field(default_factory=dict)
    # What its `__getattr__` still serves, with a warning.
    deprecated: dict[str, Value] = field(default_factory=dict)
    # The entries of `_deprecations` that only raise a helpful error.
    retired: set[str] = field(default_factory=set)
    type_checking_only: set[str] = field(default_factory=set)
    inherits_deprecations: list[str] = field(default_factory=list)
    star_imports: list[str] = field(default_factory=list)
    # Attributes that the module sets on its own classes and objects.
    patched: set[str] = field(default_factory=set)
    exports: list[str] | None = None
    # Whether the module can have names that its text does not show.
    opaque: bool = False
    # Whether it puts another module in its place, whose submodules then count as its own.
    replaced: bool = False
    warns_on_import: bool = False

    def run(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._run(statement)

    def _run(self, node: ast.stmt) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef("__getattr__"):
                self.bound["__getattr__"] = None
                self._read_getattr(node)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                self.bound[name] = describe_function(node)
            case ast.ClassDef(name, bases):
                plain = (base.value if isinstance(base, ast.Subscript) else base for base in bases)
                self.bound[name] = describe_class(node, tuple(map(self._value, plain)))
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                self._assign(name, value)
            case ast.Assign([ast.Attribute(attr=name)]) | ast.Expr(
                ast.Call(ast.Name("setattr"), [_, ast.Constant(str(name)), _])
            ):
                self.patched.add(name)
            case ast.Delete(targets):
                for target in targets:
                    self.bound.pop(ast.unparse(target), None)
            case ast.If(test) if "__main__" in ast.unparse(test):
                pass
            case ast.If(test, body, orelse) if ast.unparse(test).endswith("TYPE_CHECKING"):
                typed, real = (orelse, body) if isinstance(test, ast.UnaryOp) else (body, orelse)
                self.type_checking_only |= self._branch(typed).keys() - self.bound.keys()
                self.run(real)
            case ast.If(_, body, orelse):
                self._either(body, orelse)
            case ast.Try(body, handlers, orelse, finalbody):
                self._either(body + orelse, *(handler.body for handler in handlers))
                self.run(finalbody)
            case ast.For(target, _, body):
                self._bind_stored(target)
                self.run(body)
            case ast.With(_, body):
                self.run(body)
            case _:
                self._bind_stored(node)
                self.warns_on_import |= warns_of_deprecation(node)

    def _read_getattr(self, function: ast.FunctionDef) -> None:
        """One that only serves a few names with a warning hides no others."""
        for statement in function.body:
            match statement:
                case ast.If(
                    ast.Compare(ast.Name(), [ast.Eq()], [ast.Constant(str(name))]),
                    [*steps, ast.Return(value)],
                    [],
                ) if any(map(warns_of_deprecation, steps)):
                    self.deprecated[name] = self._value(value)
                case ast.Raise() | ast.If(_, [ast.Raise()], []):
                    pass
                case ast.Return(ast.Subscript(ast.Call(ast.Name("globals")), ast.Name())):
                    pass
                case _:
                    self.opaque = True

    def _branch(self, statements: list[ast.stmt]) -> dict[str, Value]:
        before, self.bound = self.bound, dict(self.bound)
        self.run(statements)
        after, self.bound = self.bound, before
        return after

    def _either(self, *branches: list[ast.stmt]) -> None:
        """Keep every name that some branch leaves bound, and its value if they all agree."""
        merged: dict[str, Value] = {}
        for branch in branches:
            for name, value in self._branch(branch).items():
                merged[name] = value if merged.get(name, value) == value else None
        self.bound = merged

    def _bind_stored(self, statement: ast.AST) -> None:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.bound[node.id] = None
                self.opaque |= node.id == "__getattr__"

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                name = alias.name if alias.asname else alias.name.partition(".")[0]
                self.bound[alias.asname or name] = Reference(name)
                continue
            relative = "." * node.level + (node.module or "")
            module = importlib.util.resolve_name(relative, self.package)
            if alias.name == "*":
                self.star_imports.append(module)
            else:
                self.bound[alias.asname or alias.name] = Reference(f"{module}.{alias.name}")

    def _assign(self, name: str, value: ast.expr | None) -> None:
        match name, value:
            case _, None:
                return
            case "_deprecations", ast.Dict(keys, entries):
                for key, entry in zip(keys, entries, strict=True):
                    self._deprecate(key, entry)
            case "__getattr__", _:
                self.opaque |= "deprecation_getattr" not in ast.unparse(value)
            case "__all__", ast.List(items) | ast.Tuple(items):
                self.exports = [ast.literal_eval(item) for item in items]
        self.bound[name] = self._value(value)

    def _deprecate(self, key: ast.expr | None, entry: ast.expr) -> None:
        match key, entry:
            case ast.Constant(str(name)), ast.Tuple([_, ast.Constant(None)]):
                self.retired.add(name)
            case ast.Constant(str(name)), ast.Tuple([_, value]):
                self.deprecated[name] = self._value(value)
            case None, ast.Attribute(owner) if isinstance(source := self._value(owner), Reference):
                self.inherits_deprecations.append(source.name)
            case _:
                self.opaque = True

    def _value(self, node: ast.expr | None) -> Value:
        match node:
            case ast.Name(name):
                return self.bound.get(name)
            case ast.Attribute(owner, name) if isinstance(base := self._value(owner), Reference):
                return Reference(f"{base.name}.{name}")
            case ast.Lambda(arguments):
                return Definition({}, closed=False, signature=signature_of(arguments))
            case ast.Call(func, [first, *_]) if called_name(func) in DEPRECATORS:
                wrapped = self._value(first)
                known = wrapped if isinstance(wrapped, Definition) else Definition({}, closed=False)
                return replace(known, deprecated=True)
            case ast.Call(func, [first, *_]) if called_name(func) in TRANSPARENT and isinstance(
                wrapped := self._value(first), Definition
            ):
                return wrapped
            case ast.Call(_, [], [ast.keyword("assert_fn", inner), *_]) if isinstance(
                wrapped := self._value(inner), Definition
            ):  # chex's assertions, which take more keywords than what they wrap
                return Definition({}, closed=False, signature=wrapped.signature)
            case ast.Call(func) if isinstance(called := self._value(func), Definition):
                return Instance(called.members) if called.members else None
            case ast.Call(ast.Name("SimpleNamespace"), [], keywords):
                return Instance(frozenset(keyword.arg for keyword in keywords if keyword.arg))
        return None


@functools.cache  # Most files are the same in the next release.
def read_module(text: str, package: str) -> ModuleText:
    with warnings.catch_warnings(action="ignore"):  # Old docstrings have invalid escapes.
        tree = ast.parse(text)
    module = ModuleText(package)
    module.run(tree.body)
    for names in _GLOBAL.findall(text):
        module.bound |= dict.fromkeys(names.replace(",", " ").split())
    for name, value in module.bound.items():
        if isinstance(value, Instance):
            module.bound[name] = Instance(
                value.members | module.patched, frozenset(_QUOTED.findall(text))
            )
    module.replaced = bool(_REPLACES_ITSELF.search(text))
    module.opaque |= module.replaced or bool(_COMPUTED_NAME.search(text))
    return module
