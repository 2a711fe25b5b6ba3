"""Each replacement, against the installed releases."""

import subprocess
import sys
from functools import cache

import pytest

from jaxscan.checks.api.replacements import RENAMES, Kind, entries
from jaxscan.checks.api.signatures import parameters
from jaxscan.checks.api.table import load
from jaxscan.packages import JAX, PACKAGES, package_of
from jaxscan.rules.api._spelling import module_to_load
from scripts.api_table.installed import ask
from tests.api.support import installed_release, target_for
from tests.harness import FIXTURES

INSTALLED = installed_release(JAX)
# These warn and then call their replacement. The old program below runs them.
WRAPPERS = ("jax.host_count", "jax.host_id")
each_package = pytest.mark.parametrize("package", PACKAGES.values(), ids=PACKAGES)


def named(package):
    return {
        old: new
        for old, new in entries(package).items()
        if new.kind not in (Kind.NONE, Kind.INDEXED)
    }


def installed_target(package):
    return target_for(None, installed_release(package), package)


@cache
def answers():
    pairs = (pair for package in PACKAGES.values() for pair in named(package).items())
    questions = [(name, 1) for old, new in pairs for name in (old, new.name)]
    return {name: answer for (name, _), answer in ask(sys.executable, "jax", questions)[1].items()}


def is_ever_stale(table, old):
    function, _, parameter = old.removesuffix(")").partition("(")
    if parameter.isidentifier():
        newest = table.signature(function, table.releases[-1])
        is_endangered = table.endangered_counts(function, table.releases[-1])
        return is_endangered and parameters(newest.text)[parameter].is_required
    meanings = table.member(old), table.module(old)
    return any(each.trouble(change.release) for each in meanings for change in each.changes)


@each_package
def test_every_old_name_is_stale_in_some_release(package):
    assert [old for old in entries(package) if not is_ever_stale(load(package), old)] == []


@each_package
def test_every_replacement_exists_where_the_table_says_so(package):
    for new in named(package).values():
        home = package_of(new.name) or package
        # Only a package's own releases are known when a fix is judged.
        assert home == package or new.kind not in RENAMES, new
        target = installed_target(home)
        assert (answers()[new.name].state in "+~") == target.has(new.name), new
        assert target.has(new.name) or load(home).works(new.name, load(home).releases[-1]), new


def test_a_rename_is_the_same_object_while_both_names_exist():
    pairs = {
        old: (answers()[old].identity, answers()[new.name].identity)
        for package in PACKAGES.values()
        for old, new in named(package).items()
        if new.kind in (Kind.SAME, Kind.SAME_TYPE) and old not in WRAPPERS
    }
    both = {old: pair for old, pair in pairs.items() if all(pair)}
    assert both
    assert [old for old, (before, after) in both.items() if before != after] == []


@each_package
def test_importing_a_package_loads_every_replacement_that_gets_no_import_of_its_own(package):
    target = installed_target(package)
    written = (*RENAMES, Kind.FUNCTION)
    names = {new.name for new in named(package).values() if new.kind in written}
    loaded = [
        name
        for name in names
        if "(" not in name and target.has(name) and not module_to_load(name, target)
    ]
    program = "\n".join([f"import functools, math, {package.name}", *loaded])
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
