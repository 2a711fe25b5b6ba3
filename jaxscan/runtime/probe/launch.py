"""Starts a worker: `python launch.py ROOT…`. Requests and replies are lines of JSON."""

import importlib
import importlib.util
import json
import os
import sys
from pathlib import Path
from typing import TextIO

_PACKAGE = "_jaxscan_probe"


def _take_streams() -> tuple[TextIO, TextIO]:
    """Keep the pipes to ourselves: the user's code reads nothing and prints to stderr."""
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    replies = os.fdopen(os.dup(1), "w", encoding="utf-8", buffering=1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)

    def let_go() -> None:
        for stream in requests, replies:
            os.dup2(0, stream.fileno())

    # A forked child that kept the pipes open would hide a crash of this process.
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=let_go)
    return requests, replies


def _load_probe(folder: Path) -> None:
    """Import the package under a private name, with neither it nor jaxscan on `sys.path`."""
    spec = importlib.util.spec_from_file_location(_PACKAGE, folder / "__init__.py")
    assert spec is not None
    sys.modules[_PACKAGE] = importlib.util.module_from_spec(spec)


def main() -> None:
    requests, replies = _take_streams()
    folder, roots = Path(__file__).resolve().parent, sys.argv[1:]
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder]
    del sys.argv[1:]
    # Only JAX's own source goes ahead of JAX: a project's `random.py` must not break its import.
    sys.path[:0] = [root for root in roots if Path(root, "jax", "version.py").exists()]
    try:
        if sys.version_info[:2] < (3, 10):  # noqa: UP036
            raise RuntimeError("the runtime checks need Python 3.10 or newer")
        importlib.import_module("jax")
        _load_probe(folder)
        worker = importlib.import_module(_PACKAGE + ".worker")
    except Exception as error:
        missing = getattr(error, "name", None) in ("jax", "jaxlib")
        print(json.dumps({"probe": {"error": repr(error), "no_jax": missing}}), file=replies)
        return
    sys.path[:0] = roots
    sys.dont_write_bytecode = True
    worker.serve(requests, replies)


if __name__ == "__main__":
    main()
