"""Follows a class into the decorators, hooks and helpers that receive it."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from jaxscan.infer.pytrees.conditions import Bound, may_be_switched_off
from jaxscan.models import naming
from jaxscan.models.catalog import CLASS_TRANSFORMS, KNOWN
from jaxscan.models.python import PARTIAL
from jaxscan.semantic.arguments import Slot, bind
from jaxscan.semantic.scopes import Class, Code, Function, Scope, Variable
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import last_word, statements, walk

_MAX_DEPTH = 6
UNKNOWN = "?"


# None stands for the class that is being followed.
Argument = Code | None


class Site(NamedTuple):
    """A place where the class reaches `api`: one of `CLASS_TRANSFORMS`, or `UNKNOWN`."""

    api: str
    scope: Scope
    node: n.Expr
    arguments: Mapping[str, Code]  # by parameter name; `*` if some are hidden
    bound: Bound  # the parameters and loop variables on the way

    @property
    def is_conditional(self) -> bool:
        """Whether its scope may end without getting there."""
        body, offset = self.scope.body, self.node.start
        past = bisect_right(body, offset, key=lambda statement: statement.start)
        # Only a function can return early, so a module's earlier statements need no look.
        first = 0 if isinstance(self.scope, Function) else max(past - 1, 0)
        return any(
            (
                isinstance(statement, n.If | n.Try | n.With)
                and statement.start <= offset < statement.end
            )
            or (isinstance(statement, n.Return) and statement.end <= offset)
            for statement in statements(body[first:past])
        )


class Passed(NamedTuple):
    args: Sequence[Argument] = (None,)
    keywords: Mapping[str, Argument] = MappingProxyType({})
    bound: Bound = MappingProxyType({})
    depth: int = 0


def is_inert(dotted: str) -> bool:
    return dotted.partition(".")[0] in KNOWN.inert_packages


def class_transform(scope: Scope, callee: n.Expr) -> str | None:
    """The one of `CLASS_TRANSFORMS` that it is, also where a dependency exports that as its own."""
    return scope.project.resolver.which(scope.follow(callee), CLASS_TRANSFORMS)


def arguments_of(
    scope: Scope, call: n.Call, subjects: Sequence[n.Expr] = ()
) -> tuple[list[Argument], dict[str, Argument]]:
    def argument(expr: n.Expr) -> Argument:
        return None if expr in subjects else Code(scope, expr)

    keywords = {keyword.name or "*": argument(keyword.value) for keyword in call.keywords}
    return [argument(arg) for arg in call.args], keywords


def apply(scope: Scope, callee: n.Expr, passed: Passed) -> Iterator[Site]:
    """What calling `callee` with the class among its arguments does to the class."""
    passed = passed._replace(depth=passed.depth + 1)
    if passed.depth > _MAX_DEPTH:
        yield Site(UNKNOWN, scope, callee, {}, {})
    elif isinstance(callee, n.Call):
        yield from _apply_result(scope, callee, passed)
    elif isinstance(callee, n.Lambda):
        yield from enter(scope.child(callee), passed)
    elif api := class_transform(scope, callee):
        yield _site(api, scope, callee, passed)
    else:
        reference = scope.follow(callee)
        target = reference.target
        if isinstance(target, Function):
            is_bound = isinstance(callee, n.Attribute) and target.kind == "classmethod"
            receiver = [Code(scope, callee.value)] if isinstance(callee, n.Attribute) else []
            yield from enter(target, passed._replace(args=[*receiver[:is_bound], *passed.args]))
        elif isinstance(target, Variable) and target.binding.value:
            yield from apply(target.scope, target.binding.value, passed)
        elif not is_inert(reference.external or UNKNOWN):
            yield Site(UNKNOWN, scope, callee, {}, {})


def _site(api: str, scope: Scope, callee: n.Expr, passed: Passed) -> Site:
    params = KNOWN.registrars[api].params if api in KNOWN.registrars else ("cls",)
    bound = bind(map(Slot, params), passed.args, passed.keywords)
    given = bound.named | bound.extra_keywords
    if given.get(params[0], callee) is not None:
        return Site(UNKNOWN, scope, callee, {}, {})
    arguments = {name: code for name, code in given.items() if code}
    if starred := [code for code in arguments.values() if isinstance(code.expr, n.Starred)]:
        arguments["*"] = starred[0]
    return Site(api, scope, callee, arguments, passed.bound)


def _apply_result(scope: Scope, call: n.Call, passed: Passed) -> Iterator[Site]:
    """`partial(f, ...)`, a framework's decorator with options, or the project's own factory."""
    args, keywords = arguments_of(scope, call)
    merged = passed._replace(keywords={**keywords, **passed.keywords})
    factory = scope.follow(call.func).target
    if call.args and scope.which(call.func, PARTIAL):
        yield from apply(scope, call.args[0], merged._replace(args=[*args[1:], *passed.args]))
    elif isinstance(factory, Function) and not class_transform(scope, call.func):
        bound = {**passed.bound, **_bind(factory, args, keywords)}
        for result in factory.returned:
            if not _is_parameter(factory, result):
                yield from apply(factory, result, passed._replace(bound=bound))
    elif isinstance(factory, Class) and (method := factory.method("__call__")):
        yield from enter(method, passed._replace(args=[Code(scope, call), *passed.args]))
    else:
        yield from apply(scope, call.func, merged)


def _is_parameter(function: Function, expr: n.Expr) -> bool:
    """As in the arm `return wrap(cls)` of a decorator that may also be used without options."""
    names = {expr.id for expr in getattr(expr, "args", [expr]) if isinstance(expr, n.Name)}
    is_partial = isinstance(expr, n.Call) and function.which(expr.func, PARTIAL)
    return bool(function.params) and function.params[0].name in names and not is_partial


def _bind(
    function: Function, args: Sequence[Argument], keywords: Mapping[str, Argument]
) -> dict[tuple[Scope, str], Argument]:
    bound = bind(function.params, args, keywords)
    given, rest = bound.named | bound.extra_keywords, bound.extra_positional
    is_open = "*" in keywords or any(code and isinstance(code.expr, n.Starred) for code in args)
    for param in function.params:
        if param.kind == "*" and None in rest:
            given[param.name] = None
        elif param.kind == "*":
            elements = tuple(code.expr for code in rest if code)
            home = rest[0].scope if rest and rest[0] else function
            given[param.name] = Code(home, n.Tuple(param.start, param.end, elements))
        elif param.default and not is_open:
            given.setdefault(param.name, Code(function.parent, param.default))
    return {(function, name): argument for name, argument in given.items()}


def enter(function: Function, passed: Passed, *, creates: bool = False) -> Iterator[Site]:
    """With `creates`, it is a metaclass's `__new__`, where `__new__(...)` gives the class."""
    bound = {**passed.bound, **_bind(function, passed.args, passed.keywords)}
    names = {name for (home, name), given in bound.items() if home is function and given is None}
    yield from _search(function, names, passed._replace(bound=bound), creates)


def _search(function: Function, names: set[str], passed: Passed, creates: bool) -> Iterator[Site]:
    def is_subject(expr: n.Expr) -> bool:
        match expr:
            case n.Name():
                return expr.id in names
            case n.Attribute(attr="__class__") | n.Call(func=n.Name(id="type"), args=[_]):
                return is_subject(expr.value if isinstance(expr, n.Attribute) else expr.args[0])
            case n.Call(func=n.Attribute(attr="__new__")):
                return creates
            case n.Call(args=[first, *_]):
                return is_subject(first) and _returns_class(function, expr.func)
        return False

    for node in function.nodes:
        match node:
            case (
                n.Assign(targets=[n.Name(id=name)], value=value)
                | n.AnnAssign(target=n.Name(id=name), value=n.Expr() as value)
                | n.For(target=n.Name(id=name), iter=value)
            ) if is_subject(value):
                names.add(name)
            case n.FunctionDef():
                inner = function.child(node)
                if visible := names.difference(inner.bindings):
                    yield from _search(inner, visible, passed, creates=False)
            case n.Call():
                given = [*node.args, *(keyword.value for keyword in node.keywords)]
                if subjects := [code for code in given if is_subject(code)]:
                    bound = dict(passed.bound)
                    bound.update(((function, name), None) for name in names)
                    here = Passed(*arguments_of(function, node, subjects), bound, passed.depth)
                    sites = list(_call_inside(function, node.func, names, here))
                    is_unsure = sites and may_be_switched_off(function, node, bound)
                    yield from [Site(UNKNOWN, function, node.func, {}, {})] if is_unsure else sites


def _returns_class(scope: Scope, callee: n.Expr) -> bool:
    callee = callee.func if isinstance(callee, n.Call) else callee
    return class_transform(scope, callee) is not None


def _call_inside(
    function: Function, callee: n.Expr, names: set[str], passed: Passed
) -> Iterator[Site]:
    word = last_word(callee) or ""
    if isinstance(callee, n.Attribute) and function.resolve(callee).target is None:
        # A method of some object, such as a list of classes, unless it is the owner's own.
        method = function.owner and function.owner.method(word)
        if method and isinstance(callee.value, n.Name) and not word.startswith("__"):
            receiver = None if callee.value.id in names else Code(function, callee.value)
            first = [] if method.kind == "staticmethod" else [receiver]
            yield from enter(method, _deeper(passed, [*first, *passed.args]))
        elif naming.REGISTRAR.search(word):
            yield Site(UNKNOWN, function, callee, {}, {})
    else:
        yield from apply(function, callee, passed)


def _deeper(passed: Passed, args: Sequence[Argument]) -> Passed:
    return passed._replace(args=args if passed.depth < _MAX_DEPTH else (), depth=passed.depth + 1)


def hook_sites(hook: Function, *, creates: bool = False) -> list[Site]:
    """What a hook does to the class that it gets, itself or through the class's own methods."""
    sites = list(enter(hook, Passed(() if creates else (None,)), creates=creates))
    receiver = hook.receiver.name if hook.receiver and not creates else None
    for node in walk(hook.body):
        match node:
            case n.Call(func=n.Attribute(value=n.Name(id=name), attr=word)) if name == receiver:
                if hook.owner and (method := hook.owner.method(word)):
                    sites += enter(method, Passed()) if method.kind != "staticmethod" else ()
    return sites
