"""The text filter that spares libcst the methods that cannot return Self. It decides nothing."""

import re
from functools import cache

from jaxscan.checks.selftype.classes import FRAMEWORK_METHODS
from jaxscan.checks.selftype.forms import HELPERS
from jaxscan.semantic.bindings import END
from jaxscan.semantic.project import Project
from jaxscan.semantic.scopes import Class, Function, Module
from jaxscan.source.tokens import STRING
from jaxscan.syntax import nodes as n

_ANNOTATED_RECEIVER = re.compile(r"\w++\s*+(?:\[|\((?:\s|#.*)*+\w++\s*+:)")
_RECEIVER = re.compile(r"\w+\s*\((?:\s|#.*)*+(\w+)")
_RETURN = re.compile(r"\breturn\b(?![ \t]*(?:(?:None|True|False|\d+)?\n|not ))")
_ALWAYS = {"__class__", "__new__", *FRAMEWORK_METHODS}


@cache
def _uses_of(receiver: str) -> re.Pattern[str]:
    """Each use of the receiver, with the call that it opens and the attribute that follows."""
    return re.compile(
        rf"#[^\n]*|{STRING}|(?<![\w.])super\(\)\.(?P<inherited>\w+)"
        rf"|(?:\b(?!{receiver}\b|super\b)(?P<callee>\w++(?:\s*+\.\s*+\w++)*+)\(\s*+)?"
        rf"(?<![\w.])(?P<use>{receiver}\b|super\b)"
        r"(?:\.(?P<attribute>\w+)|(?P<ends>[,)])|(?P<opens>[(\[]))?",
        re.DOTALL,
    )


def _name_start(method: Function) -> int:
    return method.header.name_start if isinstance(method.header, n.Definition) else method.start


class Prefilter:
    def __init__(self, project: Project) -> None:
        self._is_on = project.use_filters
        self._selves = project.spellings("Self")
        words = {name.rpartition(".")[2] for name in HELPERS}
        self._helpers = {*project.spellings(*words), "__new__", "super", "return"}
        self._known: dict[Function, bool] = {}

    def may_promise_self(self, method: Function) -> bool:
        is_annotated = _ANNOTATED_RECEIVER.match(method.module.text, _name_start(method))
        return method.mentions(self._selves) or is_annotated is not None

    def may_return_self(self, method: Function) -> bool:
        if not self._is_on:
            return True
        came_from: dict[Function, Function | None] = {method: None}
        queue = [method]
        for current in queue:
            known = self._known.get(current)
            callees = [] if known is not None else self._callees(current)
            if known or callees is None:
                step: Function | None = current
                while step is not None:
                    self._known[step], step = True, came_from[step]
                return True
            for callee in callees:
                if callee not in came_from:
                    came_from[callee] = current
                    queue.append(callee)
        self._known.update(dict.fromkeys(queue, False))
        return False

    def _may_hand_back(self, method: Function, callee: str) -> bool:
        """Whether a call on the receiver could be a helper, or `Base.method(self)`."""
        head, *rest = callee.replace(".", " ").split()
        if [head, *rest][-1] in self._helpers or method.mentions([f"as {head}", f"{head} ="]):
            return True
        resolve_name = method.project.resolver.resolve_name
        target = resolve_name(method.parent, head, END).target if rest else None
        return isinstance(target, Class) or (len(rest) > 1 and isinstance(target, Module))

    def _callees(self, method: Function) -> list[Function] | None:
        """The methods to which it may leave the answer; None if it may give Self by itself."""
        owner, text = method.owner, method.module.text
        header = _RECEIVER.match(text, _name_start(method))
        if owner is None or self.may_promise_self(method):
            return None
        if not method.mentions(_RETURN):
            return []
        if header is None:
            return None
        found = []
        for use in _uses_of(header[1]).finditer(text, header.end(), method.end):
            name = use["inherited"] or use["attribute"]
            if use["opens"] and use["use"] != "super" and method.kind != "classmethod":
                name = "__call__" if use["opens"] == "(" else "__getitem__"
            elif use["ends"] and use["callee"] and not self._may_hand_back(method, use["callee"]):
                continue
            if name in _ALWAYS or (use["use"] and not name):
                return None
            if name and (callee := owner.method(name, after=owner if use["inherited"] else None)):
                found.append(callee)
        return found
