"""One verdict a method, for the rules and the census."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from jaxscan.checks.selftype.bodies import Bodies
from jaxscan.checks.selftype.obstacles import obstacle
from jaxscan.checks.selftype.proof import Annotates, Dispatches, Proof, Returns, twin_of
from jaxscan.checks.selftype.signatures import Spelling
from jaxscan.checks.selftype.solver import Assessment, Level
from jaxscan.semantic.reads import memo
from jaxscan.semantic.scopes import Function, Module, Project

Outcome = Literal["annotated", "fixable", "unproven", "blocked", "not-self", "unknown"]


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str

    @property
    def wants_self(self) -> bool:
        return self.outcome in ("fixable", "unproven")


def _explained(function: Function, assessment: Assessment) -> str:
    if (assessment.path, assessment.offset) == (function.module.path, function.start):
        return f"it {assessment.reason}"
    if assessment.culprit == function.qualname:
        other = "stub" if assessment.path.endswith(".pyi") else "implementation"
        return f"its {other} {assessment.reason}"
    if assessment.culprit.endswith(f".{function.name}"):
        return f"it must agree with `{assessment.culprit}`, which {assessment.reason}"
    return f"it depends on `{assessment.culprit}`, which {assessment.reason}"


class Verdicts:
    def __init__(self, project: Project) -> None:
        self._bodies = project.analysis(Bodies)
        self._proof = project.analysis(Proof)
        self.of = memo(self._judge)
        self.candidates = memo(self._candidates)

    def _candidates(self, module: Module) -> list[Function]:
        """The module's methods that have an exit in a Self form, or whose implementation has."""
        found = []
        for method in (method for cls in module.classes for method in cls.methods):
            body = twin_of(method) if module.is_stub else method
            if body and self._bodies.is_grounded(body) and self._bodies.is_method(body):
                found += [method] if self._bodies.exits(body).value.roots else []
        return found

    def _judge(self, function: Function) -> Verdict:
        owner, written = function.owner, self._bodies.spelling(function)
        assert owner is not None
        body = (twin_of(function) if function.module.is_stub else None) or function
        assert body.owner is not None
        truth = self._proof.assess(Returns(body))
        if written in ("self", "typevar") and truth.level > Level.WRONG:
            reason = "it says Self" if written == "self" else "it says Self with a type variable"
            return Verdict("annotated", reason)
        if truth.level >= Level.LIKELY:
            truth = min(truth, self._proof.assess(Dispatches(body.owner, body.name)))
        if truth.level < Level.LIKELY:
            outcome: Outcome = "not-self" if truth.level == Level.WRONG else "unknown"
            return Verdict(outcome, _explained(function, truth))
        if not self._bodies.exits(body).origins:
            return Verdict("unknown", "it never returns, or has no body")
        if not self._proof.changes(function) and written != "other":
            return Verdict("annotated", "its class is final, so its name is exact")
        assessment = self._proof.assess(Annotates(function))
        if assessment.level == Level.PROVEN:
            return Verdict("fixable", "every exit is Self, and every override agrees")
        outcome = "unproven" if assessment.level == Level.LIKELY else "blocked"
        return Verdict(outcome, _explained(function, assessment))

    def wanting_self(
        self, module: Module, *spellings: Spelling
    ) -> Iterator[tuple[Function, Verdict]]:
        for method in self.candidates(module):
            if self._bodies.spelling(method) in spellings and self.of(method).wants_self:
                yield method, self.of(method)

    def spelling_self_as_variable(self, module: Module) -> Iterator[Function]:
        """The `self: T -> T` methods that could say Self instead."""
        bodies = self._bodies
        for cls in module.classes:
            for method in filter(bodies.promises_self, cls.methods):
                is_variable = bodies.spelling(method) == "typevar" and bodies.is_method(method)
                is_allowed = is_variable and not obstacle(method, cls)
                if is_allowed and self.of(method).outcome == "annotated":
                    yield method

    def changing_with(self, function: Function) -> list[Function]:
        """The methods whose annotations have to become Self along with this one's."""
        found = []
        queue, seen = [function], {function}
        for current in queue:
            for companion in {support.claim for support in self._proof.companions(current)} - seen:
                seen.add(companion)
                if companion.is_installed:
                    continue
                if self._proof.changes(companion):
                    found += [companion] if self.of(companion).wants_self else []
                elif not self._bodies.promises_self(companion):
                    queue.append(companion)
        return sorted(found, key=lambda method: (method.module.path, method.start))
