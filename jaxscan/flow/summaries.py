"""A memo for questions that lead to further questions, and perhaps back to themselves."""

from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

from jaxscan.semantic.reads import Answers, Recording

_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")


class Summaries(Generic[_Key, _Value]):
    """Answers each key once, at any depth, and the same whichever key is asked first.

    Keys that lead to each other form a cycle, which Tarjan's algorithm finds on the way. Within it
    they all get None for each other's answers, and `close` then completes the answers together.
    """

    def __init__(
        self,
        compute: Callable[[_Key], _Value],
        close: Callable[[list[_Value]], list[_Value]] = lambda answers: answers,
    ) -> None:
        self._compute, self._close = compute, close
        self._final: Answers[_Key, _Value] = Answers()
        self._unfinished: dict[_Key, int] = {}  # with the order in which they were begun
        self._provisional: dict[_Key, _Value] = {}
        self._earliest: list[int] = []  # for each running key, the earliest one that it leads to

    def get(self, key: _Key) -> _Value | None:
        if key in self._final:
            return self._final[key]
        earliest = self._unfinished.get(key)
        if earliest is None:
            earliest = self._answer(key)
        if key in self._final:
            return self._final[key]
        self._earliest[-1] = min(self._earliest[-1], earliest)
        return None

    def _answer(self, key: _Key) -> int:
        order = self._unfinished[key] = len(self._unfinished)
        self._earliest.append(order)
        try:
            with Recording() as recording:
                self._provisional[key] = self._compute(key)
        except BaseException:
            self._take_from(order)
            raise
        finally:
            earliest = self._earliest.pop()
        if earliest == order:
            cycle = self._take_from(order)
            answers = [self._provisional.pop(member) for member in cycle]
            for member, answer in zip(cycle, self._close(answers), strict=True):
                self._final.keep(member, answer, recording.reads)
        return earliest

    def _take_from(self, order: int) -> list[_Key]:
        return [self._unfinished.popitem()[0] for _ in range(len(self._unfinished) - order)]


class Reachability(Generic[_Key]):
    """Whether a node of a graph leads to a goal. `successors` gives None for a goal."""

    def __init__(self, successors: Callable[[_Key], Iterable[_Key] | None]) -> None:
        self._successors = successors
        self._answers = Summaries(self._search, lambda found: [any(found)] * len(found))

    def __call__(self, node: _Key) -> bool:
        return bool(self._answers.get(node))

    def _search(self, node: _Key) -> bool:
        successors = self._successors(node)
        return successors is None or any(self(successor) for successor in successors)
