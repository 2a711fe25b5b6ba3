"""Registrations by a call, which may stand in any module: direct, in a loop or through a helper."""

from collections import defaultdict
from collections.abc import Iterator

from jaxscan.infer.pytrees.class_uses import Argument, Passed, Site, apply, arguments_of, enter
from jaxscan.models import naming
from jaxscan.models.catalog import CLASS_TRANSFORMS, KNOWN
from jaxscan.semantic.index import imported_by
from jaxscan.semantic.reads import memo, memo_property
from jaxscan.semantic.scopes import (
    Class,
    Code,
    Function,
    Module,
    Project,
    Reference,
    Scope,
    Variable,
)
from jaxscan.semantic.writes import writes_of
from jaxscan.source import terms
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, statements, walk

_WORDS = frozenset(name.rpartition(".")[2] for name in KNOWN.registrars)
# `dataclass(C)` is too common a spelling to search for, so it is seen only beside its class.
_LOCAL_WORDS = frozenset({"dataclass", "pytree_dataclass"})
_SEARCHED = _WORDS - _LOCAL_WORDS
_MAX_STEPS = 8
_Bound = dict[tuple[Scope, str], Argument]


class Unfollowable(Exception):
    """Which classes an expression stands for cannot be told."""


class RegistrationCalls:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._sites: dict[Class, dict[n.Expr, Site]] = defaultdict(dict)
        self._doubters: set[Module] = set()  # modules that register classes that we cannot name
        self._seen: set[n.Call] = set()
        self._local_sites = memo(lambda cls: list(_local_sites(cls)))
        words = known = _SEARCHED
        while words:
            modules = project.modules_using(words)
            words = (
                frozenset(word for module in modules for word in self._scan(module, words)) - known
            )
            known |= words

    def sites(self, cls: Class) -> list[Site]:
        return [*self._sites.get(cls, {}).values(), *self._local_sites(cls)]

    def may_register(self, cls: Class) -> bool:
        """Whether a registration that cannot be followed has `cls` within its reach."""
        return cls.module in self._doubted

    @memo_property
    def _doubted(self) -> set[Scope]:
        reached: set[Scope] = set(self._doubters)
        for module in self._doubters:
            imported = (
                target for target in imported_by(module) if isinstance(target, Module | Class)
            )
            reached.update(target.module for target in imported)
        return reached

    def _scan(self, module: Module, words: frozenset[str]) -> Iterator[str]:
        """Records the calls of `words`, and yields the names of helpers that wrap them."""
        if module.uses(*map(terms.renames, words)):
            yield from (new for old, new in module.unrecorded_facts.aliases if old in words)
        for scope, statement in module.statements_using(words):
            is_simple = isinstance(statement, n.ExprStmt | n.Assign | n.Return)
            if is_simple and not (isinstance(scope, Class) or self._is_framework(scope)):
                yield from self._scan_statement(scope, statement, words)

    @staticmethod
    def _is_framework(scope: Scope) -> bool:
        which = scope.project.resolver.which
        return isinstance(scope, Function) and which(Reference(scope), CLASS_TRANSFORMS) is not None

    def _scan_statement(
        self, scope: Scope, statement: n.Stmt, words: frozenset[str]
    ) -> Iterator[str]:
        for call in walk([statement]):
            if not isinstance(call, n.Call) or call in self._seen:
                continue
            if _callee_word(call) in words:
                self._seen.add(call)
                yield from self._scan_call(scope, call)
            elif call.args and last_word(call.args[0]) in words:
                if last_word(call.func) == "map":
                    self._doubters.add(scope.module)
                elif isinstance(statement, n.Assign):  # `name = partial(register, ...)`
                    yield from filter(None, map(last_word, statement.targets))

    def _scan_call(self, scope: Scope, call: n.Call) -> Iterator[str]:
        method = scope.resolve(call.func).target
        is_direct = not isinstance(method, Function) or scope.which(call.func, CLASS_TRANSFORMS)
        given = [*call.args, *(keyword.value for keyword in call.keywords)]
        if is_direct:
            named = [
                keyword.value for keyword in call.keywords if keyword.name in ("nodetype", "cls")
            ]
            given = [*named, *call.args][:1]
        if isinstance(call.func, n.Attribute) and isinstance(method, Function) and not is_direct:
            owner = scope.resolve(call.func.value).target
            if isinstance(owner, Class) and method.kind == "classmethod":
                for site in enter(method, Passed([None, *arguments_of(scope, call)[0]])):
                    self._sites[owner][site.node] = site
        for expr in given:
            try:
                for cls, bound in _classes(Code(scope, expr), {}, 0):
                    self._record(cls, scope, call, expr, bound)
            except Unfollowable:
                if helper := _helper_name(scope):
                    yield helper
                elif not isinstance(scope, Function) or not scope.name.startswith("__"):
                    self._doubters.add(scope.module)

    def _record(self, cls: Class, scope: Scope, call: n.Call, expr: n.Expr, bound: _Bound) -> None:
        passed = Passed(*arguments_of(scope, call, [expr]), bound)
        for site in apply(scope, call.func, passed):
            self._sites[cls][site.node] = site


def _local_sites(cls: Class) -> Iterator[Site]:
    """By the calls beside it that a search of the project does not find."""
    module = cls.module
    for statement in statements(module.body_using(frozenset({cls.name}))):
        call = statement.value if isinstance(statement, n.Assign | n.ExprStmt) else None
        if isinstance(call, n.Call) and call.args and module.resolve(call.args[0]).target is cls:
            is_local = cls.is_installed or _callee_word(call) in _LOCAL_WORDS
            if is_local or _may_register_outside(module, call):
                yield from apply(
                    module, call.func, Passed(*arguments_of(module, call, call.args[:1]))
                )


def _may_register_outside(scope: Scope, call: n.Call) -> bool:
    """Whether it calls a dependency that can be read, or that is named as if it registered."""
    word = _callee_word(call) or ""
    callee = call.func.func if isinstance(call.func, n.Call) else call.func
    if word in _WORDS or not scope.resolve(callee).external:
        return False
    return isinstance(scope.follow(callee).target, Function) or bool(naming.REGISTRAR.search(word))


def _callee_word(call: n.Call) -> str | None:
    """The name that is called, through `partial(name, ...)(C)` and `name(...)(C)`."""
    callee = call.func
    if isinstance(callee, n.Call):
        is_partial = last_word(callee.func) == "partial" and callee.args
        callee = callee.args[0] if is_partial else callee.func
    return last_word(callee)


def _helper_name(scope: Scope) -> str | None:
    """The name by which others call a function that may register what it is given."""
    while isinstance(scope.parent, Function):
        scope = scope.parent
    if isinstance(scope, Function) and scope.params and not scope.name.startswith("__"):
        return scope.name
    return None


def _classes(code: Code, bound: _Bound, steps: int) -> Iterator[tuple[Class, _Bound]]:
    """The project's classes that `code` is or holds, each with the loop variables of its turn."""
    scope, expr = code
    if steps > _MAX_STEPS:
        raise Unfollowable
    target = scope.resolve(expr).target
    if isinstance(target, Class):
        yield target, bound
    elif isinstance(target, Variable) and isinstance(target.binding.node, n.For | n.ForClause):
        yield from _loop_classes(target, bound, steps)
    elif isinstance(target, Variable) and target.binding.value:
        yield from _classes(Code(target.scope, target.binding.value), bound, steps + 1)
    elif isinstance(expr, n.Tuple | n.List | n.Set | n.Starred | n.BinOp):
        for element in _elements(code, steps):
            yield from _classes(element, bound, steps + 1)
    elif isinstance(expr, n.Call) and last_word(expr.func) == "__subclasses__":
        yield from ((cls, bound) for cls in _subclasses(scope, expr))
    elif isinstance(target, Variable) or isinstance(expr, n.Subscript):
        raise Unfollowable
    elif isinstance(expr, n.Call) and last_word(expr.func) in ("getattr", "type"):
        if last_word(expr.func) == "getattr" or _helper_name(scope):
            raise Unfollowable
    elif isinstance(expr, n.Call) and any(_is_class(scope, arg) for arg in expr.args):
        raise Unfollowable  # as in `register(dataclass(C))`
    elif target is None and isinstance(expr, n.Name | n.Attribute):
        raise Unfollowable


def _is_class(scope: Scope, expr: n.Expr) -> bool:
    return isinstance(scope.resolve(expr).target, Class)


def _subclasses(scope: Scope, call: n.Call) -> list[Class]:
    base = scope.resolve(call.func.value).target if isinstance(call.func, n.Attribute) else None
    if not isinstance(base, Class):
        raise Unfollowable
    runs_now = scope is scope.module
    return [
        subclass
        for subclass in base.subclasses
        if not (runs_now and subclass.module is scope.module and subclass.start > call.start)
    ]


def _loop_classes(variable: Variable, bound: _Bound, steps: int) -> Iterator[tuple[Class, _Bound]]:
    loop, scope = variable.binding.node, variable.scope
    assert isinstance(loop, n.For | n.ForClause)
    for element in _elements(Code(scope, loop.iter), steps):
        turn: _Bound = {}
        match loop.target, element.expr:
            case n.Name(), _:
                subject: Argument = element
            case n.Tuple(elts=names), n.Tuple(elts=parts) | n.List(elts=parts):
                for name, part in zip(names, parts, strict=False):
                    turn[scope, last_word(name) or ""] = Code(element.scope, part)
                subject = turn.get((scope, variable.name))
            case _:
                subject = None
        if subject is None:
            raise Unfollowable
        yield from _classes(subject, {**bound, **turn, (scope, variable.name): None}, steps + 1)


def _elements(code: Code, steps: int) -> Iterator[Code]:
    scope, expr = code
    target = scope.resolve(expr).target
    if steps > _MAX_STEPS:
        raise Unfollowable
    match expr:
        case n.Tuple(elts=parts) | n.List(elts=parts) | n.Set(elts=parts):
            yield from (Code(scope, part) for part in parts)
        case n.Starred(value=inner) | n.Call(func=n.Name(id="list" | "tuple"), args=[inner]):
            yield from _elements(Code(scope, inner), steps + 1)
        case n.BinOp(op="+"):
            for side in (expr.left, expr.right):
                yield from _elements(Code(scope, side), steps)
        case n.Call(func=n.Attribute(attr="__subclasses__")):
            yield code
        case n.Call(func=n.Attribute(attr="items" | "keys" | "values" as view, value=table)):
            yield from _entries(Code(scope, table), view)
        case _ if isinstance(target, Variable) and _is_constant(target):
            assert target.binding.value is not None
            yield from _elements(Code(target.scope, target.binding.value), steps + 1)
        case _:
            yield from _entries(code, "keys")


def _is_constant(variable: Variable) -> bool:
    """A collection that starts empty, or is appended to, is filled where we do not look."""
    value = variable.binding.value
    users = variable.scope.statements_using([variable.name])
    places = (write.place for scope, statement in users for write in writes_of(scope, statement))
    is_filled = any(
        last_word(place) == variable.name and isinstance(place, n.Subscript) for place in places
    )
    return value is not None and getattr(value, "elts", None) != () and not is_filled


def _entries(code: Code, view: str) -> Iterator[Code]:
    scope, table = code
    target = scope.resolve(table).target
    if isinstance(target, Variable) and target.binding.value and _is_constant(target):
        scope, table = target.scope, target.binding.value
    if not isinstance(table, n.Dict) or None in table.keys:
        raise Unfollowable
    for key, value in zip(filter(None, table.keys), table.values, strict=True):
        pair = n.Tuple(key.start, value.end, (key, value))
        yield Code(scope, {"keys": key, "values": value, "items": pair}[view])
