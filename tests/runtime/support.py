import json
import subprocess
import sys

SOUND = """
import jax

@jax.tree_util.register_pytree_node_class
class Point:
    def __init__(self, x: float):
        self.x = x

    def tree_flatten(self):
        return (self.x,), None

    @classmethod
    def tree_unflatten(cls, aux, children):
        return cls(*children)
"""

_RUN_EACH = """
import json, os, sys
os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
sys.modules["jaxscan"] = None
for code in json.load(sys.stdin):
    try:
        exec(code, {})
    except (ImportError, NameError, SyntaxError):
        raise
    except Exception:
        continue
    sys.exit("did not fail:\\n" + code)
"""


def probe(workspace, *arguments, **options):
    selection = () if "--select" in arguments else ("--select", "runtime")
    command = ("report", "--runtime", "--python", sys.executable, *selection, *arguments)
    return workspace.json(*command, **options)


def rows(report):
    return {f"{row['path']}:{row['symbol']}": row for row in report["runtime"]}


def assert_reproducers_fail(workspace, findings):
    reproducers = json.dumps([finding["reproducer"] for finding in findings])
    command = [sys.executable, "-B", "-c", _RUN_EACH]
    done = subprocess.run(
        command, input=reproducers, cwd=workspace.folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
