"""Answers the driver's requests, one at a time."""

import contextlib
import importlib
import json
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import jax

from . import examine, guard, objects, verdict
from .checks import registration
from .guess.builder import Builder
from .guess.search import Clock
from .guess.thorough import ThoroughBuilder
from .subject import Problem, run
from .verdict import Reply

# The shares of the time limit after which no further guess, and no further instance, is tried.
_BUILDING_SHARE, _CHECKING_SHARE = 0.4, 0.75


def serve(requests: TextIO, replies: TextIO) -> None:
    handlers: dict[str, Callable[..., Reply]] = {
        "import": _import,
        "judge": _judge,
        "order": _order,
    }
    print(json.dumps({"probe": {}}), file=replies)
    own_process = os.getpid()
    for line in requests:
        request = json.loads(line)
        warnings.simplefilter("ignore")
        started = time.process_time()
        try:
            reply = handlers[request.pop("do")](**request)
        except BaseException as error:
            reply = {"error": objects.describe_error(error)}
        if os.getpid() != own_process:  # the user's code forked, and the copy must not answer too
            os._exit(0)
        reply["seconds"] = time.process_time() - started
        print(json.dumps({"probe": reply}), file=replies)


def _import(module: str, path: str | None) -> Reply:
    settings, search = dict(jax.config.values), _module_search()
    reply: Reply = {}
    try:
        found = getattr(importlib.import_module(module), "__file__", None)
        if path and not (found and os.path.samefile(found, path)):
            reply["error"] = f"the name `{module}` imports {found or 'a built-in module'} instead"
    except BaseException as error:
        reply["error"] = objects.describe_error(error)
    changed = any(jax.config.values[name] != value for name, value in settings.items())
    return {**reply, "configures_jax": changed, "redirects_imports": _module_search() != search}


def _module_search() -> list[str]:
    """Where an import looks, without the subfolders that installed packages harmlessly add."""
    return [
        os.getcwd(),
        *(str(entry) for entry in sys.path if "-packages" + os.sep not in str(entry)),
    ]


def _judge(
    module: str,
    qualname: str,
    factories: dict[str, str],
    limit: float,
    evidence: dict[str, Any] | None,
    may_stand_in: bool,
    **traits: Any,
) -> Reply:
    """`limit` is in seconds, and `traits` are those of the driver's `Target`."""
    checking = verdict.Terms(Clock(limit * _CHECKING_SHARE), may_stand_in, **traits)
    basics = module, factories, examine.is_sound, Clock(limit * _BUILDING_SHARE)
    if evidence is None:
        return _judge_named(qualname, Builder(*basics), checking)
    builder = ThoroughBuilder(*basics, evidence=evidence, may_stand_in=may_stand_in)
    with guard.confined(os.environ["JAXSCAN_SCRATCH"]):
        if evidence["excerpt"] is None:
            return _judge_named(qualname, builder, checking)
        with _in_scratch_folder():
            return verdict.judge_local(evidence["excerpt"], builder, checking)


def _judge_named(qualname: str, builder: Builder, terms: verdict.Terms) -> Reply:
    module = builder.module
    try:
        cls = objects.lookup(sys.modules[module], qualname)
    except AttributeError:
        cls = None
    if cls is None and registration.was_registered(f"{module}.{qualname}"):
        code = f"import {module}\nassert {module}.{qualname} is not None"
        if isinstance(run(code).error, AssertionError):
            message = "is replaced with `None`, which is what its registration returns"
            remedy = "Call the registration in a statement of its own, after the class."
            return verdict.unregistered(Problem("not-a-pytree", message, code, remedy=remedy))
    if not isinstance(cls, type):
        reason = "after its module is imported, its name is not bound to a class"
        unbuilt = {"status": "not-built", "reason": reason, "advice": "assert"}
        return unbuilt if terms.certainty == "registered" else {"status": "skipped"}
    if cls.__module__ != module and cls.__name__ != qualname.rpartition(".")[2]:
        return {"status": "skipped"}  # The class in the source is a fallback that was not needed.
    with _in_scratch_folder():
        return verdict.judge(cls, builder, terms)


def _order(program: str) -> Reply:
    with _in_scratch_folder():
        return {"leaves": verdict.leaf_order(program)}


@contextlib.contextmanager
def _in_scratch_folder() -> Iterator[None]:
    """A constructor that takes a guessed string for a file name must not litter the project.

    Nor may one that edits `sys.path` affect the next class.
    """
    previous, search_path = os.getcwd(), sys.path[:]
    os.chdir(os.environ["JAXSCAN_SCRATCH"])
    try:
        yield
    finally:
        os.chdir(previous)
        sys.path = search_path
