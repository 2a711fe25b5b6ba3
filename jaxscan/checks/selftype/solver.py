"""Settles claims that rest on each other, even in cycles: each is as weak as its supports."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable
from enum import IntEnum
from itertools import count
from typing import Generic, NamedTuple, TypeVar

from jaxscan.semantic.reads import Answers, Recording

_Claim = TypeVar("_Claim", bound=Hashable)


class Level(IntEnum):
    WRONG = 0
    UNKNOWN = 1
    LIKELY = 2
    PROVEN = 3


class Assessment(NamedTuple):
    """Ordered by level, and then so that the same cause wins whatever was asked first."""

    level: Level
    path: str = ""
    offset: int = 0
    culprit: str = ""  # the qualified name of the method or class at that place
    reason: str = ""  # completes "it ..."


PROVEN = Assessment(Level.PROVEN)


class Support(NamedTuple, Generic[_Claim]):
    claim: _Claim
    # A support at this level or above, and below LIKELY, only casts doubt.
    forgiven_from: Level = Level.PROVEN

    def passed_on(self, assessment: Assessment) -> Assessment:
        is_forgiven = self.forgiven_from <= assessment.level < Level.LIKELY
        return assessment._replace(level=Level.LIKELY) if is_forgiven else assessment


class Solver(Generic[_Claim]):
    def __init__(
        self, examine: Callable[[_Claim], tuple[Assessment, list[Support[_Claim]]]]
    ) -> None:
        self._examine = examine
        self._settled: Answers[_Claim, Assessment] = Answers()

    def assess(self, claim: _Claim) -> Assessment:
        if claim not in self._settled:
            with Recording() as recording:
                settled = self._settle(claim)
            for member, assessment in settled.items():
                self._settled.keep(member, assessment, recording.reads)
        return self._settled[claim]

    def _settle(self, start: _Claim) -> dict[_Claim, Assessment]:
        ticket = count()
        queue: list[tuple[Assessment, int, _Claim]] = []
        resting_on = defaultdict(list)
        claims, seen = [start], {start}
        for claim in claims:
            own, supports = self._examine(claim)
            heapq.heappush(queue, (own, next(ticket), claim))
            # A claim that fails by itself keeps its own reason, and costs no further parsing.
            for support in supports if own.level >= Level.LIKELY else ():
                if support.claim in self._settled:
                    passed = support.passed_on(self._settled[support.claim])
                    heapq.heappush(queue, (passed, next(ticket), claim))
                    continue
                resting_on[support.claim].append((claim, support))
                if support.claim not in seen:
                    seen.add(support.claim)
                    claims.append(support.claim)
        settled: dict[_Claim, Assessment] = {}
        while queue:
            assessment, _, claim = heapq.heappop(queue)
            if claim not in settled:
                settled[claim] = assessment
                for dependant, support in resting_on[claim]:
                    heapq.heappush(queue, (support.passed_on(assessment), next(ticket), dependant))
        return settled
