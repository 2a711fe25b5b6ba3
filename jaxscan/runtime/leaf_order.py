"""Compares the order of a class's leaves between processes with different hash seeds."""

from collections.abc import Mapping, Sequence

from jaxscan.runtime.outcome import Fault
from jaxscan.runtime.process import Reply

FIRST_SEED = 1
OTHER_SEEDS = (2, 3)
"""A set of two names keeps its order under one other seed half of the time, so two are tried."""

_REPRODUCER = '''\
import os, subprocess, sys

program = """
{program}
print([leaf.tolist() if hasattr(leaf, "tolist") else leaf for leaf in leaves if not callable(leaf)])
"""
envs = [{{**os.environ, "PYTHONHASHSEED": seed}} for seed in ("{first}", "{other}")]
first, second = (subprocess.check_output([sys.executable, "-c", program], env=e) for e in envs)
assert first == second, (first, second)'''


def compare(order: Reply, others: Mapping[int, Sequence[Sequence[str]]]) -> Fault | None:
    """Each leaf is a digest and a name. Only the same digests in another order are a fault."""
    digests = [digest for digest, _ in order["leaves"]]
    for seed, leaves in others.items():
        seen = [digest for digest, _ in leaves]
        if seen != digests and sorted(seen) == sorted(digests):
            first, second = (", ".join(name for _, name in x) for x in (order["leaves"], leaves))
            message = (
                f"orders its leaves by hash: ({first}) with PYTHONHASHSEED={FIRST_SEED} "
                f"and ({second}) with {seed}, so saved leaves can load into the wrong fields"
            )
            program = order["program"].replace("\\", "\\\\").replace('"""', r"\"\"\"")
            code = _REPRODUCER.format(program=program, first=FIRST_SEED, other=seed)
            return Fault("leaf-order-varies", "error", message, "", code, order["owner"], False)
    return None
