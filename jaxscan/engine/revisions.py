"""Narrows a plan to the files that differ from a git revision."""

import os
from functools import cache

from jaxscan.engine.planning import Plan
from jaxscan.source import git
from jaxscan.source.errors import SourceError, UsageError
from jaxscan.source.folders import relative, work_tree
from jaxscan.source.reading import read_bytes


def changed_since(plan: Plan, revision: str) -> Plan:
    """New files count as changed."""

    @cache
    def committed(tree: str) -> dict[str, str]:
        try:
            return git.committed_files(tree, revision)
        except git.GitUnavailable as failure:
            raise UsageError(f"git cannot read `{revision}` in {tree}: {failure}") from failure

    def is_changed(path: str) -> bool:
        tree = work_tree(os.path.dirname(path))
        if tree is None:
            raise UsageError(f"--changed-since needs a git repository, and {path} is in none")
        object_name = committed(tree).get(relative(path, tree))
        try:
            return object_name is None or not git.is_content_of(object_name, read_bytes(path))
        except SourceError:
            return True  # so that the report says what is wrong with it

    changed = plan.narrowed(is_changed)
    if plan.batches and not changed.batches:
        changed.notices.append(f"No Python file differs from `{revision}`.")
    return changed
