"""Assertions for test suites. Importing this module imports JAX."""

import warnings
from collections.abc import Collection

from jaxscan.runtime.probe.examine import examine, examine_inside
from jaxscan.runtime.probe.subject import RULES, Problem, Subject

__all__ = ["PytreeWarning", "assert_pytree"]

_FATAL = ("not-a-pytree", "round-trip-raises")


class PytreeWarning(UserWarning):
    """The object works as a pytree but is fragile, or a check could not decide."""


def assert_pytree(
    obj: object, *, twin: object = None, ignore: Collection[str] = (), strict: bool = False
) -> None:
    """Assert that `obj` keeps JAX's pytree contract, with the checks of `report --runtime`.

    Args:
        obj: The instance to check. Its public properties are read, which may fill its caches.
        twin: A second instance, made the same way. With it, the two must have equal treedefs
            and compile once, and an array that both share may be static.
        ignore: Names of rules to leave out, such as "placeholder-rejected".
        strict: Fail on what is otherwise a `PytreeWarning`.
    """
    __tracebackhide__ = True
    if isinstance(obj, type):
        raise TypeError(f"assert_pytree takes an instance, not the class {obj.__name__}")
    if twin is not None and (twin is obj or type(twin) is not type(obj)):
        raise TypeError(f"twin must be another instance of {type(obj).__name__}")
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    if unknown := sorted(ignored - set(RULES)):
        raise ValueError(f"unknown rule {unknown[0]!r}; the rules are {', '.join(RULES)}")

    result = examine(Subject(obj, twin, fresh=twin))
    problems = [problem for _, problem in result.problems]
    if not any(problem.rule in _FATAL for problem in problems):
        problems += examine_inside(obj)
    distinct = {(p.rule, p.culprit): p for p in reversed(problems) if p.rule not in ignored}
    problems = list(reversed(distinct.values()))
    failures = [_describe(obj, p) for p in problems if p.severity == "error"]
    cautions = [_describe(obj, p) for p in problems if p.severity == "warning"]
    cautions += [f"`{type(obj).__name__}` was not fully checked: {why}" for why in result.doubts]
    if failures or (strict and cautions):
        raise AssertionError("\n\n".join(failures + cautions))
    for caution in cautions:
        warnings.warn(caution, PytreeWarning, stacklevel=2)


def _describe(obj: object, problem: Problem) -> str:
    name = f"`{type(obj).__name__}`"
    given = ""
    if problem.culprit:
        name = f"`{problem.culprit.__name__}`, inside {name},"
        given = f", with that `{problem.culprit.__name__}` as `obj`"
    steps = "".join(f"\n    {line}" for line in problem.code.splitlines())
    return f"{name} {problem.message} [{problem.rule}]\n  To reproduce{given}:{steps}"
