"""Settles claims that rest on each other, even in cycles: each is as weak as its supports."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable
from enum import IntEnum
from itertools import count
from typing import Generic, NamedTuple, TypeVar

_Claim = TypeVar("_Claim", bound=Hashable)


class Level(IntEnum):
    WRONG = 0
    UNKNOWN = 1
    LIKELY = 2
    PROVEN = 3


class Standing(NamedTuple):
    """Ordered by level, and then so that the same cause wins whatever was asked first."""

    level: Level
    path: str = ""
    offset: int = 0
    culprit: str = ""  # the qualified name of the method or class at that place
    reason: str = ""  # completes "it ..."


PROVEN = Standing(Level.PROVEN)


class Support(NamedTuple, Generic[_Claim]):
    claim: _Claim
    # A support at this level or above, and below LIKELY, only casts doubt.
    forgiven_from: Level = Level.PROVEN

    def passed_on(self, standing: Standing) -> Standing:
        is_forgiven = self.forgiven_from <= standing.level < Level.LIKELY
        return standing._replace(level=Level.LIKELY) if is_forgiven else standing


class Solver(Generic[_Claim]):
    def __init__(self, examine: Callable[[_Claim], tuple[Standing, list[Support[_Claim]]]]) -> None:
        self._examine = examine
        self._settled: dict[_Claim, Standing] = {}

    def standing(self, claim: _Claim) -> Standing:
        if claim not in self._settled:
            self._settle(claim)
        return self._settled[claim]

    def _settle(self, start: _Claim) -> None:
        ticket = count()
        queue: list[tuple[Standing, int, _Claim]] = []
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
        while queue:
            standing, _, claim = heapq.heappop(queue)
            if claim not in self._settled:
                self._settled[claim] = standing
                for dependant, support in resting_on[claim]:
                    heapq.heappush(queue, (support.passed_on(standing), next(ticket), dependant))
