"""Has the probe judge a list of classes, in a few processes, and under other hash seeds."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from jaxscan.runtime import attempts, leaf_order
from jaxscan.runtime.outcome import Fault, Outcome, Target
from jaxscan.runtime.process import ProcessLost, Reply
from jaxscan.runtime.session import Environment, ImportFailed, Session

_CLASSES_PER_WORKER = 20
"""With fewer than this, another import of JAX costs more than it saves."""

_Task = tuple[int, Callable[[Session], None]]


def survey(
    targets: Sequence[Target],
    environment: Environment,
    factories: Mapping[str, str],
    gather: attempts.Gather,
    jobs: int,
) -> list[Outcome]:
    """One outcome for each target that proves to be a concrete pytree, or could not be asked."""
    replies: dict[Target, Reply] = {}

    def judge(share: Sequence[Target]) -> Callable[[Session], None]:
        return lambda session: replies.update(
            (t, attempts.judge(session, t, factories, gather)) for t in share
        )

    workers = max(1, min(jobs, len(targets) // _CLASSES_PER_WORKER))
    shares = _share_out(targets, workers)
    _run([(leaf_order.FIRST_SEED, judge(share)) for share in shares], environment, jobs)

    orders = {t: replies[t]["order"] for t in targets if replies[t].get("order")}
    others: dict[int, dict[Target, Any]] = {seed: {} for seed in leaf_order.OTHER_SEEDS}

    def reorder(seed: int) -> Callable[[Session], None]:
        return lambda session: others[seed].update(
            (target, _order(session, target, order["program"])) for target, order in orders.items()
        )

    _run([(seed, reorder(seed)) for seed in others], environment, jobs)
    outcomes = []
    for target in targets:
        if replies[target]["status"] != "skipped":
            seen = {seed: found[target] for seed, found in others.items() if target in found}
            outcomes.append(_outcome(target, replies[target], seen))
    return outcomes


def _share_out(targets: Sequence[Target], workers: int) -> list[list[Target]]:
    """Whole modules, each to the worker with least to do."""
    shares: list[list[Target]] = [[] for _ in range(workers)]
    for _, classes in itertools.groupby(targets, key=lambda target: target.module):
        min(shares, key=len).extend(classes)
    return shares


def _run(tasks: Sequence[_Task], environment: Environment, jobs: int) -> None:
    sessions = [Session(environment, seed) for seed, _ in tasks]

    def work(session: Session, task: _Task) -> None:
        try:
            task[1](session)
        finally:
            session.close()

    with ThreadPoolExecutor(jobs) as pool:
        try:
            for future in as_completed(map(pool.submit, itertools.repeat(work), sessions, tasks)):
                future.result()
        finally:
            # After an interrupt or an error, the other threads must not work on.
            for session in sessions:
                session.cancel()


def _order(session: Session, target: Target, program: str) -> Any:
    try:
        session.load_class(target)
        return session.ask(do="order", program=program).get("leaves", [])
    except (ImportFailed, ProcessLost):
        return []


def _outcome(target: Target, reply: Reply, orders: Mapping[int, Any]) -> Outcome:
    faults = [Fault(**problem) for problem in reply.get("problems", ())]
    status = reply["status"]
    if orders and (fault := leaf_order.compare(reply["order"], orders)):
        faults.append(fault)
        status = "failed"
    return Outcome(
        target,
        status,
        reply.get("reason", ""),
        "" if status == "failed" else reply.get("advice", ""),
        tuple(faults),
        tuple(reply.get("bases", ())),
        reply.get("seconds", 0.0),
        reply.get("cause", ""),
        reply.get("has_stand_ins", False),
    )
