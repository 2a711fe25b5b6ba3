"""The names of one release, with imports between its modules followed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from jaxscan.checks.api.signatures import LOOSE
from jaxscan.checks.api.table import CONFIGURATIONS, ITSELF, OBJECTS, State

from .constructors import Constructors
from .definitions import Definition, Instance, Reference, Value
from .modules import ModuleText, read_module

# Options are attached to the configuration at run time, and several modules define them.
_OPTION = r"""["']((?:jax|flax)_\w+)["']"""
_QUOTES_OPTION = re.compile(_OPTION)
_DEFINES_OPTION = re.compile(rf"(?:DEFINE_[a-z]+|_state|_flag)\(\s*(?:name *= *)?{_OPTION}")
# Longer chains of re-exports than this are cycles, such as a package that imports its submodule.
_LONGEST_CHAIN = 12


@dataclass
class Namespace:
    """The states of a module's members, spelt as in the table."""

    states: dict[str, State] = field(default_factory=dict)
    opaque: bool = False
    replaced: bool = False
    # The functions that refuse unlisted keywords, and the objects that have no unlisted members.
    closed: set[str] = field(default_factory=set)
    signatures: dict[str, str] = field(default_factory=dict)

    def state(self, member: str) -> State:
        if member in self.states:
            return self.states[member]
        owner = member.partition("(")[0].partition(".")[0]
        if owner != member:
            visible = owner in self.closed or self.state(owner) is State.ABSENT
            return State.ABSENT if visible else State.UNKNOWN
        return State.UNKNOWN if self.opaque else State.ABSENT


def is_private(name: str) -> bool:
    return any(part.startswith("_") for part in name.split("."))


def _signatures(name: str, defined: Definition, patched: set[str]) -> dict[str, str]:
    """Its own, and those of the public methods that a class defines and no module replaces."""
    methods = defined.body.methods if defined.body else {}
    named = {
        f"{name}.{word}": method
        for word, method in methods.items()
        if not (is_private(word) or word in patched)
    }
    return {
        key: LOOSE * (not each.is_exact) + each.signature
        for key, each in ({name: defined} | named).items()
        if each.signature is not None
    }


class Release:
    def __init__(self, files: Mapping[PurePosixPath, str]) -> None:
        self._texts: dict[str, ModuleText] = {}
        for path, source in files.items():
            package = ".".join(path.parent.parts)
            name = package if path.stem == "__init__" else f"{package}.{path.stem}"
            self._texts[name] = read_module(source, package)
        self._quoted = {word for text in files.values() for word in _QUOTES_OPTION.findall(text)}
        self._options = {word for text in files.values() for word in _DEFINES_OPTION.findall(text)}
        for path in files:  # A folder without `__init__.py` can be imported too.
            for folder in path.parents[:-1]:
                self._texts.setdefault(".".join(folder.parts), ModuleText(".".join(folder.parts)))
        self._patched = {name for text in self._texts.values() for name in text.patched}
        self._constructors = Constructors(self._follow)

    def namespaces(self) -> dict[str, Namespace]:
        return {module: self._namespace(module) for module in self._texts}

    def _namespace(self, module: str) -> Namespace:
        text = self._texts[module]
        namespace = Namespace(opaque=self._is_opaque(module), replaced=text.replaced)
        states = namespace.states
        states |= dict.fromkeys(text.type_checking_only - text.retired, State.UNKNOWN)
        # A star import of a package also brings those of its submodules that have been loaded.
        for star in text.star_imports:
            inner = (name.rpartition(".") for name in self._texts if name.startswith(star))
            states |= {word: State.UNKNOWN for owner, _, word in inner if owner == star}
        bound = self._bound(module)
        for name, origin in (self._deprecated(module) | bound).items():
            if name.startswith("__") or origin == Reference(f"{module}.{name}"):
                continue  # A submodule has a history of its own.
            value = self._follow(origin)
            if isinstance(value, Definition):
                value = self._constructors.completed(value)
                namespace.signatures |= _signatures(name, value, self._patched)
            warns = name not in bound or (isinstance(value, Definition) and value.deprecated)
            states[name] = State.DEPRECATED if warns else State.PRESENT
            if isinstance(value, Definition) and not is_private(f"{module}.{name}"):
                states |= {f"{name}({key}=)": state for key, state in value.keywords.items()}
                if value.closed:
                    namespace.closed.add(name)
            elif f"{module}.{name}" in OBJECTS and (members := self._members(origin)):
                if f"{module}.{name}" in CONFIGURATIONS:
                    members = self._with_options(members)
                states |= {f"{name}.{member}": state for member, state in members.items()}
                namespace.closed.add(name)
        states[ITSELF] = State.DEPRECATED if text.warns_on_import else State.PRESENT
        return namespace

    def _members(self, origin: Value) -> dict[str, State]:
        """The public members of an object, or of the module that is an alias's meaning."""
        members: dict[str, State] = {}
        if isinstance(value := self._follow(origin), Instance):
            members = dict.fromkeys(value.possible, State.UNKNOWN)
            members |= dict.fromkeys(value.members, State.PRESENT)
            members |= dict.fromkeys(self._quoted & value.possible, State.PRESENT)
        elif isinstance(origin, Reference) and origin.name in self._texts:
            members = dict.fromkeys(self._bound(origin.name), State.PRESENT)
        return {name: state for name, state in members.items() if not is_private(name)}

    def _with_options(self, members: dict[str, State]) -> dict[str, State]:
        possible = dict.fromkeys(self._quoted, State.UNKNOWN)
        return possible | members | dict.fromkeys(self._options, State.PRESENT)

    def _is_opaque(self, module: str) -> bool:
        text = self._texts.get(module)
        return text is None or text.opaque or any(map(self._is_opaque, text.star_imports))

    def _bound(self, module: str) -> dict[str, Value]:
        text = self._texts[module]
        if not text.star_imports:
            return text.bound
        return dict(item for star in text.star_imports for item in self._starred(star)) | text.bound

    def _starred(self, module: str) -> Iterator[tuple[str, Value]]:
        if text := self._texts.get(module):
            public = [name for name in self._bound(module) if not name.startswith("_")]
            for name in text.exports or public:
                yield name, Reference(f"{module}.{name}")

    def _deprecated(self, module: str) -> dict[str, Value]:
        text = self._texts[module]
        if "__getattr__" not in text.bound:
            return {}
        inherited = (self._deprecated(source) for source in text.inherits_deprecations)
        entries = {name: value for table in inherited for name, value in table.items()}
        return {
            name: value
            for name, value in (entries | text.deprecated).items()
            if name not in text.retired
        }

    def _follow(self, value: Value) -> Value:
        for _ in range(_LONGEST_CHAIN):
            if not isinstance(value, Reference):
                return value
            module, _, name = value.name.rpartition(".")
            value = self._bound(module).get(name) if module in self._texts else None
        return None
