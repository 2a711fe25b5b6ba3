"""Asks the probe about one class, and asks again with more to go on if it could not be built."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jaxscan.runtime.evidence.gathering import Evidence
from jaxscan.runtime.outcome import Target
from jaxscan.runtime.process import ProcessLost, Reply, TimedOut
from jaxscan.runtime.session import ImportFailed, Session

Gather = Callable[[Target, Sequence[str], Sequence[str]], Evidence]
"""Finds the evidence for a class, given the classes and the parameters that it needs values for."""

_MAX_INQUIRIES = 2
"""The evidence for one class can bring to light another that is needed."""


def judge(session: Session, target: Target, factories: Mapping[str, str], gather: Gather) -> Reply:
    """Plain guesses come first: they cost least, and give each argument a value of its own."""
    attempts = _Attempts(session, target, factories)
    first = {} if target.is_local else attempts.ask()
    if target.name in factories or not (target.is_local or _may_be_bettered(first)):
        return first or attempts.ask()
    reply, evidence = first, None
    for _ in range(_MAX_INQUIRIES):
        found = gather(target, [*attempts.classes], [*attempts.parameters])
        if target.is_local and found.excerpt is None:
            reason = "it is defined inside a function, and cannot be defined apart from it"
            return _unchecked("not-built", reason, "assert")
        if _is_built(first) and target.name not in found.calls:
            return first
        if found != evidence:
            evidence, reply = found, attempts.ask(found)
        if reply["status"] != "not-built":
            break
    if not _is_built(first) and not _is_built(reply) and _may_be_bettered(reply):
        last = attempts.ask(evidence, may_stand_in=True)
        reply = last if _is_built(last) else reply
    is_better = not _may_be_bettered(reply) or (_is_built(reply) and not _is_built(first))
    keeps_first = first and not is_better and first["status"] != reply["status"]
    is_worse = _is_built(first) and not (is_better and _is_built(reply))
    return (first if keeps_first or is_worse else reply) | {"seconds": attempts.seconds}


def _is_built(reply: Reply) -> bool:
    return "bases" in reply


def _may_be_bettered(reply: Reply) -> bool:
    """Whether other arguments could help."""
    is_stuck = reply.get("advice") == "timeout" and not _is_built(reply)
    return is_stuck or (reply.get("advice") == "factory" and reply["status"] != "failed")


def _unchecked(status: str, reason: str, advice: str) -> Reply:
    return {"status": status, "reason": reason, "advice": advice}


class _Attempts:
    def __init__(self, session: Session, target: Target, factories: Mapping[str, str]) -> None:
        self._session = session
        self._target = target
        self._factories = factories
        self.classes: dict[str, None] = {}
        self.parameters: dict[str, None] = {}
        self.seconds = 0.0

    def ask(self, evidence: Evidence | None = None, *, may_stand_in: bool = False) -> Reply:
        try:
            reply = self._ask(evidence, may_stand_in)
        except ImportFailed as failure:
            return _unchecked("import-error", str(failure), "import") | {"cause": failure.cause}
        except ProcessLost as loss:
            advice = "timeout" if isinstance(loss, TimedOut) else "factory"
            return _unchecked("inconclusive", f"checking it {loss}", advice)
        self.seconds += reply["seconds"]
        self.classes |= dict.fromkeys(reply.get("classes", ()))
        self.parameters |= dict.fromkeys(reply.get("parameters", ()))
        if "error" in reply:
            return _unchecked("inconclusive", f"checking it raised {reply['error']}", "factory")
        return reply

    def _ask(self, evidence: Evidence | None, may_stand_in: bool) -> Reply:
        session, target = self._session, self._target
        session.load_class(target)
        sent: dict[str, Any] | None = None
        if evidence:
            for module, path in evidence.modules.items():
                with contextlib.suppress(ImportFailed):
                    session.load(module, path)
            session.load_class(target)  # One of those may have ended the process.
            sent = {"calls": evidence.calls, "values": evidence.values, "excerpt": evidence.excerpt}
        return session.ask(
            do="judge",
            module=target.module,
            qualname=target.qualname,
            certainty=target.certainty,
            is_traced=target.is_traced,
            registrar=target.registrar and target.registrar.module,
            deferred_call=target.registrar and target.registrar.deferred_call,
            factories=dict(self._factories),
            limit=session.timeout,
            evidence=sent,
            may_stand_in=may_stand_in,
        )
