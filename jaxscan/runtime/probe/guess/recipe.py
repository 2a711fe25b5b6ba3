"""A way to make an instance, kept as source text so that what is shown is what was run."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_LIBRARIES = {
    "jax": ("import jax", jax),
    "jnp": ("import jax.numpy as jnp", jnp),
    "np": ("import numpy as np", np),
}
_SETTING = re.compile(r"\w=\(?(True|False|\d+(\.\d+)?|'\w+'|jnp\.\w+)(?=[,)])")


class Scope:
    """The names that recipes may use, each with the import that binds it."""

    def __init__(self) -> None:
        self._bound: dict[str, tuple[str, object]] = dict(_LIBRARIES)
        self.setup: list[str] = []
        """Statements that have been run in this process, and that another must run first."""

    def bind(self, module: str, qualname: str, value: object) -> str:
        """Return source for `qualname`, whose first part is `value`, an attribute of `module`."""
        head, dot, rest = qualname.partition(".")
        alias = head
        while alias in self._bound and self._bound[alias][1] is not value:
            alias += "_"
        if all(part.isidentifier() for part in module.split(".")):
            line = f"from {module} import {head}" + (f" as {alias}" if alias != head else "")
        else:
            line = f"{alias} = __import__({module!r}, fromlist=['*']).{head}"
        self._bound.setdefault(alias, (line, value))
        return alias + dot + rest

    def namespace(self) -> dict[str, Any]:
        return {name: value for name, (_, value) in self._bound.items()}

    def define(self, name: str, statements: str, source: str) -> str:
        """Return a name for the value that `source` has after the statements, which are run."""
        while name in self._bound:
            name += "_"
        program = self.program(f"{statements}\n{name} = {source}".strip()).strip()
        names: dict[str, Any] = {}
        exec(program, names)
        self._bound[name] = (program, names[name])
        return name

    def evaluate(self, source: str, **given: Any) -> Any:
        return eval(source, self.namespace() | given)

    def program(self, body: str) -> str:
        """Put the imports that `body` needs in front of it."""
        used = {node.id for node in ast.walk(ast.parse(body)) if isinstance(node, ast.Name)}
        imports = [line for name, (line, _) in self._bound.items() if name in used]
        return "\n".join([*imports, "", body])

    def standalone(self, body: str) -> str:
        return self.program("\n".join([*self.setup, body]))


@dataclass(frozen=True)
class Value:
    source: str
    form: str = ""
    """The kind of value, such as "matrix", by which a search keeps arguments in step."""
    is_unsure: bool = field(default=False, compare=False)
    """It was not made to the parameter's annotation, so it may be of the wrong kind."""


@dataclass(frozen=True)
class Argument:
    name: str
    value: Value
    template: str
    """How the call spells it: `{}`, `*{}` or `name={}`."""
    blind: bool = False
    """No annotation or default says what belongs here."""
    overrides_none: bool = False


@dataclass(frozen=True)
class Recipe:
    callee: str
    arguments: tuple[Argument, ...] = ()

    @property
    def source(self) -> str:
        spelled = (item.template.format(item.value.source) for item in self.arguments)
        return f"{self.callee}({', '.join(spelled)})"

    def script(self, *targets: str) -> str:
        """Statements that bind each target to an instance, all from the same argument objects."""
        if len(targets) == 1:
            return f"{targets[0]} = {self.source}"
        lines, shared = [], self
        for argument in self.arguments:
            if not _is_literal(argument.value.source):
                lines.append(f"the_{argument.name} = {argument.value.source}")
                shared = shared.with_value(argument.name, Value(f"the_{argument.name}"))
        return "\n".join([*lines, *(shared.script(target) for target in targets)])

    def with_value(self, name: str, value: Value) -> "Recipe":
        arguments = (replace(a, value=value) if a.name == name else a for a in self.arguments)
        return replace(self, arguments=tuple(arguments))

    def neighbours(self) -> Iterator[str]:
        """This call with one setting changed, in nested calls too."""
        source = self.source
        for match in _SETTING.finditer(source):
            start, end = match.span(1)
            yield f"{source[:start]}{_another(match[1])}{source[end:]}"


def _another(setting: str) -> str:
    if setting.startswith("jnp."):
        return "jnp.abs"
    old = ast.literal_eval(setting)
    return repr(not old if isinstance(old, bool) else old + ("2" if isinstance(old, str) else 1))


def _is_literal(source: str) -> bool:
    try:
        ast.literal_eval(source)
    except ValueError:
        return False
    return True
