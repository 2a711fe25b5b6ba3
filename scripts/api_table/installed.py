"""Ask a really installed package about names. Run as a script, this file is the child that answers.

A question is `[dotted name, how many leading parts an import statement needs]`, and the name may
end in `(keyword=)`. The child runs in another, often older, Python, with the standard library only.
"""

from __future__ import annotations

import importlib
import importlib.metadata
import inspect
import json
import subprocess
import sys
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple


class Answer(NamedTuple):
    state: str  # `+`, `~` or `-` as in the table, or `?` if this release cannot tell
    identity: int | None = None  # equal for two names of one object


def ask(
    python: str, distribution: str, questions: Iterable[tuple[str, int]]
) -> tuple[str, dict[tuple[str, int], Answer]]:
    """The version of the distribution that `python` has, and its answer to each question."""
    asked = sorted(set(questions))
    command = [python, "-I", __file__, distribution]
    child = subprocess.run(command, input=json.dumps(asked), stdout=subprocess.PIPE, text=True)
    child.check_returncode()
    version, answers = json.loads(child.stdout.splitlines()[-1])
    return version, {question: Answer(*answers[index]) for index, question in enumerate(asked)}


def _resolve(name: str, imported: int) -> Any:
    parts = name.split(".")
    value = importlib.import_module(".".join(parts[:imported]))
    for length in range(imported + 1, len(parts) + 1):
        try:
            value = getattr(value, parts[length - 1])
        except AttributeError:
            if not inspect.ismodule(value):
                raise
            value = importlib.import_module(".".join(parts[:length]))
    return value


def _keyword_state(function: Any, keyword: str) -> str:
    # A metaclass may hide a constructor's parameters behind its own.
    has_init = inspect.isclass(function) and inspect.isfunction(function.__init__)
    parameters = inspect.signature(function.__init__ if has_init else function).parameters
    parameter = parameters.get(keyword)
    if parameter is None or parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
        return "?" if any(p.kind is p.VAR_KEYWORD for p in parameters.values()) else "-"
    # Only a call could tell whether such a parameter warns or raises.
    return "?" if type(parameter.default).__name__ == "DeprecatedArg" else "+"


def _answer(question: str, imported: int) -> Answer:
    name, _, keyword = question.rstrip("=)").partition("(")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = _resolve(name, imported)
            if keyword:
                return Answer(_keyword_state(value, keyword))
        except ModuleNotFoundError as error:
            return Answer("-" if f"{name}.".startswith(f"{error.name}.") else "?")
        except AttributeError:
            return Answer("-")
        except Exception:  # The module needs hardware or a package that is not here.
            return Answer("?")
    warned = any(warning.filename == __file__ for warning in caught)
    return Answer("~" if warned else "+", id(value))


if __name__ == "__main__":
    answers = [_answer(name, imported) for name, imported in json.load(sys.stdin)]
    print("\n" + json.dumps([importlib.metadata.version(sys.argv[1]), answers]))
