"""The code actions. Working out an edit takes an analysis, so that waits until one is chosen."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from operator import attrgetter
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from jaxscan.engine.cache import digest
from jaxscan.findings import Finding
from jaxscan.server.answers import Verdict
from jaxscan.server.buffers import Buffer
from jaxscan.server.process import Unanswered
from jaxscan.server.publishing import Publisher

FIX_ALL = "source.fixAll.jaxscan"
KINDS = [types.CodeActionKind.QuickFix.value, FIX_ALL]


class Actions:
    def __init__(self, server: LanguageServer, publisher: Publisher) -> None:
        self._server, self._publisher = server, publisher

    async def offer(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        found = self._publisher.view.find(params.text_document.uri)
        verdict = found and await self._publisher.verdict(found[0].path)
        if not (found and verdict):
            return []
        only = params.context.only
        actions = [
            action
            for action in self._candidates(found[0].path, found[1], params.range, verdict)
            if not only
            or any(f"{_text(action.kind)}.".startswith(f"{_text(kind)}.") for kind in only)
        ]
        if "edit" in (
            self._capability("text_document.code_action.resolve_support.properties") or ()
        ):
            return actions
        resolved = []
        for action in actions:
            with suppress(JsonRpcException):
                resolved.append(await self.resolve(action))
        return resolved

    async def resolve(self, action: types.CodeAction) -> types.CodeAction:
        data: Any = action.data
        path, method = data["path"], data["method"]
        verdict, view = await self._publisher.verdict(path), self._publisher.view
        if verdict is None or _stamp(view.buffers[path]) != data["stamp"]:
            raise _refusal("The text has changed since this action was offered.")
        arguments: list[object] = [path]
        if method != "fix_all":
            named = (one for one in verdict.findings if _identity(one) == data["finding"])
            if (finding := next(named, None)) is None:
                raise _refusal("The finding has gone since this action was offered.")
            arguments = [finding, verdict.problems] if method == "ignore" else [finding]
        try:
            changes = await self._publisher.analyst.ask(method, view, *arguments)
        except Unanswered as error:
            raise _refusal(str(error)) from error
        has_versions = bool(self._capability("workspace.workspace_edit.document_changes"))
        action.edit = self._publisher.translator(view).edit(changes, has_versions=has_versions)
        return action

    def _capability(self, name: str) -> Any:
        """None if the editor lacks it, or any group above it."""
        with suppress(AttributeError):
            return attrgetter(name)(self._server.client_capabilities)

    def _candidates(
        self, path: str, cell: int | None, span: types.Range, verdict: Verdict
    ) -> Iterator[types.CodeAction]:
        view = self._publisher.view
        translator = self._publisher.translator(view)
        about = {"path": path, "stamp": _stamp(view.buffers[path])}
        for finding in (one for one in verdict.findings if one.location.cell == cell):
            # The whole line counts, since a cursor is seldom on the very word.
            place = finding.location
            if place.line <= span.end.line + 1 and span.start.line < place.end_line:
                data = about | {"finding": _identity(finding)}
                yield from _quick_fixes(finding, translator.finding(finding, verdict), data)
        if any(one.fix and one.fix.safety == "safe" for one in verdict.findings):
            title = "jaxscan: apply all safe fixes"
            yield types.CodeAction(title, FIX_ALL, data=about | {"method": "fix_all"})


def _quick_fixes(
    finding: Finding, diagnostic: types.Diagnostic, data: Mapping[str, object]
) -> Iterator[types.CodeAction]:
    action = partial(types.CodeAction, kind=KINDS[0], diagnostics=[diagnostic])
    if fix := finding.fix:
        is_safe = fix.safety == "safe"
        title = f"jaxscan: {fix.title}" if is_safe else f"jaxscan (unsafe): {fix.title}"
        yield action(title, is_preferred=is_safe, data={**data, "method": "fix_one"})
    if finding.family != "suppression":
        title = f"jaxscan: ignore this finding of {finding.rule}"
        yield action(title, data={**data, "method": "ignore"})


def _identity(finding: Finding) -> str:
    return f"{finding.rule} {finding.location.offset} {finding.message}"


def _stamp(buffer: Buffer) -> str:
    return digest(buffer.as_bytes()).hex()


def _text(kind: object) -> str:
    """A kind comes as a string, or as a member of an enumeration."""
    return str(getattr(kind, "value", kind))


def _refusal(message: str) -> JsonRpcException:
    return JsonRpcException(message, types.LSPErrorCodes.RequestFailed.value)
