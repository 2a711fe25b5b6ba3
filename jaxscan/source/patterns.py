"""Path patterns from settings and the command line, in `.gitignore` syntax."""

import os
from functools import cache

from pathspec import GitIgnoreSpec

from jaxscan.source.errors import UsageError
from jaxscan.source.folders import relative


@cache
def _compiled(patterns: tuple[str, ...], folder: str) -> GitIgnoreSpec:
    anchored = (
        pattern.removeprefix(folder.rstrip("/")) if pattern.startswith(folder + "/") else pattern
        for pattern in patterns
    )
    try:
        return GitIgnoreSpec.from_lines(
            pattern[1:] if pattern.startswith("./") else pattern for pattern in anchored
        )
    except ValueError as error:
        raise UsageError(f"bad path pattern: {error}") from error


def matches(patterns: tuple[str, ...], folder: str, path: str) -> bool:
    """Whether `path`, or a folder above it, matches patterns that start from `folder`."""
    if not patterns:
        return False
    subject = relative(path, folder) + "/" * os.path.isdir(path)
    return _compiled(patterns, folder.replace(os.sep, "/")).match_file(subject)
