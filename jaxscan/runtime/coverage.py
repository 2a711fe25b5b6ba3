"""Says how far the checks got with a class, and what the user can do about it."""

from jaxscan.findings import RuntimeRow
from jaxscan.runtime.outcome import Outcome


def row(outcome: Outcome) -> RuntimeRow:
    target = outcome.target
    sentences = (_reason(outcome), _advice(outcome))
    text = " ".join(f"{part[0].upper()}{part[1:].rstrip('.')}." for part in sentences if part)
    return RuntimeRow(str(target.path), target.qualname, outcome.status, text, outcome.cause)


def _reason(outcome: Outcome) -> str:
    if outcome.status != "failed":
        return outcome.reason
    own = [fault for fault in outcome.faults if not fault.is_held]
    return "; ".join(f"it {fault.message}" for fault in own)


def _advice(outcome: Outcome) -> str:
    factory = f'[tool.jaxscan.factories]: "{outcome.target.name}" = "module:function"'
    return {
        "": "",
        "factory": f"Run `pytest --jaxscan`, or name a factory under {factory}",
        "assert": "Run `pytest --jaxscan`, or give an instance to `jaxscan.testing.assert_pytree`",
        "timeout": "Raise `runtime-timeout`, or name a factory that makes a small instance",
        "import": "Make it importable, choose another environment with --python, or exclude it",
        "held": "Fix that class first",
    }[outcome.advice]
