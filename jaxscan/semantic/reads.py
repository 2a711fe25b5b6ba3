"""Records what an analysis reads, so that an edit outdates only the results that it can affect.

Every memo of the analysis must come from here. A plain cache would hand out its answer without
repeating the reads behind it, and the result would be kept after those had changed.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, Generic, Literal, Protocol, TypeVar, TypeVarTuple


class _KeepsAnswers(Protocol):
    answers: dict[object, Any]


_Arguments = TypeVarTuple("_Arguments")
_Owner = TypeVar("_Owner", bound=_KeepsAnswers)
_Key = TypeVar("_Key", bound=Hashable)
_Value = TypeVar("_Value")

# What can be read: all of a "file"; the packages that it "imports"; those of its top-level
# statements that "bind" a name, or "use" one of some terms; which files are the "users" of terms.
Kind = Literal["file", "imports", "bind", "use", "users"]
Read = tuple[Kind, str, str | frozenset[str]]  # with the file's path, and the name or the terms
_MAX_LOOSE_READS = 24
# Reads as plain data: the number of each read or group, in eight bytes.
StoredReads = bytes


def numbers_in(reads: StoredReads) -> Iterable[int]:
    return memoryview(reads).cast("q")


class Group:
    """Many reads as one, so that repeating and storing them costs little."""

    def __init__(self, members: "Reads") -> None:
        self.members = members


# A bare number stands for a read or a group of an earlier run.
Reads = frozenset[Read | Group | int]
_NO_READS: Reads = frozenset()
_recordings: list[set[Read | Group | int]] = []


def note(read: Read | int, unless: Read | None = None) -> None:
    """`unless` is a wider read, which makes this one needless if it has been noted."""
    if _recordings and unless not in _recordings[-1]:
        _recordings[-1].add(read)


class Recording:
    """Gathers the reads made inside it. They count for the recording around it as well."""

    reads: Reads

    def __enter__(self) -> "Recording":
        _recordings.append(set())
        return self

    def __exit__(self, *_: object) -> None:
        if not (gathered := _recordings.pop()):
            self.reads = _NO_READS
            return
        reads = frozenset(gathered)
        self.reads = reads if len(reads) <= _MAX_LOOSE_READS else frozenset({Group(reads)})
        if _recordings:
            _recordings[-1] |= self.reads


class Answers(Generic[_Key, _Value]):
    """A memo that its owner fills. A look-up repeats the reads behind the answer."""

    def __init__(self) -> None:
        self._entries: dict[_Key, tuple[_Value, Reads]] = {}

    def __contains__(self, key: _Key) -> bool:
        return key in self._entries

    def __getitem__(self, key: _Key) -> _Value:
        value, reads = self._entries[key]
        if _recordings:
            _recordings[-1] |= reads
        return value

    def keep(self, key: _Key, value: _Value, reads: Reads) -> None:
        self._entries[key] = value, reads


def memo(compute: Callable[[*_Arguments], _Value]) -> Callable[[*_Arguments], _Value]:
    """Like `functools.cache`, for positional arguments."""
    entries: dict[object, tuple[_Value, Reads]] = {}

    def ask(*arguments: *_Arguments) -> _Value:
        entry = entries.get(arguments)
        if entry is None:
            with Recording() as recording:
                value = compute(*arguments)
            entries[arguments] = value, recording.reads
            return value
        if entry[1] and _recordings:
            _recordings[-1] |= entry[1]
        return entry[0]

    return ask


def memoised(
    compute: Callable[[_Owner, *_Arguments], _Value],
) -> Callable[[_Owner, *_Arguments], _Value]:
    """A `memo` for a function of a scope. The answers are kept on the scope, and go with it."""

    def ask(owner: _Owner, *arguments: *_Arguments) -> _Value:
        key = (compute, arguments) if arguments else compute
        entry: tuple[_Value, Reads] | None = owner.answers.get(key)
        if entry is None:
            with Recording() as recording:
                value = compute(owner, *arguments)
            owner.answers[key] = value, recording.reads
            return value
        if entry[1] and _recordings:
            _recordings[-1] |= entry[1]
        return entry[0]

    return ask


class memo_property(Generic[_Value]):
    """Like `functools.cached_property`."""

    def __init__(self, compute: Callable[[Any], _Value]) -> None:
        self._compute = compute
        self._slot = f"memo of {compute.__name__}"

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        entry: tuple[_Value, Reads] | None = instance.__dict__.get(self._slot)
        if entry is None:
            with Recording() as recording:
                value = self._compute(instance)
            instance.__dict__[self._slot] = value, recording.reads
            return value
        if entry[1] and _recordings:
            _recordings[-1] |= entry[1]
        return entry[0]
