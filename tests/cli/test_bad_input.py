"""Bad input gets a clear message, and the other files still get done."""

import os

import pytest

from tests.cli.samples import BARE, FIXED, places

WITHIN_4_GB = "import resource; resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))"


def in_method(code):
    return BARE.replace("        return", f"        {code}\n        return")


def elif_chain(arms):
    return in_method("if x: pass" + "\n        elif x: return self" * arms)


BAD = {
    "syntax": ("a.py", b"x = 1\ndef broken(:\n", "a.py:2:12: syntax error"),
    "python-2": ("a.py", b'print "hello"\n', "a.py:1:1: syntax error"),
    "in-a-function": ("a.py", b"def f():\n    return (\n", "a.py:2:12: syntax error"),
    "binary": ("a.py", bytes(range(256)), "binary or UTF-16"),
    "undecodable": ("a.py", b"x = 1\n\n\nname = '\xe9'\n", "cannot be decoded"),
    "unknown-coding": ("a.py", b"# coding: klingon\n", "klingon"),
    "cut-notebook": ("a.ipynb", b'{"cells": [', "not valid JSON"),
    "other-json": ("a.ipynb", b"[1, 2]", "not a notebook"),
    "too-large": ("a.py", b"#" * (6 << 20), "limit of 5 MB"),
    "brackets": ("a.py", b"x = " + b"(" * 100_000 + b")" * 100_000, "limit of 200"),
    "operators": ("a.py", b"x = 1" + b" + 1" * 200_000, "limit of 3,000"),
    "unary": ("a.py", b"x = " + b"-" * 200_000 + b"1", "limit of 3,000"),
    "calls": ("a.py", b"x = y" + b".f()" * 100_000, "limit of 3,000"),
    "strings": ("a.py", b"x = (" + b"'a'\n" * 100_000 + b")", "limit of 3,000"),
    "elif": ("a.py", elif_chain(20_000).replace("Mesh", "Long").encode(), "limit of 3,000"),
    "table": ("a.py", b"x = [" + b"1," * 1_000_000 + b"]", "limit of 500,000 tokens"),
}


@pytest.mark.parametrize("kind", BAD)
def test_bad_file_is_named_and_kept(workspace, kind):
    name, data, complaint = BAD[kind]
    done = workspace.write({name: data, "good.py": BARE}).run("fix", limits=WITHIN_4_GB)
    assert done.returncode == 1
    assert f"error: {name}" in done.stderr and complaint in done.stderr
    assert workspace.read("good.py") == FIXED
    assert (workspace.folder / name).read_bytes() == data


DEEP = {
    "terms": in_method("x = 1" + " + jax.numpy.pi" * 600),
    "elif": elif_chain(500),
    "methods": in_method("x = self" + ".same()" * 600),
    "calls": in_method("x = " + "f(" * 150 + ")" * 150),
    "strings": in_method("x = (" + "'a' " * 1_000 + ")"),
}


@pytest.mark.parametrize("kind", DEEP)
def test_deep_code_within_the_limits_works(workspace, kind):
    source = "import jax\n" + DEEP[kind] + DEEP[kind].replace("def", "@jax.jit\n    def")
    done = workspace.write(source).run("fix", limits=WITHIN_4_GB)
    assert "error" not in done.stderr
    assert "-> Self:" in workspace.read()


def test_links_that_lead_nowhere_or_in_circles(workspace):
    folder = workspace.write({"good.py": BARE}).folder
    (folder / "dangling.py").symlink_to("gone.py")
    (folder / "loop.py").symlink_to("loop.py")
    (folder / "around").symlink_to(".")
    (folder / "second_name.py").symlink_to("good.py")
    os.mkfifo(folder / "pipe.py")
    report = workspace.json("report")
    assert places(report) == [("good.py", 2, "missing-self")]
    assert {at["path"]: at["reason"] for at in report["problems"]} == {
        "dangling.py": "it cannot be read: it links to a file that does not exist",
        "loop.py": "it cannot be read: Too many levels of symbolic links",
        "pipe.py": "it is not a regular file",
    }


def test_import_and_inheritance_cycles(workspace):
    def cyclic(name, other, module):
        header = f"from {module} import *\nfrom {module} import {other}, alias\n"
        return header + BARE.replace("Mesh", f"{name}({other}, alias)")

    files = {"a.py": cyclic("A", "B", "b"), "b.py": cyclic("B", "A", "a"), "good.py": BARE}
    report = workspace.write({**files, "c.py": "x = y\ny = x\nclass C(C, x): ...\n"}).json("fix")
    assert report["problems"] == []
    assert workspace.read("good.py") == FIXED and workspace.read("a.py") == files["a.py"]


def test_override_in_a_broken_file_makes_the_fix_unsafe(workspace):
    workspace.write({"a.py": BARE, "b.py": "class Flat(a.Mesh):\n    def same(self): return (\n"})
    (finding,) = workspace.json("report", "a.py")["findings"]
    assert finding["fix"]["safety"] == "unsafe" and "overridden in `b`" in finding["message"]
