"""Libraries that read a method's return annotation at run time, and how they get to the method."""

from collections.abc import Iterable, Iterator

from packaging.version import Version

from jaxscan.checks.selftype.classes import class_hooks
from jaxscan.checks.selftype.hooks import ImportHooks
from jaxscan.metadata.versions import declared
from jaxscan.models import ecosystem
from jaxscan.semantic.reads import memo, memo_property
from jaxscan.semantic.requirements import ModuleRequirements
from jaxscan.semantic.scopes import Class, Function, Module, Project, Scope, Variable
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, walk

_CLASS_FROM_FUNCTION = frozenset({"jsonargparse.class_from_function"})
_OWN_CODE = "the project's own code"
_SIGNS_OF_READERS = (
    *ecosystem.ANNOTATION_READERS, "validate_call", "class_from_function", "return_annotation",
    terms.quotes("return"),
)  # fmt: skip
_BEARTYPE_WITH_SELF = Version("0.14")
_PYDANTIC = frozenset(
    {"pydantic.model_serializer", "pydantic.field_serializer", "pydantic.computed_field"}
)
_VALIDATE_CALL = frozenset({"pydantic.validate_call"})
_MAX_DEPTH = 3


def _validates_result(scope: Scope, call: n.Call) -> bool:
    is_unpacked = any(keyword.name is None for keyword in call.keywords)
    option = call.argument(None, "validate_return")
    if option is None:
        return is_unpacked and scope.which(call.func, _VALIDATE_CALL) is not None
    return not isinstance(option, n.Constant) or bool(option.value)


def _takes_return_annotation(node: n.Node) -> bool:
    match node:
        case (
            n.Attribute(attr="return_annotation")
            | n.Subscript(index=n.Constant(value="return"))
            | n.Call(func=n.Attribute(attr="get"), args=[n.Constant(value="return"), *_])
        ):
            return True
    return False


def _used_in(scope: Scope, code: Iterable[n.Node], depth: int = _MAX_DEPTH) -> Iterator[str]:
    """The libraries that `code` may use, through the project's aliases and helpers too."""
    for node in walk(code, nested=True):
        if isinstance(node, n.Call) and _validates_result(scope, node):
            yield "pydantic"
        if _takes_return_annotation(node):
            yield _OWN_CODE
        if not isinstance(node, n.Name | n.Attribute):
            continue
        if scope.which(node, _CLASS_FROM_FUNCTION):
            yield "jsonargparse"
        if scope.which(node, _PYDANTIC):
            yield "pydantic"
        for reference in scope.project.resolver.possibilities(scope, node):
            target, top = reference.target, (reference.external or "").partition(".")[0]
            if top in ecosystem.ANNOTATION_READERS:
                yield top
            elif depth and isinstance(target, Variable) and target.binding.value:
                yield from _used_in(target.scope, [target.binding.value], depth - 1)
            elif depth and isinstance(target, Function):
                yield from _used_in(target, target.body, depth - 1)


def _may_remake(cls: Class, index: int) -> bool:
    """Whether its decorator at `index` may return a new class, as those of attrs and chex do."""
    name = cls.parent.resolve(cls.decorator_names[index]).external or ""
    has_slots = any(
        isinstance(node, n.Keyword) and node.name == "slots"
        for node in walk([cls.decorators[index]])
    )
    return has_slots or name.split(".")[0] not in ecosystem.KEEP_CLASSES


def _has_old_beartype(cls: Class) -> bool:
    levels = cls.project.analysis(ModuleRequirements).levels(cls.module)
    return any(declared(level, "beartype").is_held_below(_BEARTYPE_WITH_SELF) for level in levels)


class Readers:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._of_class = memo(self._through_decorators)
        self._of_hooks = memo(self._through_hooks)

    def of(self, method: Function, owner: Class) -> set[str]:
        """Those that may be applied to the method itself."""
        called = self._applied_by_calls
        return {
            *_used_in(owner, method.decorators),
            *self._of_class(owner),
            *self._of_hooks(owner),
            *called.get(method.name, ()),
            *called.get(owner.name, ()),
            *self._project.analysis(ImportHooks).checkers(method.module),
        }

    @staticmethod
    def _through_decorators(cls: Class) -> set[str]:
        found: set[str] = set()
        for index, decorator in enumerate(cls.decorators):
            libraries = set(_used_in(cls.parent, [decorator]))
            own = cls.parent.follow(cls.decorator_names[index]).target
            if isinstance(own, Function) and own.is_installed:
                libraries.update(_used_in(own, own.body))
            elif isinstance(own, Variable) and own.scope.is_installed and own.binding.value:
                libraries.update(_used_in(own.scope, [own.binding.value]))
            # beartype's own class decorator knows Self, unless another class then takes the
            # place of the one it saw. A project's may apply it method by method.
            is_remade = any(_may_remake(cls, outer) for outer in range(index))
            is_own = isinstance(own, Function)
            if "beartype" in libraries and not (is_remade or is_own or _has_old_beartype(cls)):
                libraries.remove("beartype")
            found |= libraries
        return found

    def _through_hooks(self, cls: Class) -> set[str]:
        found = {library for hook in class_hooks(cls) for library in _used_in(hook, hook.body)}
        return found.union(*(self._of_hooks(base) for base in cls.bases if isinstance(base, Class)))

    @memo_property
    def _applied_by_calls(self) -> dict[str | None, set[str]]:
        """By each word among the arguments, as for `checked = beartype(Model.step)`."""
        found: dict[str | None, set[str]] = {}
        signs = self._project.spellings(*_SIGNS_OF_READERS)
        # A helper or an import may stand between the call and the library.
        words = signs.union(
            *(_names_beside(module, signs) for module in self._project.modules_using(signs))
        )
        for module in self._project.modules_using(words):
            for scope, statement in module.statements_using(words, in_functions=False):
                if isinstance(statement, n.Assign | n.AnnAssign | n.ExprStmt):
                    for word, library in _calls_in(scope, statement):
                        found.setdefault(word, set()).add(library)
        return found


def _names_beside(module: Module, words: frozenset[str]) -> Iterator[str]:
    return (name for section in module.sections_using(words) or () for name in section.binds)


def _calls_in(scope: Scope, statement: n.Stmt) -> Iterator[tuple[str | None, str]]:
    calls = [node for node in walk([statement]) if isinstance(node, n.Call) and node.args]
    libraries = set(_used_in(scope, [call.func for call in calls], depth=1))
    for argument in (argument for call in calls for argument in call.args):
        yield from ((last_word(argument), library) for library in libraries)
