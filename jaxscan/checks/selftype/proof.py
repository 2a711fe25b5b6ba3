"""The claims behind a `Self` annotation, each examined for itself and for what it rests on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from jaxscan.checks.selftype.bodies import Bodies
from jaxscan.checks.selftype.classes import Ancestry, hiding_base, is_final
from jaxscan.checks.selftype.computed import ComputedMembers
from jaxscan.checks.selftype.decorators import is_harmless, patched_by, rebuilds_result
from jaxscan.checks.selftype.forms import BINARY
from jaxscan.checks.selftype.hidden import HiddenOverrides
from jaxscan.checks.selftype.obstacles import obstacle
from jaxscan.checks.selftype.overrides import Overrides
from jaxscan.checks.selftype.rebuilding import Rebuilding, rebuilding
from jaxscan.checks.selftype.signatures import may_be_plain_function, named_ancestor
from jaxscan.checks.selftype.solver import PROVEN, Assessment, Level, Solver, Support
from jaxscan.checks.selftype.values import LITERALS, Origin, Use
from jaxscan.semantic.scopes import Class, Defined, Function, Member, Project
from jaxscan.syntax import nodes as n

_OPERATORS = re.compile(rf"__(?:[ri]?(?:{'|'.join(BINARY.values())})|[lg][te])__")
_DECLINES = "can return NotImplemented, and is no binary operator"
_DISPATCHER = frozenset({"functools.singledispatchmethod"})


@dataclass(frozen=True)
class Returns:
    """This very function gives Self, whenever it returns."""

    function: Function


@dataclass(frozen=True)
class Dispatches:
    """So does whatever the name finds on the class or any subclass."""

    cls: Class
    name: str


@dataclass(frozen=True)
class Annotates:
    """The method's signature says Self, or can be made to, or needs no change to agree with it."""

    function: Function


Claim = Returns | Dispatches | Annotates
Examined = tuple[Assessment, list[Support[Claim]]]


def blame(culprit: Defined, level: Level, reason: str) -> Assessment:
    return Assessment(level, culprit.module.path, culprit.start, culprit.qualname, reason)


def twin_of(function: Function) -> Function | None:
    """The same method in its module's stub, or in its stub's module."""
    module = function.project.twin(function.module)
    owner = function.owner
    classes = (
        (candidate for candidate in module.classes if candidate.qualname == owner.qualname)
        if module and owner
        else ()
    )
    return next(
        (method for cls in classes for method in cls.methods if method.name == function.name), None
    )


class Proof:
    def __init__(self, project: Project) -> None:
        self._bodies = project.analysis(Bodies)
        self._ancestry = project.analysis(Ancestry)
        self._overrides = project.analysis(Overrides)
        self._hidden = project.analysis(HiddenOverrides)
        self._computed = project.analysis(ComputedMembers)
        self.assess = Solver(self._examine).assess

    def _examine(self, claim: Claim) -> Examined:
        match claim:
            case Returns(function):
                return self._returns(function)
            case Dispatches(cls, name):
                return self._dispatches(cls, name)
            case Annotates(function):
                return self._annotates(function)

    def _returns(self, function: Function) -> Examined:
        if not self._bodies.is_method(function):
            return blame(function, Level.UNKNOWN, "receives no instance or class"), []
        if function.is_generator:
            return blame(function, Level.WRONG, "is a generator"), []
        exits = self._bodies.exits(function)
        own = min((self._exit(function, origin) for origin in exits.origins), default=PROVEN)
        if own.level > Level.WRONG and self._bodies.promises_self(function):
            return PROVEN, []
        faults = [own, *(blame(function, Level.LIKELY, doubt) for doubt in exits.value.doubts)]
        faults += self._decorator_faults(function)
        supports: list[Support[Claim]] = []
        rebuilt = _rebuilt_by_jit(function)
        uses = exits.value.uses.union(rebuilt.uses if rebuilt else ())
        for use in uses if min(faults).level >= Level.LIKELY else ():
            if use.callee and not use.is_hook and not self._bodies.is_grounded(use.callee):
                reason = f"returns the result of `{use.name}`, which is not known to be Self"
                faults.append(blame(function, Level.UNKNOWN, reason))
            if use.callee and not use.is_hook and not _OPERATORS.fullmatch(function.name):
                is_operator = _OPERATORS.fullmatch(use.name)
                if is_operator and self._bodies.may_decline(use.callee):
                    faults.append(blame(function, Level.UNKNOWN, _DECLINES))
            forgiven = Level.UNKNOWN if use.is_hook else Level.PROVEN
            supports += (Support(claim, forgiven) for claim in self._used(function, use))
        return min(faults), supports

    def _exit(self, function: Function, origin: Origin) -> Assessment:
        if origin.kind == "instance":
            return PROVEN
        if origin.kind == "not-implemented":
            is_operator = _OPERATORS.fullmatch(function.name)
            return PROVEN if is_operator else blame(function, Level.UNKNOWN, _DECLINES)
        if origin.kind == "none":
            return blame(function, Level.WRONG, "can return None")
        if isinstance(origin.node, n.Stmt | n.Name | n.Param):
            return blame(function, Level.UNKNOWN, "returns a name that may hold something else")
        if fixed := self._bodies.fixed_class(function, origin.node):
            if fixed is function.owner and is_final(fixed):
                return blame(
                    function,
                    Level.UNKNOWN,
                    "names its final class, which not every type checker takes for Self",
                )
            return blame(function, Level.WRONG, f"builds `{fixed.name}`, whatever its own class is")
        is_sure = origin.kind != "other" or isinstance(origin.node, LITERALS)
        reason = f"returns {function.quote(origin.node)}"
        if is_sure:
            return blame(function, Level.WRONG, reason)
        return blame(function, Level.UNKNOWN, f"{reason}, which is not known to be Self")

    def _decorator_faults(self, function: Function) -> Iterator[Assessment]:
        scope = function.parent
        if function.has_decorator(_DISPATCHER):
            yield blame(function, Level.UNKNOWN, "dispatches to other functions")
        for decorator in function.decorators:
            is_rebuilt = rebuilds_result(scope, decorator) and _rebuilt_by_jit(function)
            if not (is_rebuilt or is_harmless(scope, decorator)):
                reason = f"has the decorator {scope.quote(decorator)}, which may change its result"
                yield blame(function, Level.LIKELY, reason)

    def _used(self, function: Function, use: Use) -> Iterator[Claim]:
        assert function.owner is not None
        if use.is_virtual:
            yield Dispatches(function.owner, use.name)
        elif use.callee:
            yield Returns(use.callee)
        for _, member in self._overrides.next_in_line(use.after, use.name) if use.after else ():
            yield (
                Returns(member.function) if member.function else Dispatches(member.owner, use.name)
            )

    def _dispatches(self, cls: Class, name: str) -> Examined:
        member = cls.find(name)
        if (member and not member.function) or self._overrides.is_replaced(cls, name):
            return blame(cls, Level.UNKNOWN, f"gets `{name}` by assignment"), []
        if member and (base := hiding_base(cls, member)):
            return blame(cls, Level.UNKNOWN, f"gets `{name}` from `{base}`"), []
        function = member and member.function
        supports: list[Support[Claim]] = [Support(Returns(function))] if function else []
        for other in self._hidden.below_unknown_bases(cls, name):
            if other.function:
                supports.append(Support(Returns(other.function), forgiven_from=Level.WRONG))
        for subclass in self._overrides.subclasses_to_ask(cls, name):
            override = (found := subclass.find(name)) and found.function
            if function and override and _call_style(override) != _call_style(function):
                return blame(override, Level.WRONG, "is not called the same way"), []
            supports.append(Support(Dispatches(subclass, name)))
        if code := self._computed.overriding(cls, name):
            reason = f"may get another `{name}` from {code.scope.quote(code.expr, 40)}"
            return blame(cls, Level.LIKELY, reason), supports
        return PROVEN, supports

    def changes(self, function: Function) -> bool:
        """Whether its annotation has to change if it, or a method above it, is to say Self."""
        if function.module.is_stub:
            written = self._bodies.spelling(function)
            return written in ("none", "own-name", "ancestor-name")
        has_exits = bool(self._bodies.exits(function).origins)
        match self._bodies.spelling(function):
            case "none":
                return has_exits
            case "own-name":
                return has_exits and not (function.owner and is_final(function.owner))
            case "ancestor-name" | "other":
                return True
        return False

    def overriding(self, function: Function) -> list[Function]:
        assert function.owner is not None
        members: list[Member] = self._overrides.nearest(function.owner, function.name)
        return [member.function for member in members if member.function]

    def companions(self, function: Function) -> Iterator[Support[Function]]:
        """The methods whose signatures must agree, or a type checker reports a new conflict."""
        if twin := twin_of(function):
            yield Support(twin)
        if function.module.is_stub:
            return
        yield from map(Support, self.overriding(function))
        if self.changes(function):
            ancestor = (
                named_ancestor(function)
                if self._bodies.spelling(function) == "ancestor-name"
                else None
            )
            if (member := ancestor and ancestor.find(function.name)) and member.function:
                yield Support(member.function)
            for use in self._bodies.exits(function).value.uses:
                if use.callee and use.callee.returns and not use.is_hook:
                    yield Support(use.callee, forgiven_from=Level.WRONG)

    def _annotates(self, function: Function) -> Examined:
        owner, written = function.owner, self._bodies.spelling(function)
        if owner is None or written == "other":
            annotation = function.quote(function.returns or function.node)
            return blame(function, Level.UNKNOWN, f"is annotated {annotation}"), []
        if written in ("self", "typevar", "never"):
            return PROVEN, []
        if function.is_installed:
            return blame(function, Level.UNKNOWN, "is a dependency's, and does not say Self"), []
        supports: list[Support[Claim]] = [
            Support(Annotates(companion.claim), companion.forgiven_from)
            for companion in self.companions(function)
        ]
        if function.module.is_stub:
            if not supports:
                return blame(function, Level.UNKNOWN, "is a stub with no body to judge"), []
        elif not self.changes(function):
            # It may stay as it is below a base that says Self, but callers then see no Self.
            return PROVEN, supports
        elif not self._bodies.is_grounded(function):
            return blame(function, Level.UNKNOWN, "has no exit that is known to be Self"), []
        else:
            supports += Support(Returns(function)), Support(Dispatches(owner, function.name))
        if reason := obstacle(function, owner):
            return blame(function, Level.UNKNOWN, reason), []
        doubt = self._doubt(function, owner)
        return (blame(function, Level.LIKELY, doubt) if doubt else PROVEN), supports

    def _doubt(self, function: Function, owner: Class) -> str | None:
        if may_be_plain_function(function, owner):
            return "is called on its class, so its first argument may be no instance"
        if module := self._hidden.in_broken_file(owner, function.name):
            return f"may be overridden in `{module.name}`, which cannot be analysed"
        for decorator in (owner.parent.follow(decorator).target for decorator in owner.decorators):
            if isinstance(decorator, Function) and function.name in patched_by(decorator):
                return f"may be replaced by `{decorator.name}`"
        return self._ancestry.doubt(owner)


def _rebuilt_by_jit(method: Function) -> Rebuilding | None:
    """`jit` raises on a receiver that is no pytree, so unregistered subclasses do not matter."""
    is_jitted = any(rebuilds_result(method.parent, decorator) for decorator in method.decorators)
    return rebuilding(method.owner) if is_jitted and method.owner else None


def _call_style(function: Function) -> tuple[bool, bool]:
    return function.is_async, function.kind == "property"
