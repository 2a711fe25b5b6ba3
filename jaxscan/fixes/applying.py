"""Applies fixes to one file's bytes, and refuses a result that does not compile."""

import ast
import warnings
from collections.abc import Iterable, Sequence

from jaxscan.findings import Edit, Finding
from jaxscan.source.document import Document
from jaxscan.source.errors import SourceError
from jaxscan.source.reading import open_document


def compile_error(text: str | bytes, flags: int) -> str | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
            compile(text, "<fixed>", "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return str(error)
    return None


def _new_error(before: Document, after: bytes) -> str | None:
    """Holds the result to the strictest test that the original passes."""
    from jaxscan.semantic.facts import extract_facts

    text = open_document(before.path, after).text
    for flags in (0, ast.PyCF_ONLY_AST):
        error = compile_error(text, flags)
        if error is None or compile_error(before.text, flags) is None:
            return error
    # The syntax is newer than this Python, or a cell was broken already.
    old, new = (extract_facts(before.path, data) for data in (before.data, after))
    if new.error:
        return new.error[0]
    return new.broken_cells[-1][0] if len(new.broken_cells) > len(old.broken_cells) else None


def edit_file(path: str, data: bytes, edits: Iterable[Edit]) -> bytes:
    document = open_document(path, data)
    result = document.edited(sorted(set(edits)))
    if error := _new_error(document, result):
        raise SourceError(f"the result would not compile ({error})")
    return result


def apply_fixes(path: str, data: bytes, findings: Sequence[Finding]) -> bytes:
    try:
        return edit_file(
            path, data, (edit for one in findings if one.fix for edit in one.fix.edits)
        )
    except SourceError as error:
        rules = ", ".join(sorted({finding.rule for finding in findings}))
        raise SourceError(f"not fixed for {rules}: {error.reason}") from error
