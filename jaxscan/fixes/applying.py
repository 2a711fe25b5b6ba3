"""Applies fixes to one file's bytes, and refuses a result that does not compile."""

import ast
import warnings
from collections.abc import Iterable, Sequence

from jaxscan.findings import Edit, Finding
from jaxscan.source.errors import SourceError
from jaxscan.source.reading import open_document


def _compile_error(text: str, flags: int) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            compile(text, "<fixed>", "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return None


def _new_error(path: str, before: str, after: bytes) -> str | None:
    """Holds the result to the strictest test that the original passes."""
    from jaxscan.analysis.facts import extract_facts

    text = open_document(path, after).text
    for flags in (0, ast.PyCF_ONLY_AST):
        error = _compile_error(text, flags)
        if error is None or _compile_error(before, flags) is None:
            return error
    failure = extract_facts(path, after).error  # the syntax is newer than this Python
    return failure[0] if failure else None


def edit_file(path: str, data: bytes, edits: Iterable[Edit]) -> bytes:
    document = open_document(path, data)
    result = document.edited(sorted(set(edits)))
    if error := _new_error(path, document.text, result):
        raise SourceError(f"the result would not compile ({error})")
    return result


def apply_fixes(path: str, data: bytes, findings: Sequence[Finding]) -> bytes:
    try:
        return edit_file(path, data, (at for one in findings if one.fix for at in one.fix.edits))
    except SourceError as error:
        rules = ", ".join(sorted({finding.rule for finding in findings}))
        raise SourceError(f"not fixed for {rules}: {error.reason}") from error
