"""Checks what one process has kept, and answers in plain data that can cross to another."""

from collections import defaultdict
from typing import Any

from jaxscan.plugin.project import Home, Project
from jaxscan.plugin.watcher import Watcher

_PROFILER = "Some instances were missed, because a profiler held `sys.setprofile`."


def examine_kept(watcher: Watcher, project: Project) -> dict[str, Any]:
    notices = [_PROFILER] if watcher.met_profiler else []
    notices += [
        f"Some instances were missed through a bug in jaxscan: {e!r}" for e in watcher.errors
    ]
    keeper = watcher.keeper
    if keeper is None:
        return {"notices": notices}
    from jaxscan.runtime.probe.samples.judging import judge, quietly

    homes = dict(watcher.classes())
    by_home: dict[Home, list[type]] = defaultdict(list)
    for cls, home in homes.items():
        by_home[home].append(cls)
    verdicts = []
    with quietly():
        for home, classes in by_home.items():
            # Of a function's classes, or of one that a decorator replaced, the last stands for all.
            verdict = judge(classes[-1], keeper.shelves.get(home), project.timeout(home))
            verdicts.append({**verdict, "home": home})
    names = {f"{cls.__module__}.{cls.__qualname__}": home for cls, home in homes.items()}
    return {"notices": notices, "verdicts": verdicts, "homes": names}
