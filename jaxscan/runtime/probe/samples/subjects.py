"""Makes the subject of the checks from a sample: the instance itself, or one built like it."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from .. import objects, trees
from ..subject import Subject, run
from . import arguments
from .sample import Sample
from .snapshot import NotKept

_LONGEST_CALL = 200


def kept(sample: Sample, peers: Sequence[Sample]) -> Subject | None:
    """None if a part that could not be copied has died."""
    try:
        return _subject(sample, peers, sample.instance.restore())
    except NotKept:
        return None


def rebuilt(sample: Sample, peers: Sequence[Sample]) -> Subject | None:
    """From new calls of the constructor, which tell what it makes from what it was given."""
    if sample.arguments is None:
        return None
    try:
        given, equal = (sample.arguments.restore(_is_no_array) for _ in range(2))
        obj, twin, fresh = (
            arguments.call(sample.cls, sample.signature, these) for these in (given, given, equal)
        )
    except objects.USER_ERRORS:
        return None
    traits = [trait for peer in peers for trait in peer.traits]
    guesses = [
        value
        for parameter, name, value in arguments.each(sample.signature, given)
        if not arguments.is_intended(
            parameter, value, [kind for trait, kind in traits if trait == name]
        )
    ]
    return _subject(sample, peers, obj, twin=twin, fresh=fresh, guesses=guesses)


def is_cyclic(sample: Sample) -> bool:
    with contextlib.suppress(*objects.USER_ERRORS):  # the checks will meet the error too
        return trees.holds_itself(sample.instance.restore())
    return False


def holds_objects(sample: Sample) -> bool:
    """Whether its treedef depends on the identity of something, which only a twin can judge."""
    test = "assert jax.tree.structure(copy()) == jax.tree.structure(copy())"
    return run(test, copy=lambda: _copy(sample)).error is not None


def is_odd(subject: Subject) -> bool:
    """Whether the test put something for a leaf that the class does not ask for."""
    leaves = run("leaves = jax.tree.leaves(obj)", obj=subject.obj).names.get("leaves", ())
    given = {id(item.value) for item in trees.reachable(subject.guesses)}
    is_usual = (
        objects.is_numeric(leaf) or callable(leaf) or id(leaf) not in given for leaf in leaves
    )
    return not all(is_usual)


def call_text(sample: Sample) -> str:
    """The call of the constructor, for people to read."""
    shown = "..."
    with contextlib.suppress(NotKept):
        if sample.arguments:
            given = arguments.each(sample.signature, sample.arguments.restore())
            shown = ", ".join(f"{name}={objects.show(value)}" for _, name, value in given)
    return f"{sample.cls.__name__}({objects.one_line(shown, _LONGEST_CALL)})"


def _subject(sample: Sample, peers: Sequence[Sample], obj: Any, **more: Any) -> Subject:
    def neighbours() -> Iterator[tuple[str, Any]]:
        for peer in peers:
            if peer is not sample and peer.cls is sample.cls and not peer.origin.is_suspect:
                with contextlib.suppress(NotKept):
                    yield f"...  # {call_text(peer)}", peer.instance.restore()

    remake = (lambda: _copy(sample)) if sample.instance.is_complete() else None
    return Subject(obj, neighbours=neighbours, remake=remake, **more)


def _copy(sample: Sample) -> Any:
    return sample.instance.restore(reuse=lambda original: False)


def _is_no_array(original: Any) -> bool:
    return not objects.is_array(original)
