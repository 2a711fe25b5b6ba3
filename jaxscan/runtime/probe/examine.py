"""Runs the checks on one instance, so that one cause gives one problem, on the innermost class."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from . import heredity, objects, trees
from .checks import (
    attributes,
    aux_data,
    dense,
    leaves,
    methods,
    properties,
    registration,
    round_trip,
    transforms,
)
from .subject import Check, Inconclusive, Problem, Subject

QUICK: tuple[Check, ...] = (
    round_trip.completes,
    round_trip.keeps_type,
    attributes.survive,
    round_trip.keeps_leaves,
    aux_data.holds_no_array,
    aux_data.treedef_is_stable,
    round_trip.keyed_flatten_agrees,
)
"""The checks that compile nothing."""

ALL: tuple[Check, ...] = (
    *QUICK,
    aux_data.treedef_tells_settings_apart,
    leaves.take_effect,
    transforms.leaves_are_traceable,
    transforms.passes_jit,
    leaves.accept_placeholders,
    leaves.do_not_decide_structure,
    transforms.passes_the_others,
    dense.gives_input_back,
    methods.later_state_survives,
    methods.aux_is_not_mutated,
    methods.caches_keep_the_treedef,
    methods.integers_may_be_traced,
    properties.survive,  # Last, since reading a property may fill a cache.
)

_TRANSFORMS = (
    transforms.passes_jit,
    transforms.passes_the_others,
    dense.gives_input_back,
    methods.integers_may_be_traced,
)
_LEAF_HANDLING = (leaves.take_effect, leaves.accept_placeholders, leaves.do_not_decide_structure)
_CHANGES = (
    round_trip.keeps_leaves,
    aux_data.treedef_is_stable,
    methods.later_state_survives,
    properties.survive,
)
_ECHOES: dict[Check, Sequence[Check]] = {
    round_trip.completes: ALL,
    round_trip.keeps_type: ALL,
    attributes.survive: (*_CHANGES, *_LEAF_HANDLING, *_TRANSFORMS),
    round_trip.keeps_leaves: ALL,
    aux_data.holds_no_array: (aux_data.treedef_is_stable, leaves.take_effect, *_TRANSFORMS),
    aux_data.treedef_is_stable: (methods.caches_keep_the_treedef, *_TRANSFORMS),
    leaves.take_effect: (*_LEAF_HANDLING, *_TRANSFORMS),
    transforms.leaves_are_traceable: _TRANSFORMS,
    transforms.passes_jit: (*_LEAF_HANDLING, *_TRANSFORMS),
    leaves.accept_placeholders: (*_LEAF_HANDLING, transforms.passes_the_others),
    leaves.do_not_decide_structure: (transforms.passes_the_others,),
}
"""For each check, the later ones that would only report its failure again."""


@dataclass
class Examination:
    problems: list[tuple[Check, Problem]] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def examine(subject: Subject, checks: Sequence[Check] = ALL) -> Examination:
    result = Examination()
    if trees.is_leaf(subject.obj):
        result.problems.append((_is_node, registration.not_a_pytree(type(subject.obj))))
        return result
    skipped: set[Check] = set()
    for check in checks:
        if check in skipped:
            continue
        try:
            problem = check(subject)
        except Inconclusive as doubt:
            result.doubts.append(str(doubt))
        except objects.USER_ERRORS as error:
            result.doubts.append(f"a check could not finish: {objects.describe_error(error)}")
        else:
            if problem:
                result.problems.append((check, _blame(subject, check, problem)))
                skipped.update(_ECHOES.get(check, ()))
    return result


def examine_inside(obj: Any) -> Iterator[Problem]:
    """The problems of the pytrees that `obj` holds, some of which its own checks cannot see."""
    nodes, seen = trees.inner_nodes(obj), set()
    for node in nodes:
        # A model may hold thousands of like layers.
        likeness = type(node), objects.show(trees.aux_data(node)), *objects.attributes(node)
        nodes += trees.inner_nodes(node)
        if likeness not in seen:
            seen.add(likeness)
            for _, problem in examine(Subject(node), (*QUICK, properties.survive)).problems:
                yield replace(problem, culprit=problem.culprit or type(node))


def passes(subject: Subject, check: Check) -> bool:
    try:
        return check(subject) is None
    except objects.USER_ERRORS:
        return False


def is_sound(obj: Any) -> bool:
    """Whether `obj` can be put inside another instance without failing that one's checks."""
    if trees.is_leaf(obj):
        return registration.promise(type(obj)) is None
    return not examine(Subject(obj), (*QUICK, leaves.accept_placeholders)).problems


def _is_node(subject: Subject) -> Problem | None:
    return registration.not_a_pytree(type(subject.obj)) if trees.is_leaf(subject.obj) else None


def _blame(subject: Subject, check: Check, problem: Problem) -> Problem:
    """Pass the problem to a child that has it on its own, keeping the outer reproducer."""
    for child in _children(subject):
        for _, inner in examine(child, tuple(dict.fromkeys((*QUICK[:4], check)))).problems:
            if inner.severity == "error" or inner.rule == problem.rule:
                culprit = inner.culprit or type(child.obj)
                return replace(inner, culprit=culprit, outer_code=problem.code)
    cls = type(subject.obj)
    return replace(
        problem,
        # An error's text may name the class, and the topic must be the same for its siblings.
        topic=re.sub(rf"\b{re.escape(cls.__name__)}\b", "", problem.topic),
        flattener=heredity.flattener(cls),
        source=heredity.source(cls, problem.attributes[:1]),
    )


def _children(subject: Subject) -> Iterator[Subject]:
    try:
        family = [trees.inner_nodes(x) for x in (subject.obj, subject.twin, subject.fresh)]
    except objects.USER_ERRORS:
        return
    for position, child in enumerate(family[0]):
        twin, fresh = (nodes[position] if position < len(nodes) else None for nodes in family[1:])
        yield Subject(child, twin, fresh, guesses=subject.guesses)
