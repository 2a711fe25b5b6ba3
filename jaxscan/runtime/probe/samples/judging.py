"""Examines the samples of one class, and keeps only what no oddity of a test explains."""

import contextlib
import io
import os
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from .. import compare, examine, guard, objects, trees, unfinished
from ..checks import properties, registration
from ..subject import Check, Problem, Subject
from ..time_limit import TooSlow, time_limit
from . import configuration, subjects
from .keeper import Miss, Shelf
from .sample import Sample

Verdict = dict[str, Any]

_FULLY_CHECKED = 2
_BRIEF = (*examine.QUICK, properties.survive)
_FAULTS_OF_ANY_INSTANCE = ("keyed-flatten-differs", "not-a-pytree")
"""No argument or patch of a test brings these about."""
_MISSES: dict[Miss | None, str] = {
    None: "",
    "unflatten": "only unflatten made instances",
    "tracer": "the instances held tracers",
    "size": "the instances were too large to keep",
    "mock": "the instances held mocks",
    "uncopyable": "the instances held objects that cannot be copied",
}


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """The project's code runs again here, and must neither print, warn nor litter the project."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
        stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="jaxscan-"))
        stack.callback(setattr, sys, "dont_write_bytecode", sys.dont_write_bytecode)
        sys.dont_write_bytecode = True  # or the guard would take a late import for the project's
        stack.callback(os.chdir, os.getcwd())
        os.chdir(scratch)
        yield


def judge(cls: type, shelf: Shelf | None, seconds: float) -> Verdict:
    samples = list(shelf.samples.values()) if shelf else []
    is_leaf = not trees.is_registered(cls)
    if is_leaf and not (samples and registration.looks_registered(cls)):
        return {"status": "skipped"}
    # Every named tuple is a node, so the source decides whether one is more than a record.
    facts = {"is_leaf": is_leaf, "is_registered": not is_leaf and not hasattr(cls, "_fields")}
    if not samples:
        status = "skipped" if objects.is_abstract(cls) else "not-built"
        return {**facts, "status": status, "reason": _MISSES[shelf.miss if shelf else None]}
    bases = [objects.dotted_name(base) for base in cls.__mro__[1:]]
    return {**facts, "bases": bases, **_Judge(samples).judge(seconds)}


class _Judge:
    def __init__(self, samples: Sequence[Sample]) -> None:
        self._samples = samples
        self._problems: dict[str, Verdict] = {}
        self._doubts: list[str] = []
        self._examined = 0

    def judge(self, seconds: float) -> Verdict:
        try:
            with time_limit(seconds):
                self._examine_all()
        except TooSlow:
            self._doubts.insert(0, f"checking it took more than {seconds:g} s")
        if self._problems:
            return {"status": "failed", "problems": list(self._problems.values())}
        if self._doubts:
            return {"status": "inconclusive", "reason": self._doubts[0]}
        if not self._examined:
            return {"status": "not-built", "reason": _MISSES["uncopyable"]}
        return {"status": "passed"}

    def _examine_all(self) -> None:
        """The fullest instances come first. The suspect ones count only if there are no others."""
        ordered = sorted(self._samples, key=lambda sample: -len(sample.traits))
        suspects = [sample for sample in ordered if sample.origin.is_suspect]
        for sample in ordered:
            if not sample.origin.is_suspect and not self._examine(sample, is_trusted=True):
                suspects.append(sample)
        for sample in [] if self._examined else suspects:
            self._examine(sample, is_trusted=False)

    def _examine(self, sample: Sample, is_trusted: bool) -> bool:
        """False if the sample proves not to deserve the trust."""
        checks = examine.ALL if self._examined < _FULLY_CHECKED else _BRIEF
        with configuration.applied(sample.configuration), guard.confined(os.getcwd()) as refusals:
            if subjects.is_cyclic(sample):
                self._doubts.append("it holds itself, so it is a graph and no tree")
                return True
            try:
                found = self._confirmed(sample, checks)
            except objects.USER_ERRORS as error:
                self._doubts.append(f"a check could not finish: {objects.describe_error(error)}")
                return True
            if found is None:
                return True
            subject, result = found
            if is_trusted and subjects.is_odd(subject):
                return False
            self._examined += 1
            if refusals and result.problems:
                self._doubts.append(f"building it again calls `{refusals[0]}`, which was refused")
                return True
            for _, problem in result.problems:
                self._weigh(sample, subject, problem, is_trusted and subject.twin is not None)
            self._doubts += result.doubts
        return True

    def _confirmed(
        self, sample: Sample, checks: Sequence[Check]
    ) -> tuple[Subject, examine.Examination] | None:
        """Run the constructor again only where the instance alone leaves a question open.

        It may have been made under a patch or a setting that is gone, and its unflatten is not.
        """
        kept = subjects.kept(sample, self._samples)
        first = examine.examine(kept, checks) if kept else examine.Examination()
        if kept and not first.problems and not subjects.holds_objects(sample):
            return kept, first
        rebuilt = subjects.rebuilt(sample, self._samples)
        if rebuilt is None:
            return (kept, first) if kept else None
        is_alike = kept is None or not compare.difference(sample.instance.restore(), rebuilt.obj)
        second = examine.examine(rebuilt, checks)
        if not is_alike:
            rules = {problem.rule for _, problem in first.problems}
            second.problems = [pair for pair in second.problems if pair[1].rule in rules]
        return rebuilt, second

    def _weigh(self, sample: Sample, subject: Subject, problem: Problem, is_sure: bool) -> None:
        if problem.culprit:
            # The test may have changed it since it was made. Its own instances speak for it.
            self._doubts.append(f"it holds a `{problem.culprit.__name__}`, which {problem.message}")
        elif unfinished.is_left_to_subclasses(subject.obj):
            self._doubts.append("its flatten needs what is left for subclasses to supply")
        elif unfinished.awaits_setup(subject.obj):
            self._doubts.append(f"until it is set up, it {problem.message}")
        elif not is_sure and problem.rule not in _FAULTS_OF_ANY_INSTANCE:
            self._doubts.append(f"an instance that may be odd on purpose {problem.message}")
        elif problem.rule not in self._problems:
            origin = sample.origin
            names = "obj, and likewise twin" if "twin" in problem.code else "obj"
            maker = origin.test or "an import"
            opening = f"# {names}: {subjects.call_text(sample)}, as made by {maker}"
            fault = problem.plain(f"{opening}\n{problem.code}")
            self._problems[problem.rule] = {
                "fault": fault,
                "test": origin.test,
                "line": origin.line,
            }
