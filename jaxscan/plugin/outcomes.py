"""Turns the verdicts of all processes into outcomes, like those of `--runtime`'s probe."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from jaxscan.findings import Note
from jaxscan.plugin.project import Home
from jaxscan.runtime.outcome import Fault, Outcome, Target
from jaxscan.runtime.targets import Selection
from jaxscan.source.errors import SourceError
from jaxscan.source.reading import open_document, read_bytes

Verdict = Mapping[str, Any]

_PRECEDENCE = ("failed", "passed", "inconclusive", "not-built", "skipped")


def outcomes(results: Sequence[Mapping[str, Any]], selection: Selection) -> list[Outcome]:
    keys = {Home(place.location.path, place.symbol): key for key, place in selection.places.items()}
    verdicts: dict[Home, list[Verdict]] = defaultdict(list)
    names: dict[str, str] = {}  # pytest may import a module under a name of its own
    for result in results:
        for verdict in result.get("verdicts", ()):
            verdicts[Home(*verdict["home"])].append(verdict)
        homes = ((name, Home(*home)) for name, home in result.get("homes", {}).items())
        names |= {name: keys[home][1] for name, home in homes if home in keys}

    targets = {Home(str(target.path), target.qualname): target for target in selection.targets}
    for home, seen in verdicts.items():
        # JAX may know a class that the source does not show to be registered.
        is_node = any(verdict.get("is_registered") for verdict in seen)
        if (
            is_node
            and home not in targets
            and home in keys
            and selection.places[keys[home]].is_reported
        ):
            root, name = keys[home]
            module = name.removesuffix(f".{home.symbol}")
            targets[home] = Target(module, home.symbol, Path(home.path), root, "registered")
    found = (_outcome(target, verdicts.get(home, []), names) for home, target in targets.items())
    return list(filter(None, found))


def _outcome(target: Target, seen: list[Verdict], names: Mapping[str, str]) -> Outcome | None:
    if not seen:
        # A class inside a function that never ran, such as a deselected test, was not missed.
        is_pytree = target.certainty == "registered" and not target.is_local
        return Outcome(target, "not-built", "", "", (), (), 0.0) if is_pytree else None
    # A worker that can say why it kept no instance knows more than one that met none.
    best = min(
        seen, key=lambda outcome: (_PRECEDENCE.index(outcome["status"]), not outcome.get("reason"))
    )
    # As with `--runtime`, a class that may be a base or be registered later can be a leaf.
    if best["status"] == "skipped" or (best.get("is_leaf") and target.certainty != "unknown"):
        return None
    bases = tuple(names.get(base, base) for base in best.get("bases", ()))
    faults = tuple(_faults(seen, names))
    reason, advice = best.get("reason", ""), best.get("advice", "")
    return Outcome(target, best["status"], reason, advice, faults, bases, 0.0)


def _faults(seen: list[Verdict], names: Mapping[str, str]) -> Iterator[Fault]:
    """One for each rule, and the gravest."""
    problems = [problem for verdict in seen for problem in verdict.get("problems", ())]
    problems.sort(key=lambda problem: (problem["fault"]["severity"] != "error", problem["test"]))
    for problem in {problem["fault"]["rule"]: problem for problem in reversed(problems)}.values():
        fault = problem["fault"]
        bases = {key: names.get(fault[key], fault[key]) for key in ("flattener", "source")}
        yield Fault(**fault | bases, notes=_notes(problem))


def _notes(problem: Verdict) -> tuple[Note, ...]:
    if problem["line"]:
        path, number = problem["line"]
        label = f"made by {problem['test']}" if problem["test"] else "made at import"
        with suppress(SourceError, IndexError):  # The file may have changed during the run.
            document = open_document(path, read_bytes(path))
            lines = document.text.split("\n")
            line = lines[number - 1]
            start = sum(len(earlier) + 1 for earlier in lines[: number - 1])
            indent = len(line) - len(line.lstrip())
            return (Note(document.locate(start + indent, start + len(line.rstrip())), label),)
    return ()
