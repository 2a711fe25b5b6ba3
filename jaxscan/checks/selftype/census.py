"""The census's rows for methods, and the summary's counts of them."""

from collections import Counter
from collections.abc import Collection, Iterator
from textwrap import dedent

from jaxscan.checks.selftype.bodies import Bodies
from jaxscan.checks.selftype.candidates import Candidates
from jaxscan.checks.selftype.misuse import constructors
from jaxscan.checks.selftype.verdicts import Verdicts
from jaxscan.findings import MethodRow
from jaxscan.semantic.index import section_of
from jaxscan.semantic.scopes import Function, Module
from jaxscan.syntax import nodes as n
from jaxscan.syntax.walk import statements


def _is_literal(method: Function) -> bool:
    """Whether it has a `return self` or a `return cls(...)`, in so many words."""
    assert method.receiver is not None
    own = method.receiver.name
    instance, cls = ("self", own) if method.kind == "classmethod" else (own, "cls")
    for statement in statements(method.body):
        match statement:
            case n.Return(value=n.Name(id=name)) if name == instance:
                return True
            case n.Return(value=n.Call(func=n.Name(id=name))) if name == cls:
                return True
    return False


def _may_be_literal(method: Function) -> bool:
    section = section_of(method)
    return section is None or "self" in section.results or "cls" in section.results


def _methods(module: Module) -> Iterator[Function]:
    return (method for cls in module.classes for method in cls.methods)


def _literal_methods(module: Module) -> set[Function]:
    bodies = module.project.analysis(Bodies)
    likely = set(module.project.analysis(Verdicts).candidates(module))
    return {
        method
        for method in _methods(module)
        if method in likely or _may_be_literal(method)
        if bodies.is_method(method) and _is_literal(method)
    }


def _written(method: Function, annotation: n.Expr | None) -> str | None:
    return " ".join(method.source(annotation).split()) if annotation else None


def _source(method: Function) -> str:
    document = method.module.document
    return dedent(document.text[document.line_start(method.start) : document.line_end(method.end)])


def method_rows(module: Module, names: Collection[str]) -> Iterator[MethodRow]:
    bodies, verdicts = module.project.analysis(Bodies), module.project.analysis(Verdicts)
    candidates, literal = set(verdicts.candidates(module)), _literal_methods(module)
    named = set(constructors(module, names))
    may_promise = module.project.analysis(Candidates).may_promise_self
    for method in _methods(module):
        is_likely = method in candidates or method in literal or method in named
        if not ((is_likely or may_promise(method)) and bodies.is_method(method)):
            continue
        receiver = _written(method, method.receiver.annotation if method.receiver else None)
        if is_likely or receiver or bodies.promises_self(method):
            verdict = verdicts.of(method)
            yield MethodRow(
                location=method.location,
                symbol=method.qualname,
                annotation=_written(method, method.returns),
                returns=tuple(
                    dict.fromkeys(origin.form for origin in bodies.exits(method).origins)
                ),
                verdict=verdict.outcome,
                reason=verdict.reason,
                receiver_annotation=receiver,
                is_literal=method in literal,
                source=_source(method),
            )


def method_counts(module: Module, names: Collection[str]) -> Counter[str]:
    verdicts = module.project.analysis(Verdicts)
    literal = _literal_methods(module)
    counts = Counter(
        self_methods=len(literal), annotated=0, missing=0, fixable=0, other_self_methods=0
    )
    for method in literal.union(verdicts.candidates(module)):
        verdict = verdicts.of(method)
        if method in literal:
            counts["annotated"] += verdict.outcome == "annotated"
            counts["missing"] += verdict.wants_self
            counts["fixable"] += verdict.outcome == "fixable"
        else:
            counts["other_self_methods"] += verdict.outcome not in ("not-self", "unknown")
    found = [method.name for method in constructors(module, names)]
    counts.update({f"{name}_classmethods": found.count(name) for name in names})
    return counts
