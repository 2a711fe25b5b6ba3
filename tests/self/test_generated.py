"""Fixes on random class hierarchies compile, converge, claim only the truth and change no more."""

import itertools
import random
import re
import typing

import pytest

NAMES = "alpha", "beta", "gamma", "delta"
RESULTS = [
    "self", "self", "self", "type(self)()", "self.__class__()", "copy.copy(self)", "held", "held",
    "self.{lower}({flags})", "self.{lower}({flags}).{lower}({flags})", "super().{name}({flags})",
    "self if b else held", "{cls}()", "None", "[self]",
]  # fmt: skip
BODIES = [
    "return {0}",
    "return {0}",
    "if a:\n    return {0}\nreturn {1}",
    "if a:\n    return {0}",
    "if a:\n    return {0}\nelse:\n    raise KeyError",
    "if a:\n    held = {0}\nreturn {1}",
    "for _ in range(a):\n    self = {0}\nreturn {1}",
    "try:\n    held = {0}\n    {{True: 1}}[a]\n    held = self\nexcept: pass\nreturn held",
    "while True:\n    if a:\n        break\n    return {0}\nreturn {1}",
    "match a:\n    case True:\n        return {0}\n    case _:\n        return {1}",
]


def method(chance, cls, name):
    lower = NAMES[: NAMES.index(name)]  # calls go down the list, so that they end
    options = [at for at in RESULTS if lower or "lower" not in at]
    words = {"cls": cls, "name": name, "lower": chance.choice(lower or [""]), "flags": "b, a"}
    body = chance.choice(BODIES).format(*(chance.choice(options).format(**words) for _ in "12"))
    annotation = chance.choice(["", "", f' -> "{cls}"'])
    lines = [f"def {name}(self, a, b){annotation}:  # é", "    held = self"]
    return [f"    {line}" for line in [*lines, *(f"    {at}" for at in body.split("\n"))]]


def program(seed):
    chance = random.Random(seed)
    lines = ["import copy"]
    for family in range(6):
        for index, bases in enumerate(["", "", "({0}0)", "({0}2)", "({0}1, {0}3)"]):
            cls = f"F{family}_{index}"
            lines += ["", "", f"class {cls}{bases.format(f'F{family}_')}:", "    size = 0"]
            for name in NAMES:
                lines += method(chance, cls, name) if chance.random() < 0.9 / (index + 1) else []
    return chance.choice(["\n", "\r\n"]).join([*lines, ""])


def broken_promises(source):
    namespace = {}
    exec(compile(source, "fixed", "exec"), namespace)
    classes = [value for name, value in namespace.items() if name.startswith("F")]
    for cls, name, *flags in itertools.product(classes, NAMES, [False, True], [False, True]):
        definitions = [vars(base)[name] for base in cls.__mro__ if name in vars(base)]
        if any(at.__annotations__.get("return") is typing.Self for at in definitions):
            try:
                result = getattr(cls(), name)(*flags)
            except (KeyError, AttributeError, TypeError):
                continue
            if type(result) is not cls:
                yield cls.__name__, name, flags


@pytest.mark.parametrize("seed", range(25))
def test_fixes_on_generated_classes(workspace, seed):
    before = program(seed)
    outcome = workspace.write({"module.py": before.encode()}).fix(
        select="self", self_import="typing"
    )
    after = workspace.read()

    assert list(broken_promises(after)) == []
    lines = [at for at in after.splitlines(True) if not at.startswith("from typing import Self")]
    pairs = enumerate(zip(before.splitlines(True), lines, strict=True), 1)
    changed = {number: (old, new) for number, (old, new) in pairs if old != new}
    assert set(changed) == {finding.location.line for finding in outcome.fixed} != set()
    for old, new in changed.values():
        assert new == re.sub(r'\)( -> "\w+")?:', ") -> Self:", old)
