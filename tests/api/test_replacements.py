"""Each line of replacements.toml, against the installed JAX."""

import subprocess
import sys
from importlib.metadata import version

import pytest
from packaging.version import Version

from jaxscan.checks.api.replacements import RENAMES, Kind, entries
from jaxscan.checks.api.table import load
from jaxscan.rules.api._spelling import module_to_load
from scripts.api_table.installed import ask
from tests.api.support import target_for
from tests.harness import FIXTURES

INSTALLED = Version(version("jax"))
NAMED = {old: new for old, new in entries().items() if new.kind not in (Kind.NONE, Kind.INDEXED)}
# These warn and then call their replacement. The old program below runs them.
WRAPPERS = ("jax.host_count", "jax.host_id")


@pytest.fixture(scope="module")
def answers():
    questions = [(name, 1) for old, new in NAMED.items() for name in (old, new.name)]
    return {name: answer for (name, _), answer in ask(sys.executable, questions)[1].items()}


def test_every_old_name_is_stale_in_some_release():
    table = load()
    histories = {old: (table.member(old), table.module(old)) for old in entries()}
    assert [
        old
        for old, meanings in histories.items()
        if not any(at.trouble(change.release) for at in meanings for change in at.changes)
    ] == []


def test_every_replacement_exists_where_the_table_says_so(answers):
    target = target_for(None, str(INSTALLED))
    for name in {new.name for new in NAMED.values()}:
        assert (answers[name].state in "+~") == target.has(name), name
        assert target.has(name) or load().works(name, load().releases[-1]), name


def test_a_rename_is_the_same_object_while_both_names_exist(answers):
    pairs = {
        old: (answers[old].identity, answers[new.name].identity)
        for old, new in NAMED.items()
        if new.kind in (Kind.SAME, Kind.SAME_TYPE) and old not in WRAPPERS
    }
    both = {old: pair for old, pair in pairs.items() if all(pair)}
    assert both
    assert [old for old, (before, after) in both.items() if before != after] == []


def test_import_jax_loads_every_replacement_that_gets_no_import_of_its_own():
    target = target_for(None, str(INSTALLED))
    names = {new.name for new in NAMED.values() if new.kind in RENAMES and "(" not in new.name}
    loaded = [at for at in names if target.has(at) and not module_to_load(at, target)]
    program = "\n".join(["import functools, jax, math", *loaded])
    subprocess.run([sys.executable, "-c", program], check=True)


def test_an_old_program_runs_after_its_fixes(workspace):
    workspace.copy(FIXTURES / "api" / "_old_program.py")
    outcome = workspace.fix(select="api", jax_version=str(INSTALLED))
    assert len(outcome.fixed) > 40
    # JAX's source hides these two signatures, behind a callable object and a decorator.
    left = [finding.fix.title for finding in outcome.left.findings]
    assert left == ["Use `jax.enable_x64`", "Use `jax.api_util.flatten_fun_nokwargs`"]
    outcome = workspace.fix(select="api", jax_version=str(INSTALLED), unsafe_fixes=True)
    assert outcome.left.findings == []
    subprocess.run([sys.executable, "module.py"], cwd=workspace.folder, check=True)
